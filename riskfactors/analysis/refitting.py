"""Other models of the same study: what the analyses refit, with its design and on its rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.analysis.recoding import with_columns
from riskfactors.arrays import Integers
from riskfactors.data.values.columns import missing_in
from riskfactors.data.values.levels import Levels
from riskfactors.design.design import Design
from riskfactors.formula.factors import Values
from riskfactors.formula.terms import Product
from riskfactors.formula.variables import Variable
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model.fit import Fit
from riskfactors.model.refitting import refit


def require_fit(fit: Any, analysis: str, rows: bool = True) -> None:
    """Refuse what is not a Fit, or is one without the rows that are needed."""
    if not isinstance(fit, Fit):
        raise RiskFactorsError(f"{analysis} takes the result of rf.fit, not a {type(fit).__name__}.")
    if rows:
        fit.workings  # noqa: B018 (raises for a loaded model)


def terms_without(fit: Fit, variables: Collection[Variable]) -> list[Product]:
    """The formula's terms in which none of some variables takes part."""
    gone = {code for variable in variables for code in variable.factors}
    return [term for term in fit.design.formula.terms if gone.isdisjoint(term)]


def variant(fit: Fit, terms: list[Product], columns: Mapping[str, Any] | None = None, all_rows: bool = False) -> Fit:
    """The model with other terms. One whose constant lay in a factor's levels (`0 + group + x`) keeps a constant.

    `columns` adds numbers or `Levels`, given for the analysed rows. `all_rows` lets back in the rows that were left
    out only for a variable that the new terms do not use.
    """
    design, factors = fit.design, fit.encoding.factors
    formula, source = design.formula, design.source
    if terms == list(formula.terms) and not columns and not all_rows:
        return fit
    if any(all(factors[code].levels for code in term.factors) for term in fit.encoding.terms):
        formula = replace(formula, intercept=True)
    if columns:
        source = with_columns(source, {name: _as_column(values, design) for name, values in columns.items()})
    if all_rows:
        source = replace(source, complete_on=(), eligible=design.subset)
    return refit(fit, formula.with_terms(terms), source=source)


def _as_column(values: Values, design: Design) -> Any:
    spread = _spread(values, design.sample.rows, len(design.source.frame))
    if isinstance(spread, Levels):
        return pd.Categorical.from_codes(spread.codes, pd.Index(spread.labels), ordered=True)
    return spread


def derived_values(fit: Fit, variable: Variable, rows: Integers | slice) -> Values:
    """A derived variable on any rows of the source, missing where one of its columns is."""
    factor = fit.encoding.factors[variable.factors[0]]
    columns = {name: fit.design.source.column(name)[rows] for name in factor.expression.columns}
    known = np.ones(len(columns[factor.expression.columns[0]]), bool)
    for missing in map(missing_in, columns.values()):
        known &= True if missing is None else ~missing
    if not factor.by_row and known.sum() == len(fit.design.sample):
        found = fit.design.values(variable)
    else:
        found = factor.values({name: column[known] for name, column in columns.items()})
    return _spread(found, known, len(known))


def _spread(values: Values, rows: Any, size: int) -> Values:
    """Values at some of so many rows, and missing at the rest."""
    spread = np.full(size, -1 if isinstance(values, Levels) else np.nan)
    spread[rows] = values.codes if isinstance(values, Levels) else values
    return replace(values, codes=spread) if isinstance(values, Levels) else spread
