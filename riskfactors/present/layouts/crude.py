"""The layout of crude and adjusted effects: a paper's main table."""

import math
from collections.abc import Iterator, Mapping, Sequence

from riskfactors.analysis.effects.crude import CrudeEffects
from riskfactors.document import numbers
from riskfactors.document.table import Column, Row, Table
from riskfactors.present.layouts.effects import Effects
from riskfactors.present.wording import capitalised, plural

Tests = Mapping[str, Mapping[str, float]]
"""Columns of p-values that belong to whole variables, such as {"p for trend": {"alcohol": 0.01}}."""


def main_table(
    effects: Effects, tests: Tests, footnotes: Sequence[str] = (), crude: CrudeEffects | None = None
) -> Table:
    """Counts and estimates by level, and tests by variable."""
    rows = []
    for line in effects.lines():
        estimates = [line.effect]
        if crude:
            estimates.insert(0, crude.effects[line.effect.comparison] if line.effect else None)
        p_values = (numbers.p_value(found.get(line.opens, math.nan)) for found in tests.values())
        cells = (line.label, *effects.counts(line.effect), *map(effects.marked, estimates), *p_values)
        rows.append(Row(cells, line.kind, line.depth))
    if crude:
        headers = [f"Crude {effects.header}", f"Adjusted {effects.header}"]
        subject = f"Crude and adjusted {plural(effects.fit.scale.name)}"
        key = [*effects.key([*effects.rows, *crude.effects.values()]), *_about_crude(effects, crude)]
    else:
        headers = [f"Adjusted {effects.header}" if effects.adjusted_for else effects.header]
        subject, key = capitalised(plural(effects.name)), effects.key(effects.rows)
    outcome = effects.fit.outcome.name
    caption = f"{subject} for {effects.names.prose(outcome)}" if outcome in effects.names.labels else subject
    columns = (Column("Variable", "left"), *map(Column, (*effects.count_columns.values(), *headers, *tests)))
    return Table(caption, columns, tuple(rows), (effects.footnote, *key, *footnotes))


def _about_crude(effects: Effects, crude: CrudeEffects) -> Iterator[str]:
    fit = effects.fit
    yield from map(effects.names.reworded, crude.notes)
    if any(fit.variables[name].modifiers for name in effects.variables):
        yield "A crude estimate within a stratum is from a model of the interacting variables alone."
    if fit.method == "firth":
        yield "Crude models were also fitted by Firth's penalised likelihood."
    if fit.options.is_penalised:
        yield "Crude models have the same penalty."
    if fit.options.strata:
        yield "Crude estimates allow for the matching."
