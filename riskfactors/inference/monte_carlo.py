"""Whether another seed could change what a pooled fit reports, and how many copies would prevent that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskfactors.arrays import Floats, Mask
from riskfactors.inference.distributions import critical_value
from riskfactors.inference.pooled import Pooled, PooledEstimate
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
    """By estimate: another seed could put a confidence limit on the other side of no effect."""
    may_move: Mask
    """By estimate: another seed could move the estimate or its standard error by more than is usually allowed."""
    copies_needed: int
    """To steady them all, rounded up to ten. At `MOST_COPIES`, a limit may be too near no effect for any number."""


def steadiness(inference: Pooled, contrasts: Floats, alpha: float = 0.05) -> Steadiness:
    critical = critical_value(alpha, inference.degrees_of_freedom(contrasts))
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = inference.values(contrasts) / inference.standard_errors(contrasts)
    return _steadiness(statistics, critical, inference.missing_share(contrasts), inference.copies)


def steadiness_of(estimates: Sequence[PooledEstimate], alpha: float) -> Steadiness:
    """Of one or more estimates, whose limits are at `alpha`."""
    critical = critical_value(alpha, np.array([each.df for each in estimates]))
    with np.errstate(divide="ignore", invalid="ignore"):
        values, _, highs = np.transpose([np.log(x[:3]) if x.scale and x.scale.is_ratio else x[:3] for x in estimates])
        statistics = critical * values / (highs - values)
    shares, copies = np.transpose([(each.missing_share, each.copies) for each in estimates])
    return _steadiness(statistics, critical, shares, copies)


def _steadiness(statistics: Floats, critical: Floats, shares: Floats, copies: Floats | int) -> Steadiness:
    """All is in standard errors. An estimate that has none is steady."""
    shares = np.where(np.isnan(statistics), 0, shares)
    limit_noise = np.hypot(np.sqrt(shares / (copies + 1)), critical * shares / np.sqrt(2 * (copies - 1)))
    with np.errstate(divide="ignore", invalid="ignore"):
        for_limits = copies * (_REACH * limit_noise / (np.abs(statistics) - critical)) ** 2
    for_digits = np.maximum(1 + (shares / _ERROR_VARIATION) ** 2 / 2, shares / _SHARE_OF_ERROR**2)
    needed = min(np.nanmax([*for_limits, *for_digits, np.max(copies)]), MOST_COPIES)
    return Steadiness(for_limits > copies, for_digits > copies, 10 * int(np.ceil(needed / 10)))
