"""The likelihood of a generalised linear model: the chain rule between a family and a model matrix."""

from dataclasses import dataclass, replace

import numpy as np

from riskfactors.arrays import Floats, Integers
from riskfactors.design.conditioning import pilot_rows
from riskfactors.design.matrix import Matrix
from riskfactors.likelihood.base import Cone, Evaluation, Likelihood, worst
from riskfactors.likelihood.families import Family
from riskfactors.likelihood.scores import RowScores


@dataclass
class GLM(Likelihood):
    matrix: Matrix
    y: Floats
    family: Family
    weights: Floats | None = None
    offset: Floats | None = None
    intercept: bool = True

    def __post_init__(self) -> None:
        self.size, self.exact = self.matrix.width, self.family.canonical

    def evaluate(self, theta: Floats, information: bool = True) -> Evaluation:
        total = 0.0

        def respond(rows: slice, eta: Floats) -> tuple[Floats, Floats]:
            nonlocal total
            if self.offset is not None:
                eta += self.offset[rows]
            weights = None if self.weights is None else self.weights[rows]
            loglik, slope, curvature = self.family.rows(self.y[rows], eta, weights)
            total += loglik
            return (slope, curvature) if weights is None else (slope * weights, curvature * weights)

        with np.errstate(all="ignore"):
            score, gram = self.matrix.sweep(theta, respond, information)
        return Evaluation(total if np.isfinite(total) else -np.inf, score, gram)

    def predictor(self, theta: Floats) -> Floats:
        eta = self.matrix.times(theta)
        return eta if self.offset is None else eta + self.offset

    def start(self) -> Floats:
        theta = np.zeros(self.size)
        if self.intercept:
            people = len(self.y) if self.weights is None else self.weights.sum()
            mean = np.average(self.y, weights=self.weights) * people / (people + 1e-3) + 5e-4 / (people + 1e-3)
            theta[0] = self.family.link(float(mean)) - (0 if self.offset is None else self.offset.mean())
        return theta

    def take(self, rows: Integers) -> "GLM":
        weights, offset = (None if each is None else each[rows] for each in (self.weights, self.offset))
        return replace(self, matrix=self.matrix.take(rows), y=self.y[rows], weights=weights, offset=offset)

    def pilot(self) -> "GLM | None":
        rows = pilot_rows(len(self.y), self.size)
        return None if rows is None else self.take(rows)

    def row_scores(self, theta: Floats) -> RowScores:
        return RowScores(self.matrix, [self.family.rows(self.y, self.predictor(theta), None)[1]])

    def compact(self) -> "GLM":
        """Over covariate patterns, if every term is categorical and the outcome has levels."""
        matrix, outcomes = self.matrix, 2
        if len(matrix.dense) or self.offset is not None or len(matrix.indicators or ()) * outcomes > len(matrix) / 2:
            return self
        totals = np.bincount(matrix.cells * outcomes + self.y.astype(np.int8), self.weights)
        seen = np.flatnonzero(totals)
        patterns = replace(matrix, dense=np.empty((0, len(seen))), cells=seen // outcomes)
        return replace(self, matrix=patterns, y=(seen % outcomes).astype(float), weights=totals[seen].astype(float))

    def cone(self) -> Cone | None:
        escape = self.family.escape(self.y)
        if escape is None:
            return None

        def violated(direction: Floats, most: int) -> Floats:
            moved = self.matrix.times(direction)
            signs = np.where(escape == 0, -np.sign(moved), escape)
            rows = worst(signs * moved, most)
            return signs[rows, None] * self.matrix.to_array(rows)

        return Cone(self.matrix.transpose_times(escape), violated)

    def jeffreys_score(self, theta: Floats, covariance: Floats) -> Floats:
        slope = self.family.information_slope(self.predictor(theta)) * self.matrix.quadratic(covariance)
        return self.matrix.transpose_times(slope if self.weights is None else slope * self.weights) / 2
