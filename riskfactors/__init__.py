"""Risk factors in case-control studies: from a formula to odds ratios, tests and the paper's report.

Names are imported on first use, so that `riskfactors --help` does not wait for pandas.
"""

from importlib import import_module
from typing import Any

from riskfactors.errors import RiskFactorsError, SeparationError
from riskfactors.version import __version__

_HOMES = {
    "Estimate": "model.results",
    "Fit": "model.fitted",
    "Test": "model.results",
    "attributable_fraction": "analysis.attributable",
    "confounding": "analysis.confounders",
    "crude_and_adjusted": "analysis.crude",
    "describe": "analysis.description",
    "diagnose": "analysis.diagnostics",
    "dose_response": "analysis.curves",
    "e_value": "analysis.e_values",
    "evaluate": "analysis.evaluation",
    "multiclass": "analysis.many_classes",
    "penalty_path": "analysis.paths",
    "screen": "analysis.screening",
    "select": "analysis.selection",
    "interaction": "analysis.interactions",
    "table": "reporting.single_tables",
    "tabulate": "analysis.contingency",
    "trend": "analysis.trends",
    "compare": "model.comparison",
    "dataset": "data.bundled",
    "fit": "model.fitting",
    "load": "model.saving",
    "read": "data.reading",
    "report": "reporting.writing",
}
__all__ = ["RiskFactorsError", "SeparationError", "__version__", "plot", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("riskfactors.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'riskfactors' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"riskfactors.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
