"""The maximum of a likelihood when the parameters may move in only a few directions."""

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.likelihood.base import Evaluation, Objective
from riskfactors.solvers.newton import maximise


class _Along(Objective):
    def __init__(self, objective: Objective, origin: Floats, directions: Floats) -> None:
        self.objective, self.origin, self.directions = objective, origin, directions
        self.size, self.exact = len(directions), objective.exact

    def start(self) -> Floats:
        return np.zeros(self.size)

    def evaluate(self, theta: Floats, information: bool = True) -> Evaluation:
        whole, directions = self.objective.evaluate(self.origin + theta @ self.directions), self.directions
        if not np.isfinite(whole.loglik):
            return whole
        return Evaluation(whole.loglik, directions @ whole.score, directions @ whole.information @ directions.T)


def best_along(objective: Objective, origin: Floats, directions: Floats) -> Floats:
    """How far the maximum lies from an origin in each of some directions, which are rows."""
    along = _Along(objective, origin, directions)
    return maximise(along, along.start(), tolerance=1e-12).theta
