"""The leverage of clusters, by which a sandwich is corrected where a few of them carry an estimate.

A fit is drawn towards each cluster, so the cluster's score understates its error. Work in coordinates where the
information is the identity, and let H be one cluster's share of it. Along an eigenvector of H with eigenvalue λ, the
score has 1 − λ of its true variance. Bell and McCaffrey (2002) divide it by √(1 − λ), and refer each contrast to t on
the degrees of freedom that match the variance of its estimated variance. Tipton and Pustejovsky (2015) do the same for
several contrasts with Hotelling's T².

Where λ is 1, no other cluster says anything about that direction, the score along it is zero whatever the data, and a
contrast that involves it has no variance to estimate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riskfactors.arrays import Floats, Integers
from riskfactors.likelihood.scores import RowScores
from riskfactors.study.groups import Groups

_ROUNDING = 1e-8
"""A leverage this near 0 or 1 is exactly so, and a contrast with this share of its square in a direction has none."""
_LONG_CLUSTER = 256
"""From so many rows, a cluster's information is summed by the model matrix and its rows are never laid out."""
_VALUES_AT_ONCE = 2_000_000
_PAIRED_CLUSTERS, _PAIRED_VALUES = 300, 1_500
"""Covariances are summed between the clusters that matter most. Those of the rest are too small to move a limit."""


