"""Uniform draws from each case's risk set, without listing it.

Being at risk and lying within a caliper are each a `Window`: a row's rank must fall between the case's two bounds. With
the rows sorted by stratum and rank, those inside one window are a range. A case draws candidates from its shortest
range, and keeps those that pass every window. If too few do, it starts again with more, and at last takes the whole
range. No step tells one eligible row from another, so every choice of controls is equally likely.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskfactors.arrays import Floats, Integers

_CANDIDATES_AT_ONCE = 1 << 20
"""This bounds the memory of a draw."""
_GROWTH = 4
"""How many times more candidates each try takes."""
_ROUNDING = 1e-9
"""The share by which a caliper is widened, so that 22.1 is within 0.2 of 22.3."""


@dataclass(frozen=True)
class Window:
    """A row suits a case if `low[case] <= ranks[row] < high[case]`."""

    ranks: Integers
    low: Integers
    high: Integers


def at_risk(entry: Floats | None, exit: Floats, cases: Integers) -> list[Window]:
    """Entry < t <= exit. A time's rank is the number of event times up to it."""
    times, own = np.unique(exit[cases], return_inverse=True)
    left = np.searchsorted(times, exit, "right")
    if entry is None:
        return [Window(left, own + 1, np.full(len(cases), len(times) + 1))]
    entered = np.searchsorted(times, entry, "right")
    longest = (left - entered).max()  # these bounds exclude nobody at risk, and shorten the ranges
    return [Window(left, own + 1, own + 1 + longest), Window(entered, np.maximum(own + 1 - longest, 0), own + 1)]


def within_caliper(values: Floats, width: float, cases: Integers) -> Window:
    """A value's rank is the number of the cases' bounds up to it."""
    reach = width * (1 + _ROUNDING)
    low, high = values[cases] - reach, np.nextafter(values[cases] + reach, np.inf)
    bounds = np.unique([low, high])
    return Window(*(np.searchsorted(bounds, each, "right") for each in (values, low, high)))


@dataclass(frozen=True)
class RiskSets:
    """Each case's candidates are `order[start:start + size]`."""

    cases: Integers
    windows: Sequence[Window]
    order: Integers
    start: Integers
    size: Integers

    @classmethod
    def of(cls, cases: Integers, strata: Integers, windows: Sequence[Window]) -> "RiskSets":
        """`cases` are rows, and `strata` has a code for each row's exactly matched values."""
        orders, starts, sizes = [], [], []
        for number, window in enumerate(windows):
            offsets = strata.astype(np.int64) * (max(window.ranks.max(), window.high.max()) + 1)
            keys = offsets + window.ranks
            orders.append(np.argsort(keys, kind="stable"))
            first, last = np.searchsorted(keys[orders[-1]], offsets[cases] + np.array([window.low, window.high]))
            starts.append(first + number * len(strata))
            sizes.append(last - first)
        shortest = np.argmin(sizes, axis=0), np.arange(len(cases))
        return cls(cases, windows, np.concatenate(orders), np.array(starts)[shortest], np.array(sizes)[shortest])

    def draw(self, controls: int, rng: np.random.Generator) -> tuple[Integers, Integers]:
        """Each control's set, which is its case's place in `cases`, and its row."""
        waiting, tries, found = np.arange(len(self.cases)), 2 * controls + 2, []
        while len(waiting):
            blocks = np.cumsum(np.minimum(self.size[waiting], tries)) // _CANDIDATES_AT_ONCE
            unfinished = []
            for block in np.split(waiting, np.flatnonzero(np.diff(blocks)) + 1):
                places, rows = self._eligible(block, tries, rng)
                counts = np.bincount(places, minlength=len(block))
                is_done = (counts >= controls) | (self.size[block] <= tries)
                turn = np.arange(len(places)) - (np.cumsum(counts) - counts)[places]
                kept = is_done[places] & (turn < controls)
                found.append((block[places[kept]], rows[kept]))
                unfinished.append(block[~is_done])
            waiting, tries = np.concatenate(unfinished), tries * _GROWTH
        return np.concatenate([sets for sets, _ in found]), np.concatenate([rows for _, rows in found])

    def _eligible(self, block: Integers, tries: int, rng: np.random.Generator) -> tuple[Integers, Integers]:
        """The distinct eligible rows among some cases' candidates: case by case, and in random order for each."""
        counts = np.minimum(self.size[block], tries)
        places = np.repeat(np.arange(len(block)), counts)
        sets = block[places]
        steps = np.arange(len(places)) - (np.cumsum(counts) - counts)[places]
        is_sampled = self.size[sets] > tries
        steps[is_sampled] = rng.integers(self.size[sets[is_sampled]])
        rows = self.order[self.start[sets] + steps]
        for window in self.windows:
            ranks = window.ranks[rows]
            inside = (window.low[sets] <= ranks) & (ranks < window.high[sets])
            places, sets, rows = places[inside], sets[inside], rows[inside]
        pairs = np.unique((places * len(self.order) + rows)[rows != self.cases[sets]])
        places, rows = np.divmod(rng.permutation(pairs), len(self.order))
        by_case = np.argsort(places, kind="stable")
        return places[by_case], rows[by_case]
