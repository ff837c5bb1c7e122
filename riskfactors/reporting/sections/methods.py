"""The methods, as a paper would state them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from riskfactors.data.values.levels import format_value
from riskfactors.design.design import Design
from riskfactors.document import numbers
from riskfactors.document.table import Paragraph
from riskfactors.formula.factors import Factor
from riskfactors.inference.estimates import RISK_RATIO, IntervalKind, TestKind
from riskfactors.inference.robust import Sandwich
from riskfactors.model.titles import title_in_a_sentence
from riskfactors.present.formula_words import SPLINES, in_words
from riskfactors.present.wording import joined, penalty, plural, unit
from riskfactors.reporting.context import Context
from riskfactors.reporting.sections.parts import Parts
from riskfactors.reporting.sections.summary import outcome_phrase
from riskfactors.study.flow import ReasonKind
from riskfactors.version import __version__

_MOST_RATIOS = 4
_IN_A_SET = "whose matched set had no case or no control to analyse"
# Rows with a count of zero stand for nobody, so they have no place here.
_EXCLUDED = {
    ReasonKind.MISSING: "with a missing value",
    ReasonKind.NOT_IN_EVERY_MODEL: "whom another of the models could not include",
    ReasonKind.SET_WITHOUT_CASE: _IN_A_SET,
    ReasonKind.SET_WITHOUT_CONTROL: _IN_A_SET,
    ReasonKind.ZERO_WEIGHT: "with a weight of zero",
}


def methods(context: Context, further: Sequence[str]) -> Parts:
    """`further` holds the sentences of the other sections."""
    yield Paragraph(
        " ".join([*_model(context), *_terms(context), *_selection(context), *_design(context), _missing(context)])
    )
    yield Paragraph(" ".join([*_inference(context), *further, f"Analyses used riskfactors {__version__} for Python."]))


def _model(context: Context) -> Iterator[str]:
    fit = context.fit
    limits = (
        f", with {numbers.confidence(context.alpha)} confidence intervals (CIs)" if fit.inference.has_errors else ""
    )
    yield (
        f"We used {title_in_a_sentence(fit.title)} to estimate {plural(fit.scale.name)} "
        f"({fit.scale.abbreviation}s) for {outcome_phrase(context)}{limits}."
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
    cases, controls = np.array([shape for shape, _ in ratios]).T
    if len(ratios) == 1:
        (ill, well), _ = ratios[0]
        return f", each of {numbers.counted(ill, 'case')} and {numbers.counted(well, 'control')}"
    if len(ratios) <= _MOST_RATIOS:
        parts = [f"{ill:,}:{well:,} in {numbers.counted(count, 'set')}" for (ill, well), count in ratios]
        return f" (the ratio of cases to controls was {joined(parts)})"

    def span(counts: np.ndarray, noun: str) -> str:
        most = numbers.counted(counts.max(), noun)
        return f"{counts.min():,} to {most}" if counts.min() < counts.max() else most

    return f", each of {span(cases, 'case')} and {span(controls, 'control')}"


def _terms(context: Context) -> Iterator[str]:
    fit, names = context.fit, context.names
    variables = [each for each in fit.variables.values() if not each.matching]
    subject = "The model"
    if len(context.models) > 1:
        whom = f" to the same {unit(fit)[1]}" if context.shares_rows else f", each to its own {unit(fit)[1]}"
        subject = f"We fitted {len(context.models)} models{whom}. The main model ({list(context.models)[-1]})"
    factors = fit.encoding.factors
    products = {
        joined([names.prose(each.name) for each in fit.variables.values() if term in each.terms]): None
        for term in fit.encoding.terms
        if len(term.factors) > 1
    }
    terms = joined([names.prose(each.name) for each in variables]) or "no variable"
    if products:
        terms += f", with the {'interactions' if len(products) > 1 else 'interaction'} of {'; of '.join(products)}"
    yield f"{subject} included {terms}."
    if lines := [names.prose(each.name) for each in variables if each.kind == "linear"]:
        yield f"We modelled {joined(lines)} as {'linear terms' if len(lines) > 1 else 'a linear term'}."
    for each in variables:
        if each.kind == "curved":
            forms = [_form(context, factors[code]) for code in each.factors]
            yield f"We modelled {names.prose(each.name)} as {joined(forms)}."
        elif each.derived and factors[each.factors[0]].expression.function == "bands":
            yield f"We grouped {names.prose(each.name)} at {_points(context, factors[each.factors[0]], 'cuts')}."
    coded = [each for each in variables if each.levels]
    absent = [
        each
        for each in coded
        if names.is_yes_or_no(each.name) and names.level(each.name, each.levels[each.reference]).lower() == "no"
    ]
    references = [
        f"{names.value(each.name, each.levels[each.reference])} for {names.prose(each.name)}"
        for each in coded
        if each not in absent
    ]
    if absent:
        references.append(f"‘no’ for {names.prose(absent[0].name) if len(absent) == 1 else 'each yes-or-no variable'}")
    if references:
        yield f"The reference {'categories were' if len(references) > 1 else 'category was'} {joined(references)}."
    if offset := fit.encoding.offset:
        yield f"The offset was {in_words(offset.expression, names.prose) or offset.name}."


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
        return "a linear term"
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


def _missing(context: Context) -> str:
    flow = context.fit.flow
    lost = dict.fromkeys(_EXCLUDED.values(), 0)
    for reason, count in flow.excluded:
        if count.people:
            lost[_EXCLUDED[reason.kind]] += count.people
    parts = [f"{number:,} {cause}" for cause, number in lost.items() if number]
    if not parts:
        nobody = "No observation" if context.fit.outcome.kind == "count" else "No one"
        return f"{nobody} was excluded, as no value was missing."
    text = f"Of {flow.read.people:,} {unit(context.fit)[1]}, we excluded {joined(parts)}"
    if any(reason.kind in (ReasonKind.MISSING, ReasonKind.NOT_IN_EVERY_MODEL) for reason, _ in flow.excluded):
        text += "; no value was imputed (complete-case analysis)"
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
    unusual: dict[tuple[IntervalKind, TestKind | None], dict[str, None]] = {}
    for effect in context.effects.rows:
        estimate = effect.estimate
        if estimate.method not in (usual, None) and not np.isnan(estimate.p_value):
            unusual.setdefault((estimate.method, estimate.test), {})[effect.comparison.variable] = None
    for (method, test), variables in unusual.items():
        names = joined(list(map(context.names.prose, variables)))
        opening = "Because some categories were sparse, the" if method.is_profile else "The"
        yield f"{opening} intervals for {names} were by the {method} method instead, with p-values from the {test}."
