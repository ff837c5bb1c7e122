"""The cells of one sheet, from the parser. This runs in a process of its own, so it does not import pandas."""

import re
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from riskfactors.data.readers.workbooks.archive import SheetParts, is_archive, repacked
from riskfactors.messages.errors import RiskFactorsError, suggestion
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import Option, listing

Rows = dict[int, list[Any]]
"""The rows in use, by their number on the sheet. An empty or an error cell is empty text."""
Merged = list[tuple[int, int, int, int]]
"""First and last row number, then first and last place within a row."""

# The parser holds every cell of the rectangle in use, filled or not. A real cell takes several bytes of the file, so
# a sheet with more cells than the file has bytes is nearly all empty or repeated.
_ALWAYS_CELLS = 5_000_000
_MOST_CELLS = 100_000_000
_MOST_SHEETS = 10_000
FEWER_CELLS = "Delete any stray cell far from the table (Ctrl+End finds it), or save the table as CSV."


@dataclass(frozen=True)
class Sheet:
    rows: Rows
    left: int
    """How many columns lie before the first place of a row."""
    merged: Merged
    uncalculated: dict[int, list[range]]
    """By place within a row, the rows whose formulas have no result."""
    notes: list[Note]


def load_sheet(path: Path, asked: str | int | None, unpacked: int) -> Sheet:
    """The sheet that was asked for, or the only one that has data. `unpacked` is the size of the file's contents."""
    from python_calamine import CalamineError, PasswordError

    source = f"'{path.name}'"
    most = min(max(_ALWAYS_CELLS, unpacked), _MOST_CELLS)
    try:
        with ExitStack() as stack:
            archive = stack.enter_context(zipfile.ZipFile(path)) if is_archive(path) else None
            if archive and any(part.flag_bits & 1 for part in archive.infolist()):
                raise PasswordError
            # The parser can stop short of a part's checksum, and so read altered numbers.
            if archive and (part := archive.testzip()):
                raise damaged(source, f"its part {part!r} fails its checksum")
            book = stack.enter_context(_opened(path, archive))
            return _Workbook(book, SheetParts(archive) if archive else None, source, most).sheet(asked)
    except PasswordError:
        raise RiskFactorsError(f"{source} is protected by a password. Save a copy without one.") from None
    except (CalamineError, ParseError) as error:
        if "limit exceeded" in str(error):
            raise _too_many_cells(source, "its last cell", most) from None
        raise damaged(source, error) from None


def damaged(source: str, cause: object) -> RiskFactorsError:
    return RiskFactorsError(f"{source} is truncated or damaged ({str(cause)[:200]}). Save or copy it again.")


def _too_many_cells(source: str, corner: str, most: int) -> RiskFactorsError:
    return RiskFactorsError(
        f"{source} has too many cells up to {corner}: the limit for a file of its size is {most:,}. {FEWER_CELLS}"
    )


def _opened(path: Path, archive: zipfile.ZipFile | None) -> Any:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        # From the open file, the format is told by content: an .xlsx is often named .xls.
        with path.open("rb") as file:
            return CalamineWorkbook.from_filelike(file)
    except CalamineError:
        if archive and any(part.extra for part in archive.infolist()):
            return CalamineWorkbook.from_filelike(repacked(archive))
        return CalamineWorkbook.from_path(path)  # only when it goes by the suffix does the parser give a cause


@dataclass(frozen=True)
class _Workbook:
    book: Any
    parts: SheetParts | None
    source: str
    most_cells: int

    def sheet(self, asked: str | int | None) -> Sheet:
        cells, ranges, notes = self._choose(asked)
        left = cells.start[1]
        merged = [(top + 1, bottom + 1, first - left, last - left) for (top, first), (bottom, last) in ranges]
        formulas = self.parts.uncalculated(cells.name) if self.parts else {}
        uncalculated = {column - 1 - left: rows for column, rows in formulas.items()}
        return Sheet(self._rows_in_use(cells), left, merged, uncalculated, notes)

    def _choose(self, asked: str | int | None) -> tuple[Any, list[Any], list[Note]]:
        """The sheet, its merged ranges, and a note unless it was named or is the only one."""
        from python_calamine import SheetTypeEnum, SheetVisibleEnum

        source = self.source
        sheets = [about for about in self.book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
        if len(sheets) > _MOST_SHEETS:
            raise RiskFactorsError(
                f"{source} has {len(sheets):,} sheets, and the limit is {_MOST_SHEETS:,}. Save the table on its own."
            )
        visible = [about.name for about in sheets if about.visible == SheetVisibleEnum.Visible]
        names = [about.name for about in sheets]
        tables: list[tuple[Any, list[Any]]] = []
        lists: list[tuple[Any, list[Any]]] = []
        filled = 0
        for name in visible if asked is None else [_sheet_name(asked, names, visible, source)]:
            sheet, merged = self._load(name)
            filled += bool(sheet.height)
            if sheet.width > 1:
                tables.append((sheet, merged))
            elif sheet.height and len(lists) < 2:
                lists.append((sheet, merged))
            if len(tables) > 1:
                break
        found = tables or lists  # a single column beside a wider table is a page of notes
        if len(found) > 1:
            raise RiskFactorsError(
                "More than one sheet of {} has data. Say which to read with {}: {}.",
                source,
                Option("sheet"),
                listing(visible, most=20, last="or"),
            )
        if not found:
            where = source if asked is None else f"Sheet {asked!r} of {source}"
            raise RiskFactorsError(
                "{} is empty. Its sheets are {}; name one that has data in {}.", where, listing(names), Option("sheet")
            )
        sheet, merged = found[0]
        plain = sheet.name == asked or (asked is None and filled == 1 and len(visible) == len(names))
        return sheet, merged, [] if plain else [Note("file", "Sheet {!r} was read.", sheet.name)]

    def _load(self, name: str) -> tuple[Any, list[Any]]:
        from python_calamine import MergedCellsNotSupported

        if self.parts and (corner := self.parts.far_corner(name, self.most_cells)):
            raise self._too_wide(name, *corner)
        try:
            sheet = self.book.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except MergedCellsNotSupported:
            sheet, merged = self.book.get_sheet_by_name(name, load_merged_cells=False), []
        if sheet.height and (sheet.end[0] + 1) * sheet.width > self.most_cells:
            raise self._too_wide(name, sheet.end[0] + 1, sheet.end[1] + 1)
        return sheet, merged

    def _too_wide(self, name: str, row: int, column: int) -> RiskFactorsError:
        letters = ""
        while column:
            column, letter = divmod(column - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return _too_many_cells(f"Sheet {name!r} of {self.source}", f"{letters}{row}", self.most_cells)

    def _rows_in_use(self, sheet: Any) -> Rows:
        rows, number, width = {}, 0, sheet.width
        try:
            for number, cells in enumerate(sheet.iter_rows(), 1):
                if cells.count("") < len(cells) and any(str(cell).strip() for cell in cells):
                    rows[number] = cells[-width:]
        except BaseException as error:
            # The parser's panic has no class that can be imported.
            if not isinstance(error, OverflowError) and "out of bounds" not in str(error):
                raise
            raise RiskFactorsError(
                f"Row {number + 1:,} of {self.source} has a cell that is formatted as a date or a time, but is far too "
                "large to be one. Correct it, or format it as a number."
            ) from None
        # Counted back from the last row, as the empty rows above the first may or may not be given.
        above = sheet.end[0] + 1 - number
        return {at + above: cells for at, cells in rows.items()}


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
