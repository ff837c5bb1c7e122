"""The multinomial logit. The parameters are one set of coefficients for each level after the first."""

from dataclasses import dataclass

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.likelihood.base import NOT_ASKED, Cone, Evaluation, worst
from riskfactors.likelihood.families import total
from riskfactors.likelihood.levels import OverLevels
from riskfactors.likelihood.scores import RowScores


def log_chances(predictors: Floats) -> Floats:
    """The log of each level's chance, from the predictors of all levels but the first; a row for each level."""
    eta = np.vstack([np.zeros(predictors.shape[1]), predictors])
    eta -= eta.max(axis=0)
    return eta - np.log(np.exp(eta).sum(axis=0))


@dataclass
class Multinomial(OverLevels):
    intercept: bool = True

    def __post_init__(self) -> None:
        self.size, self.rows = self.matrix.width * (self.levels - 1), len(self.y)
        self.seen = self.y == np.arange(self.levels)[:, None]

    def start(self) -> Floats:
        theta, shares = np.zeros((self.levels - 1, self.matrix.width)), self.shares()
        if self.intercept:
            theta[:, 0] = np.log(shares[1:] / shares[0])
        return theta.ravel()

    def _predictors(self, theta: Floats) -> Floats:
        return np.array([self.matrix.times(part) for part in theta.reshape(self.levels - 1, -1)])

    def level_chances(self, theta: Floats) -> Floats:
        return np.exp(log_chances(self._predictors(theta)))

    def evaluate(self, theta: Floats, information: bool = True) -> Evaluation:
        logs = log_chances(self._predictors(theta))
        chances, count = np.exp(logs[1:]), self.levels - 1
        loglik = total((logs * self.seen).sum(axis=0), self.weights)
        score = np.concatenate([self.matrix.transpose_times(self.weigh(row)) for row in self.seen[1:] - chances])
        if not information:
            return Evaluation(loglik, score, NOT_ASKED)
        blocks = np.empty((count, self.matrix.width, count, self.matrix.width))
        for k in range(count):
            blocks[k, :, k] = self.matrix.gram(self.weigh(chances[k] * -np.expm1(logs[k + 1])))
            for j in range(k):
                blocks[k, :, j] = blocks[j, :, k] = -self.matrix.gram(self.weigh(chances[k] * chances[j]))
        return Evaluation(loglik, score, blocks.reshape(self.size, self.size))

    def escapes(self) -> tuple[bool, ...]:
        return (True,) * self.levels

    def row_scores(self, theta: Floats) -> RowScores:
        return RowScores(self.matrix, list((self.seen - self.level_chances(theta))[1:]))

    def jeffreys_score(self, theta: Floats, covariance: Floats) -> Floats:
        # Half the third central moment of the score, with two of its three factors contracted with the covariance.
        chances = self.level_chances(theta)
        departures = np.eye(self.levels)[:, 1:, None] - chances[1:]
        sizes = np.array([RowScores(self.matrix, list(each)).quadratic(covariance) for each in departures])
        slopes = (chances * (sizes - (chances * sizes).sum(axis=0)))[1:]
        return np.concatenate([self.matrix.transpose_times(self.weigh(row)) for row in slopes]) / 2

    def cone(self) -> Cone:
        """No other level may outrun the one that was seen."""

        def violated(direction: Floats, most: int) -> Floats:
            moved = np.vstack([np.zeros(self.rows), self._predictors(direction)])
            rows = worst((moved * self.seen).sum(axis=0) - moved.max(axis=0), most)
            signs = np.eye(self.levels)[self.y[rows]] - np.eye(self.levels)[moved[:, rows].argmax(axis=0)]
            return (signs[:, 1:, None] * self.matrix.to_array(rows)[:, None]).reshape(len(rows), self.size)

        return Cone(
            np.concatenate([self.matrix.transpose_times(self.levels * row - 1.0) for row in self.seen[1:]]), violated
        )
