"""The methods, as a paper would state them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from riskfactors.data.values.levels import format_value
from riskfactors.design.design import Design
from riskfactors.document import numbers
from riskfactors.document.table import Paragraph
from riskfactors.formula.bands import bands_of
from riskfactors.formula.factors import Factor
from riskfactors.formula.terms import parse
from riskfactors.formula.variables import Variable
from riskfactors.inference.estimates import RISK_RATIO, IntervalKind, TestKind
from riskfactors.inference.robust import Sandwich
from riskfactors.model.titles import title_in_a_sentence
from riskfactors.present.formula_words import SPLINES, in_words
from riskfactors.present.layouts.exposure_table import QUANTILES
from riskfactors.present.wording import capitalised, each_of, joined, nouns, penalty, plural, unit
from riskfactors.reporting.context import Context
from riskfactors.reporting.paper import model_phrase
from riskfactors.reporting.privacy import expression_of
from riskfactors.reporting.sections import study_methods
from riskfactors.reporting.sections.parts import Parts
from riskfactors.reporting.sections.summary import outcome_phrase
from riskfactors.version import __version__

_MOST_RATIOS = 4
_MOST_EXPOSURES = 8
_LINEAR = "a linear term"


def methods(context: Context, further: Sequence[str]) -> Parts:
    """`further` holds the sentences of the manuscript's other sections."""
    study = [*study_methods.design(context), *study_methods.eligibility(context), *study_methods.derivations(context)]
    model = [
        *_across(context, _model),
        *_terms(context),
        *_amounts(context),
        *_references(context),
        *_selection(context),
    ]
    model += [
        *_across(context, _design),
        *study_methods.left_out(context),
        *study_methods.left_out_of_some(context),
        study_methods.missing_data(context),
    ]
    tests = [
        *_across(context, _inference),
        *_other_intervals(context),
        *further,
        f"Analyses used riskfactors {__version__} for Python.",
    ]
    yield from (Paragraph(" ".join(sentences)) for sentences in (study, model, tests) if sentences)


def supplementary_methods(context: Context, further: Sequence[str]) -> Parts:
    """`further` holds the sentences of the supplement's sections."""
    opening = ["This supplement holds checks and further analyses that the software makes as a matter of routine."]
    if len(context.paper.adjust) > 1:
        opening.append(f"They are based on {context.paper.last_model}.")
    yield Paragraph(" ".join([*opening, *further]))


def _across(context: Context, sentences_of: Callable[[Context], Iterable[str]]) -> Iterator[str]:
    """What is true of every exposure's model is said once. The rest is said of the exposures that it is true of."""
    views = context.by_model
    own = [list(sentences_of(view)) for view in views]
    for sentence in dict.fromkeys(each for sentences in own for each in sentences):
        holders = [view for view, sentences in zip(views, own) if sentence in sentences]
        if len(holders) == len(views):
            yield sentence
        else:
            whose = joined(list(dict.fromkeys(context.names.prose(view.exposures[0]) for view in holders)))
            yield f"In the models of {whose}, {sentence[0].lower()}{sentence[1:]}"


def _model(context: Context) -> Iterator[str]:
    fit = context.fit
    limits = (
        f", with {numbers.confidence(context.alpha)} confidence intervals (CIs)" if fit.inference.has_errors else ""
    )
    outcome = f" for {phrase}" if (phrase := outcome_phrase(context)) else ""
    yield (
        f"We used {title_in_a_sentence(fit.title)} to estimate {plural(fit.scale.name)} "
        f"({fit.scale.abbreviation}s){outcome}{limits}."
    )
    yield from _family(context)
    if fit.flow.sets_analysed:
        sets = numbers.counted(fit.flow.sets_analysed, "matched set")
        yield f"The exact likelihood was conditioned on {sets}{_ratios(context)}."
    if fit.method == "firth":
        separated = any(note.topic == "separation" for note in fit.notes)
        cause = (
            "Because the data were separated, so that maximum likelihood gave no finite estimate, the"
            if separated
            else "The"
        )
        yield f"{cause} model was fitted by Firth's penalised likelihood (Firth 1993; Heinze and Schemper 2002)."


