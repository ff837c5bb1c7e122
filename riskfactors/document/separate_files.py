"""A document's figures and tables, each in a file of its own, as a journal asks for them."""

import os
from collections.abc import Iterator
from pathlib import Path

from riskfactors.data.protection import Origin
from riskfactors.document import journal_sizes
from riskfactors.document.blocks import Grid
from riskfactors.document.formats import suffix_of
from riskfactors.document.parts import Document, Figure
from riskfactors.document.workbooks import to_workbook
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.output import write_whole


def write_figures(
    document: Document, folder: str | os.PathLike[str], suffix: str, origin: Origin | None = None
) -> list[Path]:
    """Write figure-1.pdf, table-1.xlsx, table-S1.xlsx and so on, numbered as in the document, and list them.

    `suffix` is the figures' format, with or without its dot. The folder is made if need be.
    `origin` is the data, which no file may replace or join.
    """
    suffix = suffix_of(f"figure.{suffix.removeprefix('.')}", "figure", journal_sizes.KINDS)
    place = Path(os.path.expanduser(folder))
    blocks = {
        place / f"{name}{suffix if isinstance(each, Figure) else '.xlsx'}": each for name, each in _named(document)
    }
    contents = {path: _content(block, journal_sizes.KINDS[suffix]) for path, block in blocks.items()}
    try:
        place.mkdir(exist_ok=True)
    except OSError as error:
        raise RiskFactorsError("Cannot make the folder '{}': {}. Give another name.", folder, error.strerror) from error
    for path in contents:
        (origin or Origin()).protect_from(path)
    for path, content in contents.items():
        write_whole(path, content)
    return list(contents)


def _named(document: Document) -> Iterator[tuple[str, Figure | Grid]]:
    """A file bears the number that the reader sees in its caption."""
    unnumbered = 0
    for block in (block for section in document.sections for block in section.blocks):
        if isinstance(block, Figure | Grid):
            kind = "figure" if isinstance(block, Figure) else "table"
            unnumbered += not block.number
            yield f"{kind}-{block.number}" if block.number else f"unnumbered-{kind}-{unnumbered}", block


def _content(block: Figure | Grid, kind: str) -> bytes:
    if isinstance(block, Grid):
        return to_workbook(block)
    with block.drawn("png") as canvas:  # every format here holds its own letters, as a PNG does
        return journal_sizes.at_width(canvas, kind, journal_sizes.fitting_width(canvas))
