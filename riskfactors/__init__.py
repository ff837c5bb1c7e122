"""Risk factors in case-control studies: from a formula to odds ratios, tests and the paper's report.

Names are imported on first use, so that `riskfactors --help` does not wait for pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from riskfactors.messages.calls import exported
from riskfactors.messages.errors import RiskFactorsError, SeparationError
from riskfactors.version import __version__

if TYPE_CHECKING:  # for editors and type checkers
    from riskfactors import plot as plot
    from riskfactors.analysis.contingency.tabulation import tabulate as tabulate
    from riskfactors.analysis.descriptive.description import describe as describe
    from riskfactors.analysis.diagnostics.checks import diagnose as diagnose
    from riskfactors.analysis.effects.attributable import attributable_fraction as attributable_fraction
    from riskfactors.analysis.effects.confounders import confounding as confounding
    from riskfactors.analysis.effects.crude import crude_and_adjusted as crude_and_adjusted
    from riskfactors.analysis.effects.dose_response import dose_response as dose_response
    from riskfactors.analysis.effects.e_values import e_value as e_value
    from riskfactors.analysis.effects.interactions import interaction as interaction
    from riskfactors.analysis.effects.nested_models import compare as compare
    from riskfactors.analysis.effects.standardized_risks import standardized_risks as standardized_risks
    from riskfactors.analysis.effects.trends import trend as trend
    from riskfactors.analysis.paper.exposure_table import exposure_table as exposure_table
    from riskfactors.analysis.paper.meta_analysis import meta_analysis as meta_analysis
    from riskfactors.analysis.paper.sensitivity import sensitivity as sensitivity
    from riskfactors.analysis.paper.subgroups import subgroups as subgroups
    from riskfactors.analysis.paper.subtypes import subtypes as subtypes
    from riskfactors.analysis.prediction.evaluation import evaluate as evaluate
    from riskfactors.analysis.prediction.multiclass import multiclass as multiclass
    from riskfactors.analysis.prediction.penalty_path import penalty_path as penalty_path
    from riskfactors.analysis.prediction.selection import select as select
    from riskfactors.analysis.screening.screen import screen as screen
    from riskfactors.data.bundled import dataset as dataset
    from riskfactors.data.frames import read as read
    from riskfactors.inference.estimates import Estimate as Estimate
    from riskfactors.inference.estimates import Test as Test
    from riskfactors.model.fit import Fit as Fit
    from riskfactors.model.fit import load as load
    from riskfactors.model.fitting import fit as fit
    from riskfactors.planning.power import power as power
    from riskfactors.planning.risk_sets import sample_controls as sample_controls
    from riskfactors.reporting.single_tables import table as table
    from riskfactors.reporting.writing import report as report
    from riskfactors.study.study import Study as Study

_HOMES = {
    "Estimate": "inference.estimates",
    "Fit": "model.fit",
    "Study": "study.study",
    "Test": "inference.estimates",
    "attributable_fraction": "analysis.effects.attributable",
    "compare": "analysis.effects.nested_models",
    "confounding": "analysis.effects.confounders",
    "crude_and_adjusted": "analysis.effects.crude",
    "dataset": "data.bundled",
    "describe": "analysis.descriptive.description",
    "diagnose": "analysis.diagnostics.checks",
    "dose_response": "analysis.effects.dose_response",
    "e_value": "analysis.effects.e_values",
    "evaluate": "analysis.prediction.evaluation",
    "exposure_table": "analysis.paper.exposure_table",
    "subgroups": "analysis.paper.subgroups",
    "sensitivity": "analysis.paper.sensitivity",
    "subtypes": "analysis.paper.subtypes",
    "standardized_risks": "analysis.effects.standardized_risks",
    "fit": "model.fitting",
    "interaction": "analysis.effects.interactions",
    "load": "model.fit",
    "meta_analysis": "analysis.paper.meta_analysis",
    "multiclass": "analysis.prediction.multiclass",
    "penalty_path": "analysis.prediction.penalty_path",
    "power": "planning.power",
    "read": "data.frames",
    "report": "reporting.writing",
    "sample_controls": "planning.risk_sets",
    "screen": "analysis.screening.screen",
    "select": "analysis.prediction.selection",
    "table": "reporting.single_tables",
    "tabulate": "analysis.contingency.tabulation",
    "trend": "analysis.effects.trends",
}
__all__ = ["RiskFactorsError", "SeparationError", "__version__", "plot", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("riskfactors.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'riskfactors' has no attribute {name!r}")
    found = getattr(import_module(f"riskfactors.{_HOMES[name]}"), name)
    globals()[name] = found if isinstance(found, type) else exported(found, __name__)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
