"""One statistic's distribution in a study with too many states to visit, by inverting its characteristic function.

Tilted so that the observed totals are the expected ones, the product of the polynomials is a distribution with nearly
all its mass close to them. Its values there are a finite sum over a grid of frequencies, of which all but a small
part are provably negligible. Such a sum is accurate only near the peak, so each tilt gives a window of values, and
windows are added until they cover the null hypothesis and the confidence limits. The support's ends are found apart,
by integer programming.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from riskfactors.arrays import Floats, Integers
from riskfactors.exact.polynomials import Product
from riskfactors.exact.work import MOST_SECONDS, too_much_work
from riskfactors.progress import progress

_NEGLIGIBLE = 23.0
"""e to minus this bounds each frequency that is left out, and each tail that wraps around the grid."""
_FAINTEST = 1e-9
"""A window keeps the values that are at least this likely, relative to its peak."""
_TAIL, _EDGE = 0.025, 1e-4
"""At the limits that leave this tail, and at the null, the outermost value kept has under this share of the peak."""
_RIDGE = 1e-3
"""Keeps a tilt finite where a total is as large or as small as it can be. Any tilt gives the same counts."""
_MOST_DIMENSIONS, _MOST_TERMS, _MOST_PERIOD, _MOST_NODES = 12, 200_000, 100_000, 2_000
_FEW_TERMS = 16
_BLOCK = 200_000
"""Numbers worked on at a time."""
_SAMPLE = 200
_PER_TERM, _USUAL_WINDOWS = 6e-9, 3
"""Seconds for a term at a frequency, as measured on one core; and the windows that an estimate allows for."""


class _Terms(NamedTuple):
    """All the polynomials' terms in a row."""

    exponents: Integers
    log_counts: Floats
    owners: Integers
    starts: Integers
    powers: Integers

    def log_sums(self, logs: Floats) -> Floats:
        return np.logaddexp.reduceat(self.log_counts + logs, self.starts, axis=-1)

    def chances(self, tilt: Floats) -> Floats:
        logs = self.exponents @ tilt
        return np.exp(self.log_counts + logs - self.log_sums(logs)[self.owners])

    def moments(self, tilt: Floats) -> tuple[Floats, Floats]:
        chances = self.chances(tilt)
        means = np.add.reduceat(chances[:, None] * self.exponents, self.starts)
        centred = self.exponents - means[self.owners]
        return self.powers @ means, (centred.T * chances * self.powers[self.owners]) @ centred

    def tilt_towards(self, target: Integers) -> Floats:
        """The coefficients at which these totals are the expected ones, by Newton's method."""
        ridge = _RIDGE * np.maximum(np.abs(self.exponents).max(axis=0), 1)

        def loss(tilt: Floats) -> float:
            return self.log_sums(self.exponents @ tilt) @ self.powers - tilt @ target + ridge @ tilt**2 / 2

        tilt = np.zeros(len(target))
        for _ in range(100):
            mean, covariance = self.moments(tilt)
            gradient = target - mean - ridge * tilt
            step = np.linalg.solve(covariance + np.diag(ridge), gradient)
            if step @ gradient < 1e-6:
                break
            before = loss(tilt)
            while loss(tilt + step) > before:
                step /= 2
            tilt = tilt + step
        return tilt


