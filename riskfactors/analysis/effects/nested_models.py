"""Models side by side, on the rows that they share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from riskfactors.analysis.effects.shared_rows import different_data, notes_of, on_shared_rows
from riskfactors.arrays import Floats, Integers, Mask
from riskfactors.inference.estimates import Test
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.notes import Note
from riskfactors.model import hypotheses
from riskfactors.model.fit import Fit
from riskfactors.model.frames import with_notes
from riskfactors.model.refitting import refit

_NO_TEST = (np.nan, np.nan, np.nan)
_REFITTED = "The models were refitted on the rows they share."
_PENALISED = "Every model was fitted by Firth's method, and the tests are penalised."
_ROBUST = (
    "Where the larger model's own variance is wrong for these data, the test is Wald's, with robust standard errors. "
    "The log-likelihoods, AIC and BIC still assume that variance, and are no guide."
)
_POOLED = (
    "A pooled fit has no likelihood, AIC or BIC. Where the larger model is pooled, the test is Wald's, over its copies "
    "(D1)."
)


@dataclass(frozen=True)
class ComparedModels:
    models: dict[str, Fit]
    """On the same rows, and by the same method."""
    tests: list[Test | None]
    """Of each model against the one before it, where one lies within the other."""
    notes: tuple[Note, ...]
    """Of the comparison, and not of the fits."""


def compare(*fits: Fit) -> pd.DataFrame:
    """A row for each model, with a likelihood-ratio test against the row above where one is nested in the other.

    Models that lost different rows to missing values are refitted on the rows they share; fits of different data or
    exclusions are refused. If one needed Firth's method, all get it.
    Where the larger of two took robust standard errors unasked, the test is Wald's. Where it is pooled over
    imputed copies, the test is D1 on those copies, and there are no likelihoods.
    """
    if len(fits) < 2 or not all(isinstance(fit, Fit) for fit in fits):
        raise RiskFactorsError("compare takes two or more fits: rf.compare(smaller, larger).")
    found = compare_models({f"Model {number}": fit for number, fit in enumerate(fits, 1)})
    models = found.models.values()
    table = pd.DataFrame(
        [(fit.nobs, *likelihood_measures(fit), *(test or _NO_TEST)) for fit, test in zip(models, found.tests)],
        pd.Index([fit.formula for fit in models], name="model"),
        ["nobs", "llf", "aic", "bic", *Test._fields],
    )
    return with_notes(table, [*found.notes, *notes_of(found.models, shares_rows=True)])


def likelihood_measures(fit: Fit) -> tuple[float, float, float]:
    """The log-likelihood, AIC and BIC, which a pooled fit lacks."""
    return (np.nan, np.nan, np.nan) if fit.imputed else (fit.llf, fit.aic, fit.bic)


def compare_models(fits: Mapping[str, Fit]) -> ComparedModels:
    for fit in fits.values():
        if not (fit.imputed or (fit.sandwich and (fit.sandwich.is_automatic or fit.options.pooling))):
            fit.inference.require_likelihood("Comparisons of models")
    models, notes = on_shared_rows(list(fits.values()), allow_dropna=True), []
    if any(model is not fit for model, fit in zip(models, fits.values())):
        notes.append(_REFITTED)
    if any(fit.method == "firth" for fit in models) and all(fit.model.has_firth for fit in models):
        notes.append(_PENALISED)
        models = [fit if fit.method == "firth" else _by_firth(fit) for fit in models]
    if any(fit.sandwich for fit in models):
        notes.append(_ROBUST)
    if any(fit.imputed for fit in models):
        notes.append(_POOLED)
    tests = [None, *(nested_test(first, second) for first, second in pairwise(models))]
    return ComparedModels(dict(zip(fits, models)), tests, tuple(Note("comparison", text) for text in notes))


def _by_firth(fit: Fit) -> Fit:
    return refit(fit, options=replace(fit.options, method="firth"))


def _alignment(first: Fit, second: Fit) -> Integers | slice:
    """The second fit's rows, in the order of the first's."""
    a, b = first.design.index, second.design.index
    if a.equals(b):
        return slice(None)
    if len(a) != len(b) or not b.is_unique:
        raise different_data("their rows cannot be paired")
    return b.get_indexer(a)


def _as_observed(fit: Fit) -> Mask:
    """The rows of the model matrix that are the same in every copy. In a set, each is measured from the leader's."""
    design, rows = fit.design, np.ones(len(fit.design.sample), bool)
    for imputed in map(design.imputed_rows, fit.variables.values()):
        rows &= True if imputed is None else ~imputed
    return rows & rows[design.sample.sets.leaders] if design.sample.sets else rows


def nested_test(first: Fit, second: Fit) -> Test | None:
    """The test of the smaller model within the larger; None if it does not lie within it."""
    small, large = sorted((first, second), key=lambda fit: len(fit.theta))
    if len(small.theta) == len(large.theta) or small.model is not large.model:
        return None
    if small.random and not (large.random and large.random.column == small.random.column):
        return None
    # Whether one lies within the other is judged on observed values alone, which any copy has.
    order, inner, outer = _alignment(large, small), small.copies[0].design, large.copies[0].design
    seen = _as_observed(large) & _as_observed(small)[order]
    if outer.sample.sets:
        seen &= seen[outer.sample.sets.leaders]
    gram = outer.matrix.gram(None if seen.all() else 1.0 * seen)
    if not seen.all() and np.linalg.matrix_rank(gram, hermitian=True) < len(gram):
        raise RiskFactorsError(
            "Too few rows are complete to show that one model lies within the other. Use the larger one's wald_tests()."
        )

    def regress(values: Floats) -> Floats:
        return np.linalg.solve(gram, outer.matrix.transpose_times(values * seen))

    # A random mix of the smaller model's columns lies in the larger's span only if each of them does.
    mix = inner.matrix.times(np.random.default_rng(0).uniform(1, 2, inner.matrix.width))[order]
    mix += (0 if inner.offset is None else inner.offset[order]) - (0 if outer.offset is None else outer.offset)
    if outer.sample.sets:
        mix -= mix[outer.sample.sets.leaders]
    left = mix - outer.matrix.times(regress(mix))
    if np.abs(left - outer.matrix.times(regress(left)))[seen].max() > 1e-6:
        return None
    if large.method != "firth" and large.inference.has_likelihood:
        return hypotheses.between(small, large)
    if small.options.offset != large.options.offset or (large.random and not small.random):
        return None
    images = [
        outer.matrix.transpose_times(inner.matrix.times(unit)[order] * seen) for unit in np.eye(inner.matrix.width)
    ]
    spanned = np.linalg.qr(np.linalg.solve(gram, np.reshape(images, (-1, len(gram))).T), mode="complete")[0]
    beyond = np.kron(np.eye(large.outcome.equations), spanned[:, inner.matrix.width :].T)
    beyond = np.pad(beyond, ((0, 0), (0, len(large.theta) - beyond.shape[1])))  # a spread or a dispersion
    return large.inference.test(beyond @ np.linalg.pinv(outer.basis_for(len(large.theta))))
