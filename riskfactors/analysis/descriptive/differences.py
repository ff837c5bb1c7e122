"""Standardised differences: how far apart groups lie, in standard deviations and whatever their size."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from riskfactors.analysis.descriptive.records import GroupSummary


def standardized_difference(groups: Sequence[Sequence[GroupSummary]], is_categorical: bool) -> float:
    """The absolute difference, or the largest between any two groups. Each group has a summary for each level."""
    between = _of_shares if is_categorical else _of_means
    found = [between(first, second) for first, second in combinations(groups, 2)]
    return max((each for each in found if not math.isnan(each)), default=math.nan)


def _of_means(first: Sequence[GroupSummary], second: Sequence[GroupSummary]) -> float:
    """Over the root of the mean of the two variances (Austin 2009)."""
    (a,), (b,) = first, second
    gap, spread = abs(a.mean - b.mean), math.sqrt((a.sd**2 + b.sd**2) / 2)
    if spread == 0:
        return math.inf if gap else 0.0
    return gap / spread


def _of_shares(first: Sequence[GroupSummary], second: Sequence[GroupSummary]) -> float:
    """Mahalanobis's distance between the shares (Yang and Dalton 2012), which for two levels is Austin's.

    The mean of the two multinomial covariances is diag(m) − mm′ − dd′/4, for mean shares m and differences d. Sherman
    and Morrison's formula then gives the squared distance as q / (1 − q/4), where q is the sum of d²/m.
    """
    a, b = (np.array([level.percent for level in group]) / 100 for group in (first, second))
    if np.isnan(a + b).any():
        return math.nan
    if not (a * b).any():
        return math.inf
    used = a + b > 0
    q = float((2 * (a - b)[used] ** 2 / (a + b)[used]).sum())
    return math.sqrt(q / (1 - q / 4))
