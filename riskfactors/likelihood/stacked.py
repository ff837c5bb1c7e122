"""Many generalised linear models that share their rows and most of their columns, as one objective.

The members share no parameter, so the information is block-diagonal, and only its blocks are kept, one above another.
The shared columns' products with each other are the same in every member, so one matrix product sums them for all.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from riskfactors.arrays import Floats, Mask
from riskfactors.likelihood.base import Evaluation, Objective
from riskfactors.likelihood.families import Family, total
from riskfactors.likelihood.glm import GLM

_BYTES_IN_CACHE = 524_288
_LONGEST_BLOCK = 2_048
_VALUES_FOR_THREADS = 500_000
"""Members times rows. With fewer, starting a thread costs more than it saves."""


@dataclass(frozen=True)
class Shared:
    """A fitted model with a canonical link, which every member extends."""

    family: Family
    x: Floats
    """A row for each column of the model matrix."""
    y: Floats
    eta: Floats
    """The fitted linear predictor, with any offset."""
    weights: Floats | None

    @classmethod
    def of(cls, model: GLM, theta: Floats) -> "Shared":
        x = np.ascontiguousarray(model.matrix.to_array().T)
        return cls(model.family, x, model.y, model.predictor(theta), model.weights)

    @cached_property
    def rough(self) -> "Shared":
        x, y, eta = (each.astype(np.float32) for each in (self.x, self.y, self.eta))
        return Shared(self.family, x, y, eta, None if self.weights is None else self.weights.astype(np.float32))


@dataclass
class Stacked(Objective):
    """The parameters run member by member: the changes in the shared coefficients, and then the added ones."""

    shared: Shared
    added: Floats
    """Shaped (added columns, members, rows)."""
    known: Mask | None = None
    """The rows that each member uses; None if all use every row."""

    def __post_init__(self) -> None:
        self.members, self.width = self.added.shape[1], len(self.shared.x) + len(self.added)
        self.size, self.reach = self.members * self.width, self.shared.family.reach

    def take(self, members: Mask) -> "Stacked":
        if members.all():
            return self
        return Stacked(self.shared, self.added[:, members], None if self.known is None else self.known[members])

    def rough(self) -> "Stacked":
        """The same in single precision, which is twice as quick and good enough for a start."""
        return replace(self, shared=self.shared.rough, added=self.added.astype(np.float32))

    def start(self) -> Floats:
        return np.zeros(self.size)

    def predictor(self, theta: Floats, rows: slice = slice(None)) -> Floats:
        """A row for each member."""
        theta, first = theta.reshape(self.members, -1), len(self.shared.x)
        eta = theta[:, :first] @ self.shared.x[:, rows]
        eta += self.shared.eta[rows]
        for slopes, column in zip(theta.T[first:], self.added[:, :, rows]):
            eta += slopes[:, None] * column
        return eta

    def weights(self, rows: slice = slice(None)) -> Floats | None:
        """A row that a member does not use has no weight in it."""
        mass = None if self.shared.weights is None else self.shared.weights[rows]
        if self.known is None:
            return mass
        return self.known[:, rows].astype(self.added.dtype) if mass is None else self.known[:, rows] * mass

    def loglik(self, member: int, theta: Floats) -> float:
        """Of one member, at its own parameters."""
        return self.shared.family.rows(self.shared.y, *self._one(member, theta))[0]

    def pearson(self, member: int, theta: Floats) -> float:
        """The sum of one member's squared Pearson residuals."""
        eta, weights = self._one(member, theta)
        _, slope, curvature = self.shared.family.rows(self.shared.y, eta, None)
        return total(slope**2 / np.maximum(curvature, 1e-300), weights)

    def _one(self, member: int, theta: Floats) -> tuple[Floats, Floats | None]:
        """One member's linear predictor and weights."""
        own = slice(member, member + 1)
        alone = Stacked(self.shared, self.added[:, own], None if self.known is None else self.known[own])
        weights = alone.weights()
        return alone.predictor(theta)[0], None if weights is None else weights.ravel()

    def evaluate(self, theta: Floats, information: bool = True) -> Evaluation:
        """A long job is summed in two halves, a thread each. They are the same halves on any number of cores."""
        theta = theta.astype(self.added.dtype)
        step = min(_LONGEST_BLOCK, _BYTES_IN_CACHE // theta.itemsize // self.members // 16 * 16)
        runs = [slice(start, start + step) for start in range(0, len(self.shared.y), step)]
        if self.members * len(self.shared.y) < _VALUES_FOR_THREADS:
            return self._sum_over(runs, theta)
        with ThreadPoolExecutor(1) as pool:
            later = pool.submit(self._sum_over, runs[len(runs) // 2 :], theta)
            return self._sum_over(runs[: len(runs) // 2], theta).plus(later.result())

    def _sum_over(self, runs: list[slice], theta: Floats) -> Evaluation:
        first, at_start = len(self.shared.x), not theta.any()
        upper, lower = np.triu_indices(first)
        height, score = 0.0, np.zeros((self.members, self.width))
        blocks, corner = np.zeros((self.members, self.width, self.width)), np.zeros((self.members, len(upper)))
        with np.errstate(all="ignore"):
            for rows in runs:
                x, added = np.ascontiguousarray(self.shared.x[:, rows]), self.added[:, :, rows]
                eta = self.shared.eta[None, rows] if at_start else self.predictor(theta, rows)
                loglik, slope, curvature = self._respond(eta, rows)
                height += loglik
                score[:, :first] += slope @ x.T
                corner += curvature @ (x[upper] * x[lower]).T
                for i, column in enumerate(added):
                    weighted = curvature * column
                    score[:, first + i] += np.vecdot(slope, column)
                    blocks[:, first + i, :first] += weighted @ x.T
                    blocks[:, first + i, first : first + i + 1] += np.vecdot(weighted, added[: i + 1]).T
        blocks[:, lower, upper] = corner
        blocks = np.where(np.tri(self.width, dtype=bool), blocks, blocks.transpose(0, 2, 1))
        return Evaluation(height if np.isfinite(height) else -np.inf, score.ravel(), blocks.reshape(self.size, -1))

    def _respond(self, eta: Floats, rows: slice) -> tuple[float, Floats, Floats]:
        """All members' log-likelihood, and the rows' weighted slopes and curvatures: once, if the members agree."""
        weights, shape = self.weights(rows), (len(eta) if self.known is None else self.members, eta.shape[1])

        def flat(values: Floats) -> Floats:
            return (values if values.shape == shape else values.reshape(1, -1).repeat(shape[0], axis=0)).ravel()

        weights = None if weights is None else flat(weights)
        loglik, slope, curvature = self.shared.family.rows(flat(self.shared.y[rows]), flat(eta), weights)
        if weights is not None:
            slope, curvature = slope * weights, curvature * weights
        return loglik * self.members / shape[0], slope.reshape(shape), curvature.reshape(shape)
