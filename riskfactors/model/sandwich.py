"""The one sandwich: a covariance that needs only the independence of clusters, matched sets or people."""

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.design.sample import Sample
from riskfactors.likelihood.scores import RowScores


def meat(scores: RowScores, sample: Sample) -> Floats:
    """The sum, over independent units, of each one's score times its transpose."""
    mass = np.ones(len(sample)) if sample.mass is None else sample.mass
    if sample.units is None:
        return scores.outer(mass if sample.weights is None else mass * sample.weights)
    sums = scores.by_group(sample.units, mass)
    return sums.T @ sums


def sandwich(bread: Floats, filling: Floats, units: int) -> Floats:
    """With Stata's factor G/(G − 1) for G units."""
    return bread @ filling @ bread * (units / (units - 1))
