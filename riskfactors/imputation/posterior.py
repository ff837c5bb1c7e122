"""Draws of a model's parameters from the normal approximation to their posterior, and each row's density under them.

The prior is that of a few imaginary people with the average outcome, spread over the rows by their leverage. So it
does not depend on how terms are coded, and it holds most where the data say least: a rare level, or a separated one.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.design.matrix import Matrix
from riskfactors.likelihood.base import Evaluation, Likelihood, Objective, RowLikelihood
from riskfactors.likelihood.conditional import Conditional
from riskfactors.likelihood.families import Gaussian, Poisson
from riskfactors.likelihood.glm import GLM
from riskfactors.likelihood.links import BinomialLink
from riskfactors.likelihood.multinomial import Multinomial
from riskfactors.likelihood.negative_binomial import NegativeBinomial
from riskfactors.likelihood.ordinal import Ordinal
from riskfactors.solvers.newton import ConvergenceError, maximise

_PRIOR_PRECISION = 0.16
"""The log odds of a level that has its own coefficient get a standard deviation of 2.5 (Gelman and others 2008)."""
_RIDGE = 0.01
"""Keeps collinear predictors, which are on a scale of about 1, from making the information singular."""
_WELL_DETERMINED = 0.3
"""Where no standard error is larger, the information hardly changes from one iteration to the next."""
_ONE_STEP_DECREMENT = 4.0
"""For each parameter. New imputed values move a well-determined maximum less, and one Newton step finds it again."""
_CAREFUL_DECREMENT = 0.5
_LEAST_SPREAD = 0.01
"""The least residual standard deviation, as a share of the outcome's. A perfect prediction would have none."""


class Draw(NamedTuple):
    coefficients: Floats
    """A row for each equation."""
    others: Floats
    """An ordinal model's later cuts, or the log of a negative binomial's dispersion."""
    spread: float
    """The residual standard deviation; of counts, as a multiple of Poisson's."""


class WithPrior(Objective):
    def __init__(self, likelihood: Likelihood, centre: Floats, precision: Floats) -> None:
        self.likelihood, self.centre, self.precision = likelihood, centre, precision
        self.size, self.exact, self.reach = likelihood.size, likelihood.exact, likelihood.reach

    def start(self) -> Floats:
        return self.centre

    def evaluate(self, theta: Floats, information: bool = True) -> Evaluation:
        plain, pull = self.likelihood.evaluate(theta, information), self.precision @ (theta - self.centre)
        if not np.isfinite(plain.loglik):
            return plain
        curvature = plain.information + self.precision if information else plain.information
        return Evaluation(plain.loglik - float(pull @ (theta - self.centre)) / 2, plain.score - pull, curvature)


