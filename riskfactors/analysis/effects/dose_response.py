"""The dose-response curve of a numeric variable, with tests that it is flat and that it is straight.

Both tests are linear restrictions on the fitted model, found from the curves that its columns can draw. They
therefore need no second formula, and hold alike for any basis and for likelihood, penalised and Wald tests.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.analysis.derived_levels import settings_named, variable_named
from riskfactors.analysis.phrases import name_of_test, settings_text
from riskfactors.analysis.refitting import require_fit
from riskfactors.arrays import Floats
from riskfactors.data.values.levels import format_value
from riskfactors.design.matrix import codes_of
from riskfactors.document.printing import Printable
from riskfactors.formula.syntax import quote
from riskfactors.formula.variables import Variable
from riskfactors.inference.estimates import Test
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model.effects.contrasts import contrast_rows, find_variable, matching_error
from riskfactors.model.effects.summaries import landmarks
from riskfactors.model.fit import Fit

_POINTS, _BINS, _PROFILED_A_SIDE, _PROBES = 200, 30, 7, 250
_NO_TEST = Test(np.nan, 0, np.nan)


@dataclass(frozen=True, eq=False, repr=False)
class DoseResponse(Printable):
    """A variable's effect at each of its values, against one baseline."""

    layout = "dose_response"

    fit: Fit
    variable: str
    baseline: float
    at: dict[str, Any]
    curve: pd.DataFrame
    """From the 1st to the 99th centile. With a spike, the first row is zero and the rest are the exposed."""
    points: pd.DataFrame
    """The same at a few round centiles, for a table."""
    spread: pd.DataFrame
    """The `people` from `low` to `high`, in bins along the curve. A spike is a first bin of no width."""
    spike: bool
    """The model gives zero an effect of its own, apart from the curve."""
    interval: str
    """The kind of limits, "wald" or "profile"."""
    overall: Test
    nonlinearity: Test
    """NaN where the model allows no such test; a note says why."""
    test_name: str
    alpha: float
    notes: tuple[str, ...]


