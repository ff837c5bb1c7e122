"""Risk factors in case-control studies: from a formula to odds ratios, tests and the paper's report.

Names are imported on first use, so that `riskfactors --help` does not wait for pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from riskfactors.errors import RiskFactorsError, SeparationError
from riskfactors.version import __version__

if TYPE_CHECKING:  # for editors and type checkers
    from riskfactors import plot as plot
    from riskfactors.analysis.attributable import attributable_fraction as attributable_fraction
    from riskfactors.analysis.confounders import confounding as confounding
    from riskfactors.analysis.contingency import tabulate as tabulate
    from riskfactors.analysis.crude import crude_and_adjusted as crude_and_adjusted
    from riskfactors.analysis.curves import dose_response as dose_response
    from riskfactors.analysis.description import describe as describe
    from riskfactors.analysis.diagnostics import diagnose as diagnose
    from riskfactors.analysis.e_values import e_value as e_value
    from riskfactors.analysis.evaluation import evaluate as evaluate
    from riskfactors.analysis.interactions import interaction as interaction
    from riskfactors.analysis.many_classes import multiclass as multiclass
    from riskfactors.analysis.paths import penalty_path as penalty_path
    from riskfactors.analysis.screening import screen as screen
    from riskfactors.analysis.selection import select as select
    from riskfactors.analysis.trends import trend as trend
    from riskfactors.data.bundled import dataset as dataset
    from riskfactors.data.reading import read as read
    from riskfactors.inference.estimates import Estimate as Estimate
    from riskfactors.inference.estimates import Test as Test
    from riskfactors.model.comparison import compare as compare
    from riskfactors.model.fit import Fit as Fit
    from riskfactors.model.fit import load as load
    from riskfactors.model.fitting import fit as fit
    from riskfactors.reporting.single_tables import table as table
    from riskfactors.reporting.writing import report as report

_HOMES = {
    "Estimate": "inference.estimates",
    "Fit": "model.fit",
    "Test": "inference.estimates",
    "attributable_fraction": "analysis.attributable",
    "compare": "model.comparison",
    "confounding": "analysis.confounders",
    "crude_and_adjusted": "analysis.crude",
    "dataset": "data.bundled",
    "describe": "analysis.description",
    "diagnose": "analysis.diagnostics",
    "dose_response": "analysis.curves",
    "e_value": "analysis.e_values",
    "evaluate": "analysis.evaluation",
    "fit": "model.fitting",
    "interaction": "analysis.interactions",
    "load": "model.fit",
    "multiclass": "analysis.many_classes",
    "penalty_path": "analysis.paths",
    "read": "data.reading",
    "report": "reporting.writing",
    "screen": "analysis.screening",
    "select": "analysis.selection",
    "table": "reporting.single_tables",
    "tabulate": "analysis.contingency",
    "trend": "analysis.trends",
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
