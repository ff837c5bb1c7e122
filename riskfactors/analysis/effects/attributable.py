"""The population attributable fraction, from the cases' exposure (Bruzzi and others 1985)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskfactors.analysis.derived_levels import stated_settings, value_named, variable_named
from riskfactors.analysis.refitting import require_fit
from riskfactors.arrays import Floats, Integers, Mask
from riskfactors.data.values.columns import Column
from riskfactors.data.values.label_meanings import says_unknown
from riskfactors.data.values.levels import position
from riskfactors.design.matrix import codes_of
from riskfactors.document.printing import Printable
from riskfactors.formula.factors import Values
from riskfactors.formula.variables import Variable
from riskfactors.inference.distributions import wald_estimate
from riskfactors.inference.estimates import Estimate, Scale
from riskfactors.inference.influence_values import variance_from
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import Message, Name, Option, listing
from riskfactors.model.effects.contrasts import as_column, matching_error
from riskfactors.model.estimation.sandwich import units_of
from riskfactors.model.fit import Fit

_VALUES_AT_ONCE = 2**20
_LARGE_SET = 20
"""In a matched set of so many people, each counts as an independent unit."""
_FRACTION = Scale("attributable fraction", "PAF", is_ratio=False)
_EFFECTIVENESS = Scale("effectiveness", "VE", is_ratio=False)


class NoBaseline(RiskFactorsError):
    """A numeric exposure has no natural unexposed value, and none was given."""

    cause: Message
    """The message without its remedy."""

    @classmethod
    def of(cls, variable: str) -> "NoBaseline":
        cause = Message("{} does not reach 0 in these data, so it has no natural unexposed value.", Name(variable))
        error = cls("{} Say what everyone would have instead: {}.", cause, Option("baseline", {variable: ...}))
        error.cause = cause
        return error


@dataclass(frozen=True, eq=False, repr=False)
class AttributableFraction(Printable):
    """The share of cases that would not occur if everyone had the baseline exposure. It unpacks as an Estimate does."""

    layout = "attributable"

    estimate: Estimate
    baseline: dict[str, Any]
    """The value to which each exposure was set."""
    labels: dict[str, str]
    alpha: float
    notes: tuple[Note, ...]
    scale: Scale
    """That of the effects from which it comes."""

    @property
    def value(self) -> float:
        return self.estimate.value

    @property
    def ci_low(self) -> float:
        return self.estimate.ci_low

    @property
    def ci_high(self) -> float:
        return self.estimate.ci_high

    @property
    def p_value(self) -> float:
        return self.estimate.p_value

    def __iter__(self) -> Iterator[float]:
        return iter(self.estimate)


def effectiveness(estimate: Estimate) -> Estimate:
    """One minus a ratio, as a fraction, with its limits: a vaccine's effectiveness in a test-negative study."""
    return _complement(estimate, _EFFECTIVENESS)


def _complement(ratio: Estimate, scale: Scale) -> Estimate:
    return ratio._replace(value=1 - ratio.value, ci_low=1 - ratio.ci_high, ci_high=1 - ratio.ci_low, scale=scale)


def has_fractions(fit: Fit) -> bool:
    """Whether the model has cases or events, and ratios that say how many of them an exposure adds."""
    return fit.scale.is_ratio and fit.outcome.kind in ("binary", "count") and fit.inference.has_errors


