"""Smooth penalties, each wrapped round a whole likelihood."""

import numpy as np

from riskfactors.algebra import Symmetric
from riskfactors.arrays import Floats
from riskfactors.likelihood.base import Evaluation, Likelihood, Objective


class Firth(Objective):
    """The log-likelihood plus half the log-determinant of the information (Firth 1993).

    The determinant is not a sum over rows, so this goes outside any sum over blocks. The information that it
    reports is the likelihood's own.
    """

    exact = False

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, self.size = likelihood, likelihood.size

    def start(self) -> Floats:
        return self.likelihood.start()

    def evaluate(self, theta: Floats, information: bool = True) -> Evaluation:
        plain = self.likelihood.evaluate(theta)
        if not np.isfinite(plain.loglik):
            return plain
        try:
            information_matrix = Symmetric(plain.information)
            penalty, covariance = np.log(information_matrix.pivots()).sum() / 2, information_matrix.inverse()
        except np.linalg.LinAlgError:
            return plain._replace(loglik=-np.inf)
        score = plain.score + self.likelihood.jeffreys_score(theta, covariance)
        return Evaluation(plain.loglik + penalty, score, plain.information)


class Ridge(Objective):
    """The log-likelihood less half the weighted sum of the squared parameters."""

    def __init__(self, likelihood: Objective, strengths: Floats) -> None:
        self.likelihood, self.strengths = likelihood, strengths
        self.size, self.exact, self.reach = likelihood.size, likelihood.exact, likelihood.reach

    def start(self) -> Floats:
        return self.likelihood.start()

    def evaluate(self, theta: Floats, information: bool = True) -> Evaluation:
        plain, pull = self.likelihood.evaluate(theta, information), self.strengths * theta
        if not np.isfinite(plain.loglik):
            return plain
        curvature = plain.information + np.diag(self.strengths) if information else plain.information
        return Evaluation(plain.loglik - float(pull @ theta) / 2, plain.score - pull, curvature)
