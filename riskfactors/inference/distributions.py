"""Tail areas and critical values. The normal's need no SciPy, whose import would slow every command."""

import math
from numbers import Real
from statistics import NormalDist
from typing import Any

import numpy as np

from riskfactors.inference.estimates import Estimate, IntervalKind, Scale, Test, TestKind
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Option

_LEAST_ALPHA = 1e-12
_erfc = np.frompyfunc(math.erfc, 1, 1)


def check_alpha(alpha: float) -> None:
    if not isinstance(alpha, Real) or not _LEAST_ALPHA <= alpha <= 0.5:
        raise RiskFactorsError(
            "{} must be above 0 and at most 0.5. For 95% intervals it is 0.05.", Option("alpha", alpha)
        )


def critical_value(alpha: float, df: Any = math.inf) -> Any:
    """The two-sided critical value of t on `df` degrees of freedom, which is one number or an array of them."""
    check_alpha(alpha)
    if np.isinf(df).all():
        return -NormalDist().inv_cdf(alpha / 2)
    from scipy.special import stdtrit

    return -stdtrit(df, alpha / 2)


def two_sided(statistic: Any, df: Any = math.inf) -> Any:
    """The p-value of z, or of t."""
    if np.isinf(df).all():
        return np.asarray(_erfc(np.abs(statistic) / math.sqrt(2)), dtype=float)[()]
    from scipy.special import stdtr

    return 2 * stdtr(df, -np.abs(statistic))


def chi_square(statistic: float, df: int, method: TestKind = TestKind.CHI_SQUARE) -> Test:
    from scipy.special import chdtrc

    return Test(float(statistic), df, float(chdtrc(df, max(statistic, 0))) if df else np.nan, method=method)


def f_test(statistic: float, df: int, df_denominator: float, method: TestKind = TestKind.F) -> Test:
    """From a statistic that would be chi-square if its variance were known."""
    from scipy.special import fdtrc

    if not df or not df_denominator > 0:
        return Test(np.nan, df, np.nan, method=method)
    p_value = float(fdtrc(df, df_denominator, max(statistic, 0) / df))
    return Test(float(statistic) / df, df, p_value, method=method, df_denominator=float(df_denominator))


def hotelling(statistic: float, df: int, df_variance: float) -> Test:
    """The F test of a Wald statistic whose covariance was estimated on so many degrees of freedom."""
    spare = df_variance - df + 1
    return f_test(statistic * spare / (df_variance or np.nan), df, spare, TestKind.WALD_F)


def wald_estimate(value: float, error: float, alpha: float, scale: Scale, df: float = math.inf) -> Estimate:
    """An estimate from a value and its standard error; for a ratio, both are on the log scale."""
    margin = critical_value(alpha, df) * error
    method, test = (IntervalKind.WALD, TestKind.WALD) if math.isinf(df) else (IntervalKind.T, TestKind.T)
    with np.errstate(all="ignore"):
        ends = np.array([value, value - margin, value + margin])
        point, low, high = (np.exp(ends) if scale.is_ratio else ends).tolist()
        p_value = float(two_sided(ends[0] / error, df))
    return Estimate(point, low, high, p_value, scale=scale, method=method, test=test, df=float(df))
