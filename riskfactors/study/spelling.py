"""Columns that the analyst names in another letter case than the data do.

They are renamed as the analyst wrote them, so that results, and every later option, use the analyst's names.
"""

from collections.abc import Iterable
from typing import TypeVar

from riskfactors.data.names import match_column
from riskfactors.data.request import Wanted, any_spelling
from riskfactors.formula.check_boxes import stored_name
from riskfactors.formula.expressions import bind
from riskfactors.formula.terms import Formula
from riskfactors.study.plan import Plan, Source

SourceT = TypeVar("SourceT", bound=Source)
PlanT = TypeVar("PlanT", bound=Plan)


def as_written(formulas: Iterable[Formula], source: SourceT, plan: PlanT) -> tuple[SourceT, PlanT]:
    """The source with each column as it is first written, and the plan in the same spelling.

    The columns of an earlier model keep their names.
    """
    codes = [code for formula in formulas for code in (*formula.outcome, *formula.factors)]
    columns, written = source.all_names, {stored_name(name): stored_name(name) for name in source.complete_on}
    for code in filter(None, [*codes, plan.offset]):
        if code in columns and code.isidentifier():
            written.setdefault(code, code)
        else:
            written = bind(code, columns, source.scope).spellings | written
    for name in plan.design_columns:
        written.setdefault(match_column(name, columns) or name, name)
    if changes := {column: name for column, name in written.items() if name != column}:
        source = source.renamed(changes)
    return source, plan.spelt_as(source.all_names)


def wanted_for(names: Iterable[str]) -> Wanted:
    """Tells whether a fitted model, whose columns these are, could read a column of new data."""
    return any_spelling(spelling for name in names for spelling in (name, stored_name(name)))
