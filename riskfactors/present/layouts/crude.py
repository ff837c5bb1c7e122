"""The layout of crude and adjusted effects: a paper's main table."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from riskfactors.document import numbers
from riskfactors.document.table import Column, Row, Table
from riskfactors.model.fit import Fit
from riskfactors.present.labels import Labels, names_of
from riskfactors.present.layouts.effects import Effects
from riskfactors.present.wording import capitalised, plural

Tests = Mapping[str, Mapping[str, float]]
"""Columns of p-values that belong to whole variables, such as {"p for trend": {"alcohol": 0.01}}."""


def crude_table(fit: Fit, frame: pd.DataFrame, labels: Labels = None, tests: Tests | None = None) -> Table:
    """Lay out the result of `analysis.crude.crude_effects`."""
    records, names = tuple(frame.itertuples(index=False)), names_of(fit, labels)
    effects = Effects(fit, records, names, frame.attrs["alpha"], frame.attrs["interval"], ())
    footnotes = list(map(names.reworded, frame.attrs["notes"]))
    if any(fit.variables[row.variable].modifiers for row in effects.rows if row.variable in fit.variables):
        footnotes.append("A crude estimate within a stratum is from a model of the interacting variables alone.")
    if fit.method == "firth" and fit.options.method != "firth":
        footnotes.append("Crude models that are not separated were fitted by maximum likelihood, without a penalty.")
    if fit.options.is_penalised:
        footnotes.append("Crude models have the same penalty.")
    if fit.options.strata:
        footnotes.append("Crude estimates allow for the matching.")
    if frame.attrs["crude_rows"] == "all":
        footnotes.append("The counts are those of the adjusted model.")
    return main_table(effects, tests or {}, footnotes, crude=True)


def crude_of(effect: Any) -> Any:
    """A row of `crude_effects` with its crude numbers in the place of the adjusted ones."""
    return effect and effect._replace(
        estimate=effect.crude, ci_low=effect.crude_low, ci_high=effect.crude_high, interval=effect.crude_interval
    )


def main_table(effects: Effects, tests: Tests, footnotes: Sequence[str] = (), crude: bool = False) -> Table:
    """Counts and estimates by level, and tests by variable."""
    rows = []
    for line in effects.lines():
        estimates = [crude_of(line.effect), line.effect] if crude else [line.effect]
        p_values = (numbers.p_value(found.get(line.opens, math.nan)) for found in tests.values())
        cells = (line.label, *effects.counts(line), *map(effects.marked, estimates), *p_values)
        rows.append(Row(cells, line.kind, line.depth))
    kinds = ["Crude ", "Adjusted "] if crude else ["Adjusted " * bool(effects.adjusted_for)]
    headers = (*effects.count_columns.values(), *(kind + effects.header for kind in kinds), *tests)
    subject = f"Crude and adjusted {plural(effects.fit.scale.name)}" if crude else capitalised(plural(effects.name))
    outcome = effects.fit.outcome.name
    caption = f"{subject} for {effects.names.prose(outcome)}" if outcome in effects.names.labels else subject
    columns = (Column("Variable", "left"), *map(Column, headers))
    key = effects.key([*effects.rows, *map(crude_of, effects.rows if crude else ())])
    return Table(caption, columns, tuple(rows), (effects.footnote, *key, *footnotes))
