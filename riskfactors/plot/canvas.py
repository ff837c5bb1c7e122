"""What the figures share."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOUR = "#1f4e79"


def open_axes(ax: Axes | None) -> Axes:
    """The given Axes, or those of a new pyplot figure, without the top and right rules."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=(6, 4), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax
