"""The diagnostics."""

from riskfactors.analysis.diagnostics.checks import diagnose
from riskfactors.present.layouts.diagnostics import diagnostics_table
from riskfactors.reporting.context import Context
from riskfactors.reporting.sections.parts import Parts, too_large


def diagnostics(context: Context) -> Parts:
    if not context.fit.variables:
        return
    checks = diagnose(context.fit)
    lines = sum(each.kind == "linear" and not each.matching for each in context.fit.variables.values())
    skipped = {} if context.affords(lines) else {"Linearity": too_large("rf.diagnose")}
    yield diagnostics_table(checks, context.names, skipped)
