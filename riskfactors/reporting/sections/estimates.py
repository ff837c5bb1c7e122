"""The main table, and the models side by side."""

from collections.abc import Generator
from dataclasses import replace

from riskfactors.analysis.effects.trends import trend
from riskfactors.analysis.phrases import a_test, name_of_test
from riskfactors.data.values.label_meanings import says_unknown
from riskfactors.data.values.ordering import known_levels
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model import hypotheses
from riskfactors.present.layouts.crude import crude_table, main_table
from riskfactors.present.layouts.models import models_table
from riskfactors.present.wording import joined, plural, unit
from riskfactors.reporting.context import Study
from riskfactors.reporting.sections.parts import Method, Part, Parts, too_large

Found = Generator[Part, None, dict[str, float]]


def crude_and_adjusted(study: Study) -> Parts:
    return _estimates(study, crude=bool(study.effects.adjusted_for))


def adjusted(study: Study) -> Parts:
    return _estimates(study, crude=False)


def models(study: Study) -> Parts:
    if len(study.models) > 1:
        yield models_table({name: study.effects_in(fit) for name, fit in study.models.items()})


def _estimates(study: Study, crude: bool) -> Parts:
    if not study.effects.rows:
        return
    fit, footnotes = study.fit, list(study.effects.left_out)
    if crude and fit.has_data:
        yield Method(f"Crude {plural(fit.scale.name)} were estimated in the same {unit(fit)[1]} as adjusted ones.")
    tests = {}
    if not fit.options.is_penalised:
        tests["p"] = yield from _overall(study, footnotes)
        if trends := (yield from _trends(study, footnotes)):
            tests["p for trend"] = trends
    if crude and fit.has_data:
        table = crude_table(fit, study.crude, study.names, tests)
        yield replace(table, footnotes=(*table.footnotes, *footnotes))
    else:
        lacking = ["Crude estimates need the study's rows, which a saved model does not hold."] * crude
        yield main_table(study.effects, tests, [*footnotes, *lacking])


def _overall(study: Study, footnotes: list[str]) -> Found:
    """One p-value a variable, for all the terms that hold it."""
    fit = study.fit
    contrasts = {name: hypotheses.restriction(fit, fit.variables[name].terms) for name in study.listed}
    phrase, found = a_test(fit), None
    if fit.has_data and study.affords(len(contrasts)):
        try:
            found = {name: fit.inference.test(each).p_value for name, each in contrasts.items()}
        except RiskFactorsError as error:
            footnotes.append(f"{name_of_test(fit)}s could not be computed. {error}")
    if found is None:
        phrase = phrase if fit.model.is_linear else "a Wald test"
        found = {name: fit.inference.wald_test(each).p_value for name, each in contrasts.items()}
    kind = phrase.partition(" ")[2]
    products = ", with its interactions" * any(fit.variables[name].modifiers for name in study.listed)
    footnotes.append(
        f"p, {kind} of the variable as a whole{products}{', in the adjusted model' * bool(study.effects.adjusted_for)}."
    )
    yield Method(f"Each variable was tested as a whole{products}{',' * bool(products)} by {phrase}.")
    return found


def _trends(study: Study, footnotes: list[str]) -> Found:
    fit, found = study.fit, {}
    variables = map(fit.variables.__getitem__, study.listed)
    ordered = [
        each.name for each in variables if each.graded and len(known_levels(each.levels)) > 2 and not each.modifiers
    ]
    if not ordered or not fit.has_data or fit.outcome.equations > 1:
        return {}
    if not study.affords(len(ordered)):
        footnotes.append(f"There is no p for trend. {too_large('rf.trend')}")
        return {}
    for name in ordered:
        try:
            found[name] = trend(fit, name, interval="wald").p_value
        except RiskFactorsError as error:
            footnotes.append(study.names.reworded(f"'{name}' has no p for trend. {error}"))
    if found:
        kind = "penalised likelihood-ratio" if fit.method == "firth" else "t" if fit.model.is_linear else "Wald"
        footnotes.append(f"p for trend, {kind} test with the levels scored 0, 1, 2 and so on.")
        unknown = (study.names.level(name, x) for name in found for x in fit.variables[name].levels if says_unknown(x))
        if unscored := [f"‘{level}’" for level in dict.fromkeys(unknown)]:
            footnotes.append(f"A trend gives no score to {joined(unscored)}, but a separate term.")
        yield Method(
            f"Trends over categories were tested by entering equally spaced scores as a linear term ({kind} test)."
        )
    return found
