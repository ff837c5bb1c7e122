"""The layout of crude and adjusted effects: a paper's main table."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

import pandas as pd

from riskfactors.model.fitted import Fit
from riskfactors.tables import numbers
from riskfactors.tables.effects import Effects, effects_table
from riskfactors.tables.table import Column, Row, Table
from riskfactors.tables.wording import plural


def crude_table(
    fit: Fit,
    frame: pd.DataFrame,
    labels: Mapping[str, str] | None = None,
    tests: Mapping[str, Mapping[str, float]] | None = None,
) -> Table:
    """Lay out the result of `analysis.crude.crude_effects`.

    `tests` adds columns of p-values that belong to whole variables, such as {"p for trend": {"alcohol": 0.01}}.
    """
    records: tuple[Any, ...] = tuple(frame.itertuples(index=False))
    effects = Effects(fit, records, {**fit.labels, **(labels or {})}, frame.attrs["alpha"], frame.attrs["interval"], ())
    adjusted, tests = effects_table(effects), tests or {}
    crude, extra = [], []
    for name, own in groupby(records, lambda record: record.variable):
        for i, line in enumerate(replace(effects, rows=tuple(own)).lines()):
            row = line.effect
            crude.append(
                effects.estimate(row and row._replace(estimate=row.crude, ci_low=row.crude_low, ci_high=row.crude_high))
            )
            extra.append(["" if i else numbers.p_value(found.get(name, math.nan)) for found in tests.values()])
    rows = tuple(
        Row((*row.cells[:-2], alone, *row.cells[-2:], *more), row.kind, row.depth)
        for row, alone, more in zip(adjusted.rows, crude, extra)
    )
    headers = (f"Crude {effects.header}", f"Adjusted {effects.header}", "p", *tests)
    columns = (*adjusted.columns[:-2], *map(Column, headers))
    footnotes = (*adjusted.footnotes, *frame.attrs["notes"])
    if frame.attrs["crude_rows"] == "all":
        footnotes += ("The counts are those of the adjusted model.",)
    return Table(f"Crude and adjusted {plural(fit.scale.name)}", columns, rows, footnotes)
