"""The centres of a random intercept: their column, and their names."""

import pandas as pd

from riskfactors.data.values.levels import Label, plain
from riskfactors.formula.expressions import bind
from riskfactors.formula.terms import Formula
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.study.source import Source


def centre_column(formula: Formula, source: Source) -> str | None:
    if formula.centre is None:
        return None
    if (name := bind(formula.centre, source.all_names, source.scope).bare_column) is None:
        raise RiskFactorsError(
            "In {}, name one column after the bar, such as (1 | centre). Its values are always taken as names.",
            formula.random_term,
        )
    return name


def centre_labels(values: pd.Series) -> list[Label]:
    """A whole number is one name however it is stored, as a gap turns a column of them into decimals."""
    labels = map(plain, values.tolist())
    return [int(each) if isinstance(each, float) and each.is_integer() else each for each in labels]
