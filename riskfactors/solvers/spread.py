"""The maximum and the profile of a likelihood whose last parameter is the spread of centres' intercepts."""

from functools import cache

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.likelihood.base import Evaluation, Objective
from riskfactors.likelihood.random_intercept import Integrated, Unresolved
from riskfactors.solvers.maxima import HEIGHT_TOLERANCE
from riskfactors.solvers.newton import ConvergenceError, NewtonStep, Optimum, PinnedStep, maximise

_ROUGH = 1e-2
"""The decrement at which the parameters are near enough to the top to show how many nodes are needed there."""
_LIMIT_DIGITS = 1e-5
_WIDENING = 1.5
_MOST_WIDENINGS = 60
_PATIENCE = 40
"""Evaluations. A climb with enough nodes seldom takes ten."""


class _Watched(Objective):
    """Ends a climb that flounders for want of nodes, as it would otherwise halve its steps for seconds."""

    def __init__(self, likelihood: Integrated) -> None:
        self.likelihood, self.size = likelihood, likelihood.size
        self.exact, self.reach = likelihood.exact, likelihood.reach
        self.evaluations = 0
        self.height, self.best = -np.inf, np.zeros(likelihood.size)

    def start(self) -> Floats:
        return self.likelihood.start()

    def evaluate(self, theta: Floats, information: bool = True) -> Evaluation:
        found = self.likelihood.evaluate(theta, information)
        self.evaluations += 1
        if found.loglik > self.height:
            self.height, self.best = found.loglik, theta
        if self.evaluations % _PATIENCE == 0 and self.likelihood.refined(self.best) is not self.likelihood:
            raise ConvergenceError(self.best)
        return found


def accurate_maximum(
    likelihood: Integrated, start: Floats, rule: NewtonStep, tolerance: float | None = None
) -> tuple[Integrated, Optimum]:
    """The top, and the likelihood with as many nodes as it needs there."""
    while True:
        try:
            start, is_near = maximise(_Watched(likelihood), start, rule, tolerance=_ROUGH).theta, True
        except ConvergenceError as error:  # too few nodes give slopes that disagree with the heights
            start, is_near = start if error.theta is None else error.theta, False
        finer = likelihood.refined(start)
        if finer is not likelihood:
            likelihood = finer
        elif is_near:
            return likelihood, maximise(likelihood, start, rule, tolerance=tolerance)
        else:
            raise ConvergenceError(start)


def spread_limits(likelihood: Integrated, top: Optimum, z: float) -> tuple[float, float]:
    """The least and greatest spread at which the root of the likelihood ratio is within z.

    The upper limit is infinite if it lies beyond what can be integrated.
    """
    from scipy.optimize import brentq

    rule, best, last = PinnedStep(np.eye(likelihood.size)[-1:]), float(top.theta[-1]), top.theta

    @cache
    def excess(spread: float) -> float:
        nonlocal likelihood, last
        if spread == best:
            return -z
        start = np.append(last[:-1], spread)
        if spread > max(checked):
            likelihood, found = accurate_maximum(likelihood, start, rule, HEIGHT_TOLERANCE)
            checked.append(spread)
        else:
            found = maximise(likelihood, start, rule, tolerance=HEIGHT_TOLERANCE)
        last = found.theta
        return float(np.sqrt(2 * max(top.loglik - found.loglik, 0)) - z)

    checked = [best]
    stride = min(z * float(np.sqrt(np.linalg.inv(top.information)[-1, -1])), max(best, 1))
    precision, near_low = _LIMIT_DIGITS * stride, max(best - stride, 0.0)
    if excess(near_low) > 0:
        low = brentq(excess, near_low, best, xtol=precision)
    else:
        low = brentq(excess, 0.0, near_low, xtol=precision) if excess(0.0) > 0 else 0.0
    inside, last = best, top.theta
    for _ in range(_MOST_WIDENINGS):
        if (outside := best + stride) > likelihood.largest:
            break
        try:
            if excess(outside) > 0:
                return low, brentq(excess, inside, outside, xtol=precision)
        except Unresolved:
            break
        inside, stride = outside, stride * _WIDENING
    return low, np.inf
