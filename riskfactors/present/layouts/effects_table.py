"""The table of a fit's effects."""

from riskfactors.document import numbers
from riskfactors.document.table import Column, Row, Table
from riskfactors.present.layouts.effects import Effects
from riskfactors.present.wording import capitalised, plural


def effects_table(effects: Effects) -> Table:
    """Each variable's levels with their counts, estimates, intervals and p-values."""
    headers, rows = [*effects.count_columns.values(), effects.header], []
    if is_tested := effects.fit.inference.has_errors:
        headers.append("p")
    for line in effects.lines():
        cells = [line.label, *effects.counts(line.effect), effects.marked(line.effect)]
        if is_tested:
            cells.append(numbers.p_value(line.effect.estimate.p_value) if line.effect else "")
        rows.append(Row(tuple(cells), line.kind, line.depth))
    columns = (Column("Variable", "left"), *map(Column, headers))
    footnotes = (effects.footnote, *effects.test_footnotes, *effects.key(effects.rows, with_p=True), *effects.left_out)
    return Table(capitalised(plural(effects.name)), columns, tuple(rows), footnotes)
