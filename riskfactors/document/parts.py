"""A report before it has a format."""

from __future__ import annotations

import io
import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from riskfactors.document.blocks import Block, Grid

if TYPE_CHECKING:
    import matplotlib.figure

# Text stays text, so the reader's fonts draw any script; a fixed salt gives the same ids on every run.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "riskfactors"}
# A PNG is drawn here, so scripts that matplotlib's own font lacks need one of the system's.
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


@contextmanager
def _fonts_for(kind: str) -> Iterator[None]:
    """Provide for any script. Only a PNG can lack a character, and then matplotlib's warning stands."""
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


@dataclass(frozen=True)
class Figure:
    """A figure, drawn when a renderer asks. `draw(canvas, narrow)` fills an empty matplotlib figure."""

    caption: str
    alt: str
    draw: Callable[[matplotlib.figure.Figure, bool], object]

    def image(self, kind: Literal["svg", "png"], narrow: bool = False) -> bytes:
        """The same bytes whatever the user's matplotlib settings, which are left as they were."""
        import matplotlib.figure
        import matplotlib.style

        image = io.BytesIO()
        with _ONE_AT_A_TIME, matplotlib.style.context(["default", _SETTINGS]), _fonts_for(kind):
            canvas = matplotlib.figure.Figure()
            self.draw(canvas, narrow)
            unsigned = ("Date", "Creator", "Format", "Type") if kind == "svg" else ("Software",)
            canvas.savefig(image, format=kind, dpi=300, metadata=dict.fromkeys(unsigned))
        return image.getvalue()


@dataclass(frozen=True)
class Section:
    title: str
    blocks: tuple[Block | Figure, ...]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: tuple[Section, ...]
    footer: str

    @property
    def name(self) -> str:
        """What a browser's tab or a file's properties call it: the title, or else the first table's caption."""
        captions = (block.caption for section in self.sections for block in section.blocks if isinstance(block, Grid))
        return self.title or next(captions, "Report")
