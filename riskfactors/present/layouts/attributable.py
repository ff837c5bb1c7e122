"""Attributable fractions, as percentages with their assumptions."""

from collections.abc import Sequence

from riskfactors.analysis.effects.attributable import AttributableFraction
from riskfactors.document import numbers, printing
from riskfactors.document.cells import SignedCell
from riskfactors.document.table import Block, Bullets, Column, Row, Table
from riskfactors.inference.estimates import RISK_RATIO, Scale
from riskfactors.present.labels import Names
from riskfactors.present.wording import capitalised, joined


def _assumptions(scale: Scale) -> str:
    what = "events" if scale.is_rate else "cases"
    near = "" if scale.is_rate or scale == RISK_RATIO else " that they are close to risk ratios,"
    return (
        f"The share of {what} that would not occur if everyone had the baseline. It assumes that the effects are "
        f"causal and free of confounding,{near} and that the {what} are typical of the population's. "
        "Fractions for different exposures overlap, and must not be added."
    )


def attributable_table(results: Sequence[AttributableFraction], names: Names) -> Table:
    """A row for each fraction. All must have the same confidence level."""
    rows = []
    for result in results:
        first, *others = result.baseline
        exposures = names[first]
        if others:
            exposures = f"{capitalised(joined(list(map(names.prose, result.baseline))))} together"
        baselines = joined([names.level(name, value) for name, value in result.baseline.items()])
        rows.append(Row((exposures, baselines, SignedCell(result.estimate, as_percent=True))))
    header = f"Fraction, % ({numbers.confidence(results[0].alpha)} CI)"
    columns = (Column("Exposure", "left"), Column("Baseline", "left"), Column(header))
    return Table(
        "Population attributable fractions" if len(rows) > 1 else "Population attributable fraction",
        columns,
        tuple(rows),
        (_assumptions(results[0].scale),),
    )


@printing.blocks.register
def _blocks(result: AttributableFraction) -> list[Block]:
    return [
        attributable_table([result], Names(result.labels)),
        *([Bullets(result.notes, "Notes")] if result.notes else []),
    ]
