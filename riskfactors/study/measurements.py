"""The columns that a study takes as numbers, searched for codes that nobody declared."""

import ast
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from riskfactors.formula.expressions import Expression
from riskfactors.messages.notes import Note
from riskfactors.study.plan import Source
from riskfactors.study.sample import Sample
from riskfactors.study.suspect_codes import Suspicion, Tally, judge, may_hold_codes

Rows = tuple[Source, Sample]
EachPart = Callable[[Callable[[Rows], Any]], list[Any]]
"""Applies a function to the analysed rows of each partition."""


def find_suspicions(expressions: Sequence[Expression], source: Source, each: EachPart) -> list[Suspicion]:
    """Of the columns that some expressions read. A code that an expression names, as `I(x == 9)` does, is expected."""
    names = _undeclared([name for expression in expressions for name in expression.columns], source)
    flagged = {name for part in each(partial(_flagged, names)) for name in part} if names else set()
    if not (names := [name for name in names if name in flagged]):
        return []
    found = []
    for name, parts in zip(names, zip(*each(partial(_tallies, names)))):
        nodes = [node for one in expressions if name in one.columns for node in ast.walk(one.tree)]
        expected = [
            getattr(x, "value", None) for node in nodes if isinstance(node, ast.Compare) for x in ast.walk(node)
        ]
        found.append(judge(name, Tally.joined(parts), expected))
    return list(filter(None, found))


def refuse_blatant(suspicions: Iterable[Suspicion], source: Source) -> None:
    for each in suspicions:
        if each.is_blatant and each.column not in source.vetted:
            raise each.refusal(source.declared_codes.get(each.column, ()))


def check_codes(expression: Expression, source: Source, sample: Sample) -> list[Note]:
    """For one exposure that is taken as a number: refuse a blatant code, and note a doubtful one."""
    found = find_suspicions([expression], source, lambda function: [function((source, sample))])
    refuse_blatant(found, source)
    return [each.note() for each in found]


def _undeclared(names: Iterable[str], source: Source) -> list[str]:
    return [name for name in dict.fromkeys(names) if source.declared_codes.get(name) != []]


def _flagged(names: Sequence[str], rows: Rows) -> list[str]:
    source, sample = rows
    columns = {name: source.column(name) for name in names}
    return [
        name
        for name, column in columns.items()
        if isinstance(column, np.ndarray) and column.dtype.kind == "f" and may_hold_codes(column[sample.rows])
    ]


def _tallies(names: Sequence[str], rows: Rows) -> list[Tally]:
    source, sample = rows
    return [Tally.of(np.asarray(sample.take(source.column(name))), sample.counts) for name in names]