def _family(context: Context) -> Iterator[str]:
    fit, names = context.fit, context.names
    if fit.outcome.kind == "ordinal":
        yield "The model was of cumulative odds, which it took to be proportional (McCullagh 1980)."
    if fit.outcome.kind == "nominal":
        yield f"Each level of the outcome was compared with {names.value(fit.outcome.name, fit.outcome.levels[0])}."
    if fit.options.family == "negative_binomial" and fit.dispersion:
        yield f"The variance was μ + αμ² for a mean of μ, with α estimated as {numbers.significant(fit.dispersion)}."
    if fit.options.family == "poisson" and fit.dispersion:
        ratio = numbers.significant(fit.dispersion)
        yield f"Because the counts were overdispersed, their variance was taken to be {ratio} times their mean."
    if fit.options.family == "poisson" and fit.scale == RISK_RATIO and fit.sandwich:
        yield "This is the modified Poisson method for a binary outcome (Zou 2004)."
    if fit.options.is_penalised:
        free = joined(list(map(names.prose, fit.options.unpenalized)))
        exceptions = f", except those of {free}" if free else ""
        yield (
            f"Coefficients of standardised variables were shrunk by {penalty(fit)}, on the scale of Friedman and "
            f"others (2010){exceptions}."
        )


def _shapes_of_sets(part: Design) -> Counter[tuple[int, int]]:
    """How many sets have each number of cases and of controls."""
    sample, sets = part.sample, part.sample.sets
    assert sets is not None
    people = 1 if sample.counts_within_set is None else sample.counts_within_set
    cases, controls = (np.rint(sets.sums(side * people)).astype(int).tolist() for side in (sample.y, 1 - sample.y))
    repeats = np.ones(sets.count) if sample.set_counts is None else sample.set_counts[sets.first]
    shapes = Counter[tuple[int, int]]()
    for shape, count in zip(zip(cases, controls), repeats.tolist()):
        shapes[shape] += round(count)
    return shapes


def _ratios(context: Context) -> str:
    if not context.fit.has_data:
        return ""
    ratios = sum(context.fit.design.each(_shapes_of_sets), Counter[tuple[int, int]]()).most_common()
    noun = nouns(context.fit)
    cases, controls = np.array([shape for shape, _ in ratios]).T
    if len(ratios) == 1:
        (ill, well), _ = ratios[0]
        return f", each of {numbers.counted(ill, noun.case)} and {numbers.counted(well, noun.control)}"
    if len(ratios) <= _MOST_RATIOS:
        parts = [f"{ill:,}:{well:,} in {numbers.counted(count, 'set')}" for (ill, well), count in ratios]
        return f" (the ratio of {noun.cases} to {noun.controls} was {joined(parts)})"

    def span(counts: np.ndarray, noun: str) -> str:
        most = numbers.counted(counts.max(), noun)
        return f"{counts.min():,} to {most}" if counts.min() < counts.max() else most

    return f", each of {span(cases, noun.case)} and {span(controls, noun.control)}"


def _terms(context: Context) -> Iterator[str]:
    fit, names = context.fit, context.names
    if context.alone:
        yield from _adjustment(context)
        return
    variables = [each for each in fit.variables.values() if not each.matching]
    subject = "The model"
    if len(context.models) > 1:
        whom = f" to the same {unit(fit)[1]}" if context.shares_rows else f", each to its own {unit(fit)[1]}"
        subject = f"We fitted {len(context.models)} models{whom}. The main model ({list(context.models)[-1]})"
    products = {
        joined([names.prose(each.name) for each in fit.variables.values() if term in each.terms]): None
        for term in fit.encoding.terms
        if len(term.factors) > 1
    }
    terms = joined([names.prose(each.name) for each in variables]) or "no variable"
    if products:
        terms += f", with the {'interactions' if len(products) > 1 else 'interaction'} of {'; of '.join(products)}"
    yield f"{subject} included {terms}."


def _adjustment(context: Context) -> Iterator[str]:
    """The models of `adjust`."""
    names = context.names
    exposures = list(dict.fromkeys(names.prose(view.exposures[0]) for view in context.by_model))
    adjust = context.paper.adjust
    if len(context.alone) == 1:
        yield f"The exposure was {exposures[0]}."
    else:
        listed = f"({joined(exposures)})" if len(exposures) <= _MOST_EXPOSURES else f"({len(context.alone)} in all)"
        yield f"Each exposure {listed} was entered in turn into {'each' if len(adjust) > 1 else 'the'} model."
    every = set()
    for model, terms in adjust.items():
        columns = (name for code in parse(f"y ~ {terms}").factors for name in _columns_in(context, code))
        covariates = list(map(names.prose, dict.fromkeys(columns)))
        every.update(covariates)
        subject = capitalised(model_phrase(model)) if len(adjust) > 1 else "The model"
        yield f"{subject} was adjusted for {joined(covariates)}." if covariates else f"{subject} had no covariates."
    if every.intersection(exposures):
        yield "No exposure was adjusted for itself."


