"""Events, time at risk and crude rates: the Table 1 of a study of rates."""

import math

from riskfactors.arrays import Floats
from riskfactors.document import numbers
from riskfactors.document.cells import Cell, Count
from riskfactors.document.table import Column, Row, Table
from riskfactors.messages.disclosure import rule_of
from riskfactors.model.effects.summaries import level_rates
from riskfactors.model.fit import Fit
from riskfactors.present.labels import Names
from riskfactors.present.layouts.listed_effects import MOST_LEVELS
from riskfactors.present.layouts.time_at_risk import time_column, time_name


def rates_table(fit: Fit, names: Names) -> Table:
    """Each level of each categorical variable, on the analysed rows."""
    total, time = level_rates(fit, []), time_name(fit, names)
    per = 10 ** max(math.ceil(math.log10(total[1] / total[0])), 0)

    def cells(sums: Floats) -> tuple[Cell, Cell, Cell]:
        events = rule.rounded(sums[0]) if (rule := rule_of(fit)) else sums[0]
        return Count(float(sums[0])), numbers.count(sums[1]), numbers.significant(per * events / sums[1])

    rows = [Row(("All", *cells(total)), "heading")]
    for name, variable in fit.variables.items():
        if 0 < len(variable.levels) <= MOST_LEVELS:
            rows.append(Row((names[name], "", "", ""), "heading"))
            sums = level_rates(fit, [variable])
            rows += [Row((names.level(name, x), *cells(own)), depth=1) for x, own in zip(variable.levels, sums)]
    columns = (
        Column("Characteristic", "left"),
        *map(Column, ("Events", time, f"Rate per {per:,}" if per > 1 else "Rate")),
    )
    column = time_column(fit)
    footnote = f"Rates are crude: events divided by {names.prose(column) if column else time}"
    footnote += ", without the sampling weights." if fit.options.sampling_weights else "."
    if fit.options.strata:
        footnote += " Only strata with an event are counted, so these are not a population's rates."
    return Table("Events, time at risk and rates", columns, tuple(rows), (footnote,))
