"""Measures of interaction on the additive scale, from the ratios of a model that multiplies."""

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.inference.estimates import Estimate, IntervalKind, Scale
from riskfactors.model.fit import Fit

_SYNERGY = Scale("synergy index", "S", is_ratio=True)

ADDITIVE = ("reri", "attributable_proportion", "synergy_index")


def additive_measures(fit: Fit, corners: Floats, alpha: float, interval: str | None) -> dict[str, Estimate]:
    """From the contrasts with the joint reference of both exposures, of the first alone and of the second alone."""
    both, first, second = corners
    return {
        "reri": _mover(fit, corners, alpha, interval),
        "attributable_proportion": _mover(fit, np.array([-both, first - both, second - both]), alpha, interval),
        "synergy_index": _synergy(fit, corners, alpha),
    }


def _mover(fit: Fit, contrasts: Floats, alpha: float, interval: str | None) -> Estimate:
    """One, plus the first ratio, less the other two. Its limits are recovered from those of the ratios (Zou 2008)."""
    signs, errors = np.array([1, -1, -1]), fit.inference.standard_errors(contrasts)
    with np.errstate(all="ignore"):
        correlation = np.nan_to_num(fit.inference.covariance(contrasts) / np.outer(errors, errors))
        parts = signs * np.exp(fit.inference.values(contrasts))
        ends = np.sort(signs[:, None] * np.exp(fit.inference.limits(contrasts, alpha, interval)), axis=1)
        below, above = (np.sqrt(gap @ correlation @ gap) for gap in signs * np.abs(ends.T - parts))
    value = 1 + parts.sum()
    return Estimate(float(value), float(value - below), float(value + above), np.nan, method=IntervalKind.MOVER)


def _synergy(fit: Fit, corners: Floats, alpha: float) -> Estimate:
    """With limits by the delta method on its logarithm (Hosmer and Lemeshow 1992)."""
    ratios = np.exp(fit.inference.values(corners))
    joint, separate = ratios[0] - 1, ratios[1] + ratios[2] - 2
    if min(joint, separate) <= 1e-9:
        return Estimate(np.nan, np.nan, np.nan, np.nan)
    gradient = ratios / [joint, -separate, -separate] @ corners
    return fit.inference.delta(np.log(joint / separate), gradient, alpha, _SYNERGY)
