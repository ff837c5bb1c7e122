"""Large-sample methods for 2x2 tables (Breslow and Day 1980, chapter 4).

`tables` has four rows, a to d as in `exact`, and a column for each stratum.
"""

import numpy as np

from riskfactors.analysis.exact import boundary_limit, exact_estimate
from riskfactors.arrays import Floats, Integers
from riskfactors.model.results import Estimate, Test
from riskfactors.model.tails import chi_square, wald_estimate

_SMALL_STRATUM = 10


def woolf(table: Floats, alpha: float) -> Estimate:
    """The cross-product ratio with Woolf's (1955) limits. A zero cell leaves those undefined, so exact ones stand."""
    if not table.all():
        return exact_estimate(table, alpha)
    return wald_estimate(float(np.log(table) @ [1, -1, -1, 1]), np.sqrt((1 / table).sum()), alpha)


def informative(tables: Floats) -> Floats:
    """The strata that have cases and controls, and exposed and unexposed people."""
    a, b, c, d = tables
    return tables[:, a * d + b * c > 0]


def mantel_haenszel(tables: Floats, alpha: float) -> Estimate:
    """The common odds ratio of informative strata, with Robins, Breslow and Greenland's (1986) limits.

    The p-value is Mantel and Haenszel's (1959), uncorrected. An estimate of 0 or ∞ has exact limits.
    """
    if not tables.size:
        return Estimate(np.nan, np.nan, np.nan, np.nan)
    (a, b, c, d), n = tables, tables.sum(axis=0)
    r, s, p = a * d / n, b * c / n, (a + d) / n
    above, below = r.sum(), s.sum()
    null_variance = ((a + b) * (c + d) * (a + c) * (b + d) / (n**2 * (n - 1))).sum()
    p_value = chi_square((above - below) ** 2 / null_variance, 1).p_value
    if not above or not below:
        limit = boundary_limit(tables, alpha)
        return Estimate(np.inf, limit, np.inf, p_value) if above else Estimate(0.0, 0.0, limit, p_value)
    variance = (p @ r / above**2 + (p @ s + (1 - p) @ r) / (above * below) + (1 - p) @ s / below**2) / 2
    return wald_estimate(np.log(above / below), np.sqrt(variance), alpha)._replace(p_value=p_value)


def homogeneity(tables: Floats) -> tuple[Test, str]:
    """Breslow and Day's test with Tarone's (1985) correction, on informative strata, and any caution it needs."""
    (a, b, c, d), n = tables, tables.sum(axis=0)
    untested = Test(np.nan, max(len(n) - 1, 0), np.nan)
    if len(n) < 2:
        return untested, "Homogeneity cannot be tested with fewer than two informative strata."
    if np.median(n) < _SMALL_STRATUM or np.median(np.minimum(a + c, b + d)) < 2:
        return untested, (
            "The sets are too small for the Breslow-Day-Tarone test of homogeneity. "
            "Test a product term in rf.fit(..., strata=) instead."
        )
    above, below = (a * d / n).sum(), (b * c / n).sum()
    if not above or not below:
        return untested, "Homogeneity cannot be tested, because every stratum has the same empty cell or its opposite."
    # The shift in `a` that gives a stratum the common odds ratio is a root of a quadratic, in its stable form.
    ratio = above / below
    linear, constant = a + d + ratio * (b + c), a * d - ratio * b * c
    shift = -2 * constant / (linear + np.sqrt(linear**2 - 4 * (1 - ratio) * constant))
    expected = tables + np.outer([1, -1, -1, 1], shift)
    variance = 1 / (1 / expected).sum(axis=0)
    test = chi_square((shift**2 / variance).sum() - shift.sum() ** 2 / variance.sum(), len(n) - 1)
    sparse = (expected < 5).mean() > 0.2
    return test, "Over a fifth of the expected counts are below 5, so the test of homogeneity is rough." * bool(sparse)


def trend_test(scores: Floats, y: Floats, people: Floats, strata: Integers | None) -> Test:
    """Cochran (1954) and Armitage's (1955) test on rows of people; within strata, Mantel's (1963) extension."""
    codes = np.zeros(len(y), np.intp) if strata is None else strata
    n, cases = np.bincount(codes, people), np.bincount(codes, people * y)
    centred = scores - (np.bincount(codes, people * scores) / n)[codes]
    squares = np.bincount(codes, people * centred**2)
    variance = squares @ (cases * (n - cases) / (n * (n if strata is None else n - 1)))
    if variance <= 1e-20 * (people @ scores**2):
        return Test(np.nan, 1, np.nan)
    return chi_square(((people * y) @ centred) ** 2 / variance, 1)
