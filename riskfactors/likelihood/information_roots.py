"""Each person's share of the expected information, as vectors whose outer products add up to it.

A person's expected information is the sum, over the outcomes that they could have had, of the chance of each times
the square of its score. So each root has the shape of a score, and is stored as one.
"""

from dataclasses import replace
from functools import singledispatch

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.design.matrix import stored
from riskfactors.likelihood import multinomial, ordinal
from riskfactors.likelihood.base import Likelihood
from riskfactors.likelihood.conditional import Conditional
from riskfactors.likelihood.glm import GLM
from riskfactors.likelihood.negative_binomial import NegativeBinomial
from riskfactors.likelihood.scores import RowScores


@singledispatch
def information_roots(likelihood: Likelihood, theta: Floats) -> list[RowScores]:
    """Unweighted, as `row_scores` is."""
    raise NotImplementedError


@information_roots.register
def _glm(likelihood: GLM, theta: Floats) -> list[RowScores]:
    information = likelihood.family.rows(likelihood.y, likelihood.predictor(theta), None)[2]
    return [RowScores(likelihood.matrix, [np.sqrt(information)])]


@information_roots.register
def _negative_binomial(likelihood: NegativeBinomial, theta: Floats) -> list[RowScores]:
    """The information about log α is that of a count whose variance is all that is known of it."""
    mean, alpha = np.exp(likelihood.poisson.predictor(theta[:-1])), np.exp(theta[-1])
    matrix, zeros, information = likelihood.poisson.matrix, np.zeros(len(mean)), mean / (1 + alpha * mean)
    return [
        RowScores(matrix, [np.sqrt(information)], [zeros]),
        RowScores(matrix, [zeros], [alpha * information / np.sqrt(2)]),
    ]


@information_roots.register
def _conditional(likelihood: Conditional, theta: Floats) -> list[RowScores]:
    """Exact for a set with one case. With more, its members are taken to be independent but for their total."""
    sets, y = likelihood.sets, likelihood.y
    counts = np.ones(len(y)) if likelihood.counts is None else likelihood.counts
    chances = np.clip(y - likelihood.row_scores(theta).residuals[0], 0, 1)
    variances = np.where(sets.sums(y * counts)[sets.codes] > 1, chances * (1 - chances), chances)
    totals = np.maximum(sets.sums(variances * counts), np.finfo(float).tiny)
    centres = likelihood.matrix.group_sums(variances * counts, sets.codes, sets.count) / totals[:, None]
    return [RowScores(stored(likelihood.matrix.dense - centres.T[:, sets.codes]), [np.sqrt(variances)])]


@information_roots.register
def _multinomial(likelihood: multinomial.Multinomial, theta: Floats) -> list[RowScores]:
    predictors = np.array([likelihood.matrix.times(part) for part in theta.reshape(likelihood.levels - 1, -1)])
    return _over_levels(likelihood, theta, np.exp(multinomial.log_chances(predictors)))


@information_roots.register
def _ordinal(likelihood: ordinal.Ordinal, theta: Floats) -> list[RowScores]:
    width, offset = likelihood.matrix.width, 0 if likelihood.offset is None else likelihood.offset
    chances = ordinal.chances(likelihood.matrix.times(theta[:width]) + offset, theta[width:])
    return _over_levels(likelihood, theta, chances)


def _over_levels(
    likelihood: multinomial.Multinomial | ordinal.Ordinal, theta: Floats, chances: Floats
) -> list[RowScores]:
    return [
        replace(likelihood, y=np.full(likelihood.rows, level)).row_scores(theta).scaled(np.sqrt(chance))
        for level, chance in enumerate(chances)
    ]
