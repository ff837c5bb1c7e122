"""The analysed rows with their outcome and weights, before any term is worked out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskfactors.arrays import Floats, Integers
from riskfactors.design.columns import Column, missing_in
from riskfactors.design.expressions import Expression
from riskfactors.design.factors import Values, plain_values
from riskfactors.design.flow import Flow, Selection
from riskfactors.design.outcome import Outcome, check_amounts, code_binary
from riskfactors.design.plan import Plan, Source
from riskfactors.errors import RiskFactorsError


@dataclass(frozen=True)
class Sample:
    """A row of grouped counts stands here twice, as cases and as controls, each with its count for a weight."""

    rows: Integers | slice
    """Where each analysed row stands in the source."""
    outcome: Outcome
    y: Floats
    counts: Floats | None
    """How many people each row stands for; None for one each."""
    flow: Flow

    def __len__(self) -> int:
        return len(self.y)

    def take(self, column: Column) -> Column:
        return column[self.rows]


def draw_sample(source: Source, plan: Plan, outcomes: Sequence[Expression], needed: Sequence[str]) -> Sample:
    """Keep the rows that have an outcome and every needed column."""
    size = len(source.frame)
    if not size:
        raise RiskFactorsError("The data have no rows. Check the file, or the filter that made them.")
    counts = None
    if plan.freq_weights is not None:
        counts = check_amounts(source.column(plan.freq_weights), plan.freq_weights, "frequency weights", whole=True)
    outcome, y, tallies = _read_outcome(source, plan, outcomes, None if counts is None else np.nan_to_num(counts))
    selection = Selection(size, *tallies)
    names = [*(name for each in outcomes for name in each.columns), *plan.design_columns, *source.complete_on, *needed]
    for name in dict.fromkeys(names):
        selection.drop(missing_in(source.column(name)), f"missing {name}")
    if source.eligible is not None:
        selection.drop(~source.eligible, "not in every model")
    people, cases, controls = tallies
    if people is not None:
        selection.drop(people == 0, "a count of zero")
    flow = selection.flow()
    _refuse_empty(flow, outcome)
    kept = selection.kept
    if outcome.grouped:
        both = np.column_stack([cases, controls]) * (1 if kept is None else kept[:, None])
        at = np.flatnonzero(both)
        return Sample(at // 2, outcome, 1.0 - at % 2, both.ravel()[at], flow)
    rows: Any = slice(None) if kept is None else np.flatnonzero(kept)
    return Sample(rows, outcome, y[rows], None if people is None else people[rows], flow)


def _read_outcome(
    source: Source, plan: Plan, outcomes: Sequence[Expression], counts: Floats | None
) -> tuple[Outcome, Floats, tuple[Any, Any, Any]]:
    """The outcome of every row (0 where it is missing), and the people, cases and controls that each stands for."""
    columns = {name: source.column(name) for each in outcomes for name in each.columns}
    known = np.ones(len(source.frame), dtype=bool) if counts is None else counts > 0
    for column in columns.values():
        if (missing := missing_in(column)) is not None:
            known &= ~missing
    if not known.any():
        raise RiskFactorsError(
            f"No row has both a value of '{outcomes[0].name}' and a count above zero. Check the data."
        )
    rows: Any = slice(None) if known.all() else known
    columns = {name: column[rows] for name, column in columns.items()}
    values: list[Values] = [plain_values(each, columns, None if counts is None else counts[rows]) for each in outcomes]

    def everywhere(found: Floats) -> Floats:
        if isinstance(rows, slice):
            return found
        out = np.zeros(len(known))
        out[rows] = found
        return out

    if len(outcomes) == 2:
        if plan.case is not None:
            raise RiskFactorsError(
                "case= does not apply to grouped counts. Put the cases first: cases + controls ~ ..."
            )
        y, others = (everywhere(check_amounts(v, each.name, "counts", whole=True)) for v, each in zip(values, outcomes))
        names = (outcomes[1].name, outcomes[0].name)
        outcome = Outcome(" + ".join(reversed(names)), levels=names, grouped=True)
    else:
        if getattr(values[0], "ndim", 1) > 1:
            raise RiskFactorsError(f"The outcome '{outcomes[0].name}' has several columns. Give it one.")
        outcome, y = code_binary(values[0], outcomes[0].name, plan.case)
        y, others = everywhere(y), everywhere(1 - y)
    if counts is None:
        return outcome, y, (y + others if outcome.grouped else None, y, others)
    return outcome, y, (counts * (y + others) if outcome.grouped else counts, counts * y, counts * others)


def _refuse_empty(flow: Flow, outcome: Outcome) -> None:
    left = flow.analysed
    lacking = "rows" if not left.rows else "cases" if left.cases == 0 else "controls" if left.controls == 0 else None
    if lacking is None:
        return
    lost = "; ".join(f"{reason}: {count.rows:,}" for reason, count in flow.excluded)
    remedy = f"Rows excluded ({lost}). Leave out the variable that costs most." if lost else "Check the outcome column."
    raise RiskFactorsError(f"There are no {lacking} to analyse for the outcome '{outcome.name}'. {remedy}")
