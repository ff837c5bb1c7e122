"""Each variable's own model within a chain: a regression on other variables, and on the others in its groups."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskfactors.arrays import Floats, Integers, Mask
from riskfactors.design.matrix import Matrix, stored
from riskfactors.imputation.completion import Kind
from riskfactors.imputation.posterior import Draw, Posterior, log_density
from riskfactors.imputation.variables import Variable, correlation_within
from riskfactors.likelihood.base import RowLikelihood
from riskfactors.likelihood.families import Gaussian, Logit
from riskfactors.likelihood.glm import GLM
from riskfactors.likelihood.multinomial import Multinomial
from riskfactors.likelihood.ordinal import Ordinal
from riskfactors.study.groups import Groups

_CORRELATIONS = (0.05, 0.9)
"""The bounds on a correlation within groups, which only weighs small groups against large."""
_GRID = 256
_GRID_MARGIN = 5.0
"""In residual standard deviations."""
_WIDE = 0.25
"""A value whose stretch of the latent scale is wider, in residual standard deviations, has its place there drawn."""


@dataclass(frozen=True)
class Neighbours:
    """The others in a set, person or cluster. Their shrunken mean is the best linear guess at the group's own level."""

    groups: Groups
    shrinkage: Floats

    @classmethod
    def of(cls, groups: Groups, observed: Floats) -> "Neighbours":
        """`observed` has the variable, centred, with NaN in its gaps."""
        correlation = np.clip(correlation_within(groups, observed), *_CORRELATIONS)
        return cls(groups, 1 / (groups.sums()[groups.codes] - 2 + 1 / correlation))

    def means(self, columns: Floats) -> Floats:
        found = [(self.groups.sums(each)[self.groups.codes] - each) * self.shrinkage for each in columns]
        return np.reshape(found, columns.shape)


class Hint(NamedTuple):
    """What an auxiliary measurement says: `seen` is about `effects[code]`, within `spread`, if `heeded`."""

    seen: Floats
    effects: Floats
    spread: float
    heeded: Mask


class Predictors(NamedTuple):
    """Rows of a chain's table of predictors, whose first is the intercept."""

    own: slice
    others: Integers
    varying: Integers
    """The places among `others` of those that vary within groups."""


