"""A sheet of an Excel or OpenDocument workbook as a DataFrame."""

import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from riskfactors.data.assembly import assemble
from riskfactors.data.cells import Typist, decimal_marks, is_missing, stored_numbers
from riskfactors.data.request import Request
from riskfactors.data.sheet import as_typed, find_table, is_number
from riskfactors.errors import RiskFactorsError, listing, suggestion

# The reader holds every cell of the rectangle in use, filled or not, at 32 bytes each.
_SPARSE_CELLS = 5_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*(?<!/)><(?!/)')
_SAMPLE_ROWS = 200


def read_workbook(path: Path, request: Request) -> pd.DataFrame:
    """Read the sheet that was asked for, or the only one that has data."""
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    source = f"'{path.name}'"
    if request.encoding is not None:
        raise RiskFactorsError(f"{source} is a workbook, which records its own encoding. Leave out encoding=.")
    with path.open("rb") as file:
        if not file.read(2).startswith((b"PK", b"\xd0\xcf")):
            raise RiskFactorsError(
                f"{source} is not a workbook, but text or a web page under a workbook's name. "
                "Rename it to end in .csv, or open it in a spreadsheet and save it as .xlsx."
            )
        file.seek(0)
        try:
            # From the open file, the format is told by content: an .xlsx is often named .xls.
            with CalamineWorkbook.from_filelike(file) as book:
                sheet, merged, notes = _choose_sheet(book, path, request.sheet)
        except PasswordError:
            raise RiskFactorsError(f"{source} is protected by a password. Save a copy without one.") from None
        except (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError) as error:
            if "limit exceeded" in str(error):
                raise _too_wide(source, "its last cell") from None
            raise RiskFactorsError(
                f"{source} is truncated, damaged or protected by a password ({error}). Save or copy it again."
            ) from None
    table = find_table(sheet, merged, source)
    codes = request.missing_codes(table.columns)
    typist = Typist("\t", _shown_marks(table.columns.values()))
    columns = {
        name: _column(name, cells, codes[name], typist)
        for name, cells in table.columns.items()
        if request.wanted is None or request.wanted(name)
    }
    for name in table.unnamed:
        if name in columns:
            typist.assume("Values with no name above them were read as {}.", name)
    return assemble(columns, table.rows, table.columns, notes + table.notes + typist.notes(), request)


def _choose_sheet(book: Any, path: Path, asked: str | int | None) -> tuple[Any, list[Any], list[str]]:
    """The sheet, its merged ranges, and a note unless it was named or is the only one."""
    from python_calamine import MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

    source = f"'{path.name}'"
    sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    visible = [about.name for about in sheets if about.visible == SheetVisibleEnum.Visible]
    names = [about.name for about in sheets]
    found, filled = {}, 0
    for name in visible if asked is None else [_sheet_name(asked, names, visible, source)]:
        _refuse_sparse(path, name)
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except MergedCellsNotSupported:
            sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
        if sheet.height:
            found[name], filled = (sheet, merged), filled + 1
        # A single column beside a wider table is a page of notes.
        found = {name: each for name, each in found.items() if each[0].width > 1} or found
        if len(found) > 1 and (sheet.width > 1 or name == visible[-1]):
            raise RiskFactorsError(
                f"More than one sheet of {source} has data. "
                f"Say which to read with sheet=: {listing(visible, most=20, last='or')}."
            )
    if not found:
        where = source if asked is None else f"Sheet {asked!r} of {source}"
        raise RiskFactorsError(f"{where} is empty. Its sheets are {listing(names)}; name one that has data in sheet=.")
    name, (sheet, merged) = found.popitem()
    plain = name == asked or (asked is None and filled == 1 and len(visible) == len(names))
    return sheet, merged, [] if plain else [f"Sheet {name!r} of {source} was read."]


def _sheet_name(asked: str | int, names: list[str], visible: list[str], source: str) -> str:
    """A name comes before a position, which counts the tabs in view from 1."""
    if isinstance(asked, str):
        alike = [name for name in names if name.strip().casefold() == asked.strip().casefold()]
        if alike:
            return asked if asked in alike else alike[0]
    if not re.fullmatch(r"-?\d{1,9}", str(asked), re.A):
        raise RiskFactorsError(f"{source} has no sheet called {asked!r}. {suggestion(asked, names)}")
    if not 1 <= int(asked) <= len(visible):
        raise RiskFactorsError(
            f"{source} has no sheet {asked}. Count from 1, or give a name: {listing(names, most=20, last='or')}."
        )
    return visible[int(asked) - 1]


def _refuse_sparse(path: Path, name: str) -> None:
    """Refuse an xlsx sheet that a far-away cell makes vast and nearly empty, before it is loaded."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        try:
            sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            key = next(v for s in sheets if s.get("name") == name for k, v in s.items() if k.endswith("}id"))
            target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
            part = archive.getinfo(target[1:] if target.startswith("/") else f"xl/{target}")
        except (KeyError, StopIteration):
            return  # another format, left to the reader's own limit
        most = max(_SPARSE_CELLS, part.file_size)
        with archive.open(part) as stream:
            block = stream.read(1 << 20)
            declared = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', block)
            if declared and _column_number(declared[1]) * int(declared[2]) <= most:
                return
            # The declared range also counts cells that are only formatted.
            letters, row = {b"A"}, 0
            while block:
                for column, number in _FILLED_CELL.findall(block):
                    letters.add(column)
                    row = max(row, int(number))
                more = stream.read(1 << 20)
                block = more and block[-200:] + more
    last = max(letters, key=_column_number)
    if _column_number(last) * row > most:
        raise _too_wide(f"Sheet {name!r} of '{path.name}'", f"{last.decode()}{row}")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _too_wide(source: str, corner: str) -> RiskFactorsError:
    return RiskFactorsError(
        f"{source} has too many cells up to {corner}. Delete any stray cell far from the table (Ctrl+End finds it), "
        "or save the table as CSV."
    )


def _shown_marks(columns: Collection[Sequence[Any]]) -> set[str]:
    """The decimal marks shown beyond doubt by numbers that are stored as text."""
    texts = ({cell.strip() for cell in cells[:_SAMPLE_ROWS] if isinstance(cell, str)} for cells in columns)
    shown = (decimal_marks([cell for cell in cells if not is_missing(cell)]) for cells in texts)
    return {min(marks) for marks in shown if len(marks) == 1}


def _column(name: str, cells: Sequence[Any], codes: Collection[str], typist: Typist) -> pd.Series:
    """Stored numbers are taken as they are, so only those typed as text can have a doubtful decimal mark."""
    stored = np.array([is_number(cell) for cell in cells])
    others = [as_typed(cell) for cell, number in zip(cells, stored) if not number]
    trial = Typist(typist.separator, typist.marks)
    if stored.any() and (typed := trial.column(name, pd.Categorical(others or [""]), codes)).dtype.kind in "if":
        for sentence in trial.assumed:
            typist.assume(sentence, name)
        numbers = np.empty(len(cells))
        numbers[stored], numbers[~stored] = [cell for cell in cells if is_number(cell)], typed.to_numpy()
        if typed.notna().any():
            typist.assume("Numbers stored as text were read as numbers in {}.", name)
        return stored_numbers(numbers, codes)
    return typist.column(name, pd.Categorical([as_typed(cell) for cell in cells]), codes)