def attributable_fraction(
    fit: Fit, variable: str | Sequence[str], baseline: Any = None, *, alpha: float = 0.05
) -> AttributableFraction:
    """The adjusted fraction of cases attributable to one exposure, or to a list of them together.

    Each exposure is set to its reference level, or to 0, unless `baseline={"bmi": 22}` says otherwise. The limits come
    from the delta method on log(1 − fraction), and allow for the sampling of the coefficients and of the cases'
    exposure (Benichou and Gail 1990; Graubard and Fears 2005).
    """
    require_fit(fit, "attributable_fraction")
    fit.inference.require_errors("Attributable fractions")
    if not has_fractions(fit):
        raise RiskFactorsError("An attributable fraction needs cases, and a model of their odds, risk or rate ratios.")
    exposures, baselines = _exposures(fit, variable, baseline)
    cases = fit.design.sample.y * _is_known(fit, exposures)
    if not cases.any():
        raise RiskFactorsError(
            "No case has a known level of {}, so there is no fraction to give.", listing(map(Name, baselines))
        )
    left = _share_left(fit, exposures, baselines, cases, alpha)
    fraction = _complement(left, _FRACTION)
    notes = []
    if (cases != fit.design.sample.y).any():
        notes.append(Note("unknown", "The fraction is of the cases whose exposure is known."))
    if fraction.value < 0:
        template = "The fraction is negative: there would be more {} if everyone had {}."
        notes.append(Note("negative", template, "events" if fit.scale.is_rate else "cases", stated_settings(baselines)))
    return AttributableFraction(fraction, baselines, fit.labels, alpha, (*notes, *fit.notes), fit.scale)


def _exposures(fit: Fit, variable: Any, baseline: Any) -> tuple[list[Variable], dict[str, Any]]:
    """The variables that the user means, and the value to which each is set."""
    names = list(variable) if isinstance(variable, list | tuple) else [variable]
    if not names:
        raise RiskFactorsError("Name at least one exposure: rf.attributable_fraction(fit, 'smoking').")
    exposures = [variable_named(fit, name) for name in names]
    if not isinstance(baseline, Mapping):
        if baseline is not None and len(names) > 1:
            raise RiskFactorsError(
                "With several exposures, give a dict, such as {}.", Option("baseline", {names[0]: ...})
            )
        baseline = {names[0]: baseline}
    if stray := [Name(str(name)) for name in baseline if name not in names]:
        raise RiskFactorsError(
            "{} names {}, but the exposures are {}.", Option("baseline"), listing(stray), listing(map(Name, names))
        )
    given = {name: value_named(fit, name, value) for name, value in baseline.items() if value is not None}
    return exposures, {each.name: _baseline(fit, each, given.get(name)) for name, each in zip(names, exposures)}


def _share_left(
    fit: Fit, exposures: Sequence[Variable], baselines: Mapping[str, Any], cases: Floats, alpha: float
) -> Estimate:
    """The share of the cases, of which each row has so many, that would still occur at baseline."""
    sample = fit.design.sample
    weighted = cases if sample.mass is None else cases * sample.mass
    total = weighted.sum()
    remaining, slope = np.zeros(len(sample)), np.zeros(fit.encoding.width)
    coefficients = fit.basis @ fit.theta
    for rows, excess in _excesses(fit, exposures, baselines, np.flatnonzero(cases)):
        remaining[rows] = np.exp(-excess @ coefficients)
        slope -= weighted[rows] * remaining[rows] @ excess
    left = float(weighted @ remaining / total)
    gradient = slope / (total * left)
    variance = _variance(fit, cases * (remaining / left - 1) / total, gradient @ fit.basis)
    df = fit.inference.degrees_of_freedom(gradient[None])[0]
    found = wald_estimate(np.log(left), np.sqrt(max(variance, 0)), alpha, fit.scale, df)
    return found._replace(method=fit.inference.usual_interval("wald"))


def _is_known(fit: Fit, exposures: Sequence[Variable]) -> Mask:
    """A level that says "unknown" is no exposure that could be removed."""
    known = np.ones(len(fit.design.sample), bool)
    for each in exposures:
        if each.levels:
            known &= ~np.array(list(map(says_unknown, each.levels)))[codes_of(fit.design.values(each))]
    return known


def _baseline(fit: Fit, variable: Variable, given: Any) -> Any:
    if variable.matching:
        raise matching_error(variable.name)
    if variable.levels:
        return variable.levels[variable.reference if given is None else position(given, variable.levels, variable.name)]
    if given is not None:
        return given
    values = fit.design.distribution(variable).values
    if variable.name in fit.encoding.dates or not values.min() <= 0 <= values.max():
        raise NoBaseline.of(variable.name)
    return 0.0


