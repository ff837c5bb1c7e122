"""What the likelihoods of an outcome with several levels share."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from riskfactors.arrays import Floats, Integers
from riskfactors.design.matrix import Matrix
from riskfactors.likelihood.base import RowLikelihood
from riskfactors.likelihood.scores import RowScores


@dataclass
class OverLevels(RowLikelihood):
    matrix: Matrix
    y: Integers
    """Each row's level, from 0."""
    levels: int
    weights: Floats | None = None

    def weigh(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def shares(self) -> Floats:
        """The share of people at each level, kept off zero for a part of the rows."""
        counts = np.bincount(self.y, self.weights, self.levels) + 1e-3
        return counts / counts.sum()

    @abstractmethod
    def level_chances(self, theta: Floats) -> Floats:
        """Each row's chance of each level; a row for each level."""

    def information_roots(self, theta: Floats) -> list[RowScores]:
        return [
            replace(self, y=np.full(self.rows, level)).row_scores(theta).scaled(np.sqrt(chance))
            for level, chance in enumerate(self.level_chances(theta))
        ]

    def take(self, rows: Integers) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, matrix=self.matrix.take(rows), y=self.y[rows], weights=weights)
