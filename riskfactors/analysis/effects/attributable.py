"""The population attributable fraction, from the cases' exposure (Bruzzi and others 1985)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskfactors.analysis.derived_levels import value_named, variable_named
from riskfactors.analysis.phrases import settings_text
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
from riskfactors.inference.estimates import Scale
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Message, Name, Option, listing
from riskfactors.model.effects.contrasts import as_column, matching_error
from riskfactors.model.fit import Fit
from riskfactors.study.groups import Groups

_VALUES_AT_ONCE = 2**20
_LARGE_SET = 20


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

    value: float
    ci_low: float
    ci_high: float
    p_value: float
    baseline: dict[str, Any]
    """The value to which each exposure was set."""
    labels: dict[str, str]
    alpha: float
    notes: tuple[str, ...]
    scale: Scale
    """That of the effects from which it comes."""

    def __iter__(self) -> Iterator[float]:
        return iter((self.value, self.ci_low, self.ci_high, self.p_value))


def has_fractions(fit: Fit) -> bool:
    """Whether the model has cases or events, and ratios that say how many of them an exposure adds."""
    return fit.scale.is_ratio and fit.outcome.kind in ("binary", "count") and not fit.options.is_penalised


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
    names: list[Any] = list(variable) if isinstance(variable, list | tuple) else [variable]
    if not names:
        raise RiskFactorsError("Name at least one exposure: rf.attributable_fraction(fit, 'smoking').")
    exposures = [variable_named(fit, name) for name in names]
    if not isinstance(baseline, Mapping):
        if baseline is not None and len(names) > 1:
            raise RiskFactorsError(f"With several exposures, baseline= takes a dict, such as {{{names[0]!r}: ...}}.")
        baseline = {names[0]: baseline}
    if stray := [name for name in baseline if name not in names]:
        raise RiskFactorsError(f"baseline= names {listing(stray)}, but the exposures are {listing(names)}.")
    baseline = {name: value_named(fit, name, value) for name, value in baseline.items() if value is not None}
    bases = {each.name: _baseline(fit, each, baseline.get(name)) for name, each in zip(names, exposures)}

    sample = fit.design.sample
    y = sample.y * _is_known(fit, exposures)
    cases = np.flatnonzero(y)
    if not len(cases):
        raise RiskFactorsError(f"No case has a known level of {listing(names)}, so there is no fraction to give.")
    share = y if sample.mass is None else y * sample.mass
    total = share.sum()
    remaining, slope = np.zeros(len(sample)), np.zeros(fit.encoding.width)
    coefficients = fit.basis @ fit.theta
    for rows, excess in _excesses(fit, exposures, bases, cases):
        remaining[rows] = np.exp(-excess @ coefficients)
        slope -= share[rows] * remaining[rows] @ excess
    left = float(share @ remaining / total)
    gradient = slope / (total * left)
    error = _standard_error(fit, y * (remaining / left - 1) / total, gradient @ fit.basis)
    df = fit.inference.degrees_of_freedom(gradient[None])[0]
    _, least, most, p_value = wald_estimate(np.log(left), error, alpha, fit.scale, df)
    notes = []
    if (y != sample.y).any():
        notes.append("The fraction is of the cases whose exposure is known.")
    if left > 1:
        what = "events" if fit.scale.is_rate else "cases"
        notes.append(f"The fraction is negative: there would be more {what} if everyone had {settings_text(bases)}.")
    notes += map(str, fit.notes)
    return AttributableFraction(
        1 - left, 1 - most, 1 - least, p_value, bases, fit.labels, alpha, tuple(notes), fit.scale
    )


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
    fit: Fit, exposures: Sequence[Variable], bases: Mapping[str, Any], cases: Integers
) -> Iterator[tuple[Integers, Floats]]:
    """Some cases at a time, with their rows of the model matrix less the rows that they would have at baseline."""
    design, encoding = fit.design, fit.encoding
    terms = list(dict.fromkeys(term for each in exposures for term in each.terms))
    factors = {code: encoding.factors[code] for term in terms for code in term.factors}
    columns = {name: design.column(name) for factor in factors.values() for name in factor.expression.columns}
    held = {each.name: as_column(fit, each, [bases[each.name]]) for each in exposures}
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


def _standard_error(fit: Fit, direct: Floats, gradient: Floats) -> float:
    """From each person's influence: `direct` as a case, and through the parameters, in which there is a `gradient`."""
    workings, sample = fit.workings, fit.design.sample
    scores = workings.likelihood.row_scores(fit.theta)
    direction = np.linalg.solve(workings.optimum.information, gradient)
    indirect = scores.along(direction)
    counts = np.ones(len(sample)) if sample.counts is None else sample.counts
    if fit.options.family == "poisson" and fit.options.offset and fit.inference.has_likelihood:
        # Events are the independent units, so it makes no difference how the time at risk is split into rows.
        each = direct / np.maximum(sample.y, 1) + 2 * fit.design.matrix.times(direction)
        return float(
            np.sqrt(max((counts * direct) @ each + gradient @ fit.inference.parameters.covariance @ gradient, 0))
        )
    units = Groups.of(np.asarray(sample.rows)) if fit.sandwich and fit.sandwich.unit == "row" else sample.units
    alone = np.full(len(sample), units is None)
    if units and fit.inference.has_likelihood:
        # A few large strata are too few units to give a variance. Their members are nearly independent, once each
        # one's score is measured from the stratum's centre.
        alone = (units.sums(sample.counts_within_set) >= _LARGE_SET)[units.codes]
        residuals = scores.residuals[0]
        spread = counts * np.abs(residuals) * (1 - np.abs(residuals))
        centres = units.sums(spread * scores.matrix.times(direction)) / np.maximum(units.sums(spread), 1e-300)
        indirect = indirect - residuals * centres[units.codes]
    parts = np.array([direct, indirect]) * (1 if sample.weights is None else sample.weights)
    moments = parts * (counts * alone) @ parts.T
    if units:
        sums = np.array([units.sums(part * counts * ~alone) for part in parts])
        repeats = 1 if sample.set_counts is None or sample.clusters else sample.set_counts[units.first]
        moments += sums / repeats @ sums.T
    if fit.sandwich:
        moments *= fit.sandwich.units / (fit.sandwich.units - 1)
    # The parameters keep the fit's own variance, as in every other interval: residuals understate it when data are
    # sparse or separated, or clusters few. The influences then supply only the correlation.
    modelled = gradient @ fit.inference.parameters.covariance @ gradient
    covariance = moments[0, 1] * np.sqrt(modelled / moments[1, 1]) if moments[1, 1] > 0 else 0
    return float(np.sqrt(max(moments[0, 0] + 2 * covariance + modelled, 0)))
