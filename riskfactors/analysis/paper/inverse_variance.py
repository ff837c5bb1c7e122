"""The weighted means of independent estimates: with one common effect, and with effects that vary at random."""

import math
from dataclasses import dataclass

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.inference.distributions import chi_square, wald_estimate
from riskfactors.inference.estimates import Estimate, Scale, Test

_GRID = 200
"""The variances at which the restricted likelihood's slope is tried, since it may have several peaks."""


@dataclass(frozen=True)
class Pooling:
    """One comparison, pooled over the centres. `rf.meta_analysis` describes the attributes."""

    common: Estimate
    random: Estimate
    tau2: float
    i2: float
    heterogeneity: Test
    common_weights: tuple[float, ...]
    random_weights: tuple[float, ...]
    """Each centre's share; 0 for one that has no estimate."""


def pool(values: Floats, variances: Floats, alpha: float, scale: Scale) -> Pooling:
    """`values` are on the scale of the coefficients, and NaN where there is none. At least two must be known."""
    known = ~np.isnan(values)
    values, variances, df = values[known], variances[known], int(known.sum()) - 1
    tau2 = between_variance(values, variances)
    common, random = 1 / variances, 1 / (variances + tau2)
    (common_mean, q), (random_mean, scatter) = _mean_and_scatter(values, common), _mean_and_scatter(values, random)
    shares = np.zeros((2, len(known)))
    shares[:, known] = common / common.sum(), random / random.sum()
    return Pooling(
        wald_estimate(common_mean, 1 / math.sqrt(common.sum()), alpha, scale),
        wald_estimate(random_mean, math.sqrt(scatter / df / random.sum()), alpha, scale, df),  # Hartung and Knapp
        tau2,
        1 - df / q if q > df else 0.0,
        chi_square(q, df),
        tuple(shares[0].tolist()),
        tuple(shares[1].tolist()),
    )


def _mean_and_scatter(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(np.average(values, weights=weights))
    return mean, float(weights @ (values - mean) ** 2)


def between_variance(values: Floats, variances: Floats) -> float:
    """The restricted maximum-likelihood estimate of the true effects' variance."""
    from scipy.optimize import brentq

    def deviance(tau2: float) -> float:
        weights = 1 / (variances + tau2)
        return float(np.log(weights.sum()) - np.log(weights).sum() + _mean_and_scatter(values, weights)[1])

    def slope(tau2: float) -> float:
        weights = 1 / (variances + tau2)
        residuals = values - np.average(values, weights=weights)
        return float(weights.sum() - weights @ weights / weights.sum() - weights**2 @ residuals**2)

    least, most = variances.min() * 1e-4, 4 * (np.ptp(values) ** 2 + variances.max())
    grid = np.r_[0, np.geomspace(least, most, _GRID)]
    slopes = np.array(list(map(slope, grid)))
    turns = np.flatnonzero((slopes[:-1] < 0) & (slopes[1:] >= 0))
    peaks = [float(brentq(slope, grid[at], grid[at + 1], xtol=least * 1e-8)) for at in turns]
    return min([0.0, *peaks], key=deviance)
