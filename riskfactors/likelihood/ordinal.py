"""The proportional-odds model (McCullagh 1980): logit P(level ≤ k) = c_k − η.

The model matrix keeps its intercept, so the first cut c_0 is 0; the other cuts follow the coefficients. With a row's
upper cut at a = c_y − η and its lower at b, its chance is F(a) − F(b) = F(a) · F(−b) · (1 − e^(b − a)). The first two
are logistic likelihoods, and the last depends on the cuts alone.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from riskfactors.arrays import Floats, Integers
from riskfactors.likelihood.base import Cone, Evaluation, worst
from riskfactors.likelihood.families import Logit
from riskfactors.likelihood.levels import OverLevels
from riskfactors.likelihood.scores import RowScores
from riskfactors.study.groups import Groups


def chances(eta: Floats, later_cuts: Floats) -> Floats:
    """Each level's chance, with a row for each level."""
    cuts = np.r_[-np.inf, 0, later_cuts, np.inf][:, None]
    return Logit().mean(cuts[1:] - eta) * Logit().mean(eta - cuts[:-1]) * -np.expm1(cuts[:-1] - cuts[1:])


@dataclass
class Ordinal(OverLevels):
    offset: Floats | None = None

    def __post_init__(self) -> None:
        self.size, self.rows = self.matrix.width + self.levels - 2, len(self.y)
        self.totals = np.bincount(self.y, self.weights, self.levels)

    def take(self, rows: Integers) -> Self:
        return replace(super().take(rows), offset=None if self.offset is None else self.offset[rows])

    def start(self) -> Floats:
        below = np.cumsum(self.shares())[:-1]
        cuts, theta = np.log(below / (1 - below)), np.zeros(self.matrix.width)
        theta[0] = -cuts[0] - (0 if self.offset is None else self.offset.mean())
        return np.append(theta, cuts[1:] - cuts[0])

    def level_chances(self, theta: Floats) -> Floats:
        width, offset = self.matrix.width, 0 if self.offset is None else self.offset
        return chances(self.matrix.times(theta[:width]) + offset, theta[width:])

    def _sides(self, theta: Floats) -> tuple[Floats, float, Floats, Floats, Floats, Floats]:
        """The gaps between cuts; and the logistic parts' log-likelihood, slopes and information in a and in b."""
        width, ones = self.matrix.width, np.ones(self.rows)
        eta = self.matrix.times(theta[:width]) + (0 if self.offset is None else self.offset)
        cuts = np.r_[-np.inf, 0, theta[width:], np.inf]
        upper, in_a, about_a = Logit().rows(ones, cuts[1:][self.y] - eta, self.weights)
        lower, in_b, about_b = Logit().rows(ones, eta - cuts[:-1][self.y], self.weights)
        return np.diff(cuts), upper + lower, in_a, -in_b, about_a, about_b

    def evaluate(self, theta: Floats, information: bool = True) -> Evaluation:
        gaps, loglik, *parts = self._sides(theta)
        if not (gaps > 0).all():
            return self.outside()
        in_a, in_b, about_a, about_b = map(self.weigh, parts)
        slope, weight = -(in_a + in_b), about_a + about_b
        score, gram = self.matrix.sweep(None, lambda rows, _: (slope[rows], weight[rows]), information)
        # Levels 1 to K − 2 have a free upper cut, and levels 2 to K − 1 a free lower one.
        upper, lower = np.eye(self.levels)[:, 1:-1], np.eye(self.levels)[:, 2:]
        with np.errstate(over="ignore"):
            push = 1 / np.expm1(gaps)
        sum_a, sum_b = (np.bincount(self.y, each, self.levels) for each in (in_a, in_b))
        in_cuts = sum_a @ upper + sum_b @ lower + (self.totals * push) @ (upper - lower)
        if information:
            by_level = Groups(self.y, self.levels)
            side_a, side_b = (self.matrix.group_sums(each, self.y, self.levels) for each in (about_a, about_b))
            side = -(upper.T @ side_a + lower.T @ side_b)
            corner = np.diag(by_level.sums(about_a) @ upper + by_level.sums(about_b) @ lower)
            corner += (upper - lower).T * (self.totals * push * (1 + push)) @ (upper - lower)
            gram = np.block([[gram, side.T], [side, corner]])
        return Evaluation(loglik + float(self.totals @ np.log(-np.expm1(-gaps))), np.append(score, in_cuts), gram)

    def row_scores(self, theta: Floats) -> RowScores:
        gaps, _, in_a, in_b, _, _ = self._sides(theta)
        push = (1 / np.expm1(np.minimum(gaps, 700)))[self.y]
        cuts = [(self.y == k) * (in_a + push) + (self.y == k + 1) * (in_b - push) for k in range(1, self.levels - 1)]
        return RowScores(self.matrix, [-(in_a + in_b)], cuts)

    def cone(self) -> Cone:
        """No row may move up past its upper cut, or down past its lower."""
        width, picks = self.matrix.width, np.eye(self.levels - 1)[:, 1:]
        rows = np.concatenate([np.flatnonzero(self.y < self.levels - 1), np.flatnonzero(self.y > 0)])
        signs = np.where(np.arange(len(rows)) < np.count_nonzero(self.y < self.levels - 1), 1.0, -1.0)
        cuts = self.y[rows] - (signs < 0)

        def violated(direction: Floats, most: int) -> Floats:
            at = worst(signs * ((picks @ direction[width:])[cuts] - self.matrix.times(direction[:width])[rows]), most)
            return signs[at, None] * np.hstack([-self.matrix.to_array(rows[at]), picks[cuts[at]]])

        in_cuts = np.bincount(cuts, signs, self.levels - 1) @ picks
        return Cone(np.append(-self.matrix.transpose_times(np.bincount(rows, signs, self.rows)), in_cuts), violated)
