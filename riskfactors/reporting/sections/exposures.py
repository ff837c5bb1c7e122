"""Confounding and attributable fractions, for the named exposures."""

import math
from collections.abc import Iterator
from typing import Any

from riskfactors.analysis.effects.attributable import attributable_fraction, has_fractions
from riskfactors.analysis.effects.confounders import NON_COLLAPSIBLE, covariates_of, without_each
from riskfactors.analysis.refitting import require_fit
from riskfactors.document import numbers
from riskfactors.document.table import Bullets, Column, Row, Table
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.present.layouts.attributable import attributable_table
from riskfactors.present.layouts.crude import crude_of
from riskfactors.present.wording import plural, unit
from riskfactors.reporting.context import Context
from riskfactors.reporting.sections.parts import Method, Parts, too_large

_MOST_COVARIATES = 6


def comparison(context: Context, effect: Any) -> str:
    """What one effect compares, in full: `Alcohol (g/day): 40–79 vs 0–39`."""
    names, name = context.names, effect.variable
    variable = context.fit.variables[name]
    text = f"{names[name]}: {context.effects.level(effect)}"
    if effect.kind == "slope":
        text = f"{names.without_unit(name)}, {context.effects.level(effect)}"
    elif variable.levels:
        text += f" vs {names.level(name, variable.levels[variable.reference])}"
    return f"{text}, {names.where(effect.setting)}" if effect.setting else text


def confounding(context: Context) -> Parts:
    fit = context.fit
    covariates = {name: covariates_of(fit, fit.variables[name]) for name in context.exposures if name in context.listed}
    if not any(covariates.values()):
        return
    require_fit(fit, "rf.confounding")
    if not context.affords(len({each.name for found in covariates.values() for each in found})):
        raise RiskFactorsError(too_large("rf.confounding"))
    frame = context.crude
    frame = frame[frame.variable.isin([name for name in covariates if covariates[name]]) & (frame.kind != "reference")]
    notes: list[str] = []
    without = dict(without_each(fit, frame, context.units, context.alpha, context.interval, notes))
    rows: list[Row] = []
    for effect in frame.itertuples():
        others = {
            name: next(found.loc[[effect.Index]].itertuples())
            for name, found in without.items()
            if effect.Index in found.index
        }
        rows += _changes(context, effect, others)
    footnotes = [f"Every model is of the same {unit(fit)[1]}. Change is from the fully adjusted estimate."]
    shown = [row for each in (frame, *without.values()) for row in each.itertuples()]
    footnotes += context.effects.key([*shown, *map(crude_of, frame.itertuples())])
    if max(map(len, covariates.values())) > _MOST_COVARIATES:
        footnotes.append(f"Only the {_MOST_COVARIATES} covariates that move each estimate most are shown.")
    if len(separated := [note for note in notes if "is separated" in note]) > 1:
        notes = [note for note in notes if note not in separated]
        footnotes.append("Models that are separated were fitted by Firth's penalised likelihood.")
    footnotes += [NON_COLLAPSIBLE] * (fit.scale.name == "odds ratio")
    columns = (Column("Model", "left"), Column(context.effects.header), Column("Change, %"))
    caption = f"Change in the {plural(fit.scale.name)} when covariates are left out"
    yield Table(caption, columns, tuple(rows), (*footnotes, *context.further_notes(notes)))
    yield Method("Confounding was assessed by the change in each exposure's estimate when each covariate was left out.")


def _changes(context: Context, effect: Any, without: dict[str, Any]) -> Iterator[Row]:
    def change(other: Any) -> float:
        return 100 * (other.estimate - effect.estimate) / (abs(effect.estimate) or math.nan)

    def row(label: str, other: Any) -> Row:
        size = change(other)
        return Row((label, context.effects.marked(other), "+" * (size >= 0.5) + numbers.fixed(size, 0)), depth=1)

    yield Row((comparison(context, effect), "", ""), "heading")
    yield Row(("Fully adjusted", context.effects.marked(effect), ""), depth=1)
    largest = sorted(without, key=lambda name: -abs(change(without[name])))[:_MOST_COVARIATES]
    yield from (row(f"Without {context.names.prose(name)}", without[name]) for name in without if name in largest)
    if len(without) > 1:
        yield row("Crude", crude_of(effect))


def attributable_fractions(context: Context) -> Parts:
    if not context.exposures or not has_fractions(context.fit):
        return
    require_fit(context.fit, "rf.attributable_fraction")
    results, notes = [], []
    for name in context.exposures:
        try:
            results.append(attributable_fraction(context.fit, name, alpha=context.alpha))
        except RiskFactorsError as error:
            cause, asks, _ = str(error).partition(" Say what everyone")
            remedy = " rf.attributable_fraction gives one for a stated baseline." if asks else ""
            notes.append(f"No fraction is given for '{name}'. {cause}{remedy}")
    if len(results) > 1:
        together = [name for result in results for name in result.baseline]
        results.append(attributable_fraction(context.fit, together, alpha=context.alpha))
    if not results:
        raise RiskFactorsError(" ".join(notes))
    yield attributable_table(results, context.names)
    if further := context.further_notes([*notes, *(note for result in results for note in result.notes)]):
        yield Bullets(further, "Notes")
    source = "the events at each exposure" if context.fit.scale.is_rate else "the exposure of the cases"
    yield Method(
        f"Population attributable fractions were estimated from {source} (Bruzzi and others 1985), "
        "with limits by the delta method."
    )
