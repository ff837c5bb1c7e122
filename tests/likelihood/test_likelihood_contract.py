"""What every likelihood must do."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import MODELS, close, simulated, with_outcomes

import riskfactors as rf
from riskfactors.likelihood.penalties import Firth
from riskfactors.likelihood.random_intercept import Quadrature
from riskfactors.study.groups import Groups

DATA = with_outcomes(simulated(21, 600)).assign(centre=np.arange(600) // 20)


WITH_CENTRES = [(name, " + (1 | centre)") for name in ("logistic", "probit", "cloglog", "poisson", "gaussian")]
by_row = pytest.mark.parametrize("fit", [(name, "") for name in MODELS], indirect=True, ids=MODELS)
"""For what a likelihood gives row by row, which one with a random intercept cannot."""


@pytest.fixture(params=[*((name, "") for name in MODELS), *WITH_CENTRES], ids="".join, scope="module")
def fit(request):
    name, random = request.param
    outcome, options = MODELS[name]
    return rf.fit(f"{outcome} ~ u + a + d{random}", DATA, freq_weights="n", **options)


def derivative(function, theta):
    return np.array([(function(theta + h) - function(theta - h)) / 2e-6 for h in 1e-6 * np.eye(len(theta))])


def test_derivatives(fit):
    likelihood, theta = fit.workings.likelihood, fit.theta * 0.95
    if fit.random:  # near enough to the top to be concave, and with nodes enough for numerical derivatives
        theta = fit.theta + 0.01
        likelihood = replace(likelihood, nodes=(43,)) if isinstance(likelihood, Quadrature) else likelihood
    found = likelihood.evaluate(theta)
    close(found.score, derivative(lambda t: likelihood.evaluate(t, False).loglik, theta), 1e-5, atol=1e-5)
    if likelihood.exact:
        close(found.information, -derivative(lambda t: likelihood.evaluate(t, False).score, theta), 1e-5, atol=1e-5)
    else:  # expected information is near the observed at the maximum; test_families checks it exactly
        observed = -derivative(lambda t: likelihood.evaluate(t, False).score, fit.theta)
        close(np.diag(likelihood.evaluate(fit.theta).information), np.diag(observed), 0.25)
    if fit.model.has_firth and not fit.random:
        firth = Firth(likelihood)
        close(firth.evaluate(theta).score, derivative(lambda t: firth.evaluate(t).loglik, theta), 1e-5, atol=1e-5)


@by_row
def test_parts_add_to_the_whole(fit):
    likelihood, theta, sample = fit.workings.likelihood, fit.theta * 0.95, fit.design.sample
    halves = (sample.sets.codes if sample.sets else np.arange(len(sample))) % 2
    whole, (a, b) = (
        likelihood.evaluate(theta),
        (likelihood.take(np.flatnonzero(halves == i)).evaluate(theta) for i in (0, 1)),
    )
    for summed, expected in zip(a.plus(b), whole):
        close(summed, expected)
    scores = likelihood.row_scores(theta)
    each = scores.by_group(Groups(np.arange(len(sample)), len(sample)), np.ones(len(sample)))
    close(sample.counts @ each, whole.score)
    close(scores.outer(sample.counts), each.T * sample.counts @ each)
    close(
        scores.quadratic(fit.inference.parameters.covariance),
        (each @ fit.inference.parameters.covariance * each).sum(axis=1),
    )


@by_row
def test_information_roots_add_to_the_information(fit):
    likelihood, width = fit.workings.likelihood, len(fit.basis)
    found = sum(root.outer(fit.design.sample.counts) for root in likelihood.information_roots(fit.theta))
    # An ordinal model's information is the observed one, and a set with several cases has approximate roots.
    tolerance = 0.25 if fit.options.strata or fit.outcome.kind == "ordinal" else 1e-6
    close(np.diag(found)[:width], np.diag(likelihood.evaluate(fit.theta).information)[:width], tolerance)


def test_weights_are_repeated_rows(fit):
    options = {name: getattr(fit.options, name) for name in ("family", "link", "strata")}
    repeated = rf.fit(fit.formula, DATA.loc[DATA.index.repeat(DATA.n)], **options)
    close([fit.llf, fit.bic, fit.nobs], [repeated.llf, repeated.bic, repeated.nobs])
    close(fit.summary().coefficients, repeated.summary().coefficients, 1e-5)
    close(fit.lr_tests(), repeated.lr_tests(), 1e-5)


def test_term_test_is_the_comparison_with_the_smaller_model(fit):
    smaller = fit.refit(fit.formula.replace(" + a", ""))
    close(fit.lr_tests().loc["a"], rf.compare(smaller, fit).iloc[1][["statistic", "df", "p_value"]], 1e-5)
    own = fit.refit(robust=False)
    limits, wald = own.conf_int(interval="profile"), own.conf_int()
    assert (np.abs(limits - wald).max(axis=1) < 0.1 * (wald.ci_high - wald.ci_low)).all()


def test_save_load_and_predict(fit, tmp_path):
    fit.save(tmp_path / "model.json")
    loaded = rf.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.effects(), fit.effects())
    assert repr(loaded.summary()) == repr(fit.summary())
    if not fit.options.strata:
        close(loaded.predict(DATA), fit.predict())
