"""A report before it has a format."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from riskfactors.document.blocks import Block, Grid
from riskfactors.document.images import encoded, plain_style

if TYPE_CHECKING:
    import matplotlib.figure

SUPPLEMENT = "Supplement"


@dataclass(frozen=True)
class Figure:
    """A figure, drawn when a renderer asks. `draw(canvas, narrow)` fills an empty matplotlib figure."""

    caption: str
    alt: str
    draw: Callable[[matplotlib.figure.Figure, bool], object]
    number: str = ""
    """What a report's caption calls it, such as 2 or S1."""
    table: Grid | None = None
    """Its numbers, where no table beside it gives them: for a screen reader, and for a workbook."""
    is_controlled: bool = False
    """Whether its drawing obeys disclosure control. A controlled report leaves out any other."""

    def image(self, kind: str, narrow: bool = False) -> bytes:
        """The same bytes whatever the user's matplotlib settings, which are left as they were."""
        with self.drawn(kind, narrow) as canvas:
            return encoded(canvas, kind)

    @contextmanager
    def drawn(self, kind: str, narrow: bool = False) -> Iterator[matplotlib.figure.Figure]:
        import matplotlib.figure

        with plain_style(kind):
            canvas = matplotlib.figure.Figure()
            self.draw(canvas, narrow)
            yield canvas


@dataclass(frozen=True)
class Section:
    title: str
    blocks: tuple[Block | Figure, ...]
    in_supplement: bool = False


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: tuple[Section, ...]
    footer: str

    @property
    def supplement_opener(self) -> Section | None:
        """The section before which the supplement's heading stands."""
        return next((section for section in self.sections if section.in_supplement), None)

    @property
    def name(self) -> str:
        """What a browser's tab or a file's properties call it: the title, or else the first table's caption."""
        captions = (block.caption for section in self.sections for block in section.blocks if isinstance(block, Grid))
        return self.title or next(captions, "Report")
