"""What a layout is built of: the Table that users hold, and the blocks that go with it."""

import os
from dataclasses import dataclass, field

from riskfactors.data.protection import Origin
from riskfactors.document.blocks import Block, Bullets, Code, Column, Grid, Paragraph, Row, RowKind
from riskfactors.document.html import to_html
from riskfactors.document.text import to_console

__all__ = ["Block", "Bullets", "Code", "Column", "Paragraph", "Row", "RowKind", "Table"]


@dataclass(frozen=True, repr=False)
class Table(Grid):
    """A table that prints, shows in a notebook and saves itself."""

    origin: Origin = field(default=Origin(), compare=False)
    """The data that the table came from, which `save` must spare."""

    def __repr__(self) -> str:
        return to_console([self])

    def _repr_html_(self) -> str:
        return to_html([self])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table with its caption and footnotes, as the suffix says: .docx, .xlsx, .html, .md or .csv."""
        from riskfactors.document.formats import write_table  # printing need not wait for the writers

        write_table(self, path, self.origin)
