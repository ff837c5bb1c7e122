"""The findings in plain sentences."""

from collections.abc import Iterator

from riskfactors.analysis.effects.attributable import effectiveness
from riskfactors.analysis.effects.dose_response import DoseResponse
from riskfactors.analysis.effects.shared_rows import notes_of
from riskfactors.document import numbers
from riskfactors.document.table import Bullets, Paragraph
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model import hypotheses
from riskfactors.model.effects.records import Effect, estimated
from riskfactors.model.titles import title_in_a_sentence
from riskfactors.present import wording
from riskfactors.present.layouts.effects import Effects
from riskfactors.present.layouts.outbreak import is_outbreak_table, rate_name, sides
from riskfactors.reporting.context import Context
from riskfactors.reporting.sections.curve_shapes import curve_in_words
from riskfactors.reporting.sections.dose_response import results_of
from riskfactors.reporting.sections.parts import OF_THE_FLOW, Parts

_MOST_IN_A_SENTENCE = 8
_MOST_IN_A_TITLE = 3
_MOST_FINDINGS = 6
"""Past so many exposures, those whose interval holds no effect share a sentence."""


def outcome_phrase(context: Context) -> str:
    """Nothing where the outcome's name, such as `case`, tells a reader nothing."""
    outcome = context.fit.outcome
    unlabelled = outcome.grouped or outcome.name.lower() in ("case", "cases", "y", "d", "status", "outcome", "cc")
    if outcome.name not in context.names.labels and outcome.is_binary and unlabelled:
        return ""
    return context.names.prose(outcome.name)


def title(context: Context) -> str:
    """For a report that was given none."""
    names, outcome = context.names, outcome_phrase(context)
    exposures = list(dict.fromkeys(names.prose(name) for view in context.by_model for name in view.exposures))
    design = wording.design_name(context.fit)
    if exposures and len(exposures) <= _MOST_IN_A_TITLE:
        subject = wording.joined(exposures) + (f" in relation to {outcome}" if outcome else "")
    else:
        subject = f"factors associated with {outcome}" if outcome else "risk factors"
    return f"A {design} of {subject}" if design else f"An analysis of {subject}"


def summary(context: Context) -> Parts:
    views = context.by_model
    yield Paragraph(" ".join(_opening(context)))
    unclear = [view for view in views if _is_unclear(view)] if len(views) > _MOST_FINDINGS else []
    unclear = unclear if len(unclear) > 1 else []
    told = [view for view in views if not any(view is other for other in unclear)]
    findings = [each for view in told for each in (*_findings(context, view), *view.effects.left_out)]
    if unclear:
        findings.append(_unclear(unclear, are_all=not told))
    if findings:
        yield Bullets(tuple(findings))
    if any(view.featured.rows for view in views):
        yield Paragraph("These estimates describe associations. They do not by themselves show cause.")


def _is_unclear(view: Context) -> bool:
    """Whether an exposure has one estimate, of two levels or of a slope, and its interval holds no effect."""
    rows, null = estimated(view.featured.rows), float(view.fit.scale.is_ratio)
    if len(rows) != 1 or view.fit.variables[view.exposures[0]].kind == "curved":
        return False
    return rows[0].estimate.ci_low <= null <= rows[0].estimate.ci_high


def _unclear(views: list[Context], are_all: bool) -> str:
    first = views[0]
    exposures = wording.joined([first.names.prose(view.exposures[0]) for view in views])
    return (
        f"For {'all' if are_all else 'the other'} {len(views)} exposures, the {numbers.confidence(first.alpha)} CI "
        f"included {int(first.fit.scale.is_ratio)}: {exposures}."
    )