class VariableModel(ABC):
    """It has a row for each unit: each analysed row, or each group within which the variable is constant."""

    def __init__(
        self, variable: Variable, predictors: Predictors, groupings: Sequence[Groups], weights: Floats | None
    ) -> None:
        units, self.variable, self.predictors = variable.units, variable, predictors
        self.leaders = slice(None) if units is None else units.first
        self.weights = weights
        if units is not None:
            self.weights = None if weights is None else self._by_unit(weights[None])[0]
            groupings = [Groups.of(each.codes[units.first]) for each in groupings if each.count < units.count]
        codes = variable.codes[self.leaders]
        observed = np.where(codes < 0, np.nan, variable.columns[-1][codes])
        self.neighbours = [Neighbours.of(groups, observed) for groups in groupings]
        self.posterior: Posterior | None = None
        self.draw: Draw
        self.release()

    def units_of(self, rows: Integers) -> Integers:
        return rows if self.variable.units is None else self.variable.units.codes[rows]

    def sizes(self, rows: Integers) -> Floats | int:
        """How many rows the unit of each of these has."""
        units = self.variable.units
        return 1 if units is None else units.sums()[units.codes[rows]]

    def release(self) -> None:
        """Let go of all that has a value for each unit. The next fit makes it again."""
        self.eta = self.around = self.response = self.cuts = np.empty(0)
        self.codes: Integers = np.empty(0, np.intp)

    def _by_unit(self, columns: Floats) -> Floats:
        units = self.variable.units
        return columns if units is None else np.array([units.sums(each) for each in columns]) / units.sums()

    def _of_neighbours(self, table: Floats) -> Floats:
        own = table[self.predictors.own][:, self.leaders]
        return np.vstack([each.means(own) for each in self.neighbours])

    def fit(self, table: Floats, codes: Integers, rng: np.random.Generator, refresh: bool) -> None:
        columns = self._by_unit(table[self.predictors.others])
        if self.neighbours:
            self.around = self._of_neighbours(table)
            varying = columns[self.predictors.varying]
            columns = np.vstack([columns, *(each.means(varying) for each in self.neighbours), self.around])
        self.codes = codes[self.leaders].copy()
        likelihood = self._likelihood(stored(columns), self.codes, rng)
        self.posterior = (self.posterior or Posterior.before_data(likelihood)).updated(likelihood, refresh)
        self.draw = self.posterior.draw(likelihood, rng)
        self.eta = self.draw.coefficients @ columns
        self.kind = likelihood.take(np.arange(1))  # the kind of model is needed again, and not its rows

    def choose(self, log_weights: Floats, rng: np.random.Generator) -> Integers:
        """A candidate for each unit."""
        return _in_proportion(np.exp(log_weights - log_weights.max(axis=0)), rng)

    def accept(self, proposal: "Proposal", units: Integers, chosen: Integers) -> None:
        at = chosen, np.arange(len(units))
        self.codes[units], self.response[units] = proposal.codes[at], proposal.responses[at]

    def follow_neighbours(self, table: Floats) -> None:
        """Allow for the new values of others in the same groups."""
        before, self.around = self.around, self._of_neighbours(table)
        self.eta += self.draw.coefficients[:, -len(before) :] @ (self.around - before)

    def slopes_of(self, other: "VariableModel") -> Floats:
        """The coefficients of a variable that predicts this one."""
        own = other.predictors.own
        start = int(np.searchsorted(self.predictors.others, own.start))
        return self.draw.coefficients[:, start : start + own.stop - own.start]

    def log_density(self, units: Integers, eta: Floats) -> Floats:
        """Of the units' present values, had they these linear predictors."""
        return log_density(self.kind, self.draw, self.response[units], eta)

    response: np.ndarray
    """By unit, what the regression takes as its outcome."""

    @abstractmethod
    def _likelihood(self, matrix: Matrix, codes: Integers, rng: np.random.Generator) -> RowLikelihood: ...

    @abstractmethod
    def propose(self, units: Integers, hints: Sequence[Hint], rng: np.random.Generator) -> "Proposal": ...


class Proposal(NamedTuple):
    """By candidate and unit."""

    codes: Integers
    responses: np.ndarray
    log_weights: Floats


class LevelsModel(VariableModel):
    """A logistic, proportional-odds or multinomial model. Every level is a candidate, so the draw is exact."""

    def _likelihood(self, matrix: Matrix, codes: Integers, rng: np.random.Generator) -> RowLikelihood:
        self.response, levels = codes.astype(np.intp), len(self.variable.values)
        if self.variable.kind is Kind.BINARY:
            return GLM(matrix, codes.astype(float), Logit(), self.weights)
        model = Ordinal if self.variable.kind is Kind.ORDERED else Multinomial
        return model(matrix, self.response, levels, self.weights)

    def propose(self, units: Integers, hints: Sequence[Hint], rng: np.random.Generator) -> Proposal:
        levels = np.arange(len(self.variable.values))[:, None]
        codes = np.repeat(levels, len(units), axis=1)
        return Proposal(codes, codes, log_density(self.kind, self.draw, levels, self.eta[:, None, units]))


