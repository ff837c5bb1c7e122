"""Categorical values: which spellings are one level, and in what order levels stand."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskfactors.arrays import Floats, Integers, Mask
from riskfactors.errors import RiskFactorsError, listing, suggestion

Label = str | int | float | bool

_IDENTIFIERS = 50_000
"""Text with more values than this will be refused as a factor, so its order is not worth reading it for."""
_UNEXPOSED = re.compile(
    r"(n|no|non|none|never|absent|negative|neg|false|unexposed|not exposed|nil)$|(never|non|no)[ _-]|nonsmok"
)
_NOT_A_STATE = re.compile(r"answer|response|data|information|record|longer|reply|result|hodgkin|small|hispanic|white")
_GENOTYPE = re.compile(r"((\w)[/|]?\2\W?)+|[^ynmf]")
_QUANTITY = re.compile(
    r"(?P<before>\D*?)(?P<number>(?:(?<![^\s(\[<>=≤≥])[-−])?(?:\d{1,3}(?:[, ]\d{3})+(?!\d)|\d+(?:[.,]\d+)?|\.\d+))"
    r"(?P<after>.*)",
    re.DOTALL,
)
_UNIT = re.compile(r"(?<![a-z])(?:(min|h|d|w|mo|y)(?:ute|our|r|ay|eek|k|nth|ear)?s?|([mk]?g|[mcd]?l|[mck]?m))\b")
_THOUSANDS = re.compile(r"\d ?k\b")
_BELOW = re.compile(r"<|≤|\b(under|below|less|fewer|younger|up to)\b|-inf")
_ABOVE = re.compile(r">|≥|\b(over|above|more|older|at least)\b")
_COMPARISON = re.compile(rf"{_BELOW.pattern}|{_ABOVE.pattern}|than|[=(\[,\s]")


@dataclass(frozen=True)
class Levels:
    """A categorical column: a code for each row (-1 where missing), and the label of each code."""

    codes: Integers
    labels: tuple[Label, ...]
    ordered: bool = False
    """The order of the labels is an order of size, so a trend over them has a meaning."""

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Integers | Mask | slice) -> "Levels":
        return Levels(self.codes[rows], self.labels, self.ordered)

    @property
    def is_text(self) -> bool:
        return any(isinstance(label, str) for label in self.labels)

    def numbers(self) -> Floats:
        return np.array([*self.labels, np.nan], dtype=float)[self.codes]

    def present(self) -> Mask:
        """Which labels some row has. The first rows usually settle it."""
        seen = np.zeros(len(self.labels) + 1, dtype=bool)  # the last place is for missing
        for codes in (self.codes[: 64 * len(self.labels)], self.codes):
            seen[codes] = True
            if seen[:-1].all():
                break
        return seen[:-1]

    def relabel(self, targets: Sequence[int] | Integers, labels: Sequence[Label]) -> "Levels":
        """Send each old code to its target, an index of the new labels or -1."""
        if np.array_equal(targets, np.arange(len(self.labels))):
            return replace(self, labels=tuple(labels))
        table = np.append(targets, -1).astype(np.min_scalar_type(-len(labels) - 1))
        return replace(self, codes=table[self.codes], labels=tuple(labels))

    def keep(self, order: Sequence[int] | Integers) -> "Levels":
        """Only the given levels, in the given order."""
        targets = np.full(len(self.labels), -1)
        targets[np.asarray(order, dtype=int)] = np.arange(len(order))
        return self.relabel(targets, [self.labels[i] for i in order])

    def used(self) -> "Levels":
        present = self.present()
        return self if present.all() else self.keep(np.flatnonzero(present))


def plain(value: Any) -> Label:
    """A value as a label: whole numbers lose their decimal point, and text its padding."""
    if type(value) is str and value.isascii() and value.isalnum():
        return value
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 1e18 else value
    return value if isinstance(value, int) else unicodedata.normalize("NFC", " ".join(str(value).split()))


def spelling_key(label: Label) -> Label:
    """What the spellings of one level share. Letter case tells genotypes apart, and nothing else."""
    if not isinstance(label, str):
        return label
    folded = label.casefold()
    return label if _GENOTYPE.fullmatch(folded) else folded


def _as_typed(label: Label) -> Label:
    """A key under which 2, 2.0 and "2" agree, as do True and "true"."""
    if isinstance(label, str):
        if label.casefold() in ("true", "false"):
            return label.casefold() == "true"
        if re.fullmatch(r"-?(0|[1-9]\d{0,39})(\.\d+)?", label):
            return float(label) if "." in label else int(label)
    return spelling_key(label)


def positions(values: Sequence[Any], labels: Sequence[Label]) -> list[int]:
    """Where each value stands among the labels, however it was typed, or -1."""
    exact = {label: i for i, label in enumerate(labels)}
    found = [exact.get(plain(value), -1) for value in values]
    if -1 in found:
        loose = {_as_typed(label): i for i, label in enumerate(labels)}
        found = [loose.get(_as_typed(plain(value)), -1) if at < 0 else at for value, at in zip(values, found)]
    return found


def position(value: Any, labels: Sequence[Label], name: str) -> int:
    """Where a value that the user named stands among a column's labels."""
    (found,) = positions([value], labels)
    if found < 0:
        raise RiskFactorsError(f"'{name}' has no level {listing([value])} in these rows. {suggestion(value, labels)}")
    return found


