"""What the figures share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from riskfactors.document.characters import visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.legend import Legend

COLOUR, GREY = "#1f4e79", "#666666"
FONT = 9
"""In points."""


def open_axes(ax: Axes | None) -> Axes:
    """The given Axes, or those of a new pyplot figure, without the top and right rules."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=(6, 4), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def square_axes(ax: Axes | None, top: float, x: str, y: str) -> Axes:
    """Axes with equal scales from 0 and a diagonal."""
    ax = open_axes(ax)
    if not ax.lines:
        ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8, linestyle="--")
    ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top), aspect="equal", xlabel=x, ylabel=y)
    return ax


def width_in_points(ax: Axes) -> float:
    return ax.bbox.width * 72 / ax.figure.dpi


def as_typed(legend: Legend) -> None:
    """Show the user's words in a legend as text, never as mathematics."""
    for text in (*legend.get_texts(), legend.get_title()):
        text.set(text=visible(text.get_text()), parse_math=False)
