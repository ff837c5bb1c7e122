"""Matched sets and clusters: codes for groups of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.arrays import Floats, Integers
from riskfactors.data.values.levels import Levels

_FIRST_ROWS = 256


@dataclass(frozen=True)
class Groups:
    """A code from 0 to `count` − 1 for each row, with no code unused."""

    codes: Integers
    count: int

    @classmethod
    def of(cls, codes: Integers) -> "Groups":
        """Renumber codes that may have gaps."""
        present = np.bincount(codes) > 0
        return cls(codes if present.all() else (np.cumsum(present) - 1)[codes], int(present.sum()))

    @cached_property
    def first(self) -> Integers:
        """Each group's first row."""
        first = np.full(self.count, len(self.codes))
        np.minimum.at(first, self.codes, np.arange(len(self.codes)))
        return first

    @cached_property
    def leaders(self) -> Integers:
        """For each row, the first row of its group."""
        return self.first[self.codes]

    def sums(self, values: Floats | None = None) -> Floats:
        return np.bincount(self.codes, values, self.count)

    def is_constant(self, values: Any) -> bool:
        """Whether a column never varies within a group. The first rows usually show that it does."""
        values = values.codes if isinstance(values, Levels) else values
        codes, some = self.codes[:_FIRST_ROWS], values[:_FIRST_ROWS]
        last = np.empty((self.count, *values.shape[1:]), values.dtype)
        last[codes] = some
        return bool((some == last[codes]).all() and (values == values[self.leaders]).all())


def combined(identifiers: Sequence[Integers]) -> Integers:
    """A code for each combination of some identifiers' codes, -1 where one is missing."""
    joint, *others = identifiers
    for codes in others:
        known = (joint >= 0) & (codes >= 0)
        joint = joint * (codes.max(initial=0) + 1) + codes
        if known.all():
            joint = pd.factorize(joint)[0]
        else:
            joint[known], joint[~known] = pd.factorize(joint[known])[0], -1
    return joint
