"""Tidy frames, unrounded, for other programs."""

import math
import re

import pandas as pd

from riskfactors.tables.characters import visible

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


def to_csv(frame: pd.DataFrame) -> str:
    """CSV without the index. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text_columns = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
    safe = frame.copy(deep=False)
    for name in text_columns:
        safe[name] = frame[name].astype(object).map(_inert)
    return safe.to_csv(index=False, header=[_inert(name) for name in frame], lineterminator="\n")


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = visible(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text) else text


def to_records(frame: pd.DataFrame) -> list[dict[str, object]]:
    """Rows that JSON can hold: it has no word for a missing or infinite number, so both become null."""
    return [
        {name: None if pd.isna(cell) or cell in (math.inf, -math.inf) else cell for name, cell in row.items()}
        for row in frame.to_dict("records")
    ]
