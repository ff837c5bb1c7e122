"""The layout of `rf.tabulate`."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from riskfactors.analysis.contingency.tabulation import Contingency
from riskfactors.analysis.effects.trends import level_scores
from riskfactors.data.values.levels import format_value
from riskfactors.data.values.ordering import known_levels
from riskfactors.document import numbers
from riskfactors.document.table import Block, Bullets, Column, Row, Table
from riskfactors.inference.estimates import Test
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.present.layouts import fits as display
from riskfactors.present.wording import joined


@display.blocks.register(Contingency)
def contingency_blocks(result: Contingency, labels: Mapping[str, str] | None = None) -> list[Block]:
    """The counts, the odds ratios by each method, the tests and the notes."""
    labels = labels or {}
    name, levels = labels.get(result.name, result.name), [format_value(level) for level in result.exposure.levels]
    counts = result.counts
    cells = zip(levels, counts.to_numpy(), (100 * counts / counts.sum()).to_numpy())
    blocks: list[Block] = [
        Table(
            f"Cases and controls by {name}",
            (Column(name, "left"), Column("Cases, n (%)"), Column("Controls, n (%)")),
            tuple(Row((level, *map(count_and_percent, people, shares))) for level, people, shares in cells),
            (f"Case definition: {result.outcome.definition}.",),
        ),
        _odds_ratios(result, levels, joined([labels.get(each, each) for each in result.strata])),
    ]
    tests: list[tuple[str, Any]] = []
    notes, footnotes = list(result.notes), []
    graded = result.exposure.ordered and len(known_levels(result.exposure.levels)) > 2
    if graded or (result.scores is not None and len(levels) > 2):
        try:
            scores = level_scores(result.name, result.exposure, None) if result.scores is None else result.scores
        except RiskFactorsError as error:
            notes.append(f"There is no test of trend. {error}")
        else:
            tests.append((f"Trend ({'Mantel' if result.strata else 'Cochran-Armitage'})", result.trend))
            if unscored := [f"‘{level}’" for level, score in zip(levels, scores) if math.isnan(score)]:
                footnotes.append(f"The test of trend leaves out {joined(unscored)}.")
    for i, test in zip(result.compared, _each(result.homogeneity) if result.strata else ()):
        tests.append((f"Homogeneity (Breslow-Day-Tarone){f', {levels[i]}' * (len(levels) > 2)}", Test._make(test)))
    rows = tuple(
        Row((title, numbers.statistic(test.statistic), numbers.count(test.df), numbers.p_value(test.p_value)))
        for title, test in tests
        if not math.isnan(test.statistic)
    )
    if rows:
        columns = (Column("Test", "left"), *map(Column, ("Chi-square", "df", "p")))
        blocks.append(Table("Tests", columns, rows, tuple(footnotes)))
    return [*blocks, Bullets(tuple(notes), "Notes")] if notes else blocks


def count_and_percent(people: float, percent: float) -> str:
    """`96 (48.0)`. Neither 0 nor 100 is shown unless it is so."""
    share = "<0.1" if 0 < percent < 0.05 else ">99.9" if 99.95 <= percent < 100 - 1e-9 else numbers.fixed(percent, 1)
    return f"{numbers.count(people)} ({share})"


def _each(member: Any) -> list[Any]:
    """A member's numbers for each level against the reference."""
    return member.iloc[:, 1:].to_numpy().tolist() if isinstance(member, pd.DataFrame) else [member]


def _odds_ratios(result: Contingency, levels: list[str], strata: str) -> Table:
    methods = {"Crude": _each(result.odds_ratio), "Crude, exact": _each(result.exact)}
    footnote = "OR, odds ratio; CI, confidence interval. Crude limits are Woolf's; the exact p is Fisher's."
    if strata:
        methods["Mantel-Haenszel"] = _each(result.mantel_haenszel)
        footnote += f" The Mantel-Haenszel estimate is adjusted for {strata}; crude ones ignore the strata."
    rows = []
    for at, i in enumerate(result.compared):
        rows.append(Row((f"{levels[i]} vs {levels[result.exposure.reference]}", "", ""), "heading"))
        for method, found in methods.items():
            value, low, high, p = found[at]
            rows.append(Row((method, numbers.estimate(value, low, high), numbers.p_value(p)), "level", 1))
    columns = (Column("Comparison", "left"), Column(f"OR ({numbers.confidence(result.alpha)} CI)"), Column("p"))
    return Table("Odds ratios", columns, tuple(rows), (footnote,))
