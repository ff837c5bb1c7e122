"""The end of a file's name chooses its format."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from riskfactors.data.protection import Origin
from riskfactors.document import markdown, web_page, word
from riskfactors.document.blocks import Grid
from riskfactors.document.csv_files import to_spreadsheet
from riskfactors.document.parts import Document, Section
from riskfactors.document.workbooks import to_workbook
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import listing
from riskfactors.output import write_whole

_WRITERS: dict[str, Callable[[Document, Path], None]] = {
    ".docx": word.write,
    ".html": web_page.write,
    ".htm": web_page.write,
    ".md": markdown.write,
}
_SHEETS = {".csv": to_spreadsheet, ".xlsx": to_workbook}


def require_format(path: str | os.PathLike[str]) -> str:
    """The path's suffix, if a report can be written in that format. Ask before any slow work."""
    return suffix_of(path, "report", _WRITERS)


def write_document(document: Document, path: str | os.PathLike[str]) -> None:
    """Write the document in the format that the path names. A failure leaves what was there."""
    _WRITERS[require_format(path)](document, Path(path))


def write_table(table: Grid, path: str | os.PathLike[str], origin: Origin) -> None:
    """Write one table, with its caption and footnotes, as a document of its own or for a spreadsheet."""
    suffix = suffix_of(path, "table", [*_WRITERS, *_SHEETS])
    origin.protect_from(path)
    if suffix in _SHEETS:
        write_whole(path, _SHEETS[suffix](table))
    else:
        write_document(Document("", "", (Section("", (table,)),), ""), path)


def suffix_of(path: str | os.PathLike[str], subject: str, known: Collection[str]) -> str:
    suffix = Path(path).suffix.lower() if isinstance(path, str | os.PathLike) else ""
    if suffix not in known:
        raise RiskFactorsError(
            "Cannot write a {} to '{}': the end of the file's name chooses the format. End it with {}.",
            subject,
            path,
            listing(known, last="or"),
        )
    return suffix
