"""The trend in an effect over ordered levels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.analysis.recoding import spare_name
from riskfactors.analysis.submodels import exposure_of
from riskfactors.analysis.variants import require_fit, terms_without, variant
from riskfactors.arrays import Floats
from riskfactors.design.factors import Factor
from riskfactors.design.levels import Levels, positions
from riskfactors.design.variables import Variable
from riskfactors.errors import RiskFactorsError, listing
from riskfactors.model.fitted import Fit
from riskfactors.model.results import Estimate

Scores = Sequence[float] | Mapping[Any, float]


def trend(
    fit: Fit, variable: str, scores: Scores | None = None, *, alpha: float = 0.05, interval: str | None = None
) -> Estimate:
    """The adjusted effect of one step up a variable's levels, with its Wald p (penalised LR, for Firth's method).

    The model is refitted with the levels scored 0, 1, 2, ..., or by `scores`: a list in the levels' order, or a dict
    by level. A numeric variable enters as a straight line, and a step is one unit.
    """
    require_fit(fit, "rf.trend")
    fit.require_errors("Tests of trend")
    found = exposure_of(fit, variable)
    if found.modifiers:
        raise RiskFactorsError(
            f"The effect of '{found.name}' depends on {listing(found.modifiers)}, so it has no single trend. "
            "Refit without the product, or within each level of the modifier."
        )
    values = fit.design.values(found)
    if found.levels:
        assert isinstance(values, Levels)
        steps = level_scores(found.name, found, scores)[values.codes]
    elif scores is not None:
        raise RiskFactorsError(f"'{found.name}' is numeric, so it has no levels to score. Leave out scores=.")
    else:
        steps = values.numbers() if isinstance(values, Levels) else values
        if steps.dtype.kind == "M":
            raise RiskFactorsError(f"'{found.name}' is a date, which has no unit step. Make it a numeric column.")
    name = spare_name("trend_score", fit.design.source.all_names)
    model = variant(fit, [*terms_without(fit, [found]), (name,)], {name: steps})
    return model.effect(name, 1, 0, alpha=alpha, interval=interval)


def level_scores(name: str, variable: Variable | Factor, scores: Scores | None) -> Floats:
    """A number for each level. Levels in no order of size have none, unless a dict gives them."""
    levels = variable.levels
    given: Any = scores
    if isinstance(scores, Mapping | pd.Series):
        at = positions(levels, [*map(str, scores.keys())])
        if -1 in at or len(scores) != len(levels):
            raise RiskFactorsError(f"scores= must name each level of '{name}' once: {listing(levels, 20)}.")
        values = [value for _, value in scores.items()]
        given = [values[i] for i in at]
    elif not variable.ordered and len(levels) > 2:
        raise RiskFactorsError(
            f"A trend needs an order, and the levels of '{name}' ({listing(levels)}) have none. "
            f"List them from lowest to highest with levels={{{name!r}: [...]}}."
        )
    elif scores is None:
        steps = np.arange(len(levels), dtype=float)
        return steps if variable.ordered else 1.0 * (steps != variable.reference)
    try:
        found = np.array(given, dtype=float)
    except (TypeError, ValueError):
        found = np.empty(0)
    if found.shape != (len(levels),) or not np.isfinite(found).all() or not np.ptp(found):
        raise RiskFactorsError(
            f"scores= needs {len(levels)} numbers, not all equal: one for each of {listing(levels, 20)}."
        )
    return found
