"""A finished table as an Excel workbook."""

import io
import math
from datetime import datetime
from functools import cache
from typing import Any

from riskfactors.document.blocks import Grid
from riskfactors.document.cells import Count
from riskfactors.document.characters import visible, width
from riskfactors.messages.errors import RiskFactorsError

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 1_048_576, 16_384, 32_767
"""Excel's own limits."""
_WIDEST_COLUMN = 60
"""In characters."""
_LINE_HEIGHT = 15
"""In points."""
_UNDATED = datetime(1980, 1, 1)


def to_workbook(table: Grid) -> bytes:
    """The caption, the table and its footnotes on one sheet. Counts are numbers, and all else is text."""
    import xlsxwriter

    if len(table.rows) + len(table.footnotes) + 3 > _MOST_ROWS or len(table.columns) > _MOST_COLUMNS:
        raise RiskFactorsError("The table is larger than an Excel sheet. Save it as .csv.")
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": _UNDATED})
        sheet = _Sheet(book, table)
        sheet.write_prose(table.caption, bold=True)
        sheet.write_headers()
        sheet.write_rows()
        for note in table.footnotes:
            sheet.write_prose(note)
    return file.getvalue()


class _Sheet:
    """A worksheet, filled from the top."""

    def __init__(self, book: Any, table: Grid) -> None:
        self.table, self.sheet, self.line = table, book.add_worksheet("Table"), 0
        # The format "@" keeps a cell as text even when someone edits it.
        self.style = cache(lambda **own: book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"} | own))
        texts = zip([column.header for column in table.columns], *(row.texts for row in table.rows))
        self.widths = [min(max(map(width, cells)) + 5, _WIDEST_COLUMN) for cells in texts]
        for place, characters in enumerate(self.widths):
            self.sheet.set_column(place, place, characters)
        self.sheet.hide_gridlines(2)
        self.sheet.fit_to_pages(1, 0)

    def _write(self, place: int, text: str, style: Any, covered: int = 1) -> None:
        text = visible(text)
        if len(text) > _LONGEST_TEXT:
            raise RiskFactorsError("The table has more text in one cell than Excel allows. Save it as .docx.")
        if covered > 1:
            self.sheet.merge_range(self.line, place, self.line, place + covered - 1, "", style)
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own markup
            self.sheet.write_rich_string(self.line, place, text[0], text[1], text[2:], style)
        elif text:
            self.sheet.write_string(self.line, place, text, style)
        else:
            self.sheet.write_blank(self.line, place, None, style)

    def write_prose(self, text: str, bold: bool = False) -> None:
        """Across the whole table. Excel does not fit a row's height to merged cells."""
        self._write(0, text, self.style(bold=bold), len(self.widths))
        self.sheet.set_row(self.line, _LINE_HEIGHT * (1 + math.floor(1.1 * width(text) / sum(self.widths))))
        self.line += 1

    def write_headers(self) -> None:
        place = 0
        for text, covered in self.table.spans:
            self._write(place, text, self.style(bold=True, align="center", top=1, bottom=int(bool(text))), covered)
            place += covered
        self.line += bool(self.table.spans)
        for place, column in enumerate(self.table.columns):
            style = self.style(bold=True, align=column.align, top=int(not self.table.spans), bottom=1)
            self._write(place, column.header, style)
        self.line += 1

    def write_rows(self) -> None:
        for number, row in enumerate(self.table.rows, 1):
            rule = int(number == len(self.table.rows))
            for place, (cell, column) in enumerate(zip(row.cells, self.table.columns)):
                own: dict[str, Any] = {"align": column.align, "bottom": rule}
                if place == 0:
                    own |= {"bold": row.is_strong, "indent": row.depth}
                if isinstance(cell, Count) and math.isfinite(cell.value):
                    pattern = "#,##0" if cell.value == round(cell.value) else "#,##0.0"
                    self.sheet.write_number(self.line, place, cell.value, self.style(num_format=pattern, **own))
                else:
                    self._write(place, str(cell), self.style(**own))
            self.line += 1
