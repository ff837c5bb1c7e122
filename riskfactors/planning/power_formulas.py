"""The large-sample power of a case-control study of one binary exposure.

Either design's test compares a statistic with its mean under no association. Given that statistic's `Moments` for one
case, the power and the number of cases have closed forms, and the detectable odds ratio is a root. Only a significant
result in the true direction counts as a detection.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Option
from riskfactors.options.power import GREATEST_RATIO, MOST_CASES

_NORMAL = NormalDist()
_SEARCH_STEPS, _HALVINGS = 50, 40


class CorrelationError(RiskFactorsError):
    """No joint distribution of a case's and a control's exposure has this correlation."""


@dataclass(frozen=True)
class Scenario:
    """One set of assumptions. What has not been found, or cannot be, is NaN."""

    exposed: float
    odds_ratio: float
    cases: float
    power: float
    controls_per_case: float
    matched: bool
    correlation: float
    alpha: float
    protective_odds_ratio: float = math.nan

    @property
    def controls(self) -> int:
        return math.ceil(round(self.cases * self.controls_per_case, 6))  # 50 × 1.1 is a little over 55 in a float


class Moments(NamedTuple):
    shift: float
    """How far the statistic's mean lies from that under no association."""
    null_sd: float
    sd: float
    rarest: float
    """The least of the expected counts on which the normal approximation rests, for each case."""


def moments(study: Scenario) -> Moments:
    return _dupont(study) if study.matched else _fleiss(study)


def _fleiss(study: Scenario) -> Moments:
    """The difference between the exposed shares of cases and controls (Fleiss, Levin and Paik 2003, chapter 4)."""
    p0, m = study.exposed, study.controls_per_case
    p1 = study.odds_ratio * p0 / (study.odds_ratio * p0 + 1 - p0)
    pooled = (p1 + m * p0) / (1 + m)
    null_variance, variance = pooled * (1 - pooled) * (1 + 1 / m), p1 * (1 - p1) + p0 * (1 - p0) / m
    return Moments(abs(p1 - p0), math.sqrt(null_variance), math.sqrt(variance), min(p1, 1 - p1, m * p0, m * (1 - p0)))


def _dupont(study: Scenario) -> Moments:
    """The number of exposed cases in discordant sets, given how many of each set are exposed (Dupont 1988)."""
    ratio, m = study.odds_ratio, round(study.controls_per_case)
    p1, if_exposed, if_unexposed = _matched_exposure(study)

    def controls_exposed(count: int, chance: float) -> float:
        return math.comb(m, count) * chance**count * (1 - chance) ** (m - count)

    shift = null_variance = variance = exposed_cases = discordant = 0.0
    for k in range(1, m + 1):
        share = p1 * controls_exposed(k - 1, if_exposed) + (1 - p1) * controls_exposed(k, if_unexposed)
        null, true = k / (m + 1), k * ratio / (k * ratio + m + 1 - k)
        shift += share * (true - null)
        null_variance += share * null * (1 - null)
        variance += share * true * (1 - true)
        exposed_cases += share * true
        discordant += share
    rarest = min(exposed_cases, discordant - exposed_cases)
    return Moments(abs(shift), math.sqrt(null_variance), math.sqrt(variance), rarest)


def _matched_exposure(study: Scenario) -> tuple[float, float, float]:
    """The chance that a case is exposed; and that its control is, if the case is and if it is not."""
    p0, ratio, phi = study.exposed, study.odds_ratio, study.correlation
    # The two kinds of discordant pair stand as `ratio` to 1. That is a quadratic in the root of the crude odds ratio.
    root = (math.sqrt((ratio - 1) ** 2 * phi**2 + 4 * ratio) - (ratio - 1) * phi) / 2
    odds = root**2 * p0 / (1 - p0)
    spread = phi * math.sqrt(p0 * (1 - p0))
    if_exposed, if_unexposed = p0 + spread / math.sqrt(odds), p0 - spread * math.sqrt(odds)
    if if_exposed < 0 or if_unexposed > 1:
        raise CorrelationError(
            "{} is impossible with {} and an odds ratio of {:.3g}: concordant pairs would have a negative share. "
            "Give one nearer 0. Matching usually makes it positive, about 0.2.",
            Option("correlation", phi),
            Option("exposed", p0),
            ratio,
        )
    return odds / (1 + odds), if_exposed, if_unexposed


def shortfall(study: Scenario) -> float:
    """The share by which Dupont's number of cases is too small, if a set's controls are as alike as case and control.

    A set informs through its members who differ. Dupont's controls are correlated only through their case, by phi
    squared, so too many of them differ. This is the excess over all the pairs in a set, near an odds ratio of 1.
    """
    return study.correlation * (study.controls_per_case - 1) / (study.controls_per_case + 1)


def _critical(study: Scenario) -> float:
    return -_NORMAL.inv_cdf(study.alpha / 2)


def power_of(study: Scenario) -> float:
    shift, null_sd, sd, _ = moments(study)
    return _NORMAL.cdf((shift * math.sqrt(study.cases) - _critical(study) * null_sd) / sd)


def cases_needed(study: Scenario) -> int:
    shift, null_sd, sd, _ = moments(study)
    distance = max(_critical(study) * null_sd + _NORMAL.inv_cdf(study.power) * sd, 0)
    if distance >= shift * math.sqrt(MOST_CASES):
        raise RiskFactorsError(
            "{} with {} would need over {:,} cases. Give an odds ratio further from 1, or a share nearer a half.",
            Option("odds_ratio", study.odds_ratio),
            Option("exposed", study.exposed),
            MOST_CASES,
        )
    return max(math.ceil((distance / shift) ** 2), 1)


def detectable(study: Scenario, furthest: float) -> float:
    """The odds ratio nearest 1 that has the power, on the way to `furthest`; or NaN.

    Power need not keep rising with the odds ratio, so the search walks outward before it halves.
    """
    moments(replace(study, odds_ratio=1.0))  # refuses a correlation that is impossible from the start

    def is_far_enough(part: float) -> bool:
        try:
            return power_of(replace(study, odds_ratio=furthest**part)) >= study.power
        except CorrelationError:
            return True

    steps = (step / _SEARCH_STEPS for step in range(1, _SEARCH_STEPS + 1))
    if (high := next(filter(is_far_enough, steps), None)) is None:
        return math.nan
    low = high - 1 / _SEARCH_STEPS
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if is_far_enough(middle) else (middle, high)
    moments(replace(study, odds_ratio=furthest**high))  # refuses one that became impossible on the way
    return float(furthest**high)


def solved(study: Scenario, unknown: str) -> Scenario:
    """The scenario with its `cases`, its `power` or its `odds_ratio` found from the rest."""
    if unknown == "cases":
        return replace(study, cases=cases_needed(study))
    if unknown == "power":
        return replace(study, power=power_of(study))
    harmful, protective = detectable(study, GREATEST_RATIO), detectable(study, 1 / GREATEST_RATIO)
    return replace(study, odds_ratio=harmful, protective_odds_ratio=protective)
