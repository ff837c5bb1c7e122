"""Whether the findings outlast other methods, other rows, and confounding that was not measured."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from riskfactors.analysis.effects.crude import crude_effects
from riskfactors.analysis.effects.e_values import e_value
from riskfactors.document import numbers
from riskfactors.document.table import Column, Paragraph, Row, Table
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model.fit import Fit
from riskfactors.model.refitting import refit
from riskfactors.present.layouts.crude import crude_of
from riskfactors.present.layouts.effects import effects_of
from riskfactors.present.wording import capitalised, interval_name, plural
from riskfactors.reporting.context import Context
from riskfactors.reporting.sections.exposures import comparison
from riskfactors.reporting.sections.parts import Method, Parts, attempt, too_large

_DIFFERENT = 0.1
_REFITS_A_PROFILE = 4


def sensitivity(context: Context) -> Parts:
    if context.featured.rows:
        yield from attempt(context, "The comparison of methods", other_methods(context))
        yield from attempt(context, "Crude estimates on all rows", all_rows(context))
        yield from e_values(context)


def _estimated(rows: Sequence[Any]) -> list[Any]:
    return [row for row in rows if row.kind != "reference"]


def other_methods(context: Context) -> Parts:
    fit, own = context.fit, _estimated(context.featured.rows)
    if not fit.inference.has_likelihood or fit.model.is_linear:
        return
    if not context.affords(len(own) * _REFITS_A_PROFILE, firth=True):
        raise RiskFactorsError(too_large('interval="profile" or method="firth"'))
    variables = list(dict.fromkeys(row.variable for row in own))

    def by(model: Fit, interval: str) -> list[Any]:
        rows = effects_of(model, context.alpha, interval, context.units, context.names, variables).rows
        return _estimated(sorted(rows, key=lambda row: variables.index(row.variable)))

    found = {interval_name(fit, interval): by(fit, interval) for interval in ("wald", "profile")}
    if fit.method == "ml" and fit.model.has_firth:
        found["Firth"] = by(refit(fit, fit.design.formula, replace(fit.options, method="firth")), "profile")
    differing = [rows for rows in zip(*found.values()) if _differ(rows, fit.scale.is_ratio)]
    compared = f"Wald and {interval_name(fit, 'profile')} intervals"
    compared += " and Firth's estimates" * ("Firth" in found)
    rule = f"by more than {_DIFFERENT:.0%} in an estimate or a limit"
    rule += f", or on whether the interval holds {int(fit.scale.is_ratio)}"
    if differing:
        rows = tuple(Row((comparison(context, each[0]), *map(context.effects.estimate, each))) for each in differing)
        columns = (
            Column("Comparison", "left"),
            *(Column(capitalised(name), span=context.effects.header) for name in found),
        )
        footnote = f"For {len(rows):,} of {numbers.counted(len(own), 'estimate')}, the methods differ {rule}."
        footnote += " Where they do, Wald's limits are the least reliable."
        yield Table(f"{compared}, where they differ", columns, rows, (footnote,))
    else:
        yield Paragraph(
            f"{compared} agree{' for the exposures' * bool(context.exposures)}: they nowhere differ {rule}."
        )
    yield Method(f"As a sensitivity analysis, we compared {compared}.".replace("intervals and", "intervals, and"))


def _differ(rows: Sequence[Any], is_ratio: bool) -> bool:
    first, null = rows[0], float(is_ratio)
    if len({row.ci_low <= null <= row.ci_high for row in rows}) > 1:
        return True
    slack = 0 if is_ratio else _DIFFERENT * (first.ci_high - first.ci_low) / 2
    return not all(
        math.isclose(getattr(row, part), getattr(first, part), rel_tol=_DIFFERENT, abs_tol=slack)
        for row in rows
        for part in ("estimate", "ci_low", "ci_high")
    )


def all_rows(context: Context) -> Parts:
    """Crude estimates in everyone who has the variable, beside those in the people whom the model could use."""
    fit, variables = context.fit, list(dict.fromkeys(row.variable for row in context.featured.rows))
    if not any(reason.startswith(("missing", "not in")) for reason, _ in fit.flow.excluded):
        return
    everyone = crude_effects(fit, "all", (), context.units, context.alpha, context.interval, variables)
    people = everyone.groupby(["variable", "given"], sort=False).crude_people.transform("sum")
    analysed = everyone.groupby(["variable", "given"], sort=False).people.transform("sum")
    own: dict[Any, Any] = {(row.variable, row.given, row.level): row for row in context.crude.itertuples()}
    rows = []
    for row in _estimated(list(everyone.itertuples())):
        if (more := people[row.Index]) > (fewer := analysed[row.Index]):
            estimates = [
                context.effects.marked(crude_of(each)) for each in (own[row.variable, row.given, row.level], row)
            ]
            rows.append(
                Row((comparison(context, row), numbers.count(fewer), estimates[0], numbers.count(more), estimates[1]))
            )
    if rows:
        columns = [
            Column(header, span=span)
            for span in ("People analysed", "All with the variable")
            for header in ("N", context.effects.header)
        ]
        footnote = "A large difference suggests that the people who were excluded differ from those who were analysed."
        caption = f"Crude {plural(fit.scale.name)} in the people analysed, and in all who have the variable"
        notes = context.further_notes(everyone.attrs["notes"][:-1])
        key = context.effects.key(map(crude_of, [*own.values(), *everyone.itertuples()]))
        yield Table(caption, (Column("Comparison", "left"), *columns), tuple(rows), (footnote, *key, *notes))


def e_values(context: Context) -> Parts:
    scale = context.fit.scale
    effects = [row for row in _estimated(context.featured.rows) if not math.isnan(row.estimate)]
    if not scale.is_ratio or not effects or context.fit.options.is_penalised:
        return
    spans = {"E-value": True}
    if scale.name == "odds ratio":
        spans = {"E-value, rare outcome": True, "E-value, common outcome": False}
    elif scale.name == "hazard ratio":
        spans = {"E-value, rare outcome": True}
    rows = []
    for row in effects:
        values = (value for rare in spans.values() for value in e_value((row.estimate, row.ci_low, row.ci_high), rare))
        rows.append(Row((comparison(context, row), context.effects.marked(row), *map(numbers.ratio, values))))
    columns = [Column(header, span=span) for span in spans for header in ("Estimate", "Limit")]
    footnote = (
        "An unmeasured confounder would need a risk ratio this large with both exposure and outcome to move the "
        "estimate, or its confidence limit nearer 1, to 1."
    )
    footnote += " An outcome is common if over about 15% of the source population have it." * (len(spans) > 1)
    first = (Column("Comparison", "left"), Column(context.effects.header))
    footnotes = (footnote, *context.effects.key(effects))
    yield Table("E-values for unmeasured confounding", (*first, *columns), tuple(rows), footnotes)
    yield Method("E-values were calculated to gauge sensitivity to unmeasured confounding (VanderWeele and Ding 2017).")