def _excesses(
    fit: Fit, exposures: Sequence[Variable], baselines: Mapping[str, Any], cases: Integers
) -> Iterator[tuple[Integers, Floats]]:
    """Some cases at a time, with their rows of the model matrix less the rows that they would have at baseline."""
    design, encoding = fit.design, fit.encoding
    terms = list(dict.fromkeys(term for each in exposures for term in each.terms))
    factors = {code: encoding.factors[code] for term in terms for code in term.factors}
    columns = {name: design.column(name) for factor in factors.values() for name in factor.expression.columns}
    held = {each.name: as_column(fit, each, [baselines[each.name]]) for each in exposures}
    whole = {each.factors[0]: held.pop(each.name) for each in exposures if each.derived and each.name in held}
    size = max(_VALUES_AT_ONCE // encoding.width, 1)
    for rows in np.split(cases, range(size, len(cases), size)):
        repeat = np.zeros(len(rows), np.intp)
        observed: dict[str, Column] = {name: column[rows] for name, column in columns.items()}
        changed = observed | {name: column[repeat] for name, column in held.items()}
        actual: dict[str, Values] = {
            code: design.derived[factor.name][rows] if factor.name in design.derived else factor.values(observed)
            for code, factor in factors.items()
        }
        unexposed = actual | {code: column[repeat] for code, column in whole.items()}
        unexposed |= {code: f.values(changed) for code, f in factors.items() if held.keys() & f.expression.columns}
        yield rows, encoding.rows(actual, len(rows), terms) - encoding.rows(unexposed, len(rows), terms)


def _variance(fit: Fit, direct: Floats, gradient: Floats) -> float:
    """From each person's influence: `direct` as a case, and through the parameters, in which there is a `gradient`."""
    sample, modelled = fit.design.sample, gradient @ fit.inference.parameters.covariance @ gradient
    direction = np.linalg.solve(fit.workings.optimum.information, gradient)
    if fit.options.family == "poisson" and fit.options.offset and fit.inference.has_likelihood:
        # Events are the independent units, so it makes no difference how the time at risk is split into rows.
        each = direct / np.maximum(sample.y, 1) + 2 * fit.design.matrix.times(direction)
        return float((direct if sample.counts is None else sample.counts * direct) @ each + modelled)
    (of_cases, between), (_, of_parameters) = _covariance_of_influences(fit, direct, direction)
    # The parameters keep the fit's own variance, as in every other interval: residuals understate it when data are
    # sparse or separated, or clusters few. The influences then supply only the correlation.
    covariance = between * np.sqrt(modelled / of_parameters) if of_parameters > 0 else 0
    return float(of_cases + 2 * covariance + modelled)


def _covariance_of_influences(fit: Fit, direct: Floats, direction: Floats) -> Floats:
    """That of the direct influences and of the scores along a direction, over the study's independent units."""
    sample, scores = fit.design.sample, fit.workings.likelihood.row_scores(fit.theta)
    indirect = scores.along(direction)
    if fit.sandwich:
        units = units_of(sample, fit.sandwich.unit)
        return variance_from(units.squares(np.array([direct, indirect])), fit.sandwich.units)
    people, sets = units_of(sample, "person"), sample.sets
    if sets is None:
        return people.squares(np.array([direct, indirect]))
    # A few large strata are too few units to give a variance. Their members are nearly independent, once each
    # one's score is measured from the stratum's centre.
    in_large_set = (sets.sums(sample.counts_within_set) >= _LARGE_SET)[sets.codes]
    residuals = scores.residuals[0]
    spread = people.repeats * np.abs(residuals) * (1 - np.abs(residuals))
    centres = sets.sums(spread * scores.matrix.times(direction)) / np.maximum(sets.sums(spread), np.finfo(float).tiny)
    values = np.array([direct, indirect - residuals * centres[sets.codes]])
    in_large, in_small = np.where(in_large_set, values, 0), np.where(in_large_set, 0, values)
    return people.squares(in_large) + units_of(sample, "set").squares(in_small)
