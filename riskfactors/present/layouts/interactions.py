"""An interaction, laid out as Knol and VanderWeele (2012) recommend."""

from collections.abc import Iterator

from riskfactors.analysis.effects.interactions import Interaction
from riskfactors.document import numbers
from riskfactors.document.table import Block, Bullets, Column, Row, Table
from riskfactors.present.labels import Names, names_of
from riskfactors.present.layouts import fits as display
from riskfactors.present.layouts.effects import time_name
from riskfactors.present.wording import interval_name, plural, unit

_MEASURES = {
    "interaction_contrast": ("Interaction contrast", False),
    "multiplicative": ("Multiplicative interaction", True),
    "reri": ("RERI", False),
    "attributable_proportion": ("Attributable proportion", False),
    "synergy_index": ("Synergy index", True),
}


def interaction_table(result: Interaction, names: Names) -> Table:
    """The joint effects, the effects within strata, and the measures of interaction."""
    table, scale = result.table, result.fit.scale
    words = {"cases": "Cases", "controls": f"{scale.control.capitalize()}s", "people": unit(result.fit)[1].capitalize()}
    if scale.is_rate:
        words = {"events": "Events", "time": time_name(result.fit, names)}
    counted = [name for name in words if name in table and table[name].notna().any()]
    rows = [*_joint(result, names, counted)]
    for row in (*_within(result, names), *_measures(result, names)):
        rows.append(Row((row.cells[0], *[""] * len(counted), *row.cells[1:]), row.kind, row.depth))
    footnotes = [
        f"The effects are {plural(scale.name)}. {result.test_name} of the product: {numbers.stated_test(result.test)}."
    ]
    if result.interval == "profile":
        footnotes.append(
            f"The effects have {interval_name(result.fit, result.interval)} limits and likelihood-ratio p-values."
        )
    if "reri" not in result.refusals:
        footnotes.append(
            "RERI, relative excess risk due to interaction. If the effects multiply, the multiplicative interaction "
            "is 1. If they add, RERI and the attributable proportion are 0 (MOVER limits), and the synergy index is 1."
        )
        if scale.name in ("odds ratio", "hazard ratio"):
            footnotes.append(
                f"The additive measures assume a rare outcome, so that {plural(scale.name)} are near risk ratios."
            )
    headers = (
        *(words[name] for name in counted),
        f"Estimate ({numbers.confidence(result.alpha)} CI)",
        "p",
    )
    columns = (Column("Comparison", "left"), *map(Column, headers))
    caption = f"Interaction of {names.prose(result.a)} and {names.prose(result.b)}"
    return Table(caption, columns, tuple(rows), tuple(footnotes))


@display.blocks.register
def _blocks(result: Interaction) -> list[Block]:
    return [
        interaction_table(result, names_of(result.fit)),
        *([Bullets(result.notes, "Notes")] if result.notes else []),
    ]


def _joint(result: Interaction, names: Names, counted: list[str]) -> Iterator[Row]:
    scale, blank = result.fit.scale, [""] * (len(counted) + 2)
    yield Row(("Joint effects", *blank), "heading")
    for b, rows in result.table.groupby("b", sort=False):
        yield Row((names.setting([(result.b, b)]), *blank), "heading", 1)
        for row in rows.to_dict("records"):
            is_reference = (row["a"], b) == result.reference
            effect = numbers.estimate(row[scale.column], row["ci_low"], row["ci_high"], scale.is_ratio)
            counts = (numbers.count(row[name]) for name in counted)
            cells = (*counts, "Reference" if is_reference else effect, numbers.p_value(row["p_value"]))
            yield Row((names.setting([(result.a, row["a"])]), *cells), "reference" if is_reference else "level", 2)


def _within(result: Interaction, names: Names) -> Iterator[Row]:
    yield Row(("Effects within strata", "", ""), "heading")
    for key, strata in result.within.groupby(["variable", "level", "baseline"], sort=False):
        name, level, baseline = map(str, key)
        yield Row((f"{names.setting([(name, level)])} vs {names.level(name, baseline)}", "", ""), "heading", 1)
        for *_, modifier, given, value, low, high, p in strata.itertuples():
            effect = numbers.estimate(value, low, high, result.fit.scale.is_ratio)
            yield Row((names.setting([(modifier, given)]), effect, numbers.p_value(p)), depth=2)


def _measures(result: Interaction, names: Names) -> Iterator[Row]:
    yield Row(("Measures of interaction", "", ""), "heading")
    pairs = result.measures.groupby(["a", "b"], sort=False)
    for (a, b), measures in pairs:
        if len(pairs) > 1:
            yield Row((names.setting([(result.a, a), (result.b, b)]), "", ""), "heading", 1)
        for *_, measure, value, low, high, p in measures.itertuples():
            name, is_ratio = _MEASURES[measure]
            text = numbers.estimate(value, low, high, is_ratio)
            if measure in ("reri", "attributable_proportion"):
                text = numbers.signed_estimate(value, low, high, 2)
            yield Row((name, text, numbers.p_value(p)), depth=1 + (len(pairs) > 1))
