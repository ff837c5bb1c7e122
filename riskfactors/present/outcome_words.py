"""What is modelled, in words."""

from riskfactors.model.estimation.sampling import is_labelled_case_and_control
from riskfactors.study.outcome import Outcome


def definition_of(outcome: Outcome) -> str:
    """`ill = Y`, or `‘Case’ in the column ‘status’`."""
    if outcome.is_binary and is_labelled_case_and_control(outcome):
        return f"‘{outcome.levels[1]}’ in the column ‘{outcome.name}’"
    return outcome.definition
