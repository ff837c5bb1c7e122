"""A report before it has a format."""

from __future__ import annotations

import io
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from riskfactors.tables.table import Block

if TYPE_CHECKING:
    import matplotlib.figure

# Text stays text, so the reader's fonts draw any script; a fixed salt gives the same ids on every run.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "riskfactors"}
_ONE_AT_A_TIME = threading.Lock()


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
        with _ONE_AT_A_TIME, matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
            if kind == "svg":
                warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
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
