"""A dose-response curve at a few of its points."""

from collections.abc import Sequence

from riskfactors.analysis.effects.dose_response import DoseResponse
from riskfactors.data.values.levels import format_value
from riskfactors.document import numbers
from riskfactors.document.table import Block, Bullets, Column, Row, Table
from riskfactors.present.labels import Names, names_of
from riskfactors.present.layouts import fits as display
from riskfactors.present.wording import effect_header, interval_name


def dose_response_table(results: Sequence[DoseResponse], names: Names) -> Table:
    """One variable's effect at the baseline and at five centiles, with both tests. Each curve has a column."""
    first = results[0]
    scale, name, rows = first.fit.scale, first.variable, []
    for points in zip(*(result.points.to_numpy().tolist() for result in results)):
        value = points[0][0]
        cells = [
            "Reference" if value == first.baseline else numbers.estimate(x, low, high, scale.is_ratio)
            for _, x, low, high in points
        ]
        rows.append(Row((format_value(value), *cells), "reference" if value == first.baseline else "level"))
    header, columns, footnotes = effect_header(first.fit, first.alpha), [Column(names[name], "left")], []
    for result in results:
        setting = names.setting(result.at.items())
        columns.append(Column(setting, span=header) if setting else Column(header))
        where = f" {names.where(result.at.items())}" if setting else ""
        for what, test in (("any association", result.overall), ("non-linearity", result.nonlinearity)):
            if test.df:
                footnotes.append(f"{result.test_name} of {what}{where}: {numbers.stated_test(test)}.")
    if first.interval == "profile":
        footnotes.append(f"The effects have {interval_name(first.fit, first.interval)} limits.")
    caption = f"Dose-response for {names.prose(name)}, compared with {names.value(name, first.baseline)}"
    return Table(caption, tuple(columns), tuple(rows), tuple(footnotes))


@display.blocks.register
def _blocks(result: DoseResponse) -> list[Block]:
    return [
        dose_response_table([result], names_of(result.fit)),
        *([Bullets(result.notes, "Notes")] if result.notes else []),
    ]
