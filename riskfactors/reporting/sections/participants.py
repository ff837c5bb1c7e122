"""Who was studied."""

from math import prod

from riskfactors.analysis.descriptive.description import description_of
from riskfactors.document.table import Paragraph
from riskfactors.present.layouts.description import description_table
from riskfactors.present.layouts.rates import rates_table
from riskfactors.present.layouts.standard import flow_table
from riskfactors.reporting.context import Context
from riskfactors.reporting.sections.parts import Parts


def participants(context: Context) -> Parts:
    outcome = context.fit.outcome
    yield Paragraph(f"{'Case definition' if outcome.is_binary else 'Outcome'} in the data: {outcome.definition}.")
    yield flow_table(context.fit, context.names)


def characteristics(context: Context) -> Parts:
    fit = context.fit
    if fit.scale.is_rate and fit.options.offset and fit.has_data and not context.p_values:
        yield rates_table(fit, context.names)
        # With no more rows than combinations of levels, the rows are a table's cells, and there is no one to describe.
        if fit.outcome.kind == "count" and fit.nobs <= prod(len(each.levels) for each in fit.variables.values()):
            return
    if fit.variables:
        yield description_table(description_of(fit, p_values=context.p_values), context.names)
