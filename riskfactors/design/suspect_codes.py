"""Numbers that look like a code for "missing" which nobody declared, such as 999 among ages."""

import re

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.design.notes import Note
from riskfactors.errors import listing

_CODE = re.compile(r"-?(9+[6-9]|8{2,}|7{2,}|9{2,}\.9+)|9|-[1-9]")
_MOST_CODES = 4


def extremes(values: Floats) -> Floats:
    """The few least and greatest values, above their counts: all that `suspect_codes` looks at."""
    ends: dict[float, int] = {}
    for pick in (np.min, np.max):
        rest, most = values, len(ends) + _MOST_CODES + 1
        while len(rest) and len(ends) < most:
            end = float(pick(rest))
            ends[end] = int(np.count_nonzero(values == end))
            if not _CODE.fullmatch(f"{end:.12g}"):
                break
            rest = rest[rest != end]
    return np.array([list(ends), list(ends.values())])


def suspect_codes(values: Floats, counts: Floats | None = None) -> list[float]:
    """The code-like values at either end of a column that stand well apart from the rest of it."""
    found: list[float] = []
    if counts is None:
        values, counts = extremes(values)
    for sign in (1, -1):
        rest, peeled = values, list[float]()
        while len(peeled) < _MOST_CODES and len(rest):
            end = float(rest.max() if sign > 0 else rest.min())
            if end * sign <= 0 or not _CODE.fullmatch(f"{end:.12g}"):
                break
            others = rest[rest != end]
            peeled.append(end)
            beside = counts[values == (others.max() if sign > 0 else others.min())].sum() if len(others) else 0
            if beside and _stands_apart(end, counts[~np.isin(values, others)].sum(), beside, others):
                found += peeled
                break
            rest = others
    return found


def _stands_apart(code: float, count: float, beside: float, others: Floats) -> bool:
    low, high = others.min(), others.max()
    gap = code - high if code > 0 else low - code
    if code < 0 <= low and high - low > 2:
        return True
    piled_up = count >= 3 and count > 2 * beside
    return bool(high > low and gap > 2 and gap > (high - low) * (0.25 if piled_up else 1))


def code_note(name: str, values: Floats, counts: Floats | None = None) -> tuple[Note, ...]:
    if counts is None:
        values, counts = extremes(values)
    codes = [int(code) if code.is_integer() else code for code in suspect_codes(values, counts)]
    if not codes:
        return ()
    coded = np.isin(values, codes)
    text = (
        f"'{name}' is {listing(codes, last='or')} on {counts[coded].sum():,.0f} row(s), and otherwise "
        f"{values[~coded].min():g} to {values[~coded].max():g}. It was analysed as a number. "
        "If it means missing, say so when reading the data: "
        f"missing={{{name!r}: {codes}}}."
    )
    return (Note("code", text),)
