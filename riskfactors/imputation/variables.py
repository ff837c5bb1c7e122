"""A column as the imputation sees it: its distinct observed values, and each row's place among them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from riskfactors.arrays import Floats, Integers, Mask
from riskfactors.data.values.columns import Column, missing_in
from riskfactors.data.values.label_meanings import says_unknown
from riskfactors.data.values.levels import Levels
from riskfactors.imputation.completion import Kind
from riskfactors.study.groups import Groups

FEW_VALUES = 8
"""Numbers with no more distinct values than this are ordered levels."""
MOST_LEVELS = 30
"""Unordered levels. The time to impute grows as their square."""
_NEARLY_NORMAL = 0.98
"""Numbers that correlate so well with their normal scores predict nothing more as scores."""
_HEAP = 0.15
"""The share of rows that makes one value a heap."""
_TELLING_AGREEMENT = 3.0
"""Groups' members that never differ, where chance would part this many, share their value (p is about 0.05)."""


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    kind: Kind
    values: Column
    """The distinct observed values, in order. No other is ever imputed."""
    donors: Integers
    """For each value, an analysed row that has it."""
    codes: Integers
    """Each analysed row's value, as a place among `values`; -1 where it must be drawn."""
    gaps: Integers
    """The analysed rows that miss it. Those whose unit has it on another row need no draw."""
    units: Groups | None = None
    """The people, sets or clusters within which it never varies."""

    @cached_property
    def drawn(self) -> Integers:
        return np.flatnonzero(self.codes < 0)

    @cached_property
    def numbers(self) -> Floats:
        """Each value as a number; for levels, their codes."""
        return (
            np.arange(len(self.values), dtype=float) if isinstance(self.values, Levels) else self.values.astype(float)
        )

    @cached_property
    def columns(self) -> Floats:
        """How each value predicts other variables: as indicators, or as a number and, if skewed, its normal score."""
        from scipy.special import ndtri

        shares = np.bincount(self.codes[self.codes >= 0]) / np.count_nonzero(self.codes >= 0)
        if self.kind is not Kind.NUMERIC:
            return np.delete(np.eye(len(shares)) - shares[:, None], shares.argmax(), axis=0)
        both = np.array([self.numbers, ndtri(np.cumsum(shares) - shares / 2)])
        both -= (both @ shares)[:, None]
        both /= np.sqrt(both**2 @ shares)[:, None]
        return both[:1] if both.prod(axis=0) @ shares > _NEARLY_NORMAL else both

    @cached_property
    def scores(self) -> Floats:
        """Each value as a standardised number, for following a chain."""
        scores = self.columns[-1] if self.kind is Kind.NUMERIC else np.arange(len(self.values), dtype=float)
        observed = scores[self.codes[self.codes >= 0]]
        return (scores - observed.mean()) / observed.std()

    @cached_property
    def is_heaped(self) -> bool:
        observed = self.codes[self.codes >= 0]
        return bool(np.bincount(observed).max() > _HEAP * len(observed))

    def has_over(self, levels: int) -> bool:
        """Whether it is unordered, with more levels than this."""
        return self.kind is Kind.UNORDERED and len(self.values) > levels

    def at_random(self, rng: np.random.Generator) -> Integers:
        """The codes, with observed values drawn at random where there is none."""
        codes, known = self.codes.copy(), self.codes[self.codes >= 0]
        if self.units is None:
            codes[self.drawn] = rng.choice(known, len(self.drawn))
        else:
            codes[self.drawn] = rng.choice(known, self.units.count)[self.units.codes[self.drawn]]
        return codes


def correlation_within(groups: Groups, centred: Floats) -> float:
    """The correlation of two members of a group. `centred` may have NaN."""
    values, sizes = np.nan_to_num(centred), groups.sums(np.isfinite(centred).astype(float))
    products = (groups.sums(values) ** 2).sum() - values @ values
    return float(products / max(sizes @ (sizes - 1), 1) / (np.nanmean(centred**2) or 1))


def gaps_in(column: Column) -> Mask:
    missing = missing_in(column)
    return np.zeros(len(column), bool) if missing is None else missing


def read_variable(name: str, column: Column, groupings: Sequence[Groups] = ()) -> Variable:
    """`column` has the analysed rows."""
    missing = gaps_in(column)
    seen, codes = np.flatnonzero(~missing), np.full(len(column), -1, np.int32)
    keys = column.codes if isinstance(column, Levels) else column
    distinct, codes[seen] = np.unique(keys[seen], return_inverse=True)
    donors = np.empty(len(distinct), np.intp)
    donors[codes[seen]] = seen
    values = column[donors]
    variable = Variable(name, _kind(values), values, donors, codes, np.flatnonzero(missing))
    for groups in sorted(groupings, key=lambda each: each.count) if len(seen) else ():
        if (shared := _shared_within(groups, codes)) is not None:
            return replace(variable, codes=shared, units=groups)
    return variable


def _kind(values: Column) -> Kind:
    if len(values) <= 2:
        return Kind.BINARY
    if isinstance(values, Levels):
        if not values.ordered or any(map(says_unknown, values.used().labels)):
            return Kind.UNORDERED
        return Kind.ORDERED if len(values) <= MOST_LEVELS else Kind.NUMERIC
    return Kind.ORDERED if len(values) <= FEW_VALUES else Kind.NUMERIC


def _shared_within(groups: Groups, codes: Integers) -> Integers | None:
    """Each row's code as its group has it, if a group's members plainly share one."""
    seen, shared = codes >= 0, np.full(groups.count, -1, codes.dtype)
    shared[groups.codes[seen]] = codes[seen]
    if (shared[groups.codes[seen]] != codes[seen]).any():
        return None
    repeats = np.count_nonzero(seen) - np.count_nonzero(shared >= 0)
    chance_to_differ = 1 - ((np.bincount(codes[seen]) / np.count_nonzero(seen)) ** 2).sum()
    return shared[groups.codes] if repeats * chance_to_differ >= _TELLING_AGREEMENT else None
