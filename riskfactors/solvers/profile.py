"""Maxima under a linear restriction: likelihood-ratio statistics, and the limits that invert them."""

import contextlib

import numpy as np

from riskfactors.algebra import Symmetric
from riskfactors.arrays import Floats
from riskfactors.likelihood.base import Objective
from riskfactors.likelihood.penalties import Firth
from riskfactors.solvers.newton import ConvergenceError, Optimum, PinnedStep, maximise

_SEARCHES = 100
_PEOPLE_A_PARAMETER = 10
"""With fewer, Firth's penalty can leave a restricted likelihood several maxima."""
_MOST_PARAMETERS = 20


def likelihood_ratio(objective: Objective, top: Optimum, contrasts: Floats) -> float:
    """Twice the log-likelihood lost by holding `contrasts @ theta` at zero."""
    rule = PinnedStep(contrasts)

    def projected(theta: Floats) -> Floats:
        """The nearest point that meets the restriction, in the metric of the information."""
        return rule.propose(theta, top.information @ theta, top.information)[0]

    try:
        restricted = maximise(objective, projected(top.theta), rule, curvature=top.information, tolerance=1e-9)
    except ConvergenceError:
        restricted = maximise(objective, projected(objective.start()), rule, tolerance=1e-9)
    if len(contrasts) == 1:
        restricted = _higher(objective, restricted, top, contrasts[0]) or restricted
    return max(2 * (top.loglik - restricted.loglik), 0.0)


def _higher(objective: Objective, found: Optimum, top: Optimum, contrast: Floats) -> Optimum | None:
    """A higher maximum with the same value of the contrast, if a small Firth fit has one."""
    size = objective.size
    if (
        not isinstance(objective, Firth)
        or not objective.likelihood.people() / _PEOPLE_A_PARAMETER < size <= _MOST_PARAMETERS
    ):
        return None
    best, rule = found, PinnedStep(contrast[None])
    scattered = found.theta + 3 * np.random.default_rng(0).normal(size=(3, size))
    for start in (top.theta, objective.start(), found.theta / 2, 2 * found.theta, 2 * top.theta, *scattered):
        with contextlib.suppress(ConvergenceError):
            start = start + contrast * (contrast @ (found.theta - start)) / (contrast @ contrast)
            other = maximise(objective, start, rule, tolerance=1e-9)
            best = other if other.loglik > best.loglik + 1e-6 else best
    return None if best is found else best


def profile_limit(objective: Objective, top: Optimum, contrast: Floats, z: float) -> float:
    """The value of `contrast @ theta` at which the signed root of the likelihood ratio is z."""
    limit, found = _search(objective, top, contrast, z, top)
    with contextlib.suppress(ConvergenceError):  # the limit in hand then stands
        for _ in range(3):
            if not (other := _higher(objective, found, top, contrast)):
                break
            farther, found = _search(objective, top, contrast, z, other)
            limit = max(limit, farther) if z > 0 else min(limit, farther)
    return limit


def _search(objective: Objective, top: Optimum, contrast: Floats, z: float, last: Optimum) -> tuple[float, Optimum]:
    """A limit and the restricted fit there, following the maximum that `last` is on.

    Newton's method is applied to the signed root, which is nearly straight. Its slope comes free with each
    restricted fit, as the Lagrange multiplier; a bracket guards the steps.
    """
    rule, centre = PinnedStep(contrast[None]), float(contrast @ top.theta)
    along = Symmetric(top.information).solve(contrast)
    spread = float(np.sqrt(contrast @ along))
    unit = np.sign(z) * spread
    inside, outside, distance = 0.0, np.inf, abs(z)  # in standard errors from the estimate
    if last is not top:
        distance = (float(contrast @ last.theta) - centre) / unit
    for _ in range(_SEARCHES):
        start = last.theta + along / (contrast @ along) * (centre + distance * unit - contrast @ last.theta)
        try:
            found = maximise(objective, start, rule, tolerance=1e-9)
        except ConvergenceError:
            # Too long a stride, or past the edge of the parameters' domain: come back towards the last good fit.
            reached = (float(contrast @ last.theta) - centre) / unit
            if abs(distance - reached) < 1e-9:
                return centre + reached * unit, last
            distance = (distance + reached) / 2
            continue
        last = found
        with contextlib.suppress(np.linalg.LinAlgError):  # far out, the last direction must serve
            along = Symmetric(found.information).solve(contrast)
        root = np.sqrt(max(2 * (top.loglik - found.loglik), 1e-300))
        slope = -unit * ((along / (along @ contrast)) @ found.score) / root
        inside, outside = (distance, outside) if root < abs(z) else (inside, distance)
        move = (abs(z) - root) / slope if slope > 0 else np.inf
        if abs(move) < 1e-4 * min(1.0, 1 / spread) or outside - inside < 1e-9:
            return float(centre + (distance + (move if abs(move) < 1 else 0)) * unit), found
        distance = min(distance + move, 3 * distance)
        if not inside < distance < outside:
            distance = (inside + outside) / 2
    raise ConvergenceError()
