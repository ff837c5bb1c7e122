"""How strong unmeasured confounding would have to be to explain an association away."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskfactors.inference.estimates import Estimate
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


def e_value(estimate: float | Sequence[float], rare: bool = True) -> EValue:
    """The least risk ratio, with both exposure and outcome, by which a confounder could explain a ratio away.

    `estimate` is an Estimate, (value, low, high) or a number. With `rare=False` it is an odds ratio for a common
    outcome, whose square root stands for the risk ratio (VanderWeele and Ding 2017).
    """
    if not isinstance(rare, bool | np.bool_):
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
    if isinstance(estimate, Estimate) and estimate.scale and not estimate.scale.is_ratio:
        raise RiskFactorsError(
            f"An E-value needs a ratio, and this is a {estimate.scale.name}. Fit a model of risk or odds ratios."
        )
    if (numbers[:3] < 0).any():
        raise RiskFactorsError("An E-value needs a ratio, which is never negative. Give the odds ratio, not its log.")
    if low > value or high < value:
        raise RiskFactorsError(f"{value:g} is not between {low:g} and {high:g}. Give (value, low, high) in that order.")
    limit = low if value > 1 else high
    holds_one = limit <= 1 if value > 1 else limit >= 1
    return EValue(_strength(value, rare), 1.0 if holds_one else _strength(limit, rare))


def _strength(ratio: float, rare: bool) -> float:
    if ratio == 0:
        return math.inf
    risk = (1 / ratio if ratio < 1 else ratio) ** (1 if rare else 0.5)
    return risk + math.sqrt(risk * (risk - 1))
