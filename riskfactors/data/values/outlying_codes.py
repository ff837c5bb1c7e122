"""Codes that stand apart from a column's others, as codes for no answer do, and so make no reference."""

import re
from collections.abc import Sequence
from itertools import pairwise

from riskfactors.data.values.label_meanings import numbered_name, says_unknown
from riskfactors.data.values.levels import Label
from riskfactors.data.values.ordering import WHOLE_NUMBER, are_names, known_levels

_MOST_CODES = 9
"""A survey's codes for no answer run from -1 to -9 at most."""
_MISSING_CODE = re.compile(r"[7-9]|9+\d|([5-8])\1+")


def codes_apart(labels: Sequence[Label]) -> list[Label]:
    """The levels whose code stands apart as a code for no answer does: 9 among 1, 2 and 3, or -9, or 8 and 9."""
    known = known_levels(labels)
    if len(known) < 3:
        return []
    texts = [label for label in known if isinstance(label, str)]
    named = are_names(texts)
    codes: dict[float, Label] = {}
    for label in known:
        if not isinstance(label, str) or WHOLE_NUMBER.fullmatch(label):
            codes[float(label)] = label
        elif named and (found := numbered_name(label)):
            codes[found[0]] = label
    values = sorted(codes)
    if sum(not re.search(r"\d", text) for text in texts) > 1:  # the codes that a file left without a label
        return [codes[value] for value in values if value < 0 or _looks_missing(value)]
    high = _high_codes([value for value in values if value >= 0])
    return [codes[value] for value in (*_negative_codes(values[: len(values) - len(high)]), *high)]


def _looks_missing(code: float) -> bool:
    return bool(_MISSING_CODE.fullmatch(f"{code:.12g}"))


def _widest_step(values: Sequence[float]) -> float:
    return max((high - low for low, high in pairwise(values)), default=1)


def _high_codes(values: list[float]) -> list[float]:
    start = len(values)
    while start > 1 and _looks_missing(values[start - 1]):
        start -= 1
    for at in range(start, len(values)):
        if values[at] - values[at - 1] > _widest_step(values[:at]):
            return values[at:]
    return []


def _negative_codes(values: list[float]) -> list[float]:
    """Negative codes, but not the lower part of a scale such as -2 to 2."""
    negative = [value for value in values if value < 0]
    if not negative or -values[0] == values[-1] or not all(float(value).is_integer() for value in negative):
        return []
    if negative == [-1] or (len(negative) == 1 and _looks_missing(-negative[0])):
        return negative
    for at in range(min(len(negative), len(values) - 2, _MOST_CODES), 0, -1):
        if values[at] - values[at - 1] > _widest_step(values[at:]):
            return values[:at]
    return []


def default_reference(labels: Sequence[Label]) -> int:
    """The first level, unless it is a negative code that stands apart."""
    if not str(labels[0]).startswith("-"):
        return 0
    apart = codes_apart(labels)
    return next((at for at, label in enumerate(labels) if label not in apart and not says_unknown(label)), 0)