def dose_response(
    fit: Fit,
    variable: str,
    baseline: float | None = None,
    *,
    at: Mapping[str, Any] | None = None,
    alpha: float = 0.05,
    interval: str | None = None,
) -> DoseResponse:
    """The effect of a numeric variable along its range, against its median or another `baseline`.

    `I(x > 0) + rcs(x, 4)` models a spike at zero (Royston and others 2010): the baseline is then 0, and
    non-linearity is judged among the exposed. `at` sets the variables that modify the effect, and the
    level of a multinomial outcome. A penalised fit gives the curve alone.
    """
    require_fit(fit, "dose_response")
    dose, at = _numeric_variable(fit, variable), {} if at is None else at
    steps = variable_named(fit, variable)
    if not isinstance(at, Mapping) or dose.name in at or steps.name in at:
        raise RiskFactorsError(f"at= takes a dict with the values of variables other than '{dose.name}'.")
    at = settings_named(fit, at)
    if fit.outcome.equations > 1 and fit.outcome.name not in at:
        example = {fit.outcome.name: fit.outcome.levels[1]}
        raise RiskFactorsError(f"A multinomial model has a curve for each level of its outcome. Choose: at={example}.")
    if baseline is not None and not (isinstance(baseline, Real) and np.isfinite(float(baseline))):
        raise RiskFactorsError(f"baseline={baseline!r} must be a number, on the scale of '{dose.name}'.")
    everyone = fit.design.distribution(dose)
    spike = _has_spike(fit, dose, everyone.values)
    exposed = everyone.where(everyone.values > 0) if spike else everyone
    base = float(baseline) if baseline is not None else 0.0 if spike else landmarks(fit, dose)[1]
    distinct = np.unique(exposed.values)
    low, *centiles, high = exposed.quantiles([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
    if low == high:
        low, high = distinct[0], distinct[-1]

    def contrasts(values: Floats, against: float) -> Floats:
        settings = {name: [value] * len(values) for name, value in at.items()}
        outcome = settings.pop(fit.outcome.name, [None])[0]
        return contrast_rows(fit, dose, list(values), [against] * len(values), settings, outcome)

    zero = [0.0] * spike
    on_curve = [base] if distinct[0] <= base <= distinct[-1] else []
    low, high = min([low, *on_curve]), max([high, *on_curve])
    digits = 2 - int(np.floor(np.log10((centiles[-1] - centiles[0]) or (high - low) or 1)))
    marked = np.unique([*zero, *on_curve, *np.clip(np.round(centiles, digits), low, high)])
    if steps.levels:
        marked = _one_in_each_level(fit, dose, steps, marked)
        low, high = min(low, marked[len(zero)]), max(high, marked[-1])
    grid = np.union1d(np.linspace(low, high, _POINTS), marked)
    along = contrasts(grid, base)
    interval = (
        "profile" if any(kind and kind.is_profile for kind, _ in fit.inference.methods(along, interval)) else "wald"
    )
    curve = _curve(fit, grid, along, base, marked, spike, alpha, interval)

    probes = distinct
    if len(distinct) > 2 * _PROBES:
        by_rank = distinct[np.linspace(0, len(distinct) - 1, _PROBES).astype(int)]
        probes = np.union1d(by_rank, np.linspace(distinct[0], distinct[-1], _PROBES))
    shapes = contrasts(np.array([*zero, *probes]), probes[0])
    flat = _span(fit, shapes)[1]
    overall, nonlinearity, notes = _NO_TEST, _NO_TEST, list[str]()
    if not fit.options.is_penalised:
        overall = fit.inference.test(flat) if len(flat) else _NO_TEST
        nonlinearity, notes = _straightness(fit, dose, shapes[len(zero) :], probes - probes[0])

    if spike:
        tested = "is" if fit.options.is_penalised else "and the test of non-linearity are"
        notes.append(f"Zero has an effect of its own. The curve {tested} among the exposed.")
    if not everyone.values.min() <= base <= everyone.values.max():
        notes.append(f"The baseline, {format_value(base)}, lies outside the data, so every effect is an extrapolation.")
    if at:
        notes.append(f"The curve and its tests are at {settings_text(at)}.")
    if interval == "profile":
        notes.append("Limits are profiled at the tabulated values and some others, and interpolated between.")
    people, edges = np.histogram(exposed.values, _bins(distinct, low, high), weights=exposed.weights)
    bins = [(0.0, 0.0, fit.nobs - np.sum(exposed.values > 0 if exposed.weights is None else exposed.weights))] * spike
    spread = pd.DataFrame([*bins, *zip(edges, edges[1:], people)], columns=["low", "high", "people"])
    return DoseResponse(
        fit=fit,
        variable=dose.name,
        baseline=base,
        at=dict(at),
        curve=curve,
        points=curve[curve.value.isin(marked)].reset_index(drop=True),
        spread=spread,
        spike=spike,
        interval=interval,
        overall=overall,
        nonlinearity=nonlinearity,
        test_name=name_of_test(fit),
        alpha=alpha,
        notes=(*notes, *map(str, fit.notes)),
    )


def _numeric_variable(fit: Fit, name: str) -> Variable:
    variable = find_variable(fit, name)
    if variable.matching:
        raise matching_error(variable.name)
    if variable.levels:
        raise RiskFactorsError(f"'{name}' has levels, and a curve needs a numeric variable. Use rf.trend instead.")
    if variable.name in fit.encoding.dates:
        raise RiskFactorsError(f"'{name}' is a date. Make it a numeric column, such as years since the study began.")
    return variable


def _one_in_each_level(fit: Fit, dose: Variable, steps: Variable, marked: Floats) -> Floats:
    """The tabulated values, with the middle value of each band that they miss."""
    shown_levels = set(codes_of(fit.encoding.factors[steps.factors[0]].values({dose.name: marked})).tolist())
    values, codes = fit.design.distribution(dose).values, codes_of(fit.design.values(steps))
    missed = [code for code in range(len(steps.levels)) if code not in shown_levels]
    return np.union1d(marked, [np.quantile(values[codes == code], 0.5, method="lower") for code in missed])


def _has_spike(fit: Fit, variable: Variable, values: Floats) -> bool:
    """Whether one of the variable's factors tells zero from the values above it, however it was written."""
    if values.min() != 0:
        return False
    for factor in map(fit.encoding.factors.__getitem__, variable.factors):
        if (factor.binary or len(factor.levels) == 2) and factor.name in fit.design.derived:
            agrees = codes_of(fit.design.derived[factor.name]) == (values > 0)
            if agrees.all() or not agrees.any():
                return True
    return False


def _bins(distinct: Floats, low: float, high: float) -> Floats:
    """Whole numbers get bins of whole width, or some bins would hold more possible values than others."""
    if (distinct != distinct.round()).any():
        return np.linspace(low, high, _BINS + 1)
    width = max(np.ceil((high - low) / _BINS), 1)
    return np.arange(np.ceil(low) - 0.5, high + width, width)


def _curve(
    fit: Fit, grid: Floats, contrasts: Floats, base: float, marked: Floats, spike: bool, alpha: float, interval: str
) -> pd.DataFrame:
    centre = fit.inference.values(contrasts)
    reach = fit.inference.limits(contrasts, alpha, "wald") - centre[:, None]
    if interval == "profile":
        # The ratio of a profile limit's reach to Wald's changes slowly, except across the baseline or a spike.
        piece = np.where(spike & (grid == 0), 0, np.sign(grid - base))
        for side in (np.flatnonzero((piece == each) & (reach[:, 1] > 0)) for each in (-1, 0, 1)):
            if len(side):
                spaced = side[np.linspace(0, len(side) - 1, _PROFILED_A_SIDE).astype(int)]
                anchors = np.union1d(spaced, side[np.isin(grid[side], marked)])
                if np.count_nonzero(jumps := np.diff(centre[side])) < _PROFILED_A_SIDE:  # steps, not a curve
                    anchors = np.union1d(anchors, [side[:-1][jumps != 0], side[1:][jumps != 0]])
                exact = fit.inference.limits(contrasts[anchors], alpha, "profile") - centre[anchors, None]
                stretch = [np.interp(grid[side], grid[anchors], ratio) for ratio in (exact / reach[anchors]).T]
                reach[side] *= np.transpose(stretch)
    found = np.column_stack([centre, centre[:, None] + reach])
    with np.errstate(over="ignore"):
        found = np.exp(found) if fit.scale.is_ratio else found
    return pd.DataFrame(np.column_stack([grid, found]), columns=["value", fit.scale.column, "ci_low", "ci_high"])


def _span(fit: Fit, shapes: Floats) -> tuple[Floats, Floats]:
    """Orthonormal curves that the model can draw, in columns, and the contrast that gives each one's size, in rows."""
    curves, sizes, _ = np.linalg.svd(shapes @ fit.basis, full_matrices=False)
    kept = curves[:, sizes > 1e-8 * sizes[0]]
    return kept, kept.T @ shapes


def _straightness(fit: Fit, variable: Variable, shapes: Floats, line: Floats) -> tuple[Test, list[str]]:
    """The test that every curve but the straight line has size zero, or the reason why there is none."""
    curves, contrasts = _span(fit, shapes)
    along = curves.T @ line
    remedy = f"To test it, fit rcs({quote(variable.name)}, 4)."
    if not len(along) or np.linalg.norm(line - curves @ along) > 1e-6 * np.linalg.norm(line):
        cause = f"a straight line is not among the curves that the model allows '{variable.name}'"
        return _NO_TEST, [f"Non-linearity was not tested, because {cause}. {remedy}"]
    if len(along) == 1:
        return _NO_TEST, [f"Non-linearity was not tested, because the model holds '{variable.name}' straight. {remedy}"]
    bends = np.linalg.qr(along[:, None], mode="complete")[0][:, 1:]
    return fit.inference.test(bends.T @ contrasts), []