class NumbersModel(VariableModel):
    """A normal linear model of a latent number, whose scale is cut into a stretch for each observed value.

    The cuts give each value the share of people that it has in the completed data. So any shape is kept, a heap at zero
    too, and a tail that is often missing regains its weight.
    """

    candidates = 5
    """The first is the present value."""

    def choose(self, log_weights: Floats, rng: np.random.Generator) -> Integers:
        """A multiple-try Metropolis step (Liu, Liang and Wong 2000), which is exact for any number of candidates."""
        weights = np.exp(log_weights - log_weights.max(axis=0))
        tried, fresh = 1 + _in_proportion(weights[1:], rng), weights[1:].sum(axis=0)
        back = weights[0] + (fresh - weights[tried, np.arange(len(tried))])
        return np.where(rng.random(len(tried)) * back < fresh, tried, 0)

    def _likelihood(self, matrix: Matrix, codes: Integers, rng: np.random.Generator) -> RowLikelihood:
        from scipy.special import ndtr, ndtri

        means, spread = np.zeros(len(codes)), 1.0
        if self.posterior is not None:
            means = self.draw.coefficients[0] @ matrix.dense
            size = np.hypot(means.std(), self.draw.spread)  # the latent scale has no unit of its own
            means, spread = (means - means.mean()) / size, self.draw.spread / size
        shares = np.cumsum(np.bincount(codes, self.weights, len(self.variable.values)))
        self.cuts = _mixture_quantiles(shares[:-1] / shares[-1], means, spread, self.weights)
        edges = np.concatenate([[-np.inf], self.cuts, [np.inf]])
        latent = ((edges[:-1] + edges[1:]) / 2)[codes]
        wide = np.flatnonzero((np.diff(edges) > _WIDE * spread)[codes])
        low, high = edges[codes[wide]], edges[codes[wide] + 1]
        start, stop = ndtr((low - means[wide]) / spread), ndtr((high - means[wide]) / spread)
        chances = np.clip(start + (stop - start) * rng.random(len(wide)), 1e-15, 1 - 1e-15)
        latent[wide] = np.clip(means[wide] + spread * ndtri(chances), low, high)
        self.response = latent
        return GLM(matrix, latent, Gaussian(), self.weights)

    def propose(self, units: Integers, hints: Sequence[Hint], rng: np.random.Generator) -> Proposal:
        """A close proxy accepts few values, so candidates are drawn near those, and weighted back."""
        precision = np.full(len(units), self.draw.spread**-2)
        total = self.eta[0, units] * precision
        for hint in hints:
            effects = hint.effects[self.codes]
            (variance, covariance), (_, whole) = np.cov(self.response, effects)
            slope = covariance / variance
            sureness = hint.heeded / (hint.spread**2 + max(whole - slope * covariance, 0))
            total += sureness * slope * (hint.seen - effects.mean() + slope * self.response.mean())
            precision += sureness * slope**2
        centre = total / precision
        fresh = centre + rng.standard_normal((self.candidates - 1, len(units))) / np.sqrt(precision)
        latent = np.vstack([self.response[units], fresh])
        weights = np.zeros(latent.shape)
        if hints:
            weights = (precision * (latent - centre) ** 2 - ((latent - self.eta[0, units]) / self.draw.spread) ** 2) / 2
        return Proposal(np.vstack([self.codes[units], np.searchsorted(self.cuts, fresh)]), latent, weights)


def _in_proportion(weights: Floats, rng: np.random.Generator) -> Integers:
    totals = np.cumsum(weights, axis=0)
    return (totals[:-1] <= rng.random(totals.shape[1]) * totals[-1]).sum(axis=0)


def _mixture_quantiles(shares: Floats, means: Floats, spread: float, weights: Floats | None) -> Floats:
    """The quantiles of a mixture of normal distributions, from its distribution function on a grid."""
    from scipy.special import ndtr

    low, high = means.min() - _GRID_MARGIN * spread, means.max() + _GRID_MARGIN * spread
    step = (high - low) / (_GRID - 1)
    masses = np.bincount(((means - low) / step + 0.5).astype(np.intp), weights, _GRID)
    below = np.convolve(ndtr(np.arange(1 - _GRID, _GRID) * step / spread), masses / masses.sum(), "valid")
    return np.interp(shares, below, low + step * np.arange(_GRID))
