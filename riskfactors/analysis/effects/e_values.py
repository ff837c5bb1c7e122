"""How strong unmeasured confounding would have to be to explain an association away."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskfactors.inference.estimates import HAZARD_RATIO, ODDS_RATIO, Estimate, Scale
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Option


class EValue(NamedTuple):
    """The E-value of an estimate, and of its confidence limit nearer 1 (NaN if it has no limits)."""

    estimate: float
    limit: float

    def __repr__(self) -> str:
        return f"E-value {self.estimate:.3g}" + (
            "" if math.isnan(self.limit) else f" (for the limit, {self.limit:.3g})"
        )


def e_value(estimate: float | Sequence[float], rare: bool | None = None) -> EValue:
    """The least risk ratio, with both exposure and outcome, by which a confounder could explain a ratio away.

    `estimate` is an Estimate, (value, low, high) or a number. With `rare=False` the outcome is common, so an odds or
    hazard ratio is first turned into a risk ratio (VanderWeele and Ding 2017). Bare numbers are taken for odds ratios.
    The outcome is taken to be rare, except in a cohort, a cross-section or a weighted sample, where `rare` must be
    given for those two ratios.
    """
    if not isinstance(rare, bool | np.bool_ | None):
        raise RiskFactorsError("{} must be True or False, not {!r}.", Option("rare"), rare)
    try:
        numbers = np.atleast_1d(np.array(estimate, dtype=float))
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.shape not in ((1,), (3,), (4,)) or np.isnan(numbers[0]):
        raise RiskFactorsError(
            "rf.e_value takes one ratio: a number, (value, low, high), or the result of fit.odds_ratio(...)."
        )
    value, low, high = [*numbers.tolist(), math.nan, math.nan][:3]
    scale = estimate.scale if isinstance(estimate, Estimate) and estimate.scale else ODDS_RATIO
    if not scale.is_ratio:
        raise RiskFactorsError(
            f"An E-value needs a ratio, and this is a {scale.name}. Fit a model of risk or odds ratios."
        )
    if (numbers[:3] < 0).any():
        raise RiskFactorsError("An E-value needs a ratio, which is never negative. Give the odds ratio, not its log.")
    if low > value or high < value:
        raise RiskFactorsError(f"{value:g} is not between {low:g} and {high:g}. Give (value, low, high) in that order.")
    if rare is None and scale.of_population and scale in (ODDS_RATIO, HAZARD_RATIO):
        raise RiskFactorsError(
            "This {} is from a cohort, a cross-section or a weighted sample, and is near the risk ratio only if the "
            "outcome is rare. Give {} if under about 15% have the outcome, and otherwise {}. Or give the ratio of "
            "rf.standardized_risks, which needs neither.",
            scale.name,
            Option("rare", True),
            Option("rare", False),
        )
    rare = True if rare is None else rare
    limit = low if value > 1 else high
    holds_one = limit <= 1 if value > 1 else limit >= 1
    return EValue(_strength(value, scale, rare), 1.0 if holds_one else _strength(limit, scale, rare))


def _strength(ratio: float, scale: Scale, rare: bool) -> float:
    if ratio in (0, math.inf):
        return math.inf
    risk = 1 / ratio if ratio < 1 else ratio
    if not rare and scale == ODDS_RATIO:
        risk = math.sqrt(risk)
    elif not rare and scale == HAZARD_RATIO:
        risk = math.expm1(-math.log(2) * risk**0.5) / math.expm1(-math.log(2) / risk**0.5)
    return risk + math.sqrt(risk * (risk - 1))
