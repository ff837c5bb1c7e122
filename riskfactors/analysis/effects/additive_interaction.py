"""Measures of interaction on the additive scale, from the ratios of a model that multiplies."""

from enum import StrEnum

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.inference.base import Inference
from riskfactors.inference.estimates import NO_ESTIMATE, Estimate, IntervalKind, Scale

_RERI = Scale("relative excess risk due to interaction", "RERI", is_ratio=False)
_PROPORTION = Scale("attributable proportion", "AP", is_ratio=False)
_SYNERGY = Scale("synergy index", "S", is_ratio=True)
_NO_EXCESS = 1e-9
"""An excess risk this small is rounding error."""


class Measure(StrEnum):
    """A measure of interaction. Each value is its name in `Interaction.measures`."""

    CONTRAST = "interaction_contrast"
    MULTIPLICATIVE = "multiplicative"
    RERI = "reri"
    ATTRIBUTABLE_PROPORTION = "attributable_proportion"
    SYNERGY_INDEX = "synergy_index"


ADDITIVE = (Measure.RERI, Measure.ATTRIBUTABLE_PROPORTION, Measure.SYNERGY_INDEX)


def additive_measures(
    inference: Inference, corners: Floats, alpha: float, interval: str | None
) -> dict[Measure, Estimate]:
    """From the contrasts with the joint reference of both exposures, of the first alone and of the second alone."""
    both, first, second = corners
    against_both = np.array([-both, first - both, second - both])
    return {
        Measure.RERI: _mover(inference, corners, alpha, interval)._replace(scale=_RERI),
        Measure.ATTRIBUTABLE_PROPORTION: _mover(inference, against_both, alpha, interval)._replace(scale=_PROPORTION),
        Measure.SYNERGY_INDEX: _synergy(inference, corners, alpha),
    }


def _mover(inference: Inference, contrasts: Floats, alpha: float, interval: str | None) -> Estimate:
    """One, plus the first ratio, less the other two. Its limits are recovered from those of the ratios (Zou 2008)."""
    signs, errors = np.array([1, -1, -1]), inference.standard_errors(contrasts)
    with np.errstate(all="ignore"):
        correlation = np.nan_to_num(inference.covariance(contrasts) / np.outer(errors, errors))
        parts = signs * np.exp(inference.values(contrasts))
        ends = np.sort(signs[:, None] * np.exp(inference.limits(contrasts, alpha, interval)), axis=1)
        below, above = (np.sqrt(gap @ correlation @ gap) for gap in signs * np.abs(ends.T - parts))
    value = 1 + parts.sum()
    return Estimate(float(value), float(value - below), float(value + above), np.nan, method=IntervalKind.MOVER)


def _synergy(inference: Inference, corners: Floats, alpha: float) -> Estimate:
    """With limits by the delta method on its logarithm (Hosmer and Lemeshow 1992)."""
    ratios = np.exp(inference.values(corners))
    joint, separate = ratios[0] - 1, ratios[1] + ratios[2] - 2
    if min(joint, separate) <= _NO_EXCESS:
        return NO_ESTIMATE._replace(scale=_SYNERGY)
    gradient = ratios / [joint, -separate, -separate] @ corners
    return inference.delta(np.log(joint / separate), gradient, alpha, _SYNERGY)
