"""One figure in a file, at a journal's size."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from riskfactors.document import journal_sizes
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.output import require_writable, write_whole

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DRAWINGS: WeakKeyDictionary[Figure, Callable[[Figure, bool], object]] = WeakKeyDictionary()
_COMPARING_DPI = 50


def save(
    ax: Axes | Figure,
    path: str | os.PathLike[str],
    width: str | float = "double",
    dpi: float = journal_sizes.USUAL_DPI,
) -> None:
    """Save the figure that holds `ax` as .pdf, .svg, .tiff or .png, with its fonts embedded.

    width: "single" (85 mm), "double" (180 mm), or millimetres. One at which the text would be under 6 points is
        refused, with the least width that will do. A forest plot or flow diagram that you have not altered is
        first drawn narrower, the forest plot without its counts.
    dpi: the dots an inch of a TIFF or PNG, and of any image inside a PDF.
    """
    from matplotlib.figure import Figure

    from riskfactors.document.formats import suffix_of  # drawing need not wait for the writers

    canvas = getattr(getattr(ax, "figure", None), "figure", None)  # the Axes may be in a subfigure
    if not isinstance(canvas, Figure):
        raise RiskFactorsError("Give what a plot returns first: rf.plot.save(rf.plot.forest(fit), 'forest.pdf').")
    kind = journal_sizes.KINDS[suffix_of(path, "figure", journal_sizes.KINDS)]
    require_writable(path)
    room = journal_sizes.millimetres(width)
    write_whole(path, journal_sizes.at_width(_layout_for(canvas, room), kind, room, dpi))


def offer_narrow(canvas: Figure, draw: Callable[[Figure, bool], object]) -> None:
    """Record that `draw(empty, narrow)` makes this figure, and a narrower layout of it."""
    _DRAWINGS[canvas] = draw


def _layout_for(canvas: Figure, width: float) -> Figure:
    """The narrow layout if the figure needs it, unless drawing afresh would lose a change that the user made."""
    from matplotlib.figure import Figure

    draw = _DRAWINGS.get(canvas)
    if draw is None or width >= journal_sizes.least_width(canvas):
        return canvas
    unaltered, narrow = Figure(), Figure()
    draw(unaltered, False)
    if _pixels(unaltered) != _pixels(canvas):
        return canvas
    draw(narrow, True)
    return narrow


def _pixels(canvas: Figure) -> bytes:
    image = io.BytesIO()
    canvas.savefig(image, format="raw", dpi=_COMPARING_DPI)
    return image.getvalue()
