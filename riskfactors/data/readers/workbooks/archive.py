"""What the zip archive of a workbook shows that the parser does not: its size, far cells and uncalculated formulas."""

import io
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from riskfactors.messages.errors import RiskFactorsError

# Real tables unpack to under 30 times their size in .xlsx, and to about 150 times in .ods.
_MOST_PACKING = 300
_ALWAYS_UNPACKED = 200_000_000
_BLOCK = 1 << 20

_FILLED_CELL = re.compile(rb'<(?:\w{1,20}:)?c r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)><(?!/)')
_DIMENSION = re.compile(rb'dimension ref="\w{1,20}:([A-Z]{1,3})(\d{1,9})"')
_FORMULA = re.compile(
    rb"<(?:\w{1,20}:)?c(?P<cell> [^<>]*+)>\s*+<(?:\w{1,20}:)?f\b(?P<formula>[^<>]*+)>[^<]*+(?:</(?:\w{1,20}:)?f>)?"
    rb"\s*+(?:<(?:\w{1,20}:)?v\b[^<>]*+>(?P<value>[^<]*+))?"
)
_FORMULA_TAG = re.compile(rb"[<:]f[ >]")
_PLACE = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"')
_ARRAY = re.compile(rb' ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_TO_BE_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


def unpacked_size(path: Path) -> int:
    """The bytes that the parser may have to go through, having refused more than a real table packs into."""
    size = path.stat().st_size
    if not is_archive(path):
        return size
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
    if unpacked > max(_ALWAYS_UNPACKED, _MOST_PACKING * size):
        raise RiskFactorsError(
            f"'{path.name}' unpacks to {unpacked / 1e6:,.0f} MB. The limit is {_ALWAYS_UNPACKED / 1e6:,.0f} MB or "
            f"{_MOST_PACKING} times the file's size, whichever is more. Save the table as CSV."
        )
    return unpacked


def is_archive(path: Path) -> bool:
    """Told by the first bytes, since an .xls may hold an archive further in."""
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def repacked(archive: zipfile.ZipFile) -> io.BytesIO:
    """The same parts without their timestamps, some forms of which the parser does not accept."""
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for name in dict.fromkeys(archive.namelist()):
            with archive.open(name) as part, packed.open(name, "w", force_zip64=True) as target:
                shutil.copyfileobj(part, target)
    copy.seek(0)
    return copy


def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


class SheetParts:
    """The XML of an .xlsx workbook's sheets. Of a sheet in any other format, nothing is found."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._parts: dict[str | None, zipfile.ZipInfo] = {}
        self._to_be_calculated = False
        stored = {part.filename.lower(): part for part in archive.infolist()}
        if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= stored.keys():
            return
        book = archive.read(stored["xl/workbook.xml"])
        self._to_be_calculated = bool(_TO_BE_CALCULATED.search(book))
        links = ElementTree.fromstring(archive.read(stored["xl/_rels/workbook.xml.rels"]))
        targets = {link.get("Id"): link.get("Target", "").lower() for link in links}
        for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
            target = targets.get(next((value for key, value in sheet.items() if key.endswith("}id")), None), "")
            if part := stored.get(f"xl/{target}") or stored.get(target.lstrip("/")):
                self._parts[sheet.get("name")] = part

    def far_corner(self, name: str, most: int) -> tuple[int, int] | None:
        """The last row and column in use, from 1, if they span over `most` cells."""
        row, letters = 0, {b"A"}
        for block in self._blocks(name):
            # A long sheet is slow to search, so there a modest dimension is taken on trust until the sheet is loaded.
            declared = _DIMENSION.search(block) if self._parts[name].file_size > 4 * _BLOCK else None
            if declared and column_number(declared[1]) * int(declared[2]) <= most:
                return None
            for column, number in _FILLED_CELL.findall(block):
                letters.add(column)
                row = max(row, int(number))
        last = max(map(column_number, letters))
        return (row, last) if row * last > most else None

    def uncalculated(self, name: str) -> dict[int, list[range]]:
        """By column, the rows whose formulas have no result yet. Both count from 1.

        A program that writes formulas leaves the result out, or puts 0 and asks for the workbook to be calculated
        when it is opened. Where it gave any other result in a column, its zeros there are results too.
        """
        empty, zero, calculated = defaultdict(list), defaultdict(list), set()
        for block in filter(_FORMULA_TAG.search, self._blocks(name)):
            for cell, formula, value in _FORMULA.findall(block):
                if not (first := _PLACE.search(cell)):
                    continue
                last = (b't="array"' in formula and _ARRAY.search(formula)) or first
                rows = range(int(first[2]), int(last[2]) + 1)
                for column in range(column_number(first[1]), column_number(last[1]) + 1):
                    if not value and b't="str"' not in cell:
                        empty[column].append(rows)
                    elif value == b"0" and self._to_be_calculated:
                        zero[column].append(rows)
                    else:
                        calculated.add(column)
        for column in zero.keys() - calculated:
            empty[column] += zero[column]
        return dict(empty)

    def _blocks(self, name: str) -> Iterator[bytes]:
        """The sheet's XML, cut between rows."""
        if name not in self._parts:
            return
        with self._archive.open(self._parts[name]) as stream:
            rest = b""
            while more := stream.read(_BLOCK):
                block, end, after = more.rpartition(b"row>")
                if end:
                    yield rest + block
                    rest = after
                else:
                    rest += more
            yield rest
