"""The two ways in which a screen fits an exposure: in a batch with others, or as any model is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from riskfactors.analysis.screening.findings import (
    ONE_AGAINST_ZERO,
    OWN_TOPICS,
    PER_UNIT,
    Exposed,
    Finding,
    Tested,
    exposed_in,
)
from riskfactors.analysis.screening.tail_tests import TAIL, overstatement, tail_estimate
from riskfactors.arrays import Floats, Integers, Mask
from riskfactors.data.values.columns import missing_in
from riskfactors.data.values.levels import Label, Levels, format_value
from riskfactors.design.building import build_design, in_use
from riskfactors.design.matrix import codes_of
from riskfactors.formula.expressions import bind
from riskfactors.formula.factors import Factor, learn_factor
from riskfactors.formula.syntax import quote
from riskfactors.formula.terms import Formula
from riskfactors.formula.variables import Variable
from riskfactors.inference.distributions import critical_value, two_sided
from riskfactors.inference.estimates import Estimate, TestKind
from riskfactors.likelihood.glm import GLM
from riskfactors.likelihood.stacked import Shared, Stacked
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Name
from riskfactors.model.effects.contrasts import contrast_rows
from riskfactors.model.effects.records import required
from riskfactors.model.effects.summaries import level_counts, level_rates
from riskfactors.model.estimation.dispersion import overdispersion
from riskfactors.model.estimation.sparseness import enough_in_a_cell
from riskfactors.model.fit import Fit, fit_design
from riskfactors.model.options import Options
from riskfactors.solvers.stacked import maximise_each
from riskfactors.study.source import Source

_MOST_MEMBERS = 64
_MOST_ADDED = 8
_MOST_SHARED = 50
_BATCH_VALUES = 8_000_000
_SHARED_VALUES = 50_000_000


def _comparisons(factor: Factor) -> tuple[list[str], list[Any], Any]:
    """The label and the value of each comparison, and the value that all are compared with."""
    if not factor.levels:
        return [ONE_AGAINST_ZERO if factor.binary else PER_UNIT], [1], 0
    others = [level for i, level in enumerate(factor.levels) if i != factor.reference]
    return [format_value(level) for level in others], others, factor.levels[factor.reference]


def _reference(factor: Factor) -> Label | None:
    return factor.levels[factor.reference] if factor.levels else None


def fit_alone(name: str, formula: Formula, source: Source, options: Options, alpha: float) -> Finding:
    """By the steps of `rf.fit`."""
    code = quote(name)
    design = build_design(formula.with_terms([*formula.terms, (code,)]), source, options, is_refit=True)
    if name in design.encoding.matching:
        raise RiskFactorsError(
            "{} does not vary within any {}, so it has no effect to estimate.", Name(name), options.set_nouns[0]
        )
    try:
        return _read_off(fit_design(design, options), code, alpha)
    except RiskFactorsError as error:
        return Finding(reason=error.message, is_unfitted_test=True)


def _read_off(fit: Fit, code: str, alpha: float) -> Finding:
    variable = next(each for each in fit.variables.values() if code in each.factors)
    labels, values, baseline = _comparisons(fit.encoding.factors[code])
    outcomes = list(fit.outcome.levels[1:]) if fit.outcome.kind == "nominal" else [None]
    counts: Sequence[Exposed | None] = [None] * len(labels)
    if fit.outcome.is_binary:
        counts = exposed_in(level_counts(fit, [variable] if variable.levels else []).reshape(-1, 2), variable.reference)
    tests = []
    for outcome in outcomes:
        contrasts = contrast_rows(fit, variable, values, [baseline] * len(values), {}, outcome)
        for label, contrast, exposed in zip(labels, contrasts, counts):
            tests.append(Tested(label, tail_estimate(fit, variable, contrast, alpha), outcome, exposed))
    if all(each.estimate.obstacle for each in tests):
        required(variable.name, tests[0].estimate)
    notes = tuple(note for note in fit.fitting_notes if note.topic in OWN_TOPICS)
    least = _least_count(fit, variable) if fit.options.min_count and not fit.outcome.is_binary else None
    reference = _reference(fit.encoding.factors[code])
    return Finding(tuple(tests), fit.nobs, fit.method, reference=reference, notes=notes, least_count=least)


def _least_count(fit: Fit, variable: Variable) -> float:
    levelled = [variable] if variable.levels else []
    counts = level_counts(fit, levelled).ravel()
    if fit.scale.is_rate:
        counts = np.append(counts, level_rates(fit, levelled)[..., 0])
    return float(counts[counts > 0].min())


@dataclass(frozen=True)
class _Member:
    name: str
    labels: list[str]
    scales: Floats
    known: Mask | None
    nobs: int
    counts: Sequence[Exposed | None]
    reference: Label | None


class Batches:
    """Gathers exposures that have the same number of columns, and fits each full batch from the base model's fit."""

    def __init__(self, base: Fit, likelihood: GLM, alpha: float) -> None:
        self.base, self.alpha = base, alpha
        self.shared = Shared.of(likelihood, base.theta)
        self.waiting: dict[int, list[_Member]] = {}
        self.columns: dict[int, Floats] = {}
        """Those of the waiting members: centred, scaled, and zero where missing. Each batch reuses the room."""
        factors = [*base.encoding.factors.values(), *filter(None, [base.encoding.offset])]
        self.takes_missing = all(each.expression.listed and not each.state for each in factors)

    @classmethod
    def of(cls, base: Fit, alpha: float) -> "Batches | None":
        """None for a model that is not batched."""
        if base.method == "exact":
            return None
        likelihood = base.workings.likelihood
        if not isinstance(likelihood, GLM) or not likelihood.exact or not base.encoding.intercept:
            return None
        small = likelihood.size <= _MOST_SHARED and likelihood.size * likelihood.rows <= _SHARED_VALUES
        is_plain = base.inference.usual_test in (TestKind.LIKELIHOOD_RATIO, TestKind.F)
        return cls(base, likelihood, alpha) if small and is_plain else None

    def add(self, name: str, source: Source) -> dict[str, Finding | None]:
        """The exposures that are now finished with. Those with None must be fitted alone."""
        try:
            member = self._member(name, source)
        except RiskFactorsError:
            member = None
        if member is None:
            return {name: None}
        width = len(member.scales)
        batch = self.waiting.setdefault(width, [])
        batch.append(member)
        return self._fit(self.waiting.pop(width)) if len(batch) == self.columns[width].shape[1] else {}

    def finish(self) -> dict[str, Finding | None]:
        return {name: found for size in list(self.waiting) for name, found in self._fit(self.waiting.pop(size)).items()}

    def _member(self, name: str, source: Source) -> _Member | None:
        sample, options = self.base.design.sample, self.base.options
        column = sample.take(source.column(name))
        missing = missing_in(column)
        if missing is not None and (missing.all() or not self.takes_missing):
            return None
        rows: Any = slice(None) if missing is None else np.flatnonzero(~missing)
        counts = None if sample.counts is None else sample.counts[rows]
        expression = bind(quote(name), (name,), source.scope)
        factor, values = learn_factor(
            expression, {name: in_use(column[rows])}, counts, options.reference, options.levels
        )
        if len(factor.levels) > _MOST_ADDED + 1:
            return None
        codes = codes_of(values) if factor.levels or factor.binary else None
        tallies = self._tallies(codes, sample.y[rows], counts)
        if codes is not None and (tallies < enough_in_a_cell(self.base.design)).any():  # `rf.fit` would profile it
            return None
        if codes is not None and options.min_count and not sample.outcome.is_binary:  # alone, its levels are counted
            return None
        if isinstance(values, Levels):
            raw = (values.codes == np.delete(np.arange(len(factor.levels)), factor.reference)[:, None]).astype(float)
        else:
            raw = values[None]
        columns, nobs = self._next_columns(len(raw)), len(values) if counts is None else round(counts.sum())
        with np.errstate(all="ignore"):
            centres = raw.mean(axis=1, keepdims=True)
            if missing is None:
                np.subtract(raw, centres, out=columns)
            else:
                columns[:, missing], columns[:, rows] = 0, raw - centres
            scales = np.sqrt(np.vecdot(columns, columns) / len(values))
        if not (np.isfinite(scales) & (scales > 1e-100 + 1e-7 * np.abs(centres[:, 0]))).all():
            return None
        columns *= 1 / scales[:, None]
        exposed = exposed_in(tallies, factor.reference) if sample.outcome.is_binary else [None] * len(raw)
        known = None if missing is None else ~missing
        return _Member(name, _comparisons(factor)[0], scales, known, nobs, exposed, _reference(factor))

    def _next_columns(self, width: int) -> Floats:
        """Where the next member with so many columns keeps them."""
        if width not in self.columns:
            rows = len(self.shared.y)
            self.columns[width] = np.empty((width, min(_MOST_MEMBERS, _BATCH_VALUES // (width * rows) + 1), rows))
        return self.columns[width][:, len(self.waiting.get(width, ()))]

    def _tallies(self, codes: Integers | None, y: Floats, counts: Floats | None) -> Floats:
        """A row for each level, or one for a number: its controls and cases, or its events, or nothing."""
        kind = self.base.outcome.kind
        if kind not in ("binary", "count"):
            return np.empty((0, 0))
        cases = y if counts is None else y * counts
        if codes is None:
            events, people = np.array([cases.sum()]), np.array([len(y) if counts is None else counts.sum()])
        else:
            events, people = np.bincount(codes, cases), np.bincount(codes, counts)
        return np.column_stack([people - events, events]) if kind == "binary" else events[:, None]

    def _fit(self, batch: list[_Member]) -> dict[str, Finding | None]:
        known, shared = None, len(self.shared.x)
        if any(member.known is not None for member in batch):
            known = np.array([np.ones(len(self.shared.y), bool) if m.known is None else m.known for m in batch])
        stack = Stacked(self.shared, self.columns[len(batch[0].scales)][:, : len(batch)], known)
        theta, covariance = maximise_each(stack)
        variances, df = np.diagonal(covariance, axis1=1, axis2=2)[:, shared:], np.full(len(batch), np.inf)
        has_t_tests = self.base.inference.usual_test is TestKind.F
        if has_t_tests:
            df = np.array([member.nobs - stack.width for member in batch], float)
            variances = variances * self._relative_dispersions(stack, theta, df)[:, None]
        scales = np.array([member.scales for member in batch])
        with np.errstate(all="ignore"):  # a member that failed is fitted alone
            estimates = self._estimates(theta[:, shared:] / scales, np.sqrt(variances) / scales, df)
        findings: dict[str, Finding | None] = dict.fromkeys(member.name for member in batch)
        for i, (member, found) in enumerate(zip(batch, estimates)):
            if not np.isfinite(variances[i]).all() or self._is_overdispersed(stack, i, theta[i], member.nobs):
                continue
            in_tail = [at for at, each in enumerate(found, shared) if each.p_value < TAIL]
            if has_t_tests or not any(_overstates(stack, i, theta[i], covariance[i], at) for at in in_tail):
                tests = tuple(map(Tested, member.labels, found, repeat(None), member.counts))
                findings[member.name] = Finding(tests, member.nobs, self.base.method, reference=member.reference)
        return findings

    def _estimates(self, slopes: Floats, errors: Floats, df: Floats) -> list[list[Estimate]]:
        """Wald's, for all the members at once. Each has a row of slopes and its own degrees of freedom."""
        scale, margins = self.base.scale, critical_value(self.alpha, df[:, None]) * errors
        method, test = self.base.inference.methods(np.eye(1, len(self.base.basis)), "wald")[0]
        found = np.stack([slopes, slopes - margins, slopes + margins], axis=2)
        found = np.exp(found) if scale.is_ratio else found
        found = np.dstack([found, two_sided(slopes / errors, df[:, None])])
        return [
            [Estimate(*numbers, scale=scale, method=method, test=test, df=own_df) for numbers in member]
            for member, own_df in zip(found.tolist(), df.tolist())
        ]

    def _is_overdispersed(self, stack: Stacked, member: int, theta: Floats, nobs: int) -> bool:
        """Counts that pass for Poisson's in the adjustment model may not on an exposure's own rows."""
        if self.base.outcome.kind != "count" or self.base.options.robust is False:
            return False
        return overdispersion(stack.pearson(member, theta), nobs - stack.width) is not None

    def _relative_dispersions(self, stack: Stacked, theta: Floats, df: Floats) -> Floats:
        """Each linear model's residual variance over the one that set the solver's scale; NaN if the fit is exact."""
        squares, weights = (self.shared.y - stack.predictor(theta)) ** 2, stack.weights()
        sums = (squares if weights is None else squares * weights).sum(axis=1) / self.base.outcome.variance
        return np.where((df > 0) & (sums > 1e-10 * df), sums / np.maximum(df, 1), np.nan)


def _overstates(stack: Stacked, member: int, theta: Floats, covariance: Floats, at: int) -> bool:
    """Whether Wald's statistic for one coefficient may overstate the likelihood ratio, judged without a refit.

    Both the adjustment model and the point that the covariance leads to have the coefficient at zero. The higher of
    them is a little below the restricted maximum, so half of the usual excess is allowed.
    """
    pinned = theta - covariance[at] * theta[at] / covariance[at, at]
    top, *nulls = (stack.loglik(member, each) for each in (theta, pinned, np.zeros(len(theta))))
    return overstatement(theta[at] ** 2 / covariance[at, at], 2 * (top - max(nulls))) > 0.5
