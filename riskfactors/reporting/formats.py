"""The end of a file's name chooses its format."""

import os
from collections.abc import Callable
from pathlib import Path

from riskfactors.errors import RiskFactorsError, listing
from riskfactors.output import write_whole
from riskfactors.reporting import web_page
from riskfactors.reporting.document import Document

_RENDERERS: dict[str, Callable[[Document], bytes]] = {".html": web_page.render, ".htm": web_page.render}


def require_format(path: str | os.PathLike[str]) -> str:
    """The path's suffix, if a report can be written in that format. Ask before any slow work."""
    suffix = Path(path).suffix.lower() if isinstance(path, str | os.PathLike) else ""
    if suffix not in _RENDERERS:
        raise RiskFactorsError(
            f"Cannot write a report to '{path}': the end of the file's name chooses the format. "
            f"End it with {listing(_RENDERERS, last='or')}."
        )
    return suffix


def write_document(document: Document, path: str | os.PathLike[str]) -> None:
    """Write the document in the format that the path names. A failure leaves what was there."""
    write_whole(path, _RENDERERS[require_format(path)](document))
