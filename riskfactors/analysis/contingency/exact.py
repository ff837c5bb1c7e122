"""Exact inference on a 2x2 table, given its margins (Fisher 1935; Cornfield 1956).

A table is (a, b, c, d): exposed cases, exposed controls, unexposed cases, unexposed controls. Given the margins, `a`
has a non-central hypergeometric distribution. Nearly all of its mass lies within some standard deviations of its
centre, so only that window is summed, and the work grows as the square root of the number of people.
"""

from collections.abc import Callable

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.inference.estimates import ODDS_RATIO, Estimate, IntervalKind, TestKind

_WIDEST_LOG_RATIO = 100.0


def _window(table: Floats, centre: float, deviations: float, margin: float) -> tuple[Floats, Floats]:
    """Shifts of `a` around `centre`, and the log of each table's weight at an odds ratio of 1, up to a constant."""
    a, b, c, d = table
    spread = (1 / (table + centre * np.array([1, -1, -1, 1]) + 1)).sum() ** -0.5
    reach = np.ceil(deviations * spread + margin)
    shifts = np.arange(max(-min(a, d), centre - reach), min(b, c, centre + reach) + 1)
    below = shifts[:-1]
    steps = np.log((b - below) * (c - below) / ((a + below + 1) * (d + below + 1)))
    return shifts, np.append(0, np.cumsum(steps))


def _normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def _root(function: Callable[[float], float]) -> float:
    """The odds ratio at whose logarithm a monotone function is zero."""
    from scipy.optimize import brentq

    return float(np.exp(brentq(function, -_WIDEST_LOG_RATIO, _WIDEST_LOG_RATIO, xtol=1e-13, maxiter=500)))


def fisher_p(table: Floats) -> float:
    """Two-sided: the probability of the tables that are no likelier than the one observed."""
    a, b, c, d = table
    # Wide enough that whatever lies outside has a probability too small for a float.
    shifts, log_weights = _window(table, np.round((b * c - a * d) / table.sum()), 40, 800)
    if not shifts[0] <= 0 <= shifts[-1]:
        return 0.0
    return min(float(_normalised(log_weights)[log_weights <= log_weights[shifts == 0] + 1e-7].sum()), 1.0)


def _exact(value: float, low: float, high: float, p_value: float) -> Estimate:
    return Estimate(value, low, high, p_value, scale=ODDS_RATIO, method=IntervalKind.EXACT, test=TestKind.FISHER)


def exact_estimate(table: Floats, alpha: float) -> Estimate:
    """The conditional maximum-likelihood odds ratio, its exact limits and Fisher's p-value."""
    shifts, log_weights = _window(table, 0, 20, 100)
    if len(shifts) == 1:
        return _exact(np.nan, 0.0, np.inf, 1.0)

    def solve(values: Floats, mean: float) -> float:
        return _root(lambda log_ratio: _normalised(log_weights + log_ratio * shifts) @ values - mean)

    least, most = shifts[0] == 0, shifts[-1] == 0
    return _exact(
        0.0 if least else np.inf if most else solve(shifts, 0),
        0.0 if least else solve(1.0 * (shifts >= 0), alpha / 2),
        np.inf if most else solve(1.0 * (shifts <= 0), alpha / 2),
        fisher_p(table),
    )


def boundary_limit(tables: Floats, repeats: Floats, alpha: float) -> float:
    """The one finite exact limit of a common odds ratio, when every table (a column each) gives 0 or every one ∞."""
    distinct, kinds = np.unique(tables.T, axis=0, return_inverse=True)
    repeats = np.bincount(kinds.ravel(), repeats)
    windows = [_window(table, 0, 20, 100) for table in distinct]
    starts = np.cumsum([0, *(len(shifts) for shifts, _ in windows[:-1])])
    shifts = np.concatenate([each for each, _ in windows])
    relative = np.concatenate([weights - weights[each == 0] for each, weights in windows])
    return _root(lambda x: repeats @ np.logaddexp.reduceat(relative + x * shifts, starts) + np.log(alpha / 2))
