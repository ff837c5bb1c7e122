"""Figures. Each takes `ax=` and returns the Axes."""

from riskfactors.plot.boundary_plot import decision_boundary
from riskfactors.plot.calibration_plot import calibration
from riskfactors.plot.convergence_plot import convergence
from riskfactors.plot.dose_response_plot import dose_response
from riskfactors.plot.forest_plot import forest
from riskfactors.plot.influence_plot import influence
from riskfactors.plot.path_plot import path
from riskfactors.plot.roc_plot import roc
from riskfactors.plot.volcano_plot import volcano

__all__ = [
    "calibration",
    "convergence",
    "decision_boundary",
    "dose_response",
    "forest",
    "influence",
    "path",
    "roc",
    "volcano",
]
