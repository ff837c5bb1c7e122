"""A study's table with another outcome or other rows, for analyses that fit many binary models."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from riskfactors.arrays import Integers
from riskfactors.design.formula import Formula
from riskfactors.design.plan import Source
from riskfactors.design.syntax import quote


def spare_name(source: Source, name: str) -> str:
    while name in source.all_names:
        name += "_"
    return name


def subset(source: Source, rows: Integers | slice) -> Source:
    """Some rows, perhaps repeated. Columns keep the types that they were given on all the rows."""
    typed = {name: (column[rows], merged) for name, (column, merged) in source.typed.items()}
    return replace(source, frame=source.frame.iloc[rows], typed=typed, eligible=None)


def with_columns(source: Source, columns: Mapping[str, Any]) -> Source:
    frame = source.frame.copy(deep=False)
    for name, column in columns.items():
        frame[name] = column
    return replace(source, frame=frame, typed={k: v for k, v in source.typed.items() if k not in columns})


def with_outcome(formula: Formula, column: str) -> Formula:
    return replace(formula, outcome=(quote(column),)).with_terms(list(formula.terms))
