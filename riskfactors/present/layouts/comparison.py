"""The layout of `rf.compare`."""

import math

from riskfactors.analysis.effects.nested_models import ComparedModels, likelihood_measures
from riskfactors.document import numbers
from riskfactors.document.table import Column, Row, Table
from riskfactors.inference.estimates import Test
from riskfactors.messages.parts import Revealing


def comparison_table(compared: ComparedModels) -> Table:
    rows = tuple(
        Row((name, *map(_measure, likelihood_measures(fit)), *_test_cells(test)))
        for (name, fit), test in zip(compared.models.items(), compared.tests)
    )
    columns = (Column("Model", "left"), *map(Column, ("Log-likelihood", "AIC", "BIC", "Statistic", "df", "p")))
    kinds = " or ".join(dict.fromkeys(test.method for test in compared.tests if test and test.method)) or "test"
    footnote = (
        "AIC and BIC, Akaike's and the Bayesian information criterion: lower is better. "
        f"Each {kinds} is against the model above, where one lies within the other."
    )
    return Table("Comparison of the models", columns, rows, (footnote, *compared.notes))


def _measure(value: float) -> str:
    return "" if math.isnan(value) else Revealing(numbers.fixed(value, 1))


def _test_cells(test: Test | None) -> tuple[str, str, str]:
    if test is None or math.isnan(test.p_value):
        return "", "", ""
    return numbers.statistic(test.statistic), numbers.count(test.df), numbers.p_value(test.p_value)
