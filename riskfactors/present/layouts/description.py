"""The layout of `rf.describe`: a paper's Table 1."""

import math
from collections.abc import Iterator, Sequence

from riskfactors.analysis.descriptive.records import Characteristic, Description, GroupSummary
from riskfactors.document import numbers
from riskfactors.document.cells import Cell, Count, CountAndPercent
from riskfactors.document.table import Column, Row, Table
from riskfactors.present.labels import Names
from riskfactors.present.layouts.effects import MOST_LEVELS
from riskfactors.present.wording import capitalised

_FEWEST_FOR_MEAN = 3
"""A mean and a standard deviation give away the values of one or two people."""
_FEWEST_FOR_QUARTILES = 5
"""The quartiles of fewer people are worked out from the least and the greatest value."""


def description_table(description: Description, names: Names) -> Table:
    """Each variable by group: n (%), or mean (SD) and median (quartiles), and the number missing."""
    headers = [f"{capitalised(group)} (n = {numbers.count(size)})" for group, size in description.groups.items()]
    if description.is_tested:
        headers.append("p")

    def filled(*cells: Cell) -> tuple[Cell, ...]:
        return (*cells, *("" for _ in headers[len(cells) - 1 :]))

    rows, footnotes = [], list(_explanations(description.characteristics))
    for each in description.characteristics:
        label = names[each.name]
        if len(each.lines) > MOST_LEVELS:
            footnotes.append(f"{label} is not listed: it has {len(each.lines):,} levels.")
            continue
        heading = list(filled(f"{label}, n (%)" if each.is_categorical else label))
        if description.is_tested:
            heading[-1] = numbers.p_value(each.p_value)
        rows.append(Row(tuple(heading), "heading"))
        rows += [Row(filled(*cells), "level", 1) for cells in _lines(each, names)]
    columns = (Column("Characteristic", "left"), *map(Column, headers))
    footnotes += map(names.reworded, description.notes)
    return Table(_caption(description, names), columns, tuple(rows), tuple(footnotes))


def _caption(description: Description, names: Names) -> str:
    outcome = description.outcome
    if outcome.is_binary:
        return f"Characteristics of {' and '.join(description.groups)}"
    caption = f"Characteristics of {'the observations' if outcome.kind == 'count' else 'the participants'}"
    return f"{caption}, by {names.prose(outcome.name)}" if len(description.groups) > 1 else caption


def _explanations(characteristics: Sequence[Characteristic]) -> Iterator[str]:
    has_missing = any(group.missing for each in characteristics for group in each.lines[0])
    if has_missing and any(each.is_categorical for each in characteristics):
        yield "Percentages are of those with a known value."
    sizes = [group.n for each in characteristics if not each.is_categorical for group in each.lines[0] if group.n]
    if sizes:
        yield "SD, standard deviation; Q1 and Q3, lower and upper quartiles."
    if sizes and min(sizes) < _FEWEST_FOR_QUARTILES:
        yield "A summary is withheld where it is of so few people that it would give away their own values."


def _lines(characteristic: Characteristic, names: Names) -> Iterator[list[Cell]]:
    first = characteristic.lines[0]
    if characteristic.is_categorical:
        for line in characteristic.lines:
            yield [names.level(characteristic.name, line[0].level), *map(_share, line)]
    else:
        # The spread sets the decimals, so that a variable has the same in every cell, whatever its units.
        # They change at 2, 0.2 and so on, because many variables have a spread near 1.
        spread = max((each.sd for each in first if 0 < each.sd < math.inf), default=2.0)
        decimals = 0 if spread >= 100 else max(numbers.decimals_for(spread / 2), 1)
        yield ["Mean (SD)", *(_mean(each, decimals) for each in first)]
        yield ["Median (Q1, Q3)", *(_median(each, decimals) for each in first)]
    if any(each.missing for each in first):
        yield ["Missing, n", *(Count(each.missing) for each in first)]


def _share(group: GroupSummary) -> Cell:
    return Count(group.n) if math.isnan(group.percent) else CountAndPercent(group.n, group.percent)


def _mean(group: GroupSummary, decimals: int) -> str:
    if group.n < _FEWEST_FOR_MEAN:
        return numbers.MISSING
    return f"{numbers.fixed(group.mean, decimals)} ({numbers.fixed(group.sd, decimals)})"


def _median(group: GroupSummary, decimals: int) -> str:
    if group.n < _FEWEST_FOR_QUARTILES:
        return numbers.MISSING
    median, q1, q3 = (numbers.fixed(value, decimals) for value in (group.median, group.q1, group.q3))
    return f"{median} ({q1}, {q3})"
