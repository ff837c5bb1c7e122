"""A matplotlib figure as the bytes of a file."""

from __future__ import annotations

import io
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Text stays text, so the reader's fonts draw any script; a fixed salt gives the same ids on every run.
_SETTINGS: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "riskfactors"}
# Other formats are drawn here, so scripts that matplotlib's own font lacks need one of the system's.
_OTHER_SCRIPTS = (
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "Leelawadee UI",
    "Noto Sans CJK JP",
    "Droid Sans Fallback",
)
_ONE_AT_A_TIME = threading.Lock()
_UNSIGNED = {
    "png": ("Software",),
    "svg": ("Date", "Creator", "Format", "Type"),
}


@contextmanager
def _fonts_for(kind: str) -> Iterator[None]:
    """Provide for any script. Any format but SVG can lack a character, and then matplotlib's warning stands."""
    from matplotlib import font_manager, rc_context

    if kind == "svg":
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
            yield
        return

    def matters(record: logging.LogRecord) -> bool:
        return "font weight" not in record.getMessage()  # a spare font need have no bold

    spare = sorted(set(_OTHER_SCRIPTS) & set(font_manager.get_font_names()), key=_OTHER_SCRIPTS.index)
    log = logging.getLogger(font_manager.__name__)
    log.addFilter(matters)
    try:
        with rc_context({"font.family": ["sans-serif", *spare]}):
            yield
    finally:
        log.removeFilter(matters)


@contextmanager
def plain_style(kind: str) -> Iterator[None]:
    """Set aside the user's matplotlib settings, which all threads share."""
    import matplotlib.style

    with _ONE_AT_A_TIME, matplotlib.style.context(["default", _SETTINGS]), _fonts_for(kind):
        yield


def encoded(canvas: Figure, kind: str) -> bytes:
    """An SVG or PNG for a document, with no date or program's name in it. Call it within `plain_style`."""
    image = io.BytesIO()
    canvas.savefig(image, format=kind, dpi=300, metadata=dict.fromkeys(_UNSIGNED[kind]))
    return image.getvalue()
