"""The model matrix, and the products with it that are all of a fit's heavy work.

Dummy columns are never built. Rows that agree on every categorical variable share a *cell*; a row's part of a
product is summed into its cell, and the few cells are then spread over the indicator columns.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskfactors.arrays import Floats, Integers
from riskfactors.design import limits
from riskfactors.design.encoding import Block, Encoding
from riskfactors.design.factors import Values
from riskfactors.design.levels import Levels
from riskfactors.errors import RiskFactorsError

Response = Callable[[slice, Any], tuple[Floats | None, Floats | None]]
"""From some rows and their Xb to those rows of v and of w. Either may be None, to skip its product."""

_BLOCK_VALUES = 200_000
_NARROW = 3


@dataclass(frozen=True)
class Matrix:
    width: int
    dense: Floats
    """The columns that are stored, one in each row of this array."""
    dense_at: Integers
    cells: Integers
    """Each row's cell. Empty if there are no indicator columns."""
    slots: Integers
    """For each indicator block and cell, the column that holds a 1, or `width` if none does."""
    spans: tuple[tuple[int, int], ...] = ()
    """The first column of each indicator block, and the column after its last."""

    def __len__(self) -> int:
        return self.dense.shape[1]

    def take(self, rows: Integers | slice) -> "Matrix":
        dense = self.dense[:, rows] if isinstance(rows, slice) else self.dense.take(rows, axis=1)
        return replace(self, dense=dense, cells=self.cells[rows] if self.spans else self.cells)

    def to_array(self, rows: Integers | slice = slice(None)) -> Floats:
        part = self.take(rows)
        out = np.zeros((len(part), self.width + 1))
        out[:, self.dense_at] = part.dense.T
        for slots in self.slots:
            out[np.arange(len(part)), slots[part.cells]] = 1
        return out[:, :-1]

    def blocks(self) -> Iterator[slice]:
        """Runs of rows small enough to stay in the processor's cache."""
        size = max(min(_BLOCK_VALUES // (len(self.dense) + 1), 32_768), 2_048, self.slots.shape[1])
        return (slice(start, start + size) for start in range(0, len(self), size))

    def times(self, b: Floats) -> Floats:
        """Xb."""
        return self._times(b[self.dense_at], self._by_cell(b), slice(None))

    def transpose_times(self, v: Floats) -> Floats:
        """X'v."""
        return self.sweep(None, lambda rows, _: (v[rows], None))[0]

    def gram(self, w: Floats | None = None) -> Floats:
        """X'WX."""
        weights = np.ones(len(self)) if w is None else w
        gram = self.sweep(None, lambda rows, _: (None, weights[rows]))[1]
        return np.zeros((self.width, self.width)) if gram is None else gram

    def sweep(self, b: Floats | None, respond: Response) -> tuple[Floats, Floats | None]:
        """X'v and X'WX in one pass over the rows, where v and w may depend on Xb."""
        stored, count = len(self.dense), self.slots.shape[1]
        dense_v, dense_w = np.zeros(stored), np.zeros((stored, stored))
        cell_v, cell_w, w = np.zeros(count), None, None
        parts = None if b is None else (b[self.dense_at], self._by_cell(b))
        for rows in self.blocks():
            dense, cells = self.dense[:, rows], self.cells[rows]
            v, w = respond(rows, parts and self._times(*parts, rows))
            if v is not None:
                dense_v += dense @ v
                if self.spans:
                    cell_v += np.bincount(cells, v, count)
            if w is None:
                continue
            if self.spans or stored < 16 or w.min() < 0:
                weighted = dense * w
                dense_w += weighted @ dense.T
            else:
                weighted = dense * np.sqrt(w)
                dense_w += weighted @ weighted.T  # NumPy sees the symmetry, and does half the work
            if self.spans:
                cell_w = np.zeros((stored + 1, count)) if cell_w is None else cell_w
                for total, column in zip(cell_w, (w, *weighted)):
                    total += np.bincount(cells, column, count)
        score = self._spread(cell_v)
        score[self.dense_at] = dense_v
        return score, None if w is None else self._assemble(dense_w, cell_w)

    def quadratic(self, inner: Floats) -> Floats:
        """x'Vx for each row x, with V symmetric."""
        out, core = np.empty(len(self)), inner[np.ix_(self.dense_at, self.dense_at)]
        if self.spans:
            padded = np.pad(inner, (0, 1))
            own = sum(padded[slots, self.slots].sum(axis=0) for slots in self.slots)
            cross = 2 * sum(padded[self.dense_at][:, slots] for slots in self.slots)
        for rows in self.blocks():
            dense, cells = self.dense[:, rows], self.cells[rows]
            partner = core @ dense
            if self.spans:
                partner += np.take(cross, cells, axis=1)
            out[rows] = np.einsum("ij,ij->j", partner, dense) + (np.take(own, cells) if self.spans else 0)
        return out

    def group_sums(self, v: Floats, groups: Integers, count: int) -> Floats:
        """X'v within each group of rows."""
        out, offsets = np.zeros(count * (self.width + 1)), groups * np.intp(self.width + 1)
        for slots in self.slots:
            out += np.bincount(offsets + slots[self.cells], v, len(out))
        table = out.reshape(count, -1)[:, :-1]
        for at, column in zip(self.dense_at, self.dense):
            table[:, at] = np.bincount(groups, column * v, count)
        return table

    def _by_cell(self, b: Floats) -> Floats:
        return np.append(b, 0.0)[self.slots].sum(axis=0)

    def _times(self, dense_b: Floats, by_cell: Floats, rows: slice) -> Floats:
        out = dense_b @ self.dense[:, rows]
        if self.spans:
            out += by_cell.take(self.cells[rows], mode="wrap")
        return out

    def _spread(self, by_cell: Floats) -> Floats:
        out = np.zeros(self.width + 1)
        for slots in self.slots:
            out += np.bincount(slots, by_cell, self.width + 1)
        return out[:-1]

    def _assemble(self, dense_w: Floats, cell_w: Floats | None) -> Floats:
        if cell_w is None:
            return dense_w
        gram, side = np.zeros((self.width, self.width)), self.width + 1
        tiled = np.tile(cell_w[0], len(self.spans))
        for i, (start, stop) in enumerate(self.spans):
            pairs = (np.minimum(self.slots[i] - start, stop - start) * side + self.slots[i:]).ravel()
            sums = np.bincount(pairs, tiled[: len(pairs)], (stop - start + 1) * side).reshape(-1, side)[:-1, start:-1]
            gram[start:stop, start:], gram[start:, start:stop] = sums, sums.T
        for at, by_cell in zip(self.dense_at, cell_w[1:]):
            gram[at] = gram[:, at] = self._spread(by_cell)
        gram[np.ix_(self.dense_at, self.dense_at)] = dense_w
        return gram


def stored(columns: Floats) -> Matrix:
    """A matrix with no indicator blocks, from an array with a row for each column."""
    return Matrix(len(columns), columns, np.arange(len(columns)), np.empty(0, np.intp), np.empty((0, 0), np.intp))


def joint_cells(codes: Mapping[str, Integers], sizes: Mapping[str, int]) -> tuple[Integers, dict[str, Integers]]:
    """A code for each row's combination of levels, and the level of each variable in each such cell."""
    cells: Any = np.zeros(len(next(iter(codes.values()))), np.int8)
    count = 1
    levels: dict[str, Integers] = {}
    for name, size in sizes.items():
        cells = cells.astype(np.min_scalar_type(-count * size - 1), copy=False)
        cells *= size
        cells += codes[name]
        kept: Any = np.arange(count * size) if count * size <= max(len(cells), 64) else None
        if kept is None:
            kept, cells = np.unique(cells, return_inverse=True)
        levels = {other: old[kept // size] for other, old in levels.items()} | {name: kept % size}
        count = len(kept)
    return cells.astype(np.intp, copy=False), levels


def codes_of(values: Values) -> Integers:
    """The codes of a categorical factor, or of a numeric one that is always 0 or 1."""
    return values.codes if isinstance(values, Levels) else values.astype(np.int8)


def build_matrix(encoding: Encoding, values: Mapping[str, Values], count: int, store_all: bool = False) -> Matrix:
    """The model matrix of some rows, in the data's units."""
    sizes = {} if store_all else _cell_factors(encoding, count)
    blocks = [Block((), (), 0, 1)] * encoding.intercept + list(encoding.blocks)
    by_cell = [b for b in blocks if sizes and encoding.is_indicator(b) and sizes.keys() >= set(b.factors)]
    by_row = [b for b in blocks if b not in by_cell]
    dense_at = np.array([column for b in by_row for column in range(b.start, b.stop)], dtype=np.intp)
    if len(dense_at) * count > limits.DENSE_VALUES:
        raise RiskFactorsError(
            f"{len(dense_at):,} numeric columns on {count:,} rows pass the limit of {limits.DENSE_VALUES:,} values. "
            "Use fewer terms, or pass the data as a Dask DataFrame."
        )
    dense, row = np.empty((len(dense_at), count)), 0
    for block in by_row:
        out = dense[row : (row := row + block.stop - block.start)]
        if block.factors:
            encoding.fill(block, values, out)
        else:
            out.fill(1)
    if not by_cell:
        return stored(dense)
    cells, levels = joint_cells({code: codes_of(values[code]) for code in sizes}, sizes)
    slots = np.empty((len(by_cell), len(next(iter(levels.values())))), np.intp)
    for i, block in enumerate(by_cell):
        slots[i] = encoding.slots(block, levels)
    return Matrix(encoding.width, dense, dense_at, cells, slots, tuple((b.start, b.stop) for b in by_cell))


def _cell_factors(encoding: Encoding, count: int) -> dict[str, int]:
    """The factors that define cells, with their sizes. A narrow block is stored if cells would be sparse."""
    sizes: dict[str, int] = {}
    cells, widest = 1, 0
    indicators = [block for block in encoding.blocks if encoding.is_indicator(block)]
    for block in sorted(indicators, key=lambda b: b.start - b.stop):
        new = {code: len(encoding.factors[code].levels) or 2 for code in block.factors if code not in sizes}
        more = cells * int(np.prod(list(new.values()), dtype=float))
        if block.stop - block.start > _NARROW or more <= max(count // 16, 64):
            sizes, cells, widest = sizes | new, more, widest + block.stop - block.start
    # Each stored column costs a pass to sum by cell, which a few dummy columns beside many others do not repay.
    return sizes if 2 * widest >= encoding.width - widest - 1 or widest > 32 else {}
