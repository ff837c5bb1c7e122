"""`Likelihood.information_roots`, as a function."""

from riskfactors.arrays import Floats
from riskfactors.likelihood.base import Likelihood
from riskfactors.likelihood.scores import RowScores


def information_roots(likelihood: Likelihood, theta: Floats) -> list[RowScores]:
    return likelihood.information_roots(theta)
