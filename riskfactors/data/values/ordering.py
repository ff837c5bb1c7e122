"""In what order levels stand, and whether it is one of size."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from riskfactors.data.values import vocabulary
from riskfactors.data.values.label_meanings import (
    absent_level,
    grades,
    numbered_name,
    says_unexposed,
    says_unknown,
    words_of,
)
from riskfactors.data.values.levels import Label, Levels, positions
from riskfactors.messages.errors import RiskFactorsError, level_listing
from riskfactors.messages.parts import Name

_REMEMBERED_COLUMNS = 64
"""Each refit asks again about the same few columns' labels."""
_IDENTIFIERS = 50_000
"""Text with more values than this will be refused as a factor, so its order is not worth reading it for."""
_MOST_GRADES = 30
"""More levels than this are neither a scale nor the answers to a question of yes or no."""
_REMEMBERED = 4096
"""Labels whose number is kept, since sorting and each check read it again."""
_QUANTITY = re.compile(
    r"(?P<before>\D*?)(?P<number>(?:(?<![^\s(\[<>=≤≥])[-−])?(?:\d{1,3}(?:[, ]\d{3})+(?!\d)|\d+(?:[.,]\d+)?|\.\d+))"
    r"(?P<after>.*)",
    re.DOTALL,
)
WHOLE_NUMBER = re.compile(r"-?\d{1,18}")
_UNIT = re.compile(r"(?<![a-z])(?:(min|h|d|w|mo|y)(?:ute|our|r|ay|eek|k|nth|ear)?s?|([mk]?g|[mcd]?l|[mck]?m))\b")
_THOUSANDS = re.compile(r"\d ?k\b")
_BELOW = re.compile(r"<|≤|\b(under|below|less|fewer|younger|up to)\b|-inf")
_ABOVE = re.compile(r">|≥|\b(over|above|more|older|at least)\b")
_COMPARISON = re.compile(rf"{_BELOW.pattern}|{_ABOVE.pattern}|than|[=(\[,\s]")
_FILLER = re.compile(rf"{_BELOW.pattern}|{_ABOVE.pattern}|\b(than|to|or|and|plus)\b")
_RANGE = re.compile(r"\d+ \w{1,3} <?\d")
_STEP = re.compile(r"(stage|grade|tertile|quartile|quintile|decile) ?(\d+|i{1,3}|iv)")
_ROMAN = ("0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_NUMBERED_STEP = re.compile(
    rf"(?:(?P<word>(?:[a-z]+ )?(?:stage|grade|class|tertile|quartile|quintile|decile)) ?)?"
    rf"(?P<number>{'|'.join(_ROMAN)}|(?(word)\d{{1,2}}|(?!)))(?P<part> ?[abc]\d?)?"
)


def in_given_order(column: Levels, order: Sequence[Any], name: str) -> Levels:
    """Put levels in the order that the user gave, with any unknown last. It must name every level that has rows."""
    if isinstance(order, str) or not hasattr(order, "__len__"):
        raise RiskFactorsError("The levels of {} must be a list, such as {}.", Name(name), list(column.labels[:3]))
    order = list(order)
    found = [at for at in positions(order, column.labels) if at >= 0]
    if len(set(found)) < len(found):
        raise RiskFactorsError(
            "The levels given for {} repeat a value: {}. Name each once.", Name(name), level_listing(name, order)
        )
    if left_out := [column.labels[i] for i in np.setdiff1d(np.flatnonzero(column.present()), found)]:
        raise RiskFactorsError(
            "{} also holds {}, which the levels given for it leave out. List every level, or set those values to "
            "missing.",
            Name(name),
            level_listing(name, left_out),
        )
    return replace(unknown_last(column.keep(found)), ordered=True)


def known_levels(labels: Sequence[Label]) -> list[Label]:
    return [label for label in labels if not says_unknown(label)]


def unknown_last(column: Levels) -> Levels:
    if len(column.labels) > _IDENTIFIERS:
        return column
    unknown = [says_unknown(label) for label in column.labels]
    return column.keep(sorted(range(len(unknown)), key=unknown.__getitem__)) if any(unknown) else column


def in_natural_order(column: Levels) -> Levels:
    """Numbers by size. Text by its grade or its numbers, after any level that says "unexposed"."""
    labels: Sequence[Any] = column.labels
    if not column.is_text or len(labels) > _IDENTIFIERS:
        return column.keep(sorted(range(len(labels)), key=labels.__getitem__))
    keys = [(says_unknown(label), not _is_baseline(label), _natural_key(label)) for label in labels]
    column = column.keep(sorted(range(len(keys)), key=keys.__getitem__))
    known = _known_text(column)
    if _is_banded(known) or _are_steps(known):
        return replace(column, ordered=True)
    return in_order_of_meaning(column, numbered=any(map(numbered_name, known)))


