"""Formulas that pick people out by an identifier, as `I(nhs.isin(["N1", "N7"]))` and `I(id == 2041)` do."""

import ast
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from riskfactors.data.values.levels import Levels
from riskfactors.design.design import Design
from riskfactors.formula.expressions import Expression, source_key
from riskfactors.model.fit import Fit

_FEWEST_IDENTIFIERS = 20
_PEOPLE_A_VALUE = 1.1
"""An identifier has a value for each person, but for a few who were entered twice."""
_PEOPLE_A_GROUP = 10
"""Sets and clusters up to this size may be households, or one person's visits."""


class Lookup(NamedTuple):
    """A test of whether a column has certain values."""

    column: str
    is_spelt_out: bool
    """The values stand in the formula itself, and so in the term's name."""


def identifier_lookups(fit: Fit) -> list[Lookup]:
    """Those of a model's lookups that are in a column of identifiers. Only its rows can tell."""
    if not fit.has_data:
        return []
    lookups = (each for factor in fit.encoding.factors.values() for each in _lookups(factor.expression))
    return [each for each in dict.fromkeys(lookups) if _identifies(fit, each.column)]


def _lookups(expression: Expression) -> Iterator[Lookup]:
    for node in ast.walk(expression.tree):
        match node:
            case ast.Compare(_, [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()]):
                pass
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if name.rpartition(".")[2] in ("isin", "eq", "ne"):
                pass
            case _:
                continue
        inside = list(ast.walk(node))
        constants = [each.value for each in inside if isinstance(each, ast.Constant)]
        if constants == [0]:  # `dose == 0` is the unexposed, however varied the other doses
            continue
        for key in filter(expression.sources.__contains__, map(source_key, inside)):
            yield Lookup(expression.sources[key][0], bool(constants))


def _identifies(fit: Fit, column: str) -> bool:
    distinct = sum(fit.design.each(partial(_distinct_codes, column)))
    is_group = column in (*fit.options.set_columns, fit.options.cluster)
    return distinct >= _FEWEST_IDENTIFIERS and fit.nobs / distinct <= (_PEOPLE_A_GROUP if is_group else _PEOPLE_A_VALUE)


def _distinct_codes(column: str, part: Design) -> int:
    """Only text and whole numbers can be codes."""
    values = part.column(column)
    if isinstance(values, Levels):
        return len(values.used().labels)
    return len(np.unique(values)) if values.dtype.kind == "f" and not (values % 1).any() else 0
