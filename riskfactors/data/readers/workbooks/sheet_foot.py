"""The totals and footnotes under a sheet's table."""

import math
import re
from itertools import islice
from typing import Any

from riskfactors.data.readers.cells import SUMMARY, decimal_marks, is_missing
from riskfactors.data.readers.text.layout import TOP_ROWS
from riskfactors.data.readers.workbooks.sheet_cells import as_typed, is_number
from riskfactors.data.readers.workbooks.sheet_loading import Rows
from riskfactors.messages.errors import RiskFactorsError

_FOOTNOTE = re.compile(r"[*†‡#]|(notes?|source|abbreviations?)\b|\S+( \S+){3}", re.I)
# How far from the end a row of totals is looked for, whatever lies under it.
_FOOT_ROWS = 12


def drop_foot(rows: Rows, names: list[str], source: str) -> list[int]:
    """Remove totals and footnotes from the end of the rows, and give their numbers."""
    skipped = _drop_from_total(rows, source)
    while len(rows) > 1:
        number, cells = rows.popitem()
        first, *others = _filled(cells)
        opens_remarks = number + 1 in skipped and not others and len(cells) > 2 and _is_novel(first, cells, rows)
        if not (opens_remarks or _is_foot(number, cells, rows, names, source)):
            rows[number] = cells
            break
        skipped.append(number)
    return sorted(skipped)


def _drop_from_total(rows: Rows, source: str) -> list[int]:
    """Remove a row near the end that is beyond doubt a summary, with the remarks under it."""
    last = sorted(islice(reversed(rows), min(_FOOT_ROWS, max(len(rows) - 1, 0))))
    for place, number in enumerate(last):
        cells = rows[number]
        first = _filled(cells)[0]
        if not SUMMARY.fullmatch(word := as_typed(cells[first])):
            continue
        above = {at: row for at, row in rows.items() if at < number}
        has_sum = any(_is_sum(at, cell, above) for at, cell in enumerate(cells) if is_number(cell))
        has_count = word.casefold().startswith("total") and len(above) in cells
        if not (_is_novel(first, cells, above) and (has_sum or has_count or _holds_values(first, above))):
            continue
        if not all(_is_remark(rows[under], above) for under in last[place + 1 :]):
            raise RiskFactorsError(
                f"Row {number:,} of {source} starts with {word!r}, so it may be a summary of the rows above, but "
                "more data seem to follow. Delete it, and any notes under the table."
            )
        for under in last[place:]:
            del rows[under]
        return last[place:]
    return []


def _is_remark(cells: list[Any], table: Rows) -> bool:
    """Whether a row under the totals is another summary, words alone, or a caption and its value."""
    filled = _filled(cells)
    if len(filled) == 1 or SUMMARY.fullmatch(as_typed(cells[filled[0]])):
        return True
    return _is_novel(filled[0], cells, table) and (len(filled) == 2 or not any(map(is_number, cells)))


def _is_foot(number: int, cells: list[Any], above: Rows, names: list[str], source: str) -> bool:
    filled = _filled(cells)
    first, word = filled[0], as_typed(cells[filled[0]])
    if not any(names[at] or any(row[at] != "" for row in islice(above.values(), TOP_ROWS)) for at in filled):
        return True  # a stray cell beside the table
    novel = _is_novel(first, cells, above)
    set_apart = _holds_values(first, above) or number - 1 not in above
    if novel and len(filled) == 1 and sum(map(bool, names)) > 1:
        return set_apart or bool(_FOOTNOTE.match(word) or SUMMARY.fullmatch(word))
    if novel and len(filled) == 2 and (word.endswith(":") or (set_apart and _FOOTNOTE.match(word))):
        return True  # a caption and its value
    out_of_place = {cells[at] for at in filled if _holds_values(at, above)}
    if len(out_of_place) > 1 and 2 * len(filled) <= len(cells) and all(_is_novel(at, cells, above) for at in filled):
        return True  # a sentence, spread over cells
    sums = [_is_sum(at, cells[at], above) for at in filled if is_number(cells[at])]
    if novel and SUMMARY.fullmatch(word):
        if set_apart or any(sums):
            return True
        raise RiskFactorsError(
            f"Row {number:,} of {source} starts with {word!r}, so it may be a summary of the rows above. "
            "Delete it, or if it is data, move it up."
        )
    # With no such word, every number must be its column's sum, and no other cell may look like data.
    return bool(sums) and all(sums) and len(sums) + novel == len(filled) and len(above) > 3


def _filled(cells: list[Any]) -> list[int]:
    return [at for at, cell in enumerate(cells) if as_typed(cell)]


def _is_novel(at: int, cells: list[Any], above: Rows) -> bool:
    """Whether a cell is text that its column holds nowhere else."""
    word = as_typed(cells[at])
    if not isinstance(cells[at], str) or is_missing(word) or decimal_marks([word]):
        return False
    return not any(as_typed(row[at]).casefold() == word.casefold() for row in above.values())


def _holds_values(at: int, rows: Rows) -> bool:
    """Whether a column is mostly numbers, dates or booleans."""
    sample = [row[at] for row in islice(rows.values(), TOP_ROWS) if row[at] != ""]
    return 2 * sum(not isinstance(cell, str) for cell in sample) > len(sample)


def _is_sum(at: int, total: float, rows: Rows) -> bool:
    numbers = [row[at] for row in rows.values() if is_number(row[at])]
    return bool(numbers) and total > max(numbers) and math.isclose(total, sum(numbers))
