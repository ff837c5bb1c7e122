"""Columns that the analyst names in another letter case than the data do.

They are renamed as the analyst wrote them, so that results, and every later option, use the analyst's names.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar

import pandas as pd

from riskfactors.data.names import match_column
from riskfactors.data.request import Wanted, any_spelling
from riskfactors.design.check_boxes import stored_name
from riskfactors.design.expressions import Scope, bind
from riskfactors.design.formula import Formula
from riskfactors.design.plan import Plan, Source, with_names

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


def stored_columns(names: Iterable[str], columns: Collection[str]) -> list[str]:
    """The columns of partitioned data that must be loaded to give a model's."""
    stored = (match_column(name, columns) or match_column(stored_name(name), columns) or name for name in names)
    return list(dict.fromkeys(stored))


def as_named(names: Sequence[str], blanks: Mapping[str, frozenset[str]], frame: pd.DataFrame) -> pd.DataFrame:
    """A partition with its columns as a model names them, and without the study's codes for missing."""
    columns = [str(name) for name in frame.columns]
    written = {match_column(each, columns) or each: each for each in map(stored_name, names)}
    frame = with_names(frame.set_axis(columns, axis=1), written)
    source = Source(frame, Scope(), blanks=blanks)
    named = pd.DataFrame({name: source.series(name) for name in names}, copy=False)
    named.attrs = frame.attrs
    return named


def wanted_for(names: Iterable[str]) -> Wanted:
    """Tells whether a fitted model, whose columns these are, could read a column of new data."""
    return any_spelling(spelling for name in names for spelling in (name, stored_name(name)))
