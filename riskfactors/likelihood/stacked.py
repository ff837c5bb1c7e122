"""Many generalised linear models that share their rows and most of their columns, as one objective.

The members share no parameter, so the information is block-diagonal, and only its blocks are kept, one above another.
The shared columns' products with each other are the same in every member, so one matrix product sums them for all.
"""

from dataclasses import dataclass

import numpy as np

from riskfactors.arrays import Floats, Mask
from riskfactors.likelihood.base import Evaluation, Objective
from riskfactors.likelihood.glm import GLM

_VALUES_IN_CACHE = 16_384
_LONGEST_BLOCK = 2_048


@dataclass
class Stacked(Objective):
    """A canonical model, with other columns added in each member. The parameters run member by member."""

    base: GLM
    """Every column is stored."""
    fitted: Floats
    """The base model's estimates."""
    added: Floats
    """Shaped (added columns, members, rows)."""
    known: Mask | None = None
    """The rows that each member uses; None if all use every row."""

    def __post_init__(self) -> None:
        self.members, self.width = self.added.shape[1], self.base.size + len(self.added)
        self.size, self.reach = self.members * self.width, self.base.reach

    def take(self, members: Mask) -> "Stacked":
        if members.all():
            return self
        return Stacked(
            self.base, self.fitted, self.added[:, members], None if self.known is None else self.known[members]
        )

    def start(self) -> Floats:
        return np.tile(np.pad(self.fitted, (0, len(self.added))), self.members)

    def predictor(self, theta: Floats, rows: slice = slice(None)) -> Floats:
        """A row for each member, or one for all while they stand at the base model's estimates."""
        theta, shared = theta.reshape(self.members, -1), self.base.size
        if (theta[:, :shared] == self.fitted).all() and not theta[:, shared:].any():
            eta = self.fitted[None] @ self.base.matrix.dense[:, rows]
        else:
            eta = theta[:, :shared] @ self.base.matrix.dense[:, rows]
            for slopes, column in zip(theta.T[shared:], self.added[:, :, rows]):
                eta += slopes[:, None] * column
        return eta if self.base.offset is None else eta + self.base.offset[rows]

    def weights(self, rows: slice = slice(None)) -> Floats | None:
        """A row that a member does not use has no weight in it."""
        mass = None if self.base.weights is None else self.base.weights[rows]
        return mass if self.known is None else self.known[:, rows] * (1.0 if mass is None else mass)

    def evaluate(self, theta: Floats, information: bool = True) -> Evaluation:
        shared, (upper, lower) = self.base.size, np.triu_indices(self.base.size)
        height, score = 0.0, np.zeros((self.members, self.width))
        blocks, corner = np.zeros((self.members, self.width, self.width)), np.zeros((self.members, len(upper)))
        step = min(_LONGEST_BLOCK, _VALUES_IN_CACHE // self.members // 16 * 16)
        with np.errstate(all="ignore"):
            for rows in (slice(start, start + step) for start in range(0, self.base.rows, step)):
                x, added = np.ascontiguousarray(self.base.matrix.dense[:, rows]), self.added[:, :, rows]
                loglik, slope, curvature = self._respond(self.predictor(theta, rows), rows)
                height += loglik
                score[:, :shared] += slope @ x.T
                corner += curvature @ (x[upper] * x[lower]).T
                for i, column in enumerate(added):
                    weighted = curvature * column
                    score[:, shared + i] += np.vecdot(slope, column)
                    blocks[:, shared + i, :shared] += weighted @ x.T
                    blocks[:, shared + i, shared : shared + i + 1] += np.vecdot(weighted, added[: i + 1]).T
        blocks[:, lower, upper] = corner
        blocks = np.where(np.tri(self.width, dtype=bool), blocks, blocks.transpose(0, 2, 1))
        return Evaluation(height if np.isfinite(height) else -np.inf, score.ravel(), blocks.reshape(self.size, -1))

    def _respond(self, eta: Floats, rows: slice) -> tuple[float, Floats, Floats]:
        """The log-likelihood of all members, and each row's weighted slope and curvature."""
        weights = self.weights(rows)
        shape = np.broadcast_shapes(eta.shape, () if weights is None else weights.shape)
        y, eta = (np.broadcast_to(each, shape).ravel() for each in (self.base.y[rows], eta))
        flat = None if weights is None else np.broadcast_to(weights, shape).ravel()
        loglik, slope, curvature = self.base.family.rows(y, eta, flat)
        if flat is not None:
            slope, curvature = slope * flat, curvature * flat
        return loglik * self.members / shape[0], slope.reshape(shape), curvature.reshape(shape)
