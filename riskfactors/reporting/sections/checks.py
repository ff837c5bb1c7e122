"""The diagnostics."""

from riskfactors.analysis.diagnostics.checks import diagnose
from riskfactors.present.layouts.diagnostics import diagnostics_table
from riskfactors.reporting.context import Study
from riskfactors.reporting.sections.parts import Parts, too_large


def diagnostics(study: Study) -> Parts:
    if not study.fit.variables:
        return
    checks = diagnose(study.fit)
    lines = sum(each.kind == "linear" and not each.matching for each in study.fit.variables.values())
    skipped = {} if study.affords(lines) else {"Linearity": too_large("rf.diagnose")}
    yield diagnostics_table(checks, study.names, skipped)
