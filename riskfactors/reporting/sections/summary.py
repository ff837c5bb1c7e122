"""The findings in plain sentences."""

from collections.abc import Iterator
from typing import Any

from riskfactors.document import numbers
from riskfactors.document.table import Bullets, Paragraph
from riskfactors.present import wording
from riskfactors.present.layouts.effects import Effects
from riskfactors.present.prose import mid_sentence
from riskfactors.reporting.context import Context
from riskfactors.reporting.sections.parts import Parts

_MOST_IN_A_SENTENCE = 8


def outcome_phrase(context: Context) -> str:
    outcome = context.fit.outcome
    unlabelled = outcome.grouped or outcome.name.lower() in ("case", "cases", "y", "d", "status", "outcome", "cc")
    if outcome.name not in context.names.labels and outcome.is_binary and unlabelled:
        return "being a case"
    return context.names.prose(outcome.name)


def summary(context: Context) -> Parts:
    fit, effects = context.fit, context.featured
    firth = "with Firth's penalised likelihood " * (fit.method == "firth")
    firth += f"with {wording.penalty(fit)} " * fit.options.is_penalised
    sentences = [
        f"Associations with {outcome_phrase(context)} were estimated by {mid_sentence(fit.title)} "
        f"{firth}in {wording.people_analysed(fit)}."
    ]
    if excluded := wording.rows_excluded(fit):
        sentences.append(f"The analysis left out {excluded}.")
    if len(context.models) > 1:
        sentences.append(
            f"Of the {len(context.models)} models, the main one is {list(context.models)[-1]}, which is reported here."
        )
    if context.exposures and effects.adjusted_for:
        strata = set.intersection(*(set(fit.variables[name].modifiers) for name in context.exposures))
        others = [
            context.names.prose(name) for name in effects.adjusted_for if name not in {*context.exposures, *strata}
        ]
        parts = ["one another"] * (len(context.exposures) > 1) + [wording.some(others, 12)] * bool(others)
        subject = "The exposures were" if len(context.exposures) > 1 else "Estimates were"
        sentences += [f"{subject} adjusted for {' and for '.join(parts)}."] * bool(parts)
    yield Paragraph(" ".join([*sentences, *effects.meaning * (fit.outcome.kind != "nominal")]))
    if findings := (*_findings(effects), *effects.left_out):
        yield Bullets(findings)
    if effects.rows:
        yield Paragraph("These estimates describe associations. They do not by themselves show cause.")
    yield from notes(context)


def notes(context: Context) -> Parts:
    if context.notes:
        yield Bullets(context.notes, "Notes")


def _findings(effects: Effects) -> Iterator[str]:
    names = effects.names
    for name, strata in effects.by_variable():
        label = names.without_unit(name)
        estimates = sum(row.kind != "reference" for rows in strata.values() for row in rows)
        if estimates > _MOST_IN_A_SENTENCE:
            yield f"{label}: its {estimates:,} {wording.plural(effects.name)} are too many to list here."
            continue
        for setting, rows in strata.items():
            yield f"{label}{f', {names.where(setting)}' if setting else ''}: {_finding(effects, name, rows)}."


def _finding(effects: Effects, name: str, rows: list[Any]) -> str:
    names, prefix = effects.names, f"{numbers.confidence(effects.alpha)} CI "
    base = next((row.level for row in rows if row.kind == "reference"), None)
    first, *others = (row for row in rows if row.kind != "reference")
    opening = f"the {effects.name} was {effects.estimate(first, prefix)}"
    if first.kind == "slope":
        return f"{opening} {effects.level(first)}"
    if first.kind == "contrast":
        value, base = first.level.split(" vs ")
        return f"{opening} for {names.value(name, value)} compared with {names.value(name, base)}"
    if names.is_yes_or_no(name) and names.level(name, base).lower() == "no":
        return opening
    if not others:
        return f"{opening} for {names.value(name, first.level)} compared with {names.value(name, base)}"
    parts = [f"{opening} for {names.value(name, first.level)}"]
    parts += [f"{effects.estimate(row)} for {names.value(name, row.level)}" for row in others]
    return f"compared with {names.value(name, base)}, {wording.joined(parts)}"
