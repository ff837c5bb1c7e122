"""Each person's own score, kept as a residual times the row of the model matrix, so that it is never stored whole."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskfactors.arrays import Floats, Integers
from riskfactors.design.matrix import Matrix
from riskfactors.study.groups import Groups


@dataclass(frozen=True)
class RowScores:
    matrix: Matrix
    residuals: Sequence[Floats]
    """For each linear predictor, the derivative in it of each person's log-likelihood."""
    extras: Sequence[Floats] = ()
    """The same for each parameter that is not a coefficient."""

    def take(self, rows: Integers) -> "RowScores":
        return RowScores(self.matrix.take(rows), [r[rows] for r in self.residuals], [e[rows] for e in self.extras])

    def scaled(self, by: Floats) -> "RowScores":
        return RowScores(self.matrix, [each * by for each in self.residuals], [each * by for each in self.extras])

    def to_array(self) -> Floats:
        """A row for each person's score."""
        rows = self.matrix.to_array()
        return np.column_stack([*(rows * each[:, None] for each in self.residuals), *self.extras])

    def along(self, direction: Floats) -> Floats:
        """Each person's score times a vector."""
        *parts, rest = np.split(direction, self.matrix.width * np.arange(1, len(self.residuals) + 1))
        terms = [residual * self.matrix.times(part) for residual, part in zip(self.residuals, parts)]
        return np.sum([*terms, *(extra * weight for extra, weight in zip(self.extras, rest))], axis=0)

    def quadratic(self, inner: Floats) -> Floats:
        """s'Vs for each person's score s."""
        width, count = self.matrix.width, len(self.residuals)
        parts = [slice(k * width, (k + 1) * width) for k in range(count)]
        out = np.zeros(len(self.matrix))
        for a, rows in zip(self.residuals, parts):
            for b, columns in zip(self.residuals, parts):
                out += a * b * self.matrix.quadratic((inner[rows, columns] + inner[rows, columns].T) / 2)
        for extra, row in zip(self.extras, inner[count * width :]):
            out += extra * self.along(np.concatenate([2 * row[: count * width], row[count * width :]]))
        return out

    def by_group(self, groups: Groups, weights: Floats) -> Floats:
        """The weighted sum of the scores in each group."""
        sums = [self.matrix.group_sums(weights * each, groups.codes, groups.count) for each in self.residuals]
        return np.column_stack([*sums, *(groups.sums(weights * extra) for extra in self.extras)])

    def outer(self, weights: Floats) -> Floats:
        """The weighted sum over people of the score times its transpose."""
        extras = np.reshape(self.extras, (-1, len(weights)))
        grams = [[self.matrix.gram(weights * a * b) for b in self.residuals] for a in self.residuals]
        sides = [
            np.reshape([self.matrix.transpose_times(weights * a * extra) for extra in extras], (-1, self.matrix.width))
            for a in self.residuals
        ]
        return np.block([*([*row, side.T] for row, side in zip(grams, sides)), [*sides, extras * weights @ extras.T]])
