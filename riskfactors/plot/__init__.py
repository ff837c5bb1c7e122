"""Figures. Each takes `ax=` and returns the Axes."""

from riskfactors.plot.forest_plot import forest

__all__ = ["forest"]
