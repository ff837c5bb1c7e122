"""The sandwich covariance of a design's estimates, summed over its partitions."""

from functools import partial

import numpy as np

from riskfactors.algebra import Symmetric
from riskfactors.arrays import Floats
from riskfactors.design.design import Design
from riskfactors.inference.influence_values import Units, variance_from
from riskfactors.inference.leverage import Leverages, leverages
from riskfactors.inference.robust import Sandwich, Support, Unit
from riskfactors.model.models import Model
from riskfactors.study.groups import Groups
from riskfactors.study.sample import Sample

_EVERY_CLUSTER = 1_000
_SLIGHT_LEVERAGE = 0.01
"""Among more clusters than the above, those with less leverage go uncorrected. No error moves by half a percent."""
_FULL_LEVERAGE = 0.99


def units_of(sample: Sample, unit: Unit) -> Units:
    mass = np.ones(len(sample)) if sample.mass is None else sample.mass
    if unit == "person":
        return Units.of_people(mass, sample.counts)
    groups = Groups.of(np.asarray(sample.rows)) if unit == "row" else sample.units
    assert groups is not None
    return Units.of_groups(groups, mass, sample.set_counts if unit == "set" else None)


def sandwich_covariance(
    design: Design, model: Model, theta: Floats, bread: Floats, kind: Sandwich
) -> tuple[Floats, Support]:
    information = np.sum(design.each(partial(_information, model, theta)), axis=0)
    axes = np.linalg.cholesky(Symmetric(information).inverse())
    fillings, found = zip(*design.each(partial(_filling, model, theta, kind, axes)))
    meat = np.sum(fillings, axis=0)
    covariance = bread @ (meat if kind.reference == "satterthwaite" else variance_from(meat, kind.units)) @ bread
    return (covariance + covariance.T) / 2, Support(axes, Leverages.joined(found))


def _information(model: Model, theta: Floats, part: Design) -> Floats:
    mass = np.ones(len(part.sample)) if part.sample.mass is None else part.sample.mass
    return np.sum([root.outer(mass) for root in model.likelihood(part).information_roots(theta)], axis=0)


def _filling(model: Model, theta: Floats, kind: Sandwich, axes: Floats, part: Design) -> tuple[Floats, Leverages]:
    """A partition's part of the meat, and the leverages of those of its units that matter."""
    likelihood, units, least = model.likelihood(part), units_of(part.sample, kind.unit), _FULL_LEVERAGE
    if kind.reference == "satterthwaite":
        least = 0.0 if kind.units <= _EVERY_CLUSTER else _SLIGHT_LEVERAGE
    scores = likelihood.row_scores(theta)
    roots = [root.scaled(np.sqrt(units.weights)) for root in likelihood.information_roots(theta)]
    totals = units.groups.sums(np.sum([root.quadratic(axes @ axes.T) for root in roots], axis=0))
    found = leverages(roots, units.groups, np.flatnonzero(totals > least), units.repeats, axes)
    if kind.reference != "satterthwaite" or not len(found.values):
        return units.squares(scores), found
    sums, corrected = units.totals(scores), found.clusters[found.starts]
    sums[corrected] = np.linalg.solve(axes.T, found.corrected(sums[corrected] @ axes).T).T
    return units.squares_of_totals(sums), found