@dataclass(frozen=True)
class Posterior:
    """The last fit of a model, from which the next one starts."""

    width: int
    centre: Floats
    precision: Floats
    mode: Floats
    information: Floats | None = None
    root: Floats | None = None
    """Times standard normal numbers, it gives a draw's departure from the mode."""

    @classmethod
    def before_data(cls, likelihood: RowLikelihood) -> "Posterior":
        start = likelihood.start()
        roots = likelihood.information_roots if isinstance(likelihood, Conditional) else None
        matrix: Matrix = (roots(start)[0] if roots else likelihood.row_scores(start)).matrix
        ridge = _RIDGE * np.eye(matrix.width)
        block = _PRIOR_PRECISION * matrix.gram(matrix.quadratic(np.linalg.inv(matrix.gram() + ridge))) + ridge
        if isinstance(likelihood, GLM) and isinstance(likelihood.family, Gaussian):
            block /= likelihood.family.variance
        blocks = np.kron(np.eye(_equations(likelihood)), block)
        precision = _PRIOR_PRECISION * np.eye(likelihood.size)
        precision[: len(blocks), : len(blocks)] = blocks
        return cls(matrix.width, start, precision, start)

    def updated(self, likelihood: RowLikelihood, refresh: bool) -> "Posterior":
        """The fit to newly completed data. Unless `refresh`, the last information serves if it safely can."""
        objective, curvature = WithPrior(likelihood, self.centre, self.precision), None
        tolerance = _CAREFUL_DECREMENT if np.isfinite(likelihood.reach) else np.inf
        if self.root is not None and (self.root**2).sum(axis=1).max() < _WELL_DETERMINED**2:
            curvature, tolerance = None if refresh else self.information, _ONE_STEP_DECREMENT * likelihood.size
        try:
            found = maximise(objective, self.mode, curvature=curvature, tolerance=tolerance)
        except ConvergenceError:  # the last step, which nothing checked, may have left the parameters' domain
            found = maximise(objective, self.centre, tolerance=_CAREFUL_DECREMENT)
        if found.information is self.information:
            return replace(self, mode=found.theta)
        root = np.linalg.inv(np.linalg.cholesky(found.information)).T
        return replace(self, mode=found.theta, information=found.information, root=root)

    def draw(self, likelihood: RowLikelihood, rng: np.random.Generator, cluster_scores: Floats | None = None) -> Draw:
        """Given each cluster's score, draws vary as the sandwich says, in each direction where that is more."""
        assert self.root is not None
        scale = spread = 1.0
        if isinstance(likelihood, GLM) and isinstance(family := likelihood.family, Gaussian | Poisson):
            people = likelihood.rows if likelihood.weights is None else likelihood.weights.sum()
            freedom = max(people - likelihood.size, 2)
            if isinstance(family, Gaussian):
                scale = max(np.sqrt(likelihood.pearson(self.mode) / rng.chisquare(freedom)), _LEAST_SPREAD)
                spread = scale * np.sqrt(family.variance)
            else:
                scale = spread = np.sqrt(max(likelihood.pearson(self.mode) / freedom, 1))
        noise = scale * rng.standard_normal(likelihood.size)
        if cluster_scores is not None:
            whitened = cluster_scores @ self.root / scale
            design_effects, directions = np.linalg.eigh(whitened.T @ whitened)
            noise = directions @ (np.sqrt(np.maximum(design_effects, 1)) * (noise @ directions))
        theta = self.mode + self.root @ noise
        coefficients, others = np.split(theta, [_equations(likelihood) * self.width])
        if isinstance(likelihood, Ordinal):
            others = np.sort(np.abs(others))
        return Draw(coefficients.reshape(-1, self.width), others, spread)


def _equations(likelihood: RowLikelihood) -> int:
    return likelihood.levels - 1 if isinstance(likelihood, Multinomial) else 1


def log_density(likelihood: RowLikelihood, draw: Draw, y: np.ndarray, eta: Floats) -> Floats:
    """Each row's log-likelihood, but for terms that `eta` does not enter. `eta` has the equations first.

    For a conditional likelihood, `eta` must be the log odds of being a case given the rest of the set.
    """
    first = eta[0]
    if isinstance(likelihood, Multinomial):
        every = np.concatenate([np.zeros_like(eta[:1]), eta])
        every -= every.max(axis=0)
        return sum((y == k) * each for k, each in enumerate(every)) - np.log(np.exp(every).sum(axis=0))
    if isinstance(likelihood, Ordinal):
        cuts = np.r_[-np.inf, 0, draw.others, np.inf]
        gaps = np.log(-np.expm1(-np.maximum(np.diff(cuts), 1e-12)))
        return _log_expit(cuts[1:][y] - first) + _log_expit(first - cuts[:-1][y]) + gaps[y]
    if isinstance(likelihood, NegativeBinomial):
        return y * first + (y + np.exp(-draw.others[0])) * _log_expit(-first - draw.others[0])
    family = likelihood.family if isinstance(likelihood, GLM) else None
    if isinstance(family, Gaussian):
        return -(((y - first) / draw.spread) ** 2) / 2
    if isinstance(family, Poisson):
        return (y * first - np.exp(np.minimum(first, 300))) / draw.spread**2
    if isinstance(family, BinomialLink):
        return np.where(y, *family.logarithms(first)[:2])
    return _log_expit((2 * y - 1) * first)


def _log_expit(x: Floats) -> Floats:
    return np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x)))
