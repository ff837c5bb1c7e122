"""Tidy frames and finished tables, for other programs."""

import csv
import io
import math
import re

import pandas as pd

from riskfactors.document.blocks import Grid
from riskfactors.document.cells import Cell, CountPair
from riskfactors.document.characters import visible

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_LIKE_A_DATE = re.compile(r"\d+( ?[-/:] ?\d+)+")
_HARD_SPACE = "\u00a0"


def to_csv(frame: pd.DataFrame) -> str:
    """CSV without the index. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text_columns = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
    safe = frame.copy(deep=False)
    for name in text_columns:
        safe[name] = frame[name].astype(object).map(_inert)
    return safe.to_csv(index=False, header=[str(_inert(name)) for name in frame], lineterminator="\n")


def to_spreadsheet(table: Grid) -> bytes:
    """A table as CSV: the header, the rows, and then the caption and footnotes.

    Excel needs the byte-order mark to read en dashes, and a hard space before `10-19` or `3/12` not to make it a date.
    """

    def shown(cell: Cell, depth: int = 0) -> str:
        if not isinstance(cell, str | CountPair):
            return str(cell)
        cell = str(cell)
        indent = _HARD_SPACE * 2 * depth
        if not indent and _LIKE_A_DATE.fullmatch(cell.strip()):
            indent = _HARD_SPACE
        return f"{indent}{_inert(cell)}"

    blanks = [""] * (len(table.columns) - 1)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(shown(column.full_header) for column in table.columns)
    writer.writerows([shown(row.texts[0], row.depth), *map(shown, row.cells[1:])] for row in table.rows)
    writer.writerows([shown(line), *blanks] for line in ("", table.caption, *table.footnotes))
    return text.getvalue().encode("utf-8-sig")


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = visible(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text) else text


def to_records(frame: pd.DataFrame) -> list[dict[str, object]]:
    """Rows that JSON can hold: it has no word for a missing or infinite number, so both become null."""
    return [
        {str(name): None if pd.isna(cell) or cell in (math.inf, -math.inf) else cell for name, cell in row.items()}
        for row in frame.to_dict("records")
    ]
