"""A dose-response curve at a few of its points."""

import math
from collections.abc import Mapping

from riskfactors.analysis.curves import DoseResponse
from riskfactors.model.effects import shown
from riskfactors.model.results import Scale, Test
from riskfactors.tables import display, numbers
from riskfactors.tables.table import Block, Bullets, Column, Row, Table
from riskfactors.tables.wording import capitalised


def effect_header(scale: Scale, alpha: float) -> str:
    """`Odds ratio (95% CI)`."""
    return f"{capitalised(scale.name)} ({numbers.confidence(alpha)} CI)"


def signed_estimate(value: float, low: float, high: float, decimals: int) -> str:
    """A measure that has no units and may be negative: `2.58 (−0.91 to 9.60)`."""
    point, lower, upper = (numbers.fixed(number, decimals) for number in (value, low, high))
    return f"{point} ({lower}{'–' if low >= 0 else ' to '}{upper})"


def stated_p(p: float) -> str:
    """`p = 0.03`, or `p < 0.001`."""
    text = numbers.p_value(p)
    return f"p {text[0]} {text[1:]}" if text.startswith(("<", ">")) else f"p = {text}"


def stated_test(test: Test) -> str:
    """`4.21 on 1 df, p = 0.040`."""
    if math.isnan(test.p_value):
        return "not available"
    return f"{numbers.statistic(test.statistic)} on {test.df} df, {stated_p(test.p_value)}"


def dose_label(result: DoseResponse, labels: Mapping[str, str] | None = None) -> str:
    return {**result.fit.labels, **(labels or {})}.get(result.variable, result.variable)


def dose_response_table(result: DoseResponse, labels: Mapping[str, str] | None = None) -> Table:
    """The effect at the baseline and at five centiles, with both tests."""
    scale, name = result.fit.scale, dose_label(result, labels)
    rows = tuple(
        Row((shown(value), "Reference"), "reference")
        if value == result.baseline
        else Row((shown(value), numbers.estimate(effect, low, high, scale.is_ratio)))
        for value, effect, low, high in result.points.itertuples(index=False)
    )
    tests = {"any association": result.overall, "non-linearity": result.nonlinearity}
    footnotes = tuple(f"{result.test_name} of {what}: {stated_test(test)}." for what, test in tests.items() if test.df)
    columns = (Column(name, "left"), Column(effect_header(scale, result.alpha)))
    return Table(f"Dose-response for {name}, against {shown(result.baseline)}", columns, rows, footnotes)


@display.blocks.register
def _blocks(result: DoseResponse) -> list[Block]:
    return [dose_response_table(result), *([Bullets(result.notes, "Notes")] if result.notes else [])]
