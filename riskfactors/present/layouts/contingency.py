"""The layout of `rf.tabulate`."""

import math

from riskfactors.analysis.contingency.tabulation import Contingency
from riskfactors.data.values.levels import format_value
from riskfactors.data.values.ordering import known_levels
from riskfactors.document import numbers, printing
from riskfactors.document.cells import CountAndPercent, EstimateCell
from riskfactors.document.table import Block, Bullets, Column, Row, Table
from riskfactors.inference.estimates import IntervalKind, Test
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.notes import Note
from riskfactors.present.wording import joined


@printing.blocks.register(Contingency)
def contingency_blocks(result: Contingency) -> list[Block]:
    """The counts, the odds ratios by each method, the tests and the notes."""
    levels, notes = [format_value(level) for level in result.exposure.levels], list(result.notes)
    tests, footnotes = list[tuple[str, Test]](), []
    graded = result.exposure.ordered and len(known_levels(result.exposure.levels)) > 2
    if graded or (result.scores is not None and len(levels) > 2):
        try:
            tests.append((f"Trend ({'Mantel' if result.strata else 'Cochran-Armitage'})", result.trend))
        except RiskFactorsError as error:
            notes.append(Note("trend", "There is no test of trend. {}", error.message))
        else:
            if unscored := [f"‘{level}’" for level, score in zip(levels, result.trend_scores) if math.isnan(score)]:
                footnotes.append(f"The test of trend leaves out {joined(unscored)}.")
    for i, test in zip(result.compared, result.homogeneity_tests if result.strata else ()):
        title = "Homogeneity (Breslow-Day-Tarone)"
        tests.append((f"{title}, {levels[i]}" if len(levels) > 2 else title, test))
    blocks: list[Block] = [_counts(result), _odds_ratios(result, levels)]
    rows = tuple(
        Row((title, numbers.statistic(test.statistic), numbers.count(test.df), numbers.p_value(test.p_value)))
        for title, test in tests
        if not math.isnan(test.statistic)
    )
    if rows:
        columns = (Column("Test", "left"), *map(Column, ("Chi-square", "df", "p")))
        blocks.append(Table("Tests", columns, rows, tuple(footnotes)))
    return [*blocks, Bullets(tuple(notes), "Notes")] if notes else blocks


def _counts(result: Contingency) -> Table:
    counts = result.level_counts
    cases, controls, rows = sum(each.cases for each in counts), sum(each.controls for each in counts), []
    for each in counts:
        cells = (CountAndPercent(n, 100 * n / total) for n, total in ((each.cases, cases), (each.controls, controls)))
        rows.append(Row((format_value(each.level), *cells)))
    return Table(
        f"Cases and controls by {result.name}",
        (Column(result.name, "left"), Column("Cases, n (%)"), Column("Controls, n (%)")),
        tuple(rows),
        (f"Case definition: {result.outcome.definition}.",),
    )


def _odds_ratios(result: Contingency, levels: list[str]) -> Table:
    methods = {"Crude": result.crude_estimates, "Crude, exact": result.exact_estimates}
    limits = "Woolf's"
    if any(each.method is IntervalKind.EXACT for each in result.crude_estimates):
        limits = "Woolf's, or exact where a cell is zero"
    footnote = f"OR, odds ratio; CI, confidence interval. Crude limits are {limits}; the exact p is Fisher's."
    if result.strata:
        methods["Mantel-Haenszel"] = result.common_estimates
        strata = joined(result.strata)
        footnote += f" The Mantel-Haenszel estimate is adjusted for {strata}; crude ones ignore the strata."
    rows, base = [], result.level_counts[result.exposure.reference]
    for at, i in enumerate(result.compared):
        rows.append(Row((f"{levels[i]} vs {levels[result.exposure.reference]}", "", ""), "heading"))
        counts = (result.level_counts[i].cases, result.level_counts[i].controls, base.cases, base.controls)
        for method, found in methods.items():
            cell = EstimateCell(found[at], rests_on=counts)
            rows.append(Row((method, cell, numbers.p_value(found[at].p_value)), "level", 1))
    columns = (Column("Comparison", "left"), Column(f"OR ({numbers.confidence(result.alpha)} CI)"), Column("p"))
    return Table("Odds ratios", columns, tuple(rows), (footnote,))
