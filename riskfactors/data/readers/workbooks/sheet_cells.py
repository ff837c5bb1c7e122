"""The cells of a sheet, which have a type each, beside those of a text file."""

import datetime
from collections.abc import Sequence
from typing import Any

from riskfactors.data.readers.date_bands import restored_bands

# From here on, Python writes a whole number with an exponent; no identifier is longer than the second.
_LONG_NUMBER, _LONGEST_IDENTIFIER = 1e16, 1e30
# Two real dates may well read as neighbouring bands, as the 4th of March and the 5th of April do.
_FEWEST_BANDS = 3
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def is_number(cell: Any) -> bool:
    return type(cell) in (int, float)


def as_typed(cell: Any) -> str:
    """A cell as a CSV file would hold it."""
    if isinstance(cell, float):
        return f"{cell:.0f}" if _LONG_NUMBER <= abs(cell) < _LONGEST_IDENTIFIER else repr(cell).removesuffix(".0")
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell).strip()


def bands_as_shown(cells: Sequence[Any]) -> dict[str, str]:
    """Where every band of a column was turned into a date, each as the spreadsheet shows it: `9-May`, `Oct-14`.

    A band that could be a day and a month was given the year in which it was typed. Any other became the first of a
    month in the year of its upper end.
    """
    dates = {cell for cell in cells if type(cell) is datetime.date}
    years = {date.year for date in dates if date.day > 1}
    if len(dates) < _FEWEST_BANDS or len(years) != 1:
        return {}
    shown = {}
    for date in dates:
        month = _MONTHS[date.month - 1]
        shown[as_typed(date)] = f"{date.day}-{month}" if date.year in years else f"{month}-{date:%y}"
    return shown if len(restored_bands(set(shown.values()))) == len(dates) else {}
