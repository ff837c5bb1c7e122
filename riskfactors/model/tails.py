"""Tail areas and critical values. The normal's need no SciPy, whose import would slow every command."""

import math
from numbers import Real
from statistics import NormalDist
from typing import Any

import numpy as np

from riskfactors.errors import RiskFactorsError
from riskfactors.model.results import Estimate, Test


def _is_normal(df: Any) -> bool:
    return df is None or bool(np.isinf(df).all())


def critical_value(alpha: float, df: Any = None) -> Any:
    """The two-sided critical value of z, or of t on `df` degrees of freedom: one number, or an array of them."""
    if not isinstance(alpha, Real) or not 1e-12 <= alpha <= 0.5:
        raise RiskFactorsError(f"alpha={alpha!r} must be above 0 and at most 0.5. For 95% intervals it is 0.05.")
    if _is_normal(df):
        return -NormalDist().inv_cdf(alpha / 2)
    from scipy.special import stdtrit

    return -stdtrit(df, alpha / 2)


def two_sided(statistic: Any, df: Any = None) -> Any:
    if _is_normal(df):
        return np.vectorize(math.erfc, otypes=[float])(np.abs(statistic) / math.sqrt(2))[()]
    from scipy.special import stdtr

    return 2 * stdtr(df, -np.abs(statistic))


def chi_square(statistic: float, df: int, df_resid: float | None = None) -> Test:
    """The test of a chi-square statistic; given a linear model's residual degrees of freedom, its F test."""
    from scipy.special import chdtrc, fdtrc

    if not df:
        return Test(float(statistic), df, np.nan)
    if df_resid:
        return Test(float(statistic) / df, df, float(fdtrc(df, df_resid, max(statistic, 0) / df)))
    return Test(float(statistic), df, float(chdtrc(df, max(statistic, 0))))


def hotelling(statistic: float, df: int, df_variance: float) -> Test:
    """The F test of a Wald statistic whose covariance was estimated on so many degrees of freedom."""
    spare = df_variance - df + 1
    return chi_square(statistic * spare / df_variance, df, spare) if spare > 0 else Test(np.nan, df, np.nan)


def wald_estimate(value: float, error: float, alpha: float, is_ratio: bool = True, df: float | None = None) -> Estimate:
    """An estimate from a value and its standard error; for a ratio, both are on the log scale."""
    margin = critical_value(alpha, df) * error
    with np.errstate(all="ignore"):
        ends = np.array([value, value - margin, value + margin])
        return Estimate._make([*(np.exp(ends) if is_ratio else ends).tolist(), float(two_sided(ends[0] / error, df))])
