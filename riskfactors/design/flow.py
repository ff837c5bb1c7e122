"""Which rows are analysed. Rows are dropped here and nowhere else, and each is counted under its first reason."""

from dataclasses import dataclass

import numpy as np

from riskfactors.arrays import Floats, Mask


@dataclass(frozen=True)
class Count:
    """Rows of the data, and the people they stand for. Someone whose outcome is missing is neither case nor control."""

    rows: int
    people: int
    cases: int | None = None
    controls: int | None = None

    def __str__(self) -> str:
        split = "" if self.cases is None else f" ({self.cases:,} cases, {self.controls:,} controls)"
        return f"{self.rows:,} rows{'' if self.people == self.rows else f' for {self.people:,} people'}{split}"


@dataclass(frozen=True, repr=False)
class Flow:
    """Rows read, excluded by reason, and analysed."""

    read: Count
    excluded: tuple[tuple[str, Count], ...]
    analysed: Count
    sets_read: int | None = None
    sets_analysed: int | None = None

    def __repr__(self) -> str:
        lines = [f"Read: {self.read}", *(f"Excluded, {reason}: {count}" for reason, count in self.excluded)]
        sets = "" if self.sets_read is None else f" in {self.sets_analysed:,} of {self.sets_read:,} sets"
        return "\n".join([*lines, f"Analysed: {self.analysed}{sets}"])


class Selection:
    """The rows that are still in, as reasons to exclude them are applied in turn."""

    def __init__(self, rows: int, people: Floats | None, cases: Floats | None, controls: Floats | None) -> None:
        self.rows, self.tallies = rows, (people, cases, controls)
        self.kept: Mask | None = None
        """None while every row is in."""
        self.excluded: list[tuple[str, Count]] = []

    def count(self, among: Mask | None) -> Count:
        rows = self.rows if among is None else int(np.count_nonzero(among))
        people, cases, controls = (
            None if tally is None else round(float(tally.sum() if among is None else tally @ among))
            for tally in self.tallies
        )
        return Count(rows, rows if people is None else people, cases, controls)

    def drop(self, rows: Mask | None, reason: str) -> None:
        if rows is None:
            return
        rows = rows if self.kept is None else rows & self.kept
        if rows.any():
            self.excluded.append((reason, self.count(rows)))
            self.kept = ~rows if self.kept is None else self.kept & ~rows

    def flow(self) -> Flow:
        read = self.count(None)
        return Flow(read, tuple(self.excluded), read if self.kept is None else self.count(self.kept))
