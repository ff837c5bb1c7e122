"""Whether another seed could change what a pooled fit reports, and how many copies would prevent that."""

from dataclasses import dataclass

import numpy as np

from riskfactors.arrays import Floats, Mask
from riskfactors.inference.distributions import critical_value
from riskfactors.inference.pooled import Pooled
from riskfactors.options.kinds import MOST_COPIES

_ERROR_VARIATION = 0.05
"""The coefficient of variation that von Hippel (2020) allows a standard error."""
_SHARE_OF_ERROR = 0.1
"""The Monte Carlo error that White, Royston and Wood (2011) allow an estimate, as a share of its standard error."""
_REACH = 2
"""Another seed may well move a limit by so many of its Monte Carlo errors."""


@dataclass(frozen=True)
class Steadiness:
    may_cross: Mask
    """By contrast: another seed could put a confidence limit on the other side of no effect."""
    may_move: Mask
    """By contrast: another seed could move the estimate or its standard error by more than is usually allowed."""
    copies_needed: int
    """To steady them all, rounded up to ten. At `MOST_COPIES`, a limit may be too near no effect for any number."""


def steadiness(inference: Pooled, contrasts: Floats, alpha: float = 0.05) -> Steadiness:
    copies, errors = inference.copies, inference.standard_errors(contrasts)
    noise = inference.monte_carlo_errors(contrasts)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = (copies + 1) * (noise / errors) ** 2
        margins = critical_value(alpha, inference.degrees_of_freedom(contrasts)) * errors
        limit_noise = np.hypot(noise, margins * share / np.sqrt(2 * (copies - 1)))
        nearest = np.abs(np.abs(inference.values(contrasts)) - margins)
        for_limits = copies * (_REACH * limit_noise / nearest) ** 2
        for_digits = np.maximum(1 + (share / _ERROR_VARIATION) ** 2 / 2, share / _SHARE_OF_ERROR**2)
    needed = min(np.nanmax([*for_limits, *for_digits, copies]), MOST_COPIES)
    return Steadiness(for_limits > copies, for_digits > copies, 10 * int(np.ceil(needed / 10)))
