"""Other models of the same study: what the analyses refit, with its design and on its rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.design.formula import Product
from riskfactors.design.levels import Levels
from riskfactors.design.variables import Variable
from riskfactors.errors import RiskFactorsError
from riskfactors.model.fitted import Fit
from riskfactors.model.fitting import refit


def require_fit(fit: Any, analysis: str) -> None:
    """Refuse what is not a Fit with its rows."""
    if not isinstance(fit, Fit):
        raise RiskFactorsError(f"{analysis} takes the result of rf.fit, not a {type(fit).__name__}.")
    fit.workings  # noqa: B018 (raises for a loaded model)


def terms_without(fit: Fit, variables: Collection[Variable]) -> list[Product]:
    """The formula's terms in which none of some variables takes part."""
    gone = {code for variable in variables for code in variable.factors}
    return [term for term in fit.design.formula.terms if gone.isdisjoint(term)]


def unused_name(fit: Fit, name: str) -> str:
    """A name for a new column that hides none of the study's."""
    while name in fit.design.source.names:
        name += "_"
    return name


def variant(fit: Fit, terms: list[Product], columns: Mapping[str, Any] | None = None, all_rows: bool = False) -> Fit:
    """The model with other terms.

    `columns` adds numbers or `Levels`, given for the analysed rows. `all_rows` lets back in the rows that were left
    out only for a variable that the new terms do not use.
    """
    design, added = fit.design, {}
    source = design.source
    for name, values in (columns or {}).items():
        spread = np.full(len(source.frame), -1 if isinstance(values, Levels) else np.nan)
        spread[design.sample.rows] = values.codes if isinstance(values, Levels) else values
        is_levels = isinstance(values, Levels)
        added[name] = pd.Categorical.from_codes(spread, values.labels, ordered=True) if is_levels else spread
    if added:
        frame = source.frame.copy(deep=False)
        for name, column in added.items():
            frame[name] = column
        source = replace(source, frame=frame, typed={k: v for k, v in source.typed.items() if k not in added})
    if all_rows:
        source = replace(source, complete_on=(), eligible=None)
    return refit(fit, design.formula.with_terms(terms), source=source)
