"""The exact distribution for any contrasts: a change of basis makes them parameters, and the rest are conditioned on.

If ψ = β₁ + uβ₂ is wanted, then x₁β₁ + x₂β₂ = x₁ψ + (x₂ − ux₁)β₂. So x₁ is tested, given the statistic of x₂ − ux₁.
"""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.exact.distributions import Distribution, Rows, check_work, conditional_distribution
from riskfactors.inference.base import Signature, signature

Hypothesis = tuple[Signature, ...]
"""Contrasts in reduced echelon form, which is the same for all that say the same."""

_ROUNDING = 1e-9
"""A weight that is so small a share of the largest is zero."""
_LARGEST_DENOMINATOR = 10**5
"""Nine digits of a ratio of weights tell its fraction up to about this denominator."""


def hypothesis_of(contrasts: Floats) -> Hypothesis:
    sizes = np.abs(contrasts).max(axis=1, initial=0)
    rows, done = contrasts[sizes > 0] / sizes[sizes > 0, None], 0
    for column in np.flatnonzero(rows.any(axis=0)):
        if done == len(rows):
            break
        best = done + int(np.abs(rows[done:, column]).argmax())
        if abs(rows[best, column]) > _ROUNDING:
            rows[[done, best]] = rows[[best, done]]
            pivot = rows[done] / rows[done, column]
            rows -= np.outer(rows[:, column], pivot)
            rows[done], done = pivot, done + 1
    return tuple(signature(np.where(np.abs(row) > _ROUNDING, row, 0)) for row in rows[:done])


@dataclass(frozen=True, eq=False)
class Conditioning:
    """A study's rows, and the distributions that have been worked out from them."""

    rows: Rows
    columns: Floats
    """The model matrix, in the data's units."""
    has_intercept: bool
    known: dict[Hypothesis, Distribution] = field(default_factory=dict)

    def check_work(self, hypothesis: Hypothesis) -> None:
        check_work(self.rows, *self._split(hypothesis))

    def distribution(self, hypothesis: Hypothesis) -> Distribution:
        if hypothesis not in self.known:
            self.known[hypothesis] = conditional_distribution(self.rows, *self._split(hypothesis))
        return self.known[hypothesis]

    def _split(self, hypothesis: Hypothesis) -> tuple[Floats, Floats]:
        """The tested columns and the others. A multiple of another column conditions alike, and stays on a grid."""
        pivots, others = [row[0][0] for row in hypothesis], self.columns.copy()
        for column in {at for row in hypothesis for at, _ in row[1:]}:
            shares = [Fraction(dict(row).get(column, 0)).limit_denominator(_LARGEST_DENOMINATOR) for row in hypothesis]
            multiple = math.lcm(*(share.denominator for share in shares))
            weights = np.array([float(share * multiple) for share in shares])
            others[:, column] = np.round(multiple * others[:, column] - self.columns[:, pivots] @ weights, 8)
        return self.columns[:, pivots], np.delete(others, [0, *pivots] if self.has_intercept else pivots, axis=1)