@dataclass(frozen=True)
class Leverages:
    """The eigenvectors and eigenvalues of some clusters' shares of the information, cluster by cluster."""

    directions: Floats
    values: Floats
    clusters: Integers
    repeats: Floats
    """For each direction, how many clusters are like its own."""

    @classmethod
    def none(cls, width: int) -> "Leverages":
        return cls(np.empty((0, width)), np.empty(0), np.empty(0, np.intp), np.empty(0))

    @classmethod
    def joined(cls, parts: Sequence["Leverages"]) -> "Leverages":
        """Those of partitions, each of which numbers its own clusters."""
        firsts = np.cumsum([0, *(part.clusters.max(initial=-1) + 1 for part in parts)])
        return cls(
            np.vstack([part.directions for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.clusters + first for part, first in zip(parts, firsts)]),
            np.concatenate([part.repeats for part in parts]),
        )

    @cached_property
    def is_lone(self) -> np.ndarray:
        return self.values > 1 - _ROUNDING

    @cached_property
    def starts(self) -> Integers:
        """Where each cluster's directions begin."""
        return np.flatnonzero(np.diff(self.clusters, prepend=-1))

    @cached_property
    def inflation(self) -> Floats:
        return np.where(self.is_lone, 0, np.maximum(1 - self.values, _ROUNDING) ** -0.5)

    def corrected(self, scores: Floats) -> Floats:
        """The clusters' scores, a row each, with their full variance restored."""
        own = np.repeat(scores, np.diff(self.starts, append=len(self.values)), axis=0)
        growth = (self.inflation - 1) * np.vecdot(self.directions, own)
        return scores + np.add.reduceat(self.directions * growth[:, None], self.starts)

    def rests_on_one(self, contrasts: Floats) -> np.ndarray:
        """Whether each contrast could not be estimated without some one cluster."""
        lone = ((contrasts @ self.directions[self.is_lone].T) ** 2).sum(axis=1)
        return lone > _ROUNDING * np.vecdot(contrasts, contrasts)

    def degrees_of_freedom(self, contrasts: Floats) -> float:
        """Those of the Wishart matrix that varies as much as the contrasts' estimated covariance does.

        For one contrast they are Satterthwaite's.
        """
        if not len(self.values):
            return np.inf
        size, repeats = len(contrasts), self.repeats[self.starts]
        along = self.directions @ np.linalg.qr(contrasts.T).Q * np.sqrt(self.values)[:, None]
        shares = np.add.reduceat(np.vecdot(along, along), self.starts)
        own = np.add.reduceat(along[:, :, None] * along[:, None], self.starts)
        spread = repeats @ (shares**2 + (own**2).sum(axis=(1, 2)))
        # Clusters' scores covary, because they add up to zero.
        count = max(min(_PAIRED_CLUSTERS, _PAIRED_VALUES // size), 1)
        largest = np.sort(np.argsort(-shares)[:count])
        rows = np.isin(self.clusters, self.clusters[self.starts[largest]])
        pulled = along[rows] * (self.inflation * np.sqrt(self.values))[rows, None]
        starts = np.flatnonzero(np.diff(self.clusters[rows], prepend=-1))
        pulls = np.stack([np.add.reduceat(self.directions[rows] * each[:, None], starts) for each in pulled.T], axis=1)
        between = np.tensordot(pulls, pulls, (2, 2))
        variances = np.einsum("gshs->gh", between) ** 2 + np.einsum("gsht,gths->gh", between, between)
        pairs = np.outer(repeats[largest], repeats[largest]) - np.diag(repeats[largest])
        spread += (pairs * variances).sum()
        return float(size * (size + 1) / spread) if spread > 0 else np.inf


def leverages(
    roots: Sequence[RowScores], clusters: Groups, chosen: Integers, repeats: Floats, axes: Floats
) -> Leverages:
    """Those of the `chosen` clusters. `axes` takes a score to coordinates in which the information is the identity."""
    found = [(np.empty((0, len(axes))), np.empty(0), np.empty(0, np.intp))]
    for numbers, factors in _factors(roots, clusters, chosen, len(axes)):
        whitened = factors @ axes
        values, vectors = np.linalg.eigh(whitened @ whitened.mT)
        kept = values > _ROUNDING**2 + _ROUNDING * values[:, -1:]
        directions = (vectors.mT @ whitened)[kept] / np.sqrt(values[kept])[:, None]
        found.append((directions, values[kept], np.repeat(numbers, kept.sum(axis=1))))
    directions, values, numbers = map(np.concatenate, zip(*found))
    return Leverages(directions, values, numbers, repeats[numbers])


def _factors(
    roots: Sequence[RowScores], clusters: Groups, chosen: Integers, width: int
) -> Iterator[tuple[Integers, Any]]:
    """Batches of clusters, each with a matrix Z of few rows such that Z'Z is its information."""
    if not len(chosen):
        return
    order, sizes = np.argsort(clusters.codes, kind="stable"), np.bincount(clusters.codes)
    starts, is_long = np.cumsum(sizes) - sizes, sizes[chosen] >= _LONG_CLUSTER
    for number in chosen[is_long]:
        rows = order[starts[number] : starts[number] + sizes[number]]
        information = np.sum([root.take(rows).outer(np.ones(len(rows))) for root in roots], axis=0)
        used = np.flatnonzero(information.diagonal())
        values, vectors = np.linalg.eigh(information[np.ix_(used, used)])
        factor = np.zeros((1, len(used), width))
        factor[0][:, used] = (vectors * np.sqrt(np.maximum(values, 0))).T
        yield np.array([number]), factor
    short = chosen[~is_long]
    padded = 2 ** np.ceil(np.log2(sizes[short])).astype(int)  # so that clusters of about one size share a batch
    for length in np.unique(padded):
        alike = short[padded == length]
        at_once = max(_VALUES_AT_ONCE // (length * len(roots) * width), 1)
        for numbers in np.split(alike, range(at_once, len(alike), at_once)):
            is_row = np.arange(length) < sizes[numbers, None]
            rows = order[(starts[numbers, None] + np.arange(length))[is_row]]
            by_row = np.zeros((len(numbers), length, len(roots), width))
            by_row[is_row] = np.stack([root.take(rows).to_array() for root in roots], axis=1)
            factors: Any = by_row.reshape(len(numbers), -1, width)
            yield numbers, np.linalg.qr(factors, mode="r") if factors.shape[1] > width else factors
