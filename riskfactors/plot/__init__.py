"""Figures. Each takes `ax=` and returns the Axes."""

from riskfactors.plot.dose_response_plot import dose_response
from riskfactors.plot.forest_plot import forest
from riskfactors.plot.influence_plot import influence

__all__ = ["dose_response", "forest", "influence"]
