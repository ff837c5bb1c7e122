"""Variables that all but fix one another, such as smoking and cigarettes a day, and the rows that miss them together.

Drawn one at a time, each would hold the others where they are. So the sampler also draws them as one.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from riskfactors.arrays import Integers
from riskfactors.imputation.completion import Kind
from riskfactors.imputation.variables import Variable

_CLOSE = 0.6
"""A canonical correlation. An amount and the status that makes it zero reach this even if few people have none."""
_MOST_PATTERNS = 4
"""Of one bundle. Each pattern of gaps costs a regression for every variable in it."""


def find_bundles(covariates: Sequence[Variable]) -> Iterator[tuple[list[Variable], Integers]]:
    """Some closely tied variables, with levels before numbers, and the rows that miss just those of their bundle."""
    variables = [each for each in covariates if len(each.drawn) and each.units is None]
    variables.sort(key=lambda each: each.kind is Kind.NUMERIC)
    labels = np.arange(len(variables))
    for i, j in combinations(range(len(variables)), 2):
        if labels[i] != labels[j] and _are_close(variables[i], variables[j]):
            labels[labels == labels[j]] = labels[i]
    for label in np.flatnonzero(np.bincount(labels) > 1):
        members = [each for each, own in zip(variables, labels) if own == label]
        gaps = np.array([each.codes < 0 for each in members]).T
        rows = np.flatnonzero(gaps.sum(axis=1) > 1)
        patterns, places, counts = np.unique(gaps[rows], axis=0, return_inverse=True, return_counts=True)
        for at in np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]:
            yield [each for each, is_missing in zip(members, patterns[at]) if is_missing], rows[places.ravel() == at]


def _are_close(first: Variable, second: Variable) -> bool:
    known = (first.codes >= 0) & (second.codes >= 0)
    if (second.codes[first.drawn] >= 0).all() or np.count_nonzero(known) < 2:
        return False
    width = len(first.columns)
    both = np.cov(first.columns[:, first.codes[known]], second.columns[:, second.codes[known]])
    forth = np.linalg.pinv(both[:width, :width], 1e-10) @ both[:width, width:]
    back = np.linalg.pinv(both[width:, width:], 1e-10) @ both[width:, :width]
    return bool(np.linalg.eigvals(forth @ back).real.max() > _CLOSE**2)