def in_order_of_meaning(column: Levels, numbered: bool) -> Levels:
    """Grades from the lowest, or else the plainly unexposed level first. Any unknown level must be last already."""
    known = _known_text(column)
    if not 2 <= len(known) <= _MOST_GRADES:
        return column
    if _rise_in_steps(known):
        return replace(column, ordered=True)
    scales = vocabulary.DOSES if numbered else vocabulary.DOSES + vocabulary.RATINGS
    graded = [label for label in known if words_of(label) not in ("other", "others")]
    if len(graded) > 1 and (ranks := grades(graded, scales)) is not None:
        rank = dict(zip(graded, ranks))
        order = sorted(range(len(column.labels)), key=lambda i: rank.get(str(column.labels[i]), np.inf))
        return replace(column.keep(order), ordered=graded == known)
    first = absent_level(known)
    return column.keep(sorted(range(len(column.labels)), key=lambda i: i != first)) if first else column


def in_own_order(column: Levels, alphabetical: bool) -> Levels:
    """The text of an unordered Categorical. Dictionary order is what astype("category") leaves, and nobody's choice."""
    if len(column.labels) > _IDENTIFIERS:
        return column
    column = unknown_last(column)
    if not _may_have_an_order(column.labels):
        return column
    natural = in_natural_order(replace(column, codes=np.empty(0, np.intp)))
    known = _known_text(natural)
    out_of_order = any(map(_is_baseline, known[:1])) or in_order_of_meaning(column, False).labels != column.labels
    if alphabetical and (natural.ordered or out_of_order or _are_numbered(known)):
        return in_natural_order(column)
    return replace(column, ordered=natural.ordered and known == _known_text(column))


@lru_cache(_REMEMBERED_COLUMNS)
def _may_have_an_order(labels: tuple[Label, ...]) -> bool:
    """Most labels are mere names, such as those of centres, and are spared the sorting."""
    column = Levels(np.empty(0, np.intp), labels)
    known, by_meaning = _known_text(column), in_order_of_meaning(column, False)
    if by_meaning.ordered or by_meaning.labels != column.labels:
        return True
    return _are_numbered(known) or _are_steps(known) or any(map(_is_baseline, known))


def step_of(label: str) -> tuple[str, int, str] | None:
    """The word, the number and any subdivision in a label such as `Stage IIb`, `Grade 2` or `III`."""
    if not (match := _NUMBERED_STEP.fullmatch(words_of(label))):
        return None
    number = match["number"]
    return (
        match["word"] or "",
        int(number) if number.isdecimal() else _ROMAN.index(number),
        (match["part"] or "").strip(),
    )


def _rise_in_steps(labels: Sequence[str]) -> bool:
    """Whether three or more levels are the steps of one scale, and stand in its order."""
    if len(labels) < 3 or step_of(labels[-1]) is None:
        return False
    graded = labels[1:] if says_unexposed(labels[0]) else labels
    steps = [step for label in graded if (step := step_of(label))]
    return len(steps) == len(graded) and len({word for word, _, _ in steps}) == 1 and steps == sorted(set(steps))


def _are_steps(labels: Sequence[str]) -> bool:
    return bool(labels) and all(_STEP.fullmatch(words_of(label)) for label in labels)


def _known_text(column: Levels) -> list[str]:
    return [str(label) for label in known_levels(column.labels)]


def _is_baseline(label: str) -> bool:
    """A numbered name keeps its place: `3 - Never married` was put third."""
    return (says_unexposed(label) or words_of(label) == "normal") and not numbered_name(label)


@lru_cache(_REMEMBERED)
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


def _are_numbered(labels: Sequence[str]) -> bool:
    """Whether text levels start with numbers that give their order, perhaps after one that says "none".

    Amounts in different units (`6 months`, `2 years`) do not.
    """
    unexposed, units, thousands = 0, set(), set()
    for label in labels:
        if says_unexposed(label) and not numbered_name(label):
            unexposed += 1
        elif not (found := _quantity(label)) or found[0]:
            return False
        else:
            units.add(tuple(dict.fromkeys(_UNIT.findall(text := label.casefold()))))
            thousands |= {bool(_THOUSANDS.search(text))} if found[1] else set()
    return unexposed <= 1 and len(units - {()}) <= 1 and len(thousands) <= 1


def _is_banded(labels: Sequence[str]) -> bool:
    """Whether text levels are amounts (`<25`, `25-34`, `35+`), and not codes (`01`, `02`) or numbered names."""
    return _are_numbered(labels) and not all(map(WHOLE_NUMBER.fullmatch, labels)) and not are_names(labels)


def are_names(labels: Sequence[str]) -> bool:
    """Whether different words follow the numbers, as in `1 White`, `2 Black` but not in `1 drink`, `2 drinks`."""
    names = (words_of(label) for label in labels if numbered_name(label) and not _RANGE.match(label))
    return len({tuple(word[:3] for word in _FILLER.sub("", name).split()) for name in names} - {()}) > 1


@lru_cache(_REMEMBERED_COLUMNS)
def rise_by_number(labels: tuple[Label, ...]) -> bool:
    """Whether the known levels are codes or numbered names in rising order, which a user may say is one of size."""
    known: list[Any] = known_levels(labels)
    if not any(isinstance(label, str) for label in known):
        return known == sorted(known)
    numbered = [label for label in known if not _is_baseline(label)]
    return _are_numbered(known) and known[len(known) - len(numbered) :] == sorted(numbered, key=_natural_key)
