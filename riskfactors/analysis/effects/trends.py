"""The trend in an effect over ordered levels."""

from collections.abc import Collection, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.analysis.effects.submodels import exposure_of
from riskfactors.analysis.recoding import spare_name
from riskfactors.analysis.refitting import require_fit, terms_without, variant
from riskfactors.arrays import Floats, Mask
from riskfactors.data.values.label_meanings import says_unknown
from riskfactors.data.values.levels import Label, Levels, positions
from riskfactors.data.values.ordering import codes_apart, known_levels, rise_by_number
from riskfactors.formula.factors import Factor
from riskfactors.formula.variables import Variable
from riskfactors.inference.estimates import Estimate
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import listing
from riskfactors.model.fit import Fit

Scores = Sequence[float | None] | Mapping[Any, float | None]


def trend(
    fit: Fit, variable: str, scores: Scores | None = None, *, alpha: float = 0.05, interval: str | None = None
) -> Estimate:
    """The adjusted effect of one step up a variable's levels, with its Wald p (penalised LR, for Firth's method).

    The model is refitted with the levels scored 0, 1, 2, ..., or by `scores`: a list in the levels' order, or a dict
    by level. A level that says "unknown", or whose score is None, keeps its rows and has an indicator of its own.
    A numeric variable enters as a straight line, and a step is one unit.
    """
    require_fit(fit, "rf.trend")
    fit.inference.require_errors("Tests of trend")
    found = exposure_of(fit, variable)
    if found.modifiers:
        raise RiskFactorsError(
            f"The effect of '{found.name}' depends on {listing(found.modifiers)}, so it has no single trend. "
            "Refit without the product, or within each level of the modifier."
        )
    values, taken = fit.design.values(found), fit.design.source.all_names
    unscored: dict[str, Floats] = {}
    if found.levels:
        assert isinstance(values, Levels)
        by_level = level_scores(found.name, found, scores)
        steps = np.nan_to_num(by_level)[values.codes]
        for at in np.flatnonzero(np.isnan(by_level)):
            unscored[spare_name(f"unscored_level_{at + 1}", taken)] = 1.0 * (values.codes == at)
    elif scores is not None:
        raise RiskFactorsError(f"'{found.name}' is numeric, so it has no levels to score. Leave out scores=.")
    else:
        steps = values.numbers() if isinstance(values, Levels) else values
        if steps.dtype.kind == "M":
            raise RiskFactorsError(f"'{found.name}' is a date, which has no unit step. Make it a numeric column.")
    name = spare_name("trend_score", taken)
    columns = {**unscored, name: steps}
    model = variant(fit, [*terms_without(fit, [found]), *((column,) for column in columns)], columns)
    return model.effect(name, 1, 0, alpha=alpha, interval=interval)


def level_scores(name: str, variable: Variable | Factor, scores: Scores | None) -> Floats:
    """A number for each level, or NaN for one that has no part in the trend, as a level that says "unknown" has not."""
    levels = variable.levels
    known = np.array([not says_unknown(level) for level in levels])
    if isinstance(scores, Mapping | pd.Series):
        return _checked(_by_level(name, levels, scores), levels)
    if known.sum() < 2:
        raise RiskFactorsError(f"A trend needs two known levels, and '{name}' has {listing(levels)}.")
    has_order = variable.ordered or rise_by_number(levels)
    if not has_order and known.sum() > 2:
        raise RiskFactorsError(
            f"A trend needs an order, and the levels of '{name}' ({listing(levels)}) have none. "
            f"List them from lowest to highest with levels={{{name!r}: [...]}}."
        )
    if scores is not None:
        return _in_turn(name, levels, known, scores)
    _refuse_codes_apart(name, levels)
    steps = np.where(known, np.cumsum(known) - 1.0, np.nan)
    return steps if has_order or steps[variable.reference] != 1 else 1 - steps


def _refuse_codes_apart(name: str, levels: Sequence[Label]) -> None:
    if apart := codes_apart(levels):
        steps = count()
        example = {level: None if level in apart else next(steps) for level in known_levels(levels)}
        raise RiskFactorsError(
            f"In '{name}', {listing(apart, last='or')} stands apart from the other codes, as a code for no answer "
            f"does. If it is one, leave it unscored with scores={example}, or give it as missing=. "
            "If it is a dose, give it a number in scores=."
        )


def _by_level(name: str, levels: Sequence[Label], scores: Any) -> list[Any]:
    at = positions(levels, [*map(str, scores.keys())])
    unnamed = [level for level, i in zip(levels, at) if i < 0]
    if known_levels(unnamed) or len(scores) != len(levels) - len(unnamed):
        raise RiskFactorsError(
            f"scores= must name each level of '{name}' once: {listing(known_levels(levels), 20)}. "
            "None leaves a level unscored."
        )
    values = [value for _, value in scores.items()]
    return [None if i < 0 else values[i] for i in at]


def _in_turn(name: str, levels: Sequence[Label], known: Mask, scores: Any) -> Floats:
    """Scores in the order of the levels. The list may stop before the unknown ones, which are last."""
    if isinstance(scores, Collection) and len(scores) == known.sum():
        scores = [*scores, *[None] * (len(levels) - len(scores))]
    found = _checked(scores, levels)
    if scored := [level for level, score in zip(levels, found) if says_unknown(level) and not np.isnan(score)]:
        raise RiskFactorsError(
            f"scores= gives a number to {listing(scored)}, which is no dose of '{name}'. "
            f"Give one for each of {listing(known_levels(levels), 20)}. If it is a dose, name the levels in a dict."
        )
    return found


def _checked(scores: Any, levels: Sequence[Label]) -> Floats:
    try:
        found = np.array(scores, dtype=float)
    except (TypeError, ValueError):
        found = np.empty(0)
    if found.shape != (len(levels),) or np.isinf(found).any() or len(np.unique(found[~np.isnan(found)])) < 2:
        known = known_levels(levels)
        raise RiskFactorsError(
            f"scores= needs {len(known)} numbers, not all equal: one for each of {listing(known, 20)}. "
            "None leaves a level unscored."
        )
    return found
