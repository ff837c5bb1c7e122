"""Models side by side, on the rows that they share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from riskfactors.arrays import Floats, Integers
from riskfactors.data.values.levels import Levels
from riskfactors.inference.estimates import Test
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model import hypotheses
from riskfactors.model.fit import Fit
from riskfactors.model.refitting import refit

_NO_TEST = (np.nan, np.nan, np.nan)


def compare(*fits: Fit) -> pd.DataFrame:
    """A row for each model, with a likelihood-ratio test against the row above where one is nested in the other.

    Models fitted to different rows are refitted on the rows they share. If one needed Firth's method, all get it.
    Where the larger of two took robust standard errors unasked, the test is Wald's.
    """
    if len(fits) < 2 or not all(isinstance(fit, Fit) for fit in fits):
        raise RiskFactorsError("compare takes two or more fits: rf.compare(smaller, larger).")
    for fit in fits:
        if not (fit.sandwich and fit.sandwich.is_automatic):
            fit.inference.require_likelihood("Comparisons of models")
    models = on_shared_rows(fits)
    notes = [] if all(a is b for a, b in zip(models, fits)) else ["The models were refitted on the rows they share."]
    if any(fit.method == "firth" for fit in models) and all(fit.model.has_firth for fit in models):
        notes.append("Every model was fitted by Firth's method, and the tests are penalised.")
        models = [fit if fit.method == "firth" else _by_firth(fit) for fit in models]
    if any(fit.sandwich for fit in models):
        notes.append(
            "Where the larger model's own variance is wrong for these data, the test is Wald's, with robust standard "
            "errors. The log-likelihoods, AIC and BIC still assume that variance, and are no guide."
        )
    tests = [_NO_TEST, *(nested_test(a, b) or _NO_TEST for a, b in zip(models, models[1:]))]  # noqa: RUF007
    table = pd.DataFrame(
        [(fit.nobs, fit.llf, fit.aic, fit.bic, *test) for fit, test in zip(models, tests)],
        pd.Index([fit.formula for fit in models], name="model"),
        ["nobs", "llf", "aic", "bic", *Test._fields],
    )
    table.attrs["notes"] = notes
    return table


def _by_firth(fit: Fit) -> Fit:
    return refit(fit, fit.design.formula, replace(fit.options, method="firth"))


def on_shared_rows(fits: Sequence[Fit]) -> list[Fit]:
    """The same models, each on the people that all of them analysed."""
    designs = [fit.design for fit in fits]
    if any(design.is_partitioned for design in designs):
        raise RiskFactorsError("Comparing models needs their rows in one place. Use lr_tests() on partitioned data.")
    indexes = [design.source.frame.index for design in designs]
    if all(index.equals(indexes[0]) for index in indexes):
        keys = [np.arange(len(indexes[0]))] * len(fits)
    elif all(index.is_unique for index in indexes):
        keys = [indexes[0].get_indexer(index) for index in indexes]
    else:
        raise _different_data("their tables have different rows, and the index repeats")
    analysed = [key[design.sample.rows] for key, design in zip(keys, designs)]
    shared = np.ones(len(indexes[0]) + 1, dtype=bool)  # the last place is for rows that the first table lacks
    for rows in analysed:
        shared &= np.bincount(rows % len(shared), minlength=len(shared)) > 0
    shared[-1] = False
    if not shared.any():
        raise _different_data("they share no rows")
    models = [
        fit
        if shared[rows].all()
        else refit(fit, fit.design.formula, source=replace(fit.design.source, eligible=shared[key]))
        for fit, key, rows in zip(fits, keys, analysed)
    ]
    for model in models[1:]:
        _require_same_people(models[0], model)
    return models


def _different_data(cause: str) -> RiskFactorsError:
    return RiskFactorsError(f"These models cannot be compared: {cause}. Fit them to one table, or use fit.refit().")


def _alignment(first: Fit, second: Fit) -> Integers | slice:
    """The second fit's rows, in the order of the first's."""
    a, b = first.design.index, second.design.index
    if a.equals(b):
        return slice(None)
    if len(a) != len(b) or not b.is_unique:
        raise _different_data("their rows cannot be paired")
    return b.get_indexer(a)


def _require_same_people(first: Fit, second: Fit) -> None:
    order, a, b = _alignment(first, second), first.design, second.design
    if first.outcome.kind != second.outcome.kind or not np.array_equal(a.sample.y, b.sample.y[order]):
        raise _different_data("their outcomes differ")
    if (first.options.family == "gaussian") != (second.options.family == "gaussian"):
        raise _different_data("a density and a probability are not on one scale")
    if first.options.strata != second.options.strata:
        raise _different_data("they are not matched alike")
    counts = [np.ones(len(each.sample)) if each.sample.counts is None else each.sample.counts for each in (a, b)]
    if not np.array_equal(counts[0], counts[1][order]):
        raise _different_data("their weights differ")
    for name in a.encoding.column_levels.keys() & b.encoding.column_levels.keys():
        one, other = a.column(name), b.column(name)[order]
        if isinstance(one, Levels) or isinstance(other, Levels):
            continue
        if one.dtype.kind == "f" and not a.source.frame.index.equals(b.source.frame.index) and (one != other).any():
            raise _different_data(f"rows with the same index differ in '{name}'")


def nested_test(first: Fit, second: Fit) -> Test | None:
    """The test of the smaller model within the larger; None if it does not lie within it."""
    small, large = sorted((first, second), key=lambda fit: len(fit.theta))
    if len(small.theta) == len(large.theta) or small.model is not large.model:
        return None
    order, inner, outer = _alignment(large, small), small.design, large.design
    gram = outer.matrix.gram()

    def regress(values: Floats) -> Floats:
        return np.linalg.solve(gram, outer.matrix.transpose_times(values))

    # A random mix of the smaller model's columns lies in the larger's span only if each of them does.
    mix = inner.matrix.times(np.random.default_rng(0).uniform(1, 2, inner.matrix.width))[order]
    mix += (0 if inner.offset is None else inner.offset[order]) - (0 if outer.offset is None else outer.offset)
    if outer.sample.sets:
        mix -= mix[outer.sample.sets.leaders]
    left = mix - outer.matrix.times(regress(mix))
    if np.abs(left - outer.matrix.times(regress(left))).max() > 1e-6:
        return None
    if large.method != "firth" and large.inference.has_likelihood:
        return hypotheses.between(small, large)
    if small.options.offset != large.options.offset:
        return None
    images = [outer.matrix.transpose_times(inner.matrix.times(unit)[order]) for unit in np.eye(inner.matrix.width)]
    spanned = np.linalg.qr(np.linalg.solve(gram, np.reshape(images, (-1, len(gram))).T), mode="complete")[0]
    beyond = np.kron(np.eye(large.outcome.equations), spanned[:, inner.matrix.width :].T)
    return large.inference.test(beyond @ np.linalg.pinv(large.basis))
