"""Where the table lies on a sheet: its header, and its rows without the totals and footnotes under them."""

import datetime
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from riskfactors.data.cells import SUMMARY, decimal_marks, is_missing
from riskfactors.data.layout import TOP_ROWS, Row, header_place
from riskfactors.data.request import require_distinct
from riskfactors.errors import RiskFactorsError, listing

Rows = dict[int, list[Any]]
"""The rows in use, by their number on the sheet."""
Merged = list[tuple[int, int, int, int]]
"""First and last row number, then first and last place within a row."""

_FOOTNOTE = re.compile(r"[*†‡#]|(notes?|source|abbreviations?)\b|\S+( \S+){3}", re.I)


@dataclass(frozen=True)
class Table:
    columns: dict[str, Sequence[Any]]
    rows: int
    unnamed: list[str]
    notes: list[str]


def is_number(cell: Any) -> bool:
    return type(cell) in (int, float)


def as_typed(cell: Any) -> str:
    """A cell as a CSV file would hold it."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell).strip()


def find_table(sheet: Any, ranges: list[Any], source: str) -> Table:
    """Lay out a sheet of python-calamine's, which gives an empty or an error cell as empty text."""
    if not (rows := _rows_in_use(sheet)):
        raise RiskFactorsError(f"{source} is empty. It needs a row of column names and then the rows of data.")
    left = sheet.start[1]
    merged = [(top + 1, bottom + 1, first - left, last - left) for (top, first), (bottom, last) in ranges]
    names, line, notes = _header(rows, merged, source)
    require_distinct(filter(None, names), source)
    rows = {number: cells for number, cells in rows.items() if number > line}
    if skipped := _drop_foot(rows, names, source):
        notes.append(f"Row(s) {listing(skipped)} of {source} were skipped, as totals or notes under the table.")
    if not rows:
        raise RiskFactorsError(f"{source} has column names but no rows. Save it again with its data.")
    if filled := _fill_merged(rows, merged):
        shown = listing([names[at] or f"column_{left + at + 1}" for at in filled])
        notes.append(f"In {shown}, a cell merged over several rows gave its value to each of them.")
    kept = [(at, cells) for at, cells in enumerate(zip(*rows.values())) if names[at] or any(map(as_typed, cells))]
    given = {at: names[at] or f"column_{left + at + 1}" for at, _ in kept}
    require_distinct(given.values(), source)
    unnamed = [name for at, name in given.items() if at and not names[at]]
    return Table({given[at]: cells for at, cells in kept}, len(rows), unnamed, notes)


def _rows_in_use(sheet: Any) -> Rows:
    # Counted back from the last row, as the empty rows above the first may or may not be given.
    rows, number = [], 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if cells.count("") < len(cells) and any(map(as_typed, cells)):
            rows.append((number, cells[-sheet.width :]))
    return {at + sheet.end[0] + 1 - number: cells for at, cells in rows}


def _header(rows: Rows, merged: Merged, source: str) -> tuple[list[str], int, list[str]]:
    """The column names, the number of the last row that holds them, and a note unless that is the first."""
    top = [Row(n, n, [" ".join(as_typed(c).split("\n")) for c in cells]) for n, cells in islice(rows.items(), TOP_ROWS)]
    used = [at for at, cells in enumerate(zip(*(row.cells for row in top))) if any(cells)]
    place = header_place([Row(row.line, row.line, [row.cells[at] for at in used]) for row in top])
    for at in (place, place - 1):
        if 0 <= at < len(top) - 2 and _is_one_header(top[at], top[at + 1], top[at + 2 :], merged):
            upper, lower = top[at : at + 2]
            note = f"The column names were taken from rows {upper.line} and {lower.line} of {source}."
            return _joined(upper, lower, merged), lower.line, [note]
    header = top[place]
    if all(decimal_marks([name]) for name in header.cells if name):
        raise RiskFactorsError(f"Row {header.line} of {source} holds numbers. Put a row of column names above it.")
    note = f"The column names were taken from row {header.line} of {source}; the rows above were skipped."
    return header.cells, header.line, [note] if place else []


