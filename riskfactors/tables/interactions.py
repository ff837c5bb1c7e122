"""An interaction, laid out as Knol and VanderWeele (2012) recommend."""

from collections.abc import Mapping

from riskfactors.analysis.interactions import Interaction
from riskfactors.tables import display, numbers
from riskfactors.tables.curves import effect_header, signed_estimate, stated_test
from riskfactors.tables.table import Block, Bullets, Column, Row, Table

_MEASURES = {
    "interaction_contrast": ("Interaction contrast", False),
    "multiplicative": ("Multiplicative interaction", True),
    "reri": ("RERI", False),
    "attributable_proportion": ("Attributable proportion", False),
    "synergy_index": ("Synergy index", True),
}


def interaction_tables(result: Interaction, labels: Mapping[str, str] | None = None) -> list[Table]:
    """The joint effects, the effects within strata, and the measures of interaction."""
    names = {result.a: result.a, result.b: result.b, **result.fit.labels, **(labels or {})}
    return [_joint(result, names), _within(result, names), _measures(result, names)]


@display.blocks.register
def _blocks(result: Interaction) -> list[Block]:
    return [*interaction_tables(result), *([Bullets(result.notes, "Notes")] if result.notes else [])]


def _joint(result: Interaction, names: Mapping[str, str]) -> Table:
    table, scale = result.table, result.fit.scale
    counted = [name for name in ("cases", "controls", "people") if name in table and table[name].notna().any()]
    rows = []
    for row in table.to_dict("records"):
        is_reference = (row["a"], row["b"]) == result.reference
        effect = numbers.estimate(row[scale.column], row["ci_low"], row["ci_high"], scale.is_ratio)
        counts = (numbers.count(row[name]) for name in counted)
        cells = (row["a"], row["b"], *counts, "Reference" if is_reference else effect, numbers.p_value(row["p_value"]))
        rows.append(Row(cells, "reference" if is_reference else "level"))
    a, b = names[result.a], names[result.b]
    headers = (*map(str.capitalize, counted), effect_header(scale, result.alpha), "p")
    columns = (Column(a, "left"), Column(b, "left"), *map(Column, headers))
    return Table(f"Joint effects of {a} and {b}", columns, tuple(rows))


def _within(result: Interaction, names: Mapping[str, str]) -> Table:
    scale, rows = result.fit.scale, []
    for (variable, level, baseline), strata in result.within.groupby(["variable", "level", "baseline"], sort=False):
        rows.append(Row((f"{names[variable]}: {level} vs {baseline}", "", ""), "heading"))
        for *_, modifier, given, value, low, high, p in strata.itertuples():
            effect = numbers.estimate(value, low, high, scale.is_ratio)
            rows.append(Row((f"{names[modifier]} = {given}", effect, numbers.p_value(p)), depth=1))
    columns = (Column("Comparison", "left"), Column(effect_header(scale, result.alpha)), Column("p"))
    return Table("Effects within strata", columns, tuple(rows))


def _measures(result: Interaction, names: Mapping[str, str]) -> Table:
    pairs, rows = result.measures.groupby(["a", "b"], sort=False), []
    for (a, b), measures in pairs:
        if len(pairs) > 1:
            rows.append(Row((f"{names[result.a]} = {a}, {names[result.b]} = {b}", "", ""), "heading"))
        for *_, measure, value, low, high, p in measures.itertuples():
            name, is_ratio = _MEASURES[measure]
            text = numbers.estimate(value, low, high, is_ratio)
            if measure in ("reri", "attributable_proportion"):
                text = signed_estimate(value, low, high, 2)
            cells = (name, text, numbers.p_value(p))
            rows.append(Row(cells, depth=int(len(pairs) > 1)))
    footnotes = [f"{result.test_name} of the product: {stated_test(result.test)}."]
    if "reri" not in result.refusals:
        footnotes.append(
            "RERI, relative excess risk due to interaction. If the effects add, it and the attributable proportion "
            "are 0 (MOVER limits), and the synergy index is 1."
        )
        if result.fit.scale.column == "odds_ratio":
            footnotes.append("The additive measures assume a rare outcome, so that odds ratios are near risk ratios.")
    columns = (Column("Measure", "left"), Column(f"Estimate ({numbers.confidence(result.alpha)} CI)"), Column("p"))
    return Table("Measures of interaction", columns, tuple(rows), tuple(footnotes))