def _columns_in(context: Context, code: str) -> Sequence[str]:
    expression = expression_of(context.fit, code)
    return expression.columns if expression else [code]


def _amounts(context: Context) -> Iterator[str]:
    """How each amount entered the models. One that took several forms has each with the models that it is true of."""
    names, found = context.names, dict[str, dict[str, list[tuple[str, str]]]]()
    for model, view in context.under_each_model:
        exposure = names.prose(view.exposures[0]) if context.alone else ""
        for subject, form in _forms(view):
            found.setdefault(subject, {}).setdefault(form, []).append((model, exposure))
    lines = [subject for subject, forms in found.items() if list(forms) == [_LINEAR]]
    for subject, forms in found.items():
        if subject not in lines:
            parts = [form + _where(form, forms) for form in forms]
            yield f"We modelled {subject} as {', and as '.join(parts)}."
    if lines:
        yield f"We modelled {joined(lines)} as {'linear terms' if len(lines) > 1 else _LINEAR}."
    if offset := context.by_model[0].fit.encoding.offset:
        yield f"The offset was {in_words(offset.expression, names.prose) or offset.name}."


def _where(form: str, forms: Mapping[str, list[tuple[str, str]]]) -> str:
    """The models and the exposures that a form is true of, as far as they tell it from the amount's other forms."""
    models, exposures = (list(dict.fromkeys(each)) for each in zip(*forms[form]))
    every = [place for places in forms.values() for place in places]
    where = ""
    if any(model not in models for model, _ in every):
        where = f" in {joined(list(map(model_phrase, models)))}"
    if any(model in models and exposure not in exposures for model, exposure in every):
        where += f" for {joined(exposures)}"
    return where


def _forms(context: Context) -> Iterator[tuple[str, str]]:
    """Each amount in one model, and how it entered."""
    fit, names, factors = context.fit, context.names, context.fit.encoding.factors
    for each in (each for each in fit.variables.values() if not each.matching):
        if each.kind == "linear":
            yield names.prose(each.name), _LINEAR
        elif each.kind == "curved":
            yield names.prose(each.name), joined([_form(context, factors[code]) for code in each.factors])
        elif each.derived and factors[each.factors[0]].expression.function == "bands":
            if context.paper.adjust and each.name in context.exposures:
                continue  # Table 2 tells of its own cut points
            yield names.prose(each.name), f"groups cut at {_cuts(context, each)}"


def _cuts(context: Context, variable: Variable) -> str:
    """The cut points of bands, and among whom they were found."""
    factor = context.fit.encoding.factors[variable.factors[0]]
    points = _points(context, factor, "cuts")
    bands = bands_of(context.fit.encoding, variable)
    if bands is None or not bands.are_quantiles:
        return points
    fit, count = context.fit, len(bands.cuts) + 1
    whom = f"eligible {nouns(fit).controls}" if bands.among_controls else f"{unit(fit)[1]} analysed"
    weighted = "weighted " if fit.options.sampling_weights else ""
    return f"the {weighted}{QUANTILES.get(count, f'{count}-quantiles')} among the {whom} ({points})"


def _references(context: Context) -> Iterator[str]:
    """The reference levels, over all the main models."""
    names = context.names
    every = {name: each for view in context.by_model for name, each in view.fit.variables.items() if not each.matching}
    shown = {view.exposures[0] for view in context.by_model} if context.alone else every
    coded = [each for name, each in every.items() if each.levels and name in shown]
    absent = [each for each in coded if names.is_absent(each.name, each.levels[each.reference])]
    by_level: dict[str, list[str]] = {}
    for each in coded:
        if each not in absent:
            by_level.setdefault(names.value(each.name, each.levels[each.reference]), []).append(names.prose(each.name))
    references = [f"{level} for {each_of(own)}" for level, own in by_level.items()]
    if absent:
        references.append(f"‘no’ for {names.prose(absent[0].name) if len(absent) == 1 else 'each yes-or-no variable'}")
    if references:
        yield f"The reference {'categories were' if len(references) > 1 else 'category was'} {joined(references)}."


def _selection(context: Context) -> Iterator[str]:
    """How the terms or the penalty were chosen. The notes say it, since a saved or edited model keeps only them."""
    for note in context.fit.fitting_notes:
        if note.topic in ("selection", "tuning"):
            yield context.names.reworded(note)


