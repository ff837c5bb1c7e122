"""Measures of interaction on the additive scale, from the ratios of a model that multiplies."""

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.model import inference
from riskfactors.model.fitted import Fit
from riskfactors.model.results import Estimate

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
    signs, internal = np.array([1, -1, -1]), contrasts @ fit.basis
    errors = inference.standard_errors(fit, internal)
    with np.errstate(all="ignore"):
        correlation = np.nan_to_num(internal @ fit.covariance @ internal.T / np.outer(errors, errors))
        parts = signs * np.exp(internal @ fit.theta)
        ends = np.sort(signs[:, None] * np.exp(inference.limits(fit, contrasts, alpha, interval)), axis=1)
        below, above = (np.sqrt(gap @ correlation @ gap) for gap in signs * np.abs(ends.T - parts))
    value = 1 + parts.sum()
    return Estimate(float(value), float(value - below), float(value + above), np.nan)


def _synergy(fit: Fit, corners: Floats, alpha: float) -> Estimate:
    """With limits by the delta method on its logarithm (Hosmer and Lemeshow 1992)."""
    internal = corners @ fit.basis
    ratios = np.exp(internal @ fit.theta)
    joint, separate = ratios[0] - 1, ratios[1] + ratios[2] - 2
    if min(joint, separate) <= 1e-9:
        return Estimate(np.nan, np.nan, np.nan, np.nan)
    gradient = ratios / [joint, -separate, -separate] @ internal
    return inference.delta(fit, np.log(joint / separate), gradient, alpha, is_ratio=True)
