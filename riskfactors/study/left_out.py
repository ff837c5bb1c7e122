"""Counts the rows that declared exclusions took, once a model has said what the outcome is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from riskfactors.arrays import Floats, Integers
from riskfactors.data.values.coded import Coded
from riskfactors.data.values.columns import Column, as_levels, read_groups
from riskfactors.data.values.levels import Levels, positions
from riskfactors.formula.expressions import Expression
from riskfactors.formula.factors import Factor
from riskfactors.study.derivation import Computed
from riskfactors.study.flow import Count, Flow, Reason, ReasonKind, Selection
from riskfactors.study.outcome import Outcome
from riskfactors.study.plan import Plan
from riskfactors.study.source import Source


@dataclass(frozen=True)
class LeftOut:
    """The rows under each exclusion; and the sets, clusters and people that went with them altogether."""

    counts: tuple[tuple[str, Count, int], ...]
    """Each label, its rows, and how many it could not decide."""
    sets: int = 0
    clusters: int = 0
    """Only those of a survey, whose other rows are a subpopulation of the whole sample."""
    individuals: int = 0

    def plus(self, other: "LeftOut") -> "LeftOut":
        pairs = zip(self.counts, other.counts, strict=True)
        counts = tuple((label, a.plus(b), m + n) for (label, a, m), (_, b, n) in pairs)
        totals = self.sets + other.sets, self.clusters + other.clusters, self.individuals + other.individuals
        return LeftOut(counts, *totals)

    def before(self, flow: Flow) -> Flow:
        """The flow of the rows that stayed, taken back to the table as it was read."""
        read = reduce(Count.plus, (count for _, count, _ in self.counts), flow.read)
        if flow.read.individuals is not None:
            read = replace(read, individuals=flow.read.individuals + self.individuals)
        declared = [(Reason(ReasonKind.DECLARED, label=label), count) for label, count, _ in self.counts]
        return replace(
            flow,
            read=read,
            excluded=(*declared, *flow.excluded),
            sets_read=None if flow.sets_read is None else flow.sets_read + self.sets,
            undecided=tuple((label, rows) for label, _, rows in self.counts),
        )


def left_out(source: Source, plan: Plan, outcomes: Sequence[Expression], outcome: Outcome | None) -> LeftOut:
    """Excluded rows are not checked. One whose outcome is neither of the model's is neither case nor control."""
    steps = [_learnt(source, each) for each in outcomes]
    counts = tuple((each.label, _count(each.rows, plan, steps, outcome), each.undecided) for each in source.excluded)
    return LeftOut(
        counts,
        sets=_groups_lost(source, plan.set_columns, plan.set_counts or None),
        clusters=_groups_lost(source, plan.cluster_columns if plan.sampling_weights else ()),
        individuals=_groups_lost(source, [plan.id] if plan.id else []),
    )


def count_individuals(codes: Integers) -> int:
    """A row with no identifier is taken to be someone else's."""
    return int(np.count_nonzero(np.bincount(codes[codes >= 0])) + np.count_nonzero(codes < 0))


def _learnt(source: Source, expression: Expression) -> Computed:
    """An outcome such as `I(x > x.median())` means on the excluded rows what it does on the rest."""
    step = Computed(expression.name, Factor(expression))
    if expression.bare_column:
        return step
    return step.learnt({name: source.column_with_all_levels(name) for name in expression.columns}, (None, None))


def _count(rows: Source, plan: Plan, outcomes: Sequence[Computed], outcome: Outcome | None) -> Count:
    people = np.ones(rows.size)
    for name in (plan.freq_weights, plan.set_counts):
        if name and rows.can_give(name):
            people = people * amounts(rows.column(name))
    if outcome is None or not outcome.is_binary:
        return Selection(rows.size, people, None, None).count(None)
    values = [_values(rows, each) for each in outcomes]
    if outcome.grouped:
        cases, controls = (people * amounts(each) for each in values)
        return Selection(rows.size, cases + controls, cases, controls).count(None)
    column = as_levels(values[0])
    coding = column.coding if isinstance(column, Coded) else {}
    by_code = positions([coding.get(label, label) for label in column.labels], outcome.levels)
    places = [at if at >= 0 else other for at, other in zip(positions(column.labels, outcome.levels), by_code)]
    y = np.array([*places, -1])[column.codes]
    return Selection(rows.size, people, people * (y == 1), people * (y == 0)).count(None)


def _values(rows: Source, outcome: Computed) -> Column:
    if not all(map(rows.can_give, outcome.columns)):
        return np.full(rows.size, np.nan)
    columns = {name: rows.column(name) for name in outcome.columns}
    bare = outcome.factor.expression.bare_column
    return columns[bare] if bare else outcome.values(columns)


def amounts(column: Column) -> Floats:
    """Counts that have not been checked: zero where there is none."""
    if isinstance(column, Levels):
        column = np.append(pd.to_numeric(np.array(column.labels, object), errors="coerce"), np.nan)[column.codes]
    return np.where(np.isfinite(column) & (column > 0), column, 0.0)


def _groups_lost(source: Source, names: Sequence[str], repeats: str | None = None) -> int:
    """How many combinations of some identifiers only excluded rows have."""
    parts = [source, *(each.rows for each in source.excluded if each.rows.size)]
    if not names or not all(part.can_give(name) for part in parts for name in names):
        return 0
    codes = pd.DataFrame({name: read_groups(pd.concat([part.series(name) for part in parts]), name) for name in names})
    is_lost = (~codes.duplicated() & (codes >= 0).all(axis=1)).to_numpy()[source.size :]
    if repeats is None or not is_lost.any():
        return int(is_lost.sum())
    return round(np.concatenate([amounts(part.column(repeats)) for part in parts[1:]]) @ is_lost)