class _Window:
    """The sum over frequencies at one tilt. The tested statistic is the last."""

    def __init__(self, terms: _Terms, target: Integers) -> None:
        self.terms, self.target = terms, target
        self.tilt = terms.tilt_towards(target)
        self.chances = terms.chances(self.tilt)
        below, above = self._reach()
        self.first = int(target[-1] - below[-1])
        needs = np.append(np.maximum(below, above)[:-1], below[-1] + above[-1]) + 1
        if needs.max() > _MOST_PERIOD:
            raise too_much_work()
        self.period, self.sizes = _common_period(needs)
        self.roots = np.exp(2j * np.pi * np.arange(self.period) / self.period)
        self.directions, self.variances = self._differences()

    def _reach(self) -> Integers:
        """How far below and above its target each statistic can lie, given the earlier ones (Chernoff's bound)."""
        terms = self.terms
        covariance = terms.moments(self.tilt)[1] + _RIDGE * np.eye(len(self.tilt))
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        logs, rates = terms.exponents @ self.tilt, math.sqrt(2 * _NEGLIGIBLE) * np.array([0.1, 0.25, 0.5, 0.75, 1, 2])
        reach = np.empty((2, len(self.tilt)))
        for axis, row in enumerate(whitening):
            for side, residual in enumerate([-row, row]):
                moved = terms.log_sums(logs + np.outer(rates, terms.exponents @ residual)) - terms.log_sums(logs)
                bounds = (moved @ terms.powers + _NEGLIGIBLE) / rates - residual @ self.target
                reach[side, axis] = bounds.min() / row[axis]
        return np.maximum(reach, 1).astype(np.int64)

    def _differences(self) -> tuple[Integers, Floats]:
        """Directions d and weights w, such that |the function at f| <= exp(-sum of w (1 - cos(d f)))."""
        terms, directions, weights = self.terms, [], []
        for lag in range(1, min(_FEW_TERMS, np.bincount(terms.owners).max())):
            first = np.flatnonzero(terms.owners[lag:] == terms.owners[:-lag])
            directions.append(terms.exponents[first + lag] - terms.exponents[first])
            weights.append(self.chances[first + lag] * self.chances[first] * terms.powers[terms.owners[first]])
        distinct, places = np.unique(np.vstack(directions), axis=0, return_inverse=True)
        return distinct, np.bincount(places.ravel(), np.concatenate(weights))

    def _choices(self, axis: int) -> Integers:
        """An axis's frequencies. The function's symmetry spares half of the last's."""
        count = self.sizes[axis] // 2 + 1 if axis == len(self.sizes) - 1 else self.sizes[axis]
        return np.arange(count) * (self.period // self.sizes[axis])

    def _waves(self, frequencies: Integers, exponents: Integers) -> Floats:
        turns = (frequencies.astype(float) @ exponents.T.astype(float)).astype(np.int64)
        return self.roots[turns - turns // self.period * self.period]

    def _extended(self, known: Integers) -> Iterator[Integers]:
        """Frequencies on the last axes, extended by the axis before wherever the function may yet matter."""
        axis = len(self.sizes) - 1 - known.shape[1]
        choices = self._choices(axis)
        # Directions that agree on the axes still to come turn together, so at best their sum comes to lie along 1.
        groups, places = np.unique(self.directions[:, :axis], axis=0, return_inverse=True)
        members = [np.flatnonzero(places.ravel() == group) for group in range(len(groups))]
        if len(choices) * len(self.directions) > 100 * _BLOCK:
            raise too_much_work()
        turns = self._waves(self.directions[:, [axis]], choices[:, None]) * self.variances[:, None]
        rows = max(1, _BLOCK // max(len(choices), len(self.directions)))
        for start in range(0, len(known), rows):
            block = known[start : start + rows]
            waves = self._waves(block, self.directions[:, axis + 1 :])
            best = np.zeros((len(block), len(choices)))
            for group, inside in zip(groups, members):
                sums = waves[:, inside] @ turns[inside]
                best += np.abs(sums) if group.any() else sums.real
            old, new = np.nonzero(best > self.variances.sum() - _NEGLIGIBLE)
            yield np.column_stack([choices[new], block[old]])

    def _frequencies(self, known: Integers) -> Iterator[Integers]:
        if known.shape[1] < len(self.sizes):
            for block in self._extended(known):
                yield from self._frequencies(block)
        else:
            rows = max(1, _BLOCK // len(self.chances))
            yield from (known[start : start + rows] for start in range(0, len(known), rows))

    def _central_frequencies(self) -> float:
        """About how many frequencies matter around zero, where they fill an ellipsoid."""
        axes = len(self.sizes)
        curvature = (self.directions.T * self.variances) @ self.directions + _RIDGE * np.eye(axes)
        radii = math.sqrt(2 * _NEGLIGIBLE) / np.linalg.cholesky(curvature).diagonal() / (2 * np.pi)
        ball = np.pi ** (axes / 2) / math.gamma(axes / 2 + 1)
        return ball * (np.minimum(radii, 0.5) * self.sizes).prod() / 2

    def seconds(self) -> float:
        """An estimate of the time, from following a sample of the frequencies (Knuth 1975)."""
        if self._central_frequencies() * len(self.chances) * _PER_TERM * _USUAL_WINDOWS > MOST_SECONDS:
            return math.inf
        known: Integers = np.zeros((1, 0), np.int64)
        rng, count, work = np.random.default_rng(0), 1.0, 0.0
        for size in self.sizes[::-1]:
            work += count * size * (1 + len(self.directions) / 30)
            if work * _PER_TERM > MOST_SECONDS:
                return math.inf
            extended = np.vstack(list(self._extended(known)))
            count *= len(extended) / len(known)
            # The first is zero, which always matters, so the sample never dies out.
            sample = rng.permutation(len(extended))[: max(10, min(_SAMPLE, _BLOCK // size))]
            known = extended[np.union1d(0, sample)]
        return (work + count * len(self.chances)) * _PER_TERM

    def values(self) -> tuple[Integers, Floats, Floats]:
        """The values in the window, their log counts, and their chances relative to the peak."""
        terms, size = self.terms, int(self.sizes[-1])
        spectrum = np.zeros(size // 2 + 1, complex)
        origin = np.append(self.target[:-1], self.first)
        ends = np.append(terms.starts[1:], len(self.chances))
        pairs = np.flatnonzero(ends - terms.starts == 2)
        if len(pairs) * self.period > 10 * _BLOCK:
            pairs = pairs[:0]
        # A polynomial of two terms depends on one angle, so its power is looked up.
        first = terms.starts[pairs]
        table = (self.chances[first, None] + self.chances[first + 1, None] * self.roots) ** terms.powers[pairs, None]
        steps = (terms.exponents[first + 1] - terms.exponents[first]).astype(float)
        shift = terms.powers[pairs] @ terms.exponents[first] - origin
        rest = ~np.isin(terms.owners, pairs)
        owners, starts = np.unique(terms.owners[rest], return_index=True)
        exponents, places = np.unique(terms.exponents[rest], axis=0, return_inverse=True)
        rows = self.period * np.arange(len(pairs))[:, None]
        for block in self._frequencies(np.zeros((1, 0), np.int64)):
            turns = (steps @ block.T.astype(float)).astype(np.int64)
            turns -= turns // self.period * self.period - rows
            function = table.take(turns).prod(axis=0) * self._waves(block, shift[None])[:, 0]
            if len(owners):
                sums = np.add.reduceat(self._waves(block, exponents)[:, places.ravel()] * self.chances[rest], starts, 1)
                function *= (sums ** terms.powers[owners]).prod(axis=1)
            np.add.at(spectrum, block[:, -1] // (self.period // size), function)
        chances = np.fft.irfft(spectrum.conj(), size) / self.sizes[:-1].prod(dtype=float)
        kept = np.flatnonzero(chances > max(_FAINTEST * chances.max(), -100 * chances.min()))
        scale = terms.log_sums(terms.exponents @ self.tilt) @ terms.powers - self.tilt @ origin
        return self.first + kept, np.log(chances[kept]) + scale - self.tilt[-1] * kept, chances[kept] / chances.max()


def _common_period(needs: Integers) -> tuple[int, Integers]:
    """Sizes of at least those needed, as small as may be, and a number that they all divide."""
    periods = np.arange(needs.max(), needs.max() + 2_000)[:, None]
    shares = periods // needs
    while (uneven := periods % shares > 0).any():
        shares -= uneven
    sizes = periods // shares
    best = np.log(sizes).sum(axis=1).argmin()
    return int(periods[best, 0]), sizes[best]


class Inversion:
    """The windows of one tested statistic, joined."""

    def __init__(self, product: Product) -> None:
        self.observed = product.observed
        exponents, log_counts, powers = zip(*product.polynomials)
        sizes = [len(each) for each in exponents]
        owners, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum([0, *sizes[:-1]])
        self.terms = _Terms(np.vstack(exponents), np.concatenate(log_counts), owners, starts, np.array(powers))

    def seconds(self) -> float:
        """An estimate of the time."""
        if len(self.observed) > _MOST_DIMENSIONS or len(self.terms.owners) > _MOST_TERMS:
            return math.inf
        return _USUAL_WINDOWS * _Window(self.terms, self.observed).seconds()

    def _end(self, side: int) -> int:
        """The least (-1) or the greatest (1) value that the statistic can take."""
        from scipy.optimize import LinearConstraint, milp
        from scipy.sparse import csr_array, vstack

        terms = self.terms
        count = len(terms.owners)
        if len(self.observed) == 1:
            return int(side * np.maximum.reduceat(side * terms.exponents[:, 0], terms.starts) @ terms.powers)
        matrix = vstack([csr_array((np.ones(count), (terms.owners, np.arange(count)))), terms.exponents[:, :-1].T])
        totals = np.append(terms.powers, self.observed[:-1])
        found = milp(
            -side * terms.exponents[:, -1],
            constraints=LinearConstraint(matrix, totals, totals),
            integrality=np.ones(count),
            options={"mip_rel_gap": 0, "presolve": False, "node_limit": _MOST_NODES},
        )
        if not found.success:
            raise too_much_work()
        return -side * round(found.fun)

    def log_counts_by_value(self) -> tuple[Integers, Floats]:
        """The values that matter, a row each, and their log counts. The observed is outermost only if it is an end."""
        observed = int(self.observed[-1])
        ends = {side: self._end(side) for side in (-1, 1)}
        if ends[-1] == ends[1]:
            return np.array([[observed]]), np.zeros(1)
        found: dict[int, tuple[float, float]] = {}
        centres, seconds = [observed], 0.0
        with progress("Exact distribution: summing over frequencies"):
            while True:
                window = _Window(self.terms, np.append(self.observed[:-1], centres[-1]))
                if (seconds := seconds + window.seconds()) > 2 * MOST_SECONDS:
                    raise too_much_work()
                for value, log_count, height in zip(*window.values()):
                    if ends[-1] <= value <= ends[1]:
                        found[value] = max(found.get(value, (0, 0)), (height, log_count))
                if observed not in found:
                    raise too_much_work()
                values = np.array(sorted(found))
                logs = np.array([found[value][1] for value in values])
                edges = {-1: values[0], 1: values[-1]}
                short = [
                    edge
                    for side, edge in edges.items()
                    if edge != ends[side] and _is_cut_short(side * (values - observed), logs)
                ]
                if not short:
                    return values[:, None], logs
                if short[0] in centres:
                    raise too_much_work()
                centres.append(short[0])


def _is_cut_short(distances: Integers, logs: Floats) -> bool:
    """Whether values beyond the greatest would matter, at the null or at the upper confidence limit."""
    from scipy.optimize import brentq
    from scipy.special import softmax

    def excess(log_ratio: float) -> float:
        return softmax(logs + log_ratio * distances)[distances <= 0].sum() - _TAIL

    if distances.max() == 0:
        return True
    log_ratio = brentq(excess, 0, np.ptp(logs) + 50) if excess(0) > 0 else 0.0
    chances = softmax(logs + log_ratio * distances)
    return chances[distances.argmax()] > _EDGE * chances.max()