def _points(context: Context, factor: Factor, kind: str) -> str:
    """A transform's knots or cut points, with their unit if they are on the column's own scale."""
    learnt = next(state for state in factor.state.values() if isinstance(state, dict) and kind in state)
    points = list(map(float, learnt[kind]))
    rounded = next(r for n in (4, 8, 17) if len(set(r := [float(f"{x:.{n}g}") for x in points])) == len(set(points)))
    column = factor.expression.column_at(factor.expression.tree.args[0])  # type: ignore[attr-defined]
    return (
        f"{joined(list(map(format_value, rounded)))} {context.names.unit(column) if column and points else ''}".strip()
    )


def _form(context: Context, factor: Factor) -> str:
    expression, function = factor.expression, factor.expression.function
    if expression.bare_column:
        return _LINEAR
    if function in SPLINES and factor.state and (arguments := getattr(expression.tree, "args", None)):
        scale = "" if expression.column_at(arguments[0]) else ", on the scale of its transform"
        knots = _points(context, factor, "knots")
        noun = "knots" if function == "rcs" else "interior knots" if " and " in knots else "an interior knot"
        where = f"{noun} at {knots}" if knots else "no interior knots"
        return f"a {SPLINES[function]} with {where}{scale}"
    if function == "bands" and getattr(expression.tree, "args", None):
        return f"groups cut at {_points(context, factor, 'cuts')}"
    words = in_words(expression, context.names.prose) or factor.name
    return f"an indicator of {words}" if factor.binary or len(factor.levels) == 2 else words


def _design(context: Context) -> Iterator[str]:
    fit, options = context.fit, context.fit.options
    if fit.outcome.grouped or options.freq_weights:
        yield "The data were counts, and each row was weighted by the number of people that it stood for."
    if options.sampling_weights:
        yield f"Estimates were weighted by the sampling weights ({context.names.prose(options.sampling_weights)})."
    if fit.sandwich:
        yield _sandwich(context, fit.sandwich)


def _sandwich(context: Context, sandwich: Sandwich) -> str:
    fit = context.fit
    opening = {
        "binary outcome": "Because the outcome was binary, standard errors",
        "overdispersion": "Because the counts were overdispersed, standard errors",
    }.get(sandwich.cause, "Standard errors")
    text = f"{opening} were robust (sandwich) estimates"
    if fit.options.cluster:
        clusters = f"{context.names.prose(fit.options.cluster)} ({numbers.counted(sandwich.units, 'cluster')})"
        text += f" that allowed for clustering by {clusters}"
    elif sandwich.unit == "row":
        text += f" that took each of the {sandwich.units:,} rows of counts as a cluster"
    if sandwich.reference == "satterthwaite":
        text += ", with the small-sample correction of Bell and McCaffrey (2002)"
    return f"{text}."


def _inference(context: Context) -> Iterator[str]:
    fit = context.fit
    usual = fit.inference.usual_interval(context.interval)
    if usual is None:
        yield "Shrunken estimates have no valid confidence intervals or p-values, so none is given."
        return
    if fit.sandwich and fit.sandwich.reference == "satterthwaite":
        kind = "from the t distribution with Satterthwaite's degrees of freedom"
    elif (df := fit.inference.df) < np.inf:
        kind = f"from the t distribution on {df:,} degrees of freedom"
    else:
        kind = f"by the {IntervalKind.WALD if usual is IntervalKind.ROBUST else usual} method"
    yield f"Confidence intervals were {kind}, and p-values were two-sided."


def _other_intervals(context: Context) -> Iterator[str]:
    unusual: dict[tuple[IntervalKind, TestKind | None], dict[str, None]] = {}
    shown = (
        (view, row) for view in context.by_model for row in (view.featured if context.alone else view.effects).rows
    )
    for view, effect in shown:
        usual = view.fit.inference.usual_interval(context.interval)
        estimate = effect.estimate
        if estimate.method not in (usual, None) and not np.isnan(estimate.p_value):
            unusual.setdefault((estimate.method, estimate.test), {})[effect.comparison.variable] = None
    for (method, test), variables in unusual.items():
        names = joined(list(map(context.names.prose, variables)))
        opening = "Because some categories were sparse, the" if method.is_profile else "The"
        yield f"{opening} intervals for {names} were by the {method} method instead, with p-values from the {test}."
