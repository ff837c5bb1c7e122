"""Restricted maxima that may lie on the edge of the model, where some risk is 0 or 1.

Newton's steps jam there. A barrier keeps them inside, a penalty draws them to the restriction, and the two are
tightened together (Fiacco and McCormick 1968).
"""

from dataclasses import dataclass

import numpy as np

from riskfactors.algebra import Symmetric
from riskfactors.arrays import Floats
from riskfactors.likelihood.base import Evaluation, Objective
from riskfactors.solvers.newton import ConvergenceError, Optimum, maximise

_SLACKS = 10.0 ** -np.arange(1, 10)


@dataclass
class _Drawn(Objective):
    """An objective less a quadratic penalty on the gap between `contrasts @ theta` and a value."""

    objective: Objective
    contrasts: Floats
    value: float
    stiffness: Floats

    def start(self) -> Floats:
        return self.objective.start()

    def evaluate(self, theta: Floats, information: bool = True) -> Evaluation:
        plain = self.objective.evaluate(theta)
        if not np.isfinite(plain.loglik):
            return plain
        gap = self.contrasts @ theta - self.value
        pull, curvature = self.stiffness @ gap, self.contrasts.T @ self.stiffness @ self.contrasts
        return plain.plus(Evaluation(-pull @ gap / 2, -pull @ self.contrasts, curvature))


def ratio_within_bounds(objective: Objective, top: Optimum, contrasts: Floats, value: float) -> float:
    """Twice the log-likelihood lost by holding `contrasts @ theta` at a value. It is vast if no risks allow that."""
    precision = np.linalg.inv(contrasts @ Symmetric(top.information).solve(contrasts.T))
    theta = top.theta
    for slack in _SLACKS:
        drawn = _Drawn(objective.with_barrier(slack), contrasts, value, precision / slack)
        try:
            nearer = maximise(drawn, theta, tolerance=slack / 10).theta
            theta = nearer if np.isfinite(drawn.evaluate(nearer).loglik) else theta
        except ConvergenceError as error:
            theta = theta if error.theta is None else error.theta
    height = _Drawn(objective, contrasts, value, precision / _SLACKS[-1]).evaluate(theta).loglik
    return max(2 * (top.loglik - height), 0.0)