def _opening(context: Context) -> Iterator[str]:
    fit, views = context.fit, context.by_model
    method = title_in_a_sentence(fit.title)
    if all(view.fit.method == "firth" for view in views):
        method += " with Firth's penalised likelihood"
    elif fit.options.is_penalised:
        method += f" with {wording.penalty(fit)}"
    design, people = wording.design_name(fit), wording.people_analysed(fit)
    yield f"This {design} included {people}." if design else f"The analysis included {people}."
    if left_out := fit.flow.read.people - fit.flow.analysed.people:
        read = numbers.counted(fit.flow.read.people, *wording.unit(fit))
        yield f"Of the {read} in the data, {left_out:,} {'was' if left_out == 1 else 'were'} excluded."
    outcome = f" for {phrase}" if (phrase := outcome_phrase(context)) else ""
    yield f"{wording.capitalised(wording.plural(fit.scale.name))}{outcome} were estimated by {method}."
    if len(context.models) > 1:
        yield f"Of the {len(context.models)} models, the main one is {list(context.models)[-1]}, reported here."
    if context.alone:
        yield _last_model(context)
    else:
        yield from _adjustment(context)
    if fit.outcome.kind != "nominal":  # each finding names its level
        yield from context.effects.meaning


def _last_model(context: Context) -> str:
    views = context.by_model
    exposures = {name for view in views for name in view.exposures} if context.are_mutually_adjusted else set()
    covariates = dict.fromkeys(
        name for view in views for name in view.effects.adjusted_for if name not in {*view.exposures, *exposures}
    )
    listed = wording.some(list(map(context.names.prose, covariates)), 12)
    has_several = len(context.paper.adjust) > 1
    text = f"The results below are from {context.paper.last_model}" if has_several else "The results below are"
    if exposures:
        opening = f"{text}, in which the exposures were" if has_several else "The exposures were"
        return f"{opening} adjusted for one another{f' and for {listed}' if listed else ''}."
    if listed:
        text += f"{',' if has_several else ''} adjusted for {listed}"
    elif not has_several:
        text += " without covariates" if context.fit.options.strata else " unadjusted"
    return f"{text}, with one exposure at a time." if len(views) > 1 else f"{text}."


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


def notes(context: Context, has_methods: bool) -> Parts:
    """With `adjust`, a note that only some exposures' models have is given with their names."""
    views, found = context.by_model, []
    own = [_notes_of(view, has_methods) for view in views]
    for note in dict.fromkeys(note for each in own for note in each):
        holders = [view for view, each in zip(views, own) if note in each]
        if len(holders) < len(views):
            whose = wording.joined([context.names.prose(view.exposures[0]) for view in holders])
            found.append(f"For {whose}: {note}")
        else:
            found.append(note)
    if found:
        yield Bullets(tuple(found), "Notes")


def _notes_of(context: Context, has_methods: bool) -> list[str]:
    """The Methods already say who was left out, and which exposures were too sparse for the usual interval."""
    told: list[str] = []
    if has_methods and context.shares_rows:
        told += OF_THE_FLOW
        is_alone = bool(context.paper.adjust) and len(context.fit.variables) == 1
        usual = context.fit.inference.usual_interval(context.interval)
        if is_alone and any(row.estimate.method != usual for row in estimated(context.featured.rows)):
            told.append("sparse")
    every = notes_of(context.models, context.shares_rows)
    return [context.names.reworded(note) for note in every if note.topic not in told]


def _attack_rates(whole: Context, context: Context) -> str:
    """Those of the outbreak table, if the report has one."""
    table = whole.exposure_table
    if table is None or not is_outbreak_table(table):
        return ""
    tallies = [side.tally for side in sides(next(each for each in table.exposures if each.main is context.fit))]
    exposed, unexposed = (f"{numbers.fixed(100 * (each.cases or 0) / (each.people or 1), 1)}%" for each in tallies)
    return f" The {rate_name(table)} was {exposed} in the exposed and {unexposed} in the unexposed."


