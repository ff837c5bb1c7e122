"""The one sandwich: a covariance that needs only the independence of clusters, matched sets, people or rows."""

from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from riskfactors.algebra import Symmetric
from riskfactors.arrays import Floats
from riskfactors.design.groups import Groups
from riskfactors.design.sample import Sample
from riskfactors.design.study import Design
from riskfactors.likelihood.information_roots import information_roots
from riskfactors.likelihood.scores import RowScores
from riskfactors.model.leverage import Leverages, leverages
from riskfactors.model.models import Model

Unit = Literal["cluster", "set", "person", "row"]
Cause = Literal["sampling_weights", "cluster", "robust", "binary outcome", "overdispersion"]

_EVERY_CLUSTER = 1_000
_SLIGHT_LEVERAGE = 0.01
"""Among more clusters than the above, those with less leverage go uncorrected. No error moves by half a percent."""
_FULL_LEVERAGE = 0.99


@dataclass(frozen=True)
class Sandwich:
    """Why a fit has a sandwich covariance, and of what kind."""

    cause: Cause
    unit: Unit
    """What is independent. A `row` is one of grouped counts, with all its cases and controls."""
    reference: Literal["normal", "design", "satterthwaite"]
    """What statistics are referred to: the normal; t on the units less one; or t on each contrast's own degrees of
    freedom, with the units' scores corrected for their leverage. Without that correction, G units get G/(G − 1)."""

    @property
    def is_automatic(self) -> bool:
        return self.cause in ("binary outcome", "overdispersion")


@dataclass(frozen=True)
class Support:
    """How the units bear on contrasts. It describes single units, so it is never saved."""

    axes: Floats = field(repr=False)
    leverages: Leverages = field(repr=False)


@dataclass(frozen=True)
class _Units:
    groups: Groups
    weights: Floats
    """Each row's weight within one unit."""
    repeats: Floats
    """How many units are like each."""

    @classmethod
    def of(cls, sample: Sample, unit: Unit) -> "_Units":
        ones = np.ones(len(sample))
        mass = ones if sample.mass is None else sample.mass
        if unit == "person":
            repeats = ones if sample.counts is None else sample.counts
            return cls(Groups(np.arange(len(sample)), len(sample)), mass / repeats, repeats)
        groups = Groups.of(np.asarray(sample.rows)) if unit == "row" else sample.units
        assert groups is not None
        repeats = sample.set_counts if unit == "set" and sample.set_counts is not None else ones
        return cls(groups, mass / repeats, repeats[groups.first])

    def meat(self, scores: RowScores) -> Floats:
        if self.groups.count == len(self.weights):
            return scores.outer(self.weights**2 * self.repeats[self.groups.codes])
        sums = scores.by_group(self.groups, self.weights)
        return sums.T * self.repeats @ sums


def count_units(design: Design, unit: Unit) -> int:
    return design.sample.flow.analysed.rows if unit == "row" else design.sample.unit_count


def meat(scores: RowScores, sample: Sample, unit: Unit) -> Floats:
    """The sum, over independent units, of each one's score times its transpose."""
    return _Units.of(sample, unit).meat(scores)


def sandwich_covariance(
    design: Design, model: Model, theta: Floats, bread: Floats, kind: Sandwich
) -> tuple[Floats, Support]:
    count = count_units(design, kind.unit)
    information = np.sum(design.each(partial(_information, model, theta)), axis=0)
    axes = np.linalg.cholesky(Symmetric(information).inverse())
    least = _FULL_LEVERAGE
    if kind.reference == "satterthwaite":
        least = 0.0 if count <= _EVERY_CLUSTER else _SLIGHT_LEVERAGE
    fillings, found = zip(*design.each(partial(_filling, model, theta, kind, axes, least)))
    factor = 1.0 if kind.reference == "satterthwaite" else count / (count - 1)
    covariance = factor * bread @ np.sum(fillings, axis=0) @ bread
    return (covariance + covariance.T) / 2, Support(axes, Leverages.joined(found))


def _information(model: Model, theta: Floats, part: Design) -> Floats:
    mass = np.ones(len(part.sample)) if part.sample.mass is None else part.sample.mass
    return np.sum([root.outer(mass) for root in information_roots(model.likelihood(part), theta)], axis=0)


def _filling(
    model: Model, theta: Floats, kind: Sandwich, axes: Floats, least: float, part: Design
) -> tuple[Floats, Leverages]:
    """A partition's part of the meat, and the leverages of its units whose total is over the `least`."""
    likelihood, units = model.likelihood(part), _Units.of(part.sample, kind.unit)
    scores = likelihood.row_scores(theta)
    roots = [root.scaled(np.sqrt(units.weights)) for root in information_roots(likelihood, theta)]
    totals = units.groups.sums(np.sum([root.quadratic(axes @ axes.T) for root in roots], axis=0))
    found = leverages(roots, units.groups, np.flatnonzero(totals > least), units.repeats, axes)
    if kind.reference != "satterthwaite" or not len(found.values):
        return units.meat(scores), found
    sums, corrected = scores.by_group(units.groups, units.weights), found.clusters[found.starts]
    sums[corrected] = np.linalg.solve(axes.T, found.corrected(sums[corrected] @ axes).T).T
    return sums.T * units.repeats @ sums, found
