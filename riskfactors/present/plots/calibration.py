"""Observed against predicted risk."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from riskfactors.analysis.prediction.evaluation import Evaluation
from riskfactors.document import numbers
from riskfactors.model.fit import Fit
from riskfactors.present.disclosure import refuse_single_people
from riskfactors.present.plots.canvas import COLOUR, FONT, square_axes
from riskfactors.present.plots.roc import evaluation_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def calibration(
    fit: Fit | Evaluation, data: Any = None, *, ax: Axes | None = None, prevalence: float | None = None
) -> Axes:
    """Draw each group's observed risk, with its limits, from a fit or from the result of `rf.evaluate`."""
    refuse_single_people(fit, "A calibration plot", "rf.evaluate gives its table.")
    result = evaluation_of(fit, data, prevalence)
    predicted, observed, low, high = np.transpose([(each.predicted, *each.observed[:3]) for each in result.risk_groups])
    top = min(1.05 * np.nanmax([predicted, observed, high]), 1)
    ax = square_axes(ax, top, "Predicted risk", f"Observed risk ({numbers.confidence(result.alpha)} CI)")
    ax.vlines(predicted, low, high, color=COLOUR, linewidth=1)
    ax.plot(predicted, observed, "o", color=COLOUR, markersize=5)
    kind = "Corrected slope" if result.correction else "Slope" if result.new_data else "Apparent slope"
    slope, intercept = numbers.fixed(result.calibration_slope), numbers.fixed(result.calibration_intercept)
    level = "level set by the prevalence" if result.is_reweighted else f"intercept {intercept}"
    ax.set_title(f"{kind} {slope}, {level}", loc="left", fontsize=FONT)
    return ax
