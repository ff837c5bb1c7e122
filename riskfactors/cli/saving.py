"""A result of several tables, in one file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from riskfactors.document.formats import write_document
from riskfactors.document.parts import Document, Section
from riskfactors.document.table import Block, Bullets, Column, Paragraph, Row, Table


def save_blocks(blocks: Sequence[Block], path: str) -> None:
    if Path(path).suffix.lower() in (".csv", ".xlsx"):
        _stacked(blocks).save(path)
    else:
        write_document(Document("", "", (Section("", tuple(blocks)),), ""), path)


def _stacked(blocks: Sequence[Block]) -> Table:
    """One sheet: the first table, and below it each other under its own caption and headers."""
    first, *others = tables = [block for block in blocks if isinstance(block, Table)]
    width, rows = max(len(table.columns) for table in tables), list(first.rows)
    for table in others:
        headers = tuple(column.full_header for column in table.columns)
        rows += [Row(("",)), Row((table.caption,), "heading"), Row(headers, "heading"), *table.rows]
    notes = [note for table in tables for note in table.footnotes]
    notes += [note for block in blocks if isinstance(block, Bullets) for note in block.items]
    notes += [block.text for block in blocks if isinstance(block, Paragraph)]
    return replace(
        first,
        columns=(*first.columns, *[Column("")] * (width - len(first.columns))),
        rows=tuple(replace(row, cells=(*row.cells, *[""] * (width - len(row.cells)))) for row in rows),
        footnotes=tuple(notes),
    )
