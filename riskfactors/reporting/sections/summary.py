"""The findings in plain sentences."""

from collections.abc import Iterator

from riskfactors.document import numbers
from riskfactors.document.table import Bullets, Paragraph
from riskfactors.model.effects.records import Effect, estimated
from riskfactors.model.titles import title_in_a_sentence
from riskfactors.present import wording
from riskfactors.present.layouts.effects import Effects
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
    method = title_in_a_sentence(fit.title)
    if fit.method == "firth":
        method += " with Firth's penalised likelihood"
    elif fit.options.is_penalised:
        method += f" with {wording.penalty(fit)}"
    sentences = [
        f"Associations with {outcome_phrase(context)} were estimated by {method} in {wording.people_analysed(fit)}."
    ]
    if excluded := wording.rows_excluded(fit):
        sentences.append(f"The analysis left out {excluded}.")
    if len(context.models) > 1:
        sentences.append(
            f"Of the {len(context.models)} models, the main one is {list(context.models)[-1]}, which is reported here."
        )
    sentences += _adjustment(context)
    if fit.outcome.kind != "nominal":  # each finding names its level
        sentences += effects.meaning
    yield Paragraph(" ".join(sentences))
    if findings := (*_findings(effects), *effects.left_out):
        yield Bullets(findings)
    if effects.rows:
        yield Paragraph("These estimates describe associations. They do not by themselves show cause.")
    yield from notes(context)


def _adjustment(context: Context) -> Iterator[str]:
    exposures, adjusted_for = context.exposures, context.effects.adjusted_for
    if not exposures or not adjusted_for:
        return
    strata = set.intersection(*(set(context.fit.variables[name].modifiers) for name in exposures))
    others = wording.some([context.names.prose(name) for name in adjusted_for if name not in {*exposures, *strata}], 12)
    if len(exposures) > 1:
        yield f"The exposures were adjusted for one another{f' and for {others}' if others else ''}."
    elif others:
        yield f"Estimates were adjusted for {others}."


def notes(context: Context) -> Parts:
    if context.notes:
        yield Bullets(context.notes, "Notes")


def _findings(effects: Effects) -> Iterator[str]:
    names = effects.names
    for name, strata in effects.by_variable():
        label = names.without_unit(name)
        estimates = sum(len(estimated(rows)) for rows in strata.values())
        if estimates > _MOST_IN_A_SENTENCE:
            yield f"{label}: its {estimates:,} {wording.plural(effects.name)} are too many to list here."
            continue
        for setting, rows in strata.items():
            yield f"{label}{f', {names.where(setting)}' if setting else ''}: {_finding(effects, name, rows)}."


def _finding(effects: Effects, name: str, rows: list[Effect]) -> str:
    names, (first, *others) = effects.names, estimated(rows)

    def stated(effect: Effect, prefix: str = "") -> str:
        value, low, high, _ = effect.estimate
        return numbers.estimate(value, low, high, effects.fit.scale.is_ratio, prefix)

    comparison = first.comparison
    opening = f"the {effects.name} was {stated(first, f'{numbers.confidence(effects.alpha)} CI ')}"
    if comparison.kind == "slope":
        return f"{opening} {effects.level(first)}"
    if names.is_yes_or_no(name) and names.level(name, comparison.baseline).lower() == "no":
        return opening
    opening, baseline = f"{opening} for {names.value(name, comparison.value)}", names.value(name, comparison.baseline)
    if not others:
        return f"{opening} compared with {baseline}"
    parts = [opening, *(f"{stated(row)} for {names.value(name, row.comparison.value)}" for row in others)]
    return f"compared with {baseline}, {wording.joined(parts)}"