def in_given_order(column: Levels, order: Sequence[Any], name: str) -> Levels:
    """Put levels in the order that the user gave. It must name every level that has rows."""
    if isinstance(order, str) or not hasattr(order, "__len__"):
        raise RiskFactorsError(f"The levels of '{name}' must be a list, such as {list(column.labels[:3])}.")
    order = list(order)
    found = [at for at in positions(order, column.labels) if at >= 0]
    if len(set(found)) < len(found):
        raise RiskFactorsError(f"The levels given for '{name}' repeat a value: {listing(order)}. Name each once.")
    if left_out := [column.labels[i] for i in np.setdiff1d(np.flatnonzero(column.present()), found)]:
        raise RiskFactorsError(
            f"'{name}' also holds {listing(left_out)}, which the levels given for it leave out. "
            "List every level, or set those values to missing."
        )
    return replace(column.keep(found), ordered=True)


def says_unexposed(label: Label) -> bool:
    text = str(label).casefold()
    return bool(_UNEXPOSED.match(text)) and not _NOT_A_STATE.search(text)


def _quantity(label: str) -> tuple[str, float, int] | None:
    """The words before a band's first number, that number, and whether the band lies below, at or above it."""
    match = _QUANTITY.match(label.casefold())
    if not match:
        return None
    digits = re.sub(r"[, ](?=\d{3}(?!\d))", "", match["number"]).replace(",", ".").replace("−", "-")
    bound = match["before"] + ("" if re.search(r"\d", match["after"]) else match["after"])
    side = -1 if _BELOW.search(bound) else 1 if _ABOVE.search(bound) else 0
    return _COMPARISON.sub("", match["before"]), float(digits), side


def _natural_key(label: str) -> tuple[Any, ...]:
    words, number, side = _quantity(label) or (label.casefold(), -np.inf, 0)
    rest = [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", label.casefold())]
    return words, number, side, rest, label


def is_banded(labels: Sequence[Label]) -> bool:
    """Whether text levels are amounts (`<25`, `25-34`, `35+`), perhaps after one that says "none".

    Amounts in different units (`6 months`, `2 years`) are not, since their numbers do not give their order.
    """
    unexposed, units, thousands = 0, set(), set()
    for label in labels:
        if says_unexposed(label):
            unexposed += 1
        elif not (found := _quantity(str(label))) or found[0]:
            return False
        else:
            units.add(tuple(dict.fromkeys(_UNIT.findall(text := str(label).casefold()))))
            thousands |= {bool(_THOUSANDS.search(text))} if found[1] else set()
    return unexposed <= 1 and len(units - {()}) <= 1 and len(thousands) <= 1


def in_natural_order(column: Levels) -> Levels:
    """Numbers by size. Text with its numbers by size, after any level that says "unexposed"."""
    labels: Sequence[Any] = column.labels
    if not column.is_text or len(labels) > _IDENTIFIERS:
        return replace(column.keep(sorted(range(len(labels)), key=labels.__getitem__)), ordered=not column.is_text)
    keys = [(not says_unexposed(label), _natural_key(str(label))) for label in labels]
    if {spelling_key(label) for label in labels} - {"n", "y"}:
        # A lone N means "no" only beside Y: it may as well be north.
        keys = [(later or str(label) in ("n", "N"), key) for label, (later, key) in zip(labels, keys)]
    return replace(column.keep(sorted(range(len(keys)), key=keys.__getitem__)), ordered=is_banded(labels))