def _findings(whole: Context, context: Context) -> Iterator[str]:
    """Of one of the main models. One that lacks some of the study's people says how many it has."""
    effects, names, fit = context.featured, context.names, context.fit
    analysed = fit.flow.analysed
    among = ""
    if analysed.people != whole.fit.nobs:
        among = numbers.counted(analysed.people, *wording.unit(fit))
        if analysed.cases is not None and analysed.controls is not None:
            among = wording.cases_and_controls(fit, analysed.cases, analysed.controls)
        among = f" ({among})"
    for name, strata in effects.by_variable():
        label = names.without_unit(name) + among
        shown = [row.comparison for rows in strata.values() for row in rows]
        is_curve = all(each.kind == "contrast" and not each.step for each in shown)
        if is_curve and (curves := _curves(context, name)):
            for result in curves:
                where = f", {names.where(result.at.items())}" if result.at else ""
                yield f"{label}{where}: {curve_in_words(result, effects)}."
            continue
        estimates = sum(len(estimated(rows)) for rows in strata.values())
        if estimates > _MOST_IN_A_SENTENCE:
            yield f"{label}: its {estimates:,} {wording.plural(effects.name)} are too many to list here."
            continue
        for setting, rows in strata.items():
            where = f", {names.where(setting)}" if setting else ""
            finding = _finding(effects, name, rows) + (
                _whole_curve(context, name) if is_curve else _trend(whole, context)
            )
            yield f"{label}{where}: {finding}.{_effectiveness(context, rows)}{_attack_rates(whole, context)}"


def _trend(whole: Context, context: Context) -> str:
    """Table 2's test under the last model, if it has one."""
    table, model = whole.exposure_table, next(iter(context.models))
    found = next((each for each in table.exposures if each.main is context.fit), None) if table else None
    if found is None or model not in found.trends:
        return ""
    return f"; {numbers.stated_p(found.trends[model].p_value)} for trend"


def _whole_curve(context: Context, name: str) -> str:
    """Without the rows a curve has no shape to tell, but one contrast must not stand for it."""
    fit = context.fit
    if not fit.inference.has_errors:
        return ", which is one point on a curve"
    test = fit.inference.wald_test(hypotheses.restriction(fit, fit.variables[name].terms))
    return f", which is one point on a curve ({numbers.stated_p(test.p_value)} for the whole, {test.method})"


def _curves(context: Context, name: str) -> list[DoseResponse]:
    """None where there is no curve to be had, as from a saved model."""
    try:
        return results_of(context, name).shown
    except RiskFactorsError:
        return []


def _effectiveness(context: Context, rows: list[Effect]) -> str:
    """For the protective levels of an exposure in a test-negative study."""
    fit, names = context.fit, context.names
    if fit.options.design != "test-negative" or fit.scale.column != "odds_ratio":
        return ""
    if not context.exposures and len(context.listed) > 1:
        return ""
    levels, parts = [row for row in estimated(rows) if row.comparison.kind == "level"], list[str]()
    for row in levels:
        if row.estimate.value < 1:
            value, low, high = (f"{numbers.fixed(100 * share, 1)}%" for share in effectiveness(row.estimate)[:3])
            limits = f" ({numbers.confidence(context.alpha)} CI {low} to {high})" if fit.inference.has_errors else ""
            level = f" for {names.value(row.comparison.variable, row.comparison.value)}" if len(levels) > 1 else ""
            parts.append(f"{value}{limits}{level}")
    return f" Effectiveness (1 − OR) was {wording.joined(parts)}." if parts else ""


def _finding(effects: Effects, name: str, rows: list[Effect]) -> str:
    names, (first, *others) = effects.names, estimated(rows)

    def stated(effect: Effect, prefix: str = "") -> str:
        value, low, high, _ = effect.estimate
        return numbers.estimate(value, low, high, effects.fit.scale.is_ratio, prefix)

    comparison = first.comparison
    opening = f"the {effects.name} was {stated(first, f'{numbers.confidence(effects.alpha)} CI ')}"
    if comparison.kind == "slope" or comparison.step:
        return f"{opening} {effects.level(first)}"
    if names.is_absent(name, comparison.baseline):
        return opening
    opening, baseline = f"{opening} for {names.value(name, comparison.value)}", names.value(name, comparison.baseline)
    if not others:
        return f"{opening} compared with {baseline}"
    parts = [opening, *(f"{stated(row)} for {names.value(name, row.comparison.value)}" for row in others)]
    return f"compared with {baseline}, {wording.joined(parts)}"
