"""The layout of an exposure-wide screen."""

import math

from riskfactors.analysis.screening.findings import INTERVAL_NAMES, Screen, ScreenRow
from riskfactors.document import numbers
from riskfactors.document.cells import Count, EstimateCell
from riskfactors.document.table import Block, Bullets, Column, Row, Table
from riskfactors.messages.parts import Message, Name
from riskfactors.present.wording import capitalised

_METHODS = {"ml": "ML", "firth": "Firth"}
_INTERVALS = {
    "wald": "Wald, limits and p-value from the standard error",
    "profile": "Profile, profile-likelihood limits and likelihood-ratio p-value",
    "penalised profile": "Penalised profile, from Firth's penalised likelihood ratio",
    "scaled profile": "Scaled profile, from the likelihood ratio over the design effect",
    "mid-p": "Mid-p, from the chance of the outcomes seen, than which none is more extreme",
}


def screen_blocks(screen: Screen) -> list[Block]:
    """The model, the tests from the smallest p-value, and what could not be fitted."""
    tests = sum(not math.isnan(row.tested.estimate.p_value) for row in screen.rows)
    facts = (
        f"Adjustment model: {screen.formula}",
        f"Outcome: {screen.outcome.definition}",
        f"Screened: {numbers.counted(len(screen.findings), 'exposure')}, in {numbers.counted(tests, 'test')}",
    )
    blocks: list[Block] = [Bullets(facts, screen.model.title)]
    if fitted := [row for row in screen.rows if not row.finding.reason]:
        blocks.append(_table(screen, sorted(fitted, key=_rank)))
    reasons = [
        Message("{}: {}", Name(name, bare=True), each.reason) for name, each in screen.findings.items() if each.reason
    ]
    for title, items in (("Not estimated", reasons), ("Notes", screen.notes)):
        if items:
            blocks.append(Bullets(tuple(items), title))
    return blocks


def _rank(row: ScreenRow) -> float:
    p_value = row.tested.estimate.p_value
    return math.inf if math.isnan(p_value) else p_value


def _table(screen: Screen, rows: list[ScreenRow]) -> Table:
    labels = ["Exposure", "Level", "Outcome"] if screen.outcome.kind == "nominal" else ["Exposure", "Level"]
    header = f"{capitalised(screen.model.scale.name)} ({numbers.confidence(screen.alpha)} CI)"
    columns = (
        *(Column(name, "left") for name in labels),
        *map(Column, ("N", header, "p", "q")),
        Column("Method", "left"),
        Column("Interval", "left"),
    )
    kinds = {INTERVAL_NAMES[row.tested.estimate.method] for row in rows}
    footnotes = (
        "q is the Benjamini-Hochberg false discovery rate over all rows. ML, maximum likelihood.",
        *(f"{meaning}." for kind, meaning in _INTERVALS.items() if kind in kinds),
    )
    return Table("Each exposure, added alone to the adjustment model", columns, tuple(map(_row, rows)), footnotes)


def _row(row: ScreenRow) -> Row:
    level, estimate, outcome = row.tested
    labels = (row.exposure, level) if outcome is None else (row.exposure, level, str(outcome))
    p_values = map(numbers.p_value, (estimate.p_value, row.q_value))
    methods = _METHODS[row.finding.method], capitalised(INTERVAL_NAMES[estimate.method])
    return Row((*labels, Count(row.finding.nobs or 0), EstimateCell(estimate), *p_values, *methods))