def _is_one_header(upper: Row, lower: Row, below: list[Row], merged: Merged) -> bool:
    """Whether two rows share the naming of the columns, as under a heading that spans several."""
    if lower.line != upper.line + 1 or sum(map(bool, upper.cells)) < 2:
        return False
    if any((top, bottom) == (upper.line, lower.line) for top, bottom, _, _ in merged):
        return True
    if any(top == bottom == upper.line and all(lower.cells[a : b + 1]) for top, bottom, a, b in merged):
        return True
    columns = zip(upper.cells, lower.cells, *(row.cells for row in below))
    return (
        lower.wordy
        and any(
            under and not over and any(cells) and decimal_marks([cell for cell in cells if not is_missing(cell)])
            for over, under, *cells in columns
        )
        and not all(lower.cells[at] for at, name in enumerate(upper.cells) if name)
    )


def _joined(upper: Row, lower: Row, merged: Merged) -> list[str]:
    """The lower name, or failing that the upper; both where the lower is repeated or is a number."""
    over = list(upper.cells)
    for top, _, first, last in merged:
        if top == upper.line and 0 <= first < len(over):
            over[first : last + 1] = [over[first]] * len(over[first : last + 1])
    counts = Counter(lower.cells)
    return [
        name if name and counts[name] == 1 and not decimal_marks([name]) else f"{group} {name}".strip()
        for group, name in zip(over, lower.cells)
    ]


def _drop_foot(rows: Rows, names: list[str], source: str) -> list[int]:
    """Remove totals and footnotes from the end of the rows, and give their numbers."""
    skipped: list[int] = []
    while len(rows) > 1:
        number, cells = rows.popitem()
        if not _is_foot(number, cells, rows, names, source):
            rows[number] = cells
            break
        skipped.insert(0, number)
    return skipped


def _is_foot(number: int, cells: list[Any], above: Rows, names: list[str], source: str) -> bool:
    filled = [at for at, cell in enumerate(cells) if as_typed(cell)]
    first, word = filled[0], as_typed(cells[filled[0]])
    sample = list(islice(above.values(), TOP_ROWS))
    if not any(names[at] or any(row[at] != "" for row in sample) for at in filled):
        return True  # a stray cell beside the table
    # Text that its column holds nowhere else.
    novel = isinstance(cells[first], str) and not (is_missing(word) or decimal_marks([word]))
    novel = novel and not any(as_typed(row[first]).casefold() == word.casefold() for row in above.values())
    among_numbers = 2 * sum(is_number(row[first]) for row in sample) > sum(row[first] != "" for row in sample)
    if novel and len(filled) == 1 and sum(map(bool, names)) > 1:
        return among_numbers or number - 1 not in above or bool(_FOOTNOTE.match(word) or SUMMARY.fullmatch(word))
    sums = [_is_sum(at, cells[at], above) for at in filled if is_number(cells[at])]
    if novel and SUMMARY.fullmatch(word):
        if among_numbers or any(sums) or number - 1 not in above:
            return True
        raise RiskFactorsError(
            f"Row {number:,} of {source} starts with {word!r}, so it may be a summary of the rows above. "
            "Delete it, or if it is data, move it up."
        )
    # With no such word, every number must be its column's sum, and no other cell may look like data.
    return bool(sums) and all(sums) and len(sums) + novel == len(filled) and len(above) > 3


def _is_sum(at: int, total: float, rows: Rows) -> bool:
    numbers = [row[at] for row in rows.values() if is_number(row[at])]
    return bool(numbers) and total > max(numbers) and math.isclose(total, math.fsum(numbers))


def _fill_merged(rows: Rows, merged: Merged) -> list[int]:
    """Give each row the value of a cell merged down over it, and list the columns where that was done."""
    places = set()
    for top, bottom, at, _ in merged:
        if top in rows and bottom > top and 0 <= at < len(rows[top]) and rows[top][at] != "":
            places.add(at)
            for number in filter(rows.__contains__, range(top + 1, bottom + 1)):
                rows[number][at] = rows[top][at]
    return sorted(places)
