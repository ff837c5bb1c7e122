"""The layout of `rf.describe`: a paper's Table 1."""

import math
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

import pandas as pd

from riskfactors.document import numbers
from riskfactors.document.table import Column, Row, Table
from riskfactors.present.labels import Names
from riskfactors.present.layouts.contingency import count_and_percent
from riskfactors.present.layouts.effects import MOST_LEVELS
from riskfactors.present.wording import capitalised


def description_table(description: pd.DataFrame, labels: Names | Mapping[str, str] | None = None) -> Table:
    """Each variable by group: n (%), or mean (SD) and median (quartiles), and the number missing."""
    groups, tested = description.attrs["groups"], "p_value" in description
    rows, footnotes = [], []
    if description.missing.any() and description.percent.notna().any():
        footnotes.append("Percentages are of those with a known value.")
    if description["mean"].notna().any():
        footnotes.append("SD, standard deviation; Q1 and Q3, lower and upper quartiles.")
    names = labels if isinstance(labels, Names) else Names({**description.attrs["labels"], **(labels or {})})
    records: Iterator[Any] = description.itertuples()
    for name, own in groupby(records, lambda record: record.variable):
        label = names[name]
        levels = [list(level) for _, level in groupby(own, lambda record: record.level)]
        if len(levels) > MOST_LEVELS:
            footnotes.append(f"{label} is not listed: it has {len(levels):,} levels.")
            continue
        first = levels[0][0]
        p = [numbers.p_value(first.p_value)] if tested else []
        rows.append(Row((f"{label}, n (%)" if first.level else label, *[""] * len(groups), *p), "heading"))
        rows += [Row((*cells, *[""] * tested), "level", 1) for cells in _lines(levels, names)]
    headers = [f"{capitalised(group)} (n = {numbers.count(size)})" for group, size in groups.items()]
    columns = (Column("Characteristic", "left"), *map(Column, headers + ["p"] * tested))
    outcome = description.attrs["outcome"]
    caption = f"Characteristics of {'the observations' if outcome.kind == 'count' else 'the participants'}"
    if outcome.is_binary:
        caption = f"Characteristics of {' and '.join(groups)}"
    elif len(groups) > 1:
        caption += f", by {names.prose(outcome.name)}"
    return Table(caption, columns, tuple(rows), (*footnotes, *map(names.reworded, description.attrs["notes"])))


def _lines(levels: list[list[Any]], names: Names) -> Iterator[list[str]]:
    first = levels[0]
    if first[0].level:
        for level in levels:
            yield [
                names.level(level[0].variable, level[0].level),
                *(count_and_percent(each.n, each.percent) for each in level),
            ]
    else:
        # The spread sets the decimals, so that a variable has the same in every cell, whatever its units.
        # They change at 2, 0.2 and so on, because many variables have a spread near 1.
        spread = max((each.sd for each in first if 0 < each.sd < math.inf), default=2.0)
        decimals = 0 if spread >= 100 else max(numbers.decimals_for(spread / 2), 1)

        def cell(template: str, *values: float) -> str:
            shown = (numbers.fixed(value, decimals) for value in values)
            return numbers.MISSING if math.isnan(values[0]) else template.format(*shown)

        yield ["Mean (SD)", *(cell("{} ({})", each.mean, each.sd) for each in first)]
        yield ["Median (Q1, Q3)", *(cell("{} ({}, {})", each.median, each.q1, each.q3) for each in first)]
    if any(each.missing for each in first):
        yield ["Missing, n", *(numbers.count(each.missing) for each in first)]
