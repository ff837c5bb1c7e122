"""Finds what an encoding holds of single people: their identifiers, or a value that only they have."""

from collections.abc import Collection
from functools import partial

import numpy as np

from riskfactors.data.values.columns import as_levels
from riskfactors.design.design import Design
from riskfactors.formula import limits
from riskfactors.formula.evaluation import summaries
from riskfactors.formula.factors import Factor
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Name


def refuse_individuals(design: Design, identifiers: Collection[str] = ()) -> None:
    """Refuse to let an encoding leave the data if it would tell of individuals."""
    for factor in design.encoding.all_factors:
        if (column := identifier_in(factor, design, identifiers)) is not None:
            raise RiskFactorsError(
                "A saved model would hold the values of {}, which are so many that they could identify people. "
                "Put groups of them in a new column, use that in place of {}, and fit again.",
                Name(column),
                Name(factor.name),
            )
        if holds_an_extreme(factor, design):
            raise RiskFactorsError(
                "A saved model would hold the least or greatest value in {}, which may be one person's. "
                "Write a round number in its place, and fit again.",
                Name(factor.name),
            )


def identifier_in(factor: Factor, design: Design, identifiers: Collection[str] = ()) -> str | None:
    """The column, if any, of which a factor holds every level or names some values, though they single people out.

    `identifiers` are the columns that are known to do so, however many rows share a value.
    """
    expression = factor.expression
    for name in expression.columns:
        levels = design.encoding.column_levels[name] or (factor.levels if name == expression.bare_column else ())
        if levels and (name in identifiers or _are_identifiers(len(levels), design)):
            return name
        is_named = not levels and name in expression.matched_columns
        if is_named and (name in identifiers or _are_all_rare(name, design)):
            return name
    return None


def _are_identifiers(levels: int, design: Design) -> bool:
    """A row of counts may be a whole region, so there each event is taken for a person."""
    people = design.sample.flow.analysed.people
    if _are_few(people, levels) and design.sample.outcome.kind == "count":
        people = max(people, round(sum(design.each(_events))))
    return _are_few(people, levels)


def _are_few(people: int, levels: int) -> bool:
    return levels > limits.NEARLY_ALL * people or (levels > limits.MANY_LEVELS and people <= limits.CROWD * levels)


def _events(part: Design) -> float:
    return float(part.sample.y.sum() if part.sample.counts is None else part.sample.y @ part.sample.counts)


def _are_all_rare(name: str, design: Design) -> bool:
    """Whether each value of a numeric column picks out only a few people."""
    return design.sample.flow.analysed.people > limits.MANY_VALUES and all(design.each(partial(_has_no_crowd, name)))


def _has_no_crowd(name: str, part: Design) -> bool:
    return bool(np.bincount(as_levels(part.column(name)).codes, part.sample.counts).max() < limits.CROWD)


def holds_an_extreme(factor: Factor, design: Design) -> bool:
    """Whether a summary such as `x.max()` gave a least or greatest value that few people share."""
    if not factor.state or not design.has_rows:  # partitions take no summaries
        return False
    columns, counts = {name: design.column(name) for name in factor.expression.columns}, design.sample.counts
    for values, summary in summaries(factor.expression, columns, factor.state):
        for extreme in np.intersect1d(summary, [values.min(), values.max()]):
            if (np.sum(values == extreme) if counts is None else counts @ (values == extreme)) < limits.CROWD:
                return True
    return False
