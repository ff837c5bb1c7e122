"""Who was studied."""

from riskfactors.analysis.description import describe
from riskfactors.reporting.sections.parts import Parts
from riskfactors.reporting.study import Study
from riskfactors.tables.description import description_table
from riskfactors.tables.standard import flow_table
from riskfactors.tables.table import Paragraph


def participants(study: Study) -> Parts:
    outcome = study.fit.outcome
    yield Paragraph(f"{'Case definition' if outcome.is_binary else 'Outcome'} in the data: {outcome.definition}.")
    yield flow_table(study.fit, study.names)


def characteristics(study: Study) -> Parts:
    if study.fit.variables:
        yield description_table(describe(study.fit, p_values=study.p_values), study.names)
