"""One figure in a file, at a journal's size."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from riskfactors.document import journal_sizes
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.output import require_writable, write_whole

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def save(
    ax: Axes | Figure,
    path: str | os.PathLike[str],
    width: str | float = "double",
    dpi: float = journal_sizes.USUAL_DPI,
) -> None:
    """Save the figure that holds `ax` as .pdf, .svg, .tiff or .png, with its fonts embedded.

    width: "single" (85 mm), "double" (180 mm), or millimetres. One at which the text would be under 6 points is
        refused, with the least width that will do.
    dpi: the dots an inch of a TIFF or PNG, and of any image inside a PDF.
    """
    from matplotlib.figure import Figure

    from riskfactors.document.formats import suffix_of  # drawing need not wait for the writers

    canvas = getattr(getattr(ax, "figure", None), "figure", None)  # the Axes may be in a subfigure
    if not isinstance(canvas, Figure):
        raise RiskFactorsError("Give what a plot returns first: rf.plot.save(rf.plot.forest(fit), 'forest.pdf').")
    kind = journal_sizes.KINDS[suffix_of(path, "figure", journal_sizes.KINDS)]
    require_writable(path)
    write_whole(path, journal_sizes.at_width(canvas, kind, journal_sizes.millimetres(width), dpi))
