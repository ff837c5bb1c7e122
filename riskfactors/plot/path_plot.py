"""Coefficients, or the cross-validated deviance, along a penalty path."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from riskfactors.errors import RiskFactorsError, require_choice
from riskfactors.plot.canvas import COLOUR, open_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from riskfactors.analysis.paths import PenaltyPath

_NAMED = 10


def path(result: PenaltyPath, ax: Axes | None = None, *, show: str = "coefficients") -> Axes:
    """The "coefficients" per standard deviation, with the ten largest named, or the "deviance" with its SE."""
    from riskfactors.analysis.paths import PenaltyPath

    if not isinstance(result, PenaltyPath):
        raise RiskFactorsError(f"plot.path takes the result of rf.penalty_path, not a {type(result).__name__}.")
    require_choice("show", show, ("coefficients", "deviance"))
    ax, curve = open_axes(ax), result.cross_validation
    if show == "deviance":
        low, high = curve.deviance - curve.std_error, curve.deviance + curve.std_error
        ax.fill_between(curve.penalty, low, high, color=COLOUR, alpha=0.15, linewidth=0)
        ax.plot(curve.penalty, curve.deviance, color=COLOUR)
        ax.set_ylabel("Cross-validated deviance a person (± SE)")
    else:
        _coefficients(result, ax)
    ax.set(xscale="log", xlabel="Penalty")
    ax.xaxis.set_inverted(True)
    marks = {result.sparsest_at: ("Sparsest", "right"), result.best_at: ("Best", "left")}
    for at, (name, side) in marks.items():
        ax.axvline(curve.penalty[at], color="0.4", linestyle=":", linewidth=1)
        ax.text(curve.penalty[at], 1.01, name, transform=ax.get_xaxis_transform(), ha=side, va="bottom", size=8)
    return ax


def _coefficients(result: PenaltyPath, ax: Axes) -> None:
    penalties = result.cross_validation.penalty.to_numpy()
    values = result.path.standardised.to_numpy().reshape(len(penalties), -1)
    sizes = np.nan_to_num(np.abs(values[[result.best_at, -1]]))
    ranked = [j for j in np.lexsort(-sizes[::-1]) if np.nan_to_num(values[:, j]).any()]
    ax.axhline(0, color="0.4", linewidth=0.6)
    if others := ranked[_NAMED:]:
        ax.plot(penalties, values[:, others], color="0.8", linewidth=0.6)
    named = sorted(ranked[:_NAMED], key=lambda j: -values[-1, j])
    lines = [ax.plot(penalties, values[:, j], linewidth=1.4)[0] for j in named]
    rows = result.path.iloc[named]
    names = list(rows.term + " (" + rows.outcome.astype(str) + ")" if "outcome" in rows else rows.term)
    legend = ax.legend(lines, names, frameon=False, fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    for text in legend.get_texts():
        text.set_parse_math(False)
    ax.set_ylabel("Penalised coefficient per standard deviation")
