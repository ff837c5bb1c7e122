"""Penalised fits and their paths, against scikit-learn and the conditions for a maximum."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.linear_model import ElasticNet, LogisticRegression
from support import close, said, simulated

import riskfactors as rf
from riskfactors.analysis.prediction.folds import held_out
from riskfactors.solvers.lasso import LassoStep

FORMULA = "y ~ u + v + d"


def by_sklearn(x, y, l1, l2, spread):
    model = LogisticRegression(C=1 / (len(y) * (l1 + l2)), l1_ratio=l1 / (l1 + l2), solver="saga", tol=1e-11)
    model.set_params(max_iter=10_000, random_state=0).fit((x - x.mean(axis=0)) / spread, y)
    slopes = model.coef_[0] / spread
    return np.r_[model.intercept_ - slopes @ x.mean(axis=0), slopes]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(3, 30), st.integers(3, 60), st.floats(-3, 1), st.booleans())
def test_the_step_solves_the_penalised_quadratic(seed, rows, columns, power, warm):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(rows, columns)), rng.normal(size=rows)
    x[:, 1] = x[:, 2]
    thresholds, theta = np.r_[0, np.full(columns - 1, 10**power)], rng.normal(size=columns) * warm
    top = theta + LassoStep(thresholds).propose(theta, x.T @ (y - x @ theta), x.T @ x)[0]
    score = x.T @ (y - x @ top)
    assert np.where(top == 0, np.abs(score) - thresholds, np.abs(score - thresholds * np.sign(top))).max() < 1e-7


@pytest.mark.parametrize(("l1", "l2"), [(0.03, 0), (0, 0.1), (0.01, 0.05)])
def test_fits_agree_with_sklearn(l1, l2):
    data = simulated(1)
    x, params = data[["u", "v", "d"]].to_numpy(), rf.fit(FORMULA, data, l1=l1, l2=l2).params
    expected = by_sklearn(x, data.y, l1, l2, x.std(axis=0))
    close(params, expected, atol=1e-7)
    assert list(params == 0) == list(expected == 0)


@pytest.mark.parametrize("ratio", [1, 0.5, 0])
def test_path_and_cross_validation_agree_with_sklearn(ratio):
    data, grid = simulated(2, 300), [0.05, 0.03, 0.01]
    found = rf.penalty_path(FORMULA, data, ratio, folds=3, penalties=grid)
    x, y = data[["u", "v", "d"]].to_numpy(), data.y.to_numpy()
    for i, penalty in enumerate(grid):
        settings = penalty * ratio, penalty * (1 - ratio), x.std(axis=0)
        close(found.path.coefficient[found.path.penalty == penalty], by_sklearn(x, y, *settings), 1e-3, 1e-5)
        losses = []
        for fold in (people > 0 for people in held_out(found.best.design.sample, 3, 0)):
            beta = by_sklearn(x[~fold], y[~fold], *settings)
            losses.append(2 * np.logaddexp(0, (1 - 2 * y[fold]) * (beta[0] + x[fold] @ beta[1:])).mean())
        close(found.cross_validation.deviance[i], np.mean(losses), 1e-4)
        close(found.cross_validation.std_error[i], np.std(losses, ddof=1) / np.sqrt(3), 1e-2)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_linear_path_agrees_with_sklearn_in_any_units(unit):
    data = simulated(3).assign(z=lambda t: unit * (t.u / 20 + t.v))
    found = rf.penalty_path("z ~ u + d + n", data, family="gaussian", folds=3)
    x, at = data[["u", "d", "n"]].to_numpy(), found.cross_validation.penalty[20]
    model = ElasticNet(alpha=at, l1_ratio=1, tol=1e-12).fit(x / x.std(axis=0), data.z)
    close(found.path.standardised[found.path.penalty == at][1:], model.coef_, 1e-4, 1e-7 * unit)
    close(found.cross_validation.deviance[0], data.z.var(), 0.05, 0)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ u + v + a + g", {"unpenalized": "v"}),
        ("y ~ u + v + a", {"strata": "set"}),
        ("y ~ a + b + d", {"freq_weights": "n"}),
        ("y ~ u + a", {"sampling_weights": "v", "cluster": "set"}),
        ("y ~ u + a", {"link": "probit"}),
        ("n ~ u + a", {"family": "poisson", "offset": "np.log(v)"}),
        ("a ~ u + y + b", {"family": "multinomial"}),
        ("n ~ u + y + b", {"family": "ordinal"}),
    ],
)
def test_the_path_is_made_of_the_penalised_fits(formula, options):
    data = simulated(4).assign(set=np.arange(600) // 6)
    found = rf.penalty_path(formula, data, folds=4, **options)
    curve = found.cross_validation
    assert curve.nonzero[0] == 0 < curve.nonzero[1]
    alone = rf.fit(formula, data, l1=curve.l1[15], **{**options, "cluster": None})
    close(found.path.coefficient[found.path.penalty == curve.penalty[15]], np.ravel(alone.params.T), 1e-3, 1e-4)
    assert found.best.options.l1 == curve.l1[curve.deviance.idxmin()]
    near = curve.deviance <= curve.deviance.min() + curve.std_error[found.best_at]
    assert found.sparsest.options.l1 == curve.l1[near].max()
    assert "cross-validation" in said(found.best)
    assert "Sparsest" in str(found)


def test_more_columns_than_people_with_a_duplicate():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(60, 90))).add_prefix("x").assign(x1=lambda t: t.x0)
    formula, data = "y ~ " + " + ".join(data), data.assign(y=(3 * data.x0 + rng.logistic(size=60) > 0) * 1)
    params = rf.penalty_path(formula, data, folds=3).sparsest.params
    assert params.x0 + params.x1 > 0.3
    assert (params == 0).sum() > 70


def test_folds_keep_units_whole_and_share_out_the_cases():
    data = simulated(5).assign(set=np.arange(600) // 6)
    for options in ({"strata": "set"}, {"cluster": "set"}, {"freq_weights": "n"}, {}):
        sample = rf.fit(FORMULA, data, **options).design.sample
        folds = np.array(list(held_out(sample, 7, 0)))
        close(folds.sum(axis=0), np.ones(len(sample)) if sample.counts is None else sample.counts)
        if sample.units:
            assert all(sample.units.is_constant(fold) for fold in folds)
        else:
            assert np.ptp(folds @ sample.y) <= 2


def test_counted_people_are_dealt_at_random():
    data = pd.DataFrame({"y": [0, 0, 1, 1], "x": [0, 1, 0, 1], "n": 10_000})
    folds = np.array(list(held_out(rf.fit("y ~ x", data, freq_weights="n").design.sample, 100, 0)))
    close(folds[:, 0].std(), np.sqrt(200 / 4), 0.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l1_ratio": 2}, "l1_ratio"),
        ({"folds": 1}, "folds"),
        ({"folds": 601}, "fewer folds"),
        ({"seed": None}, "seed"),
        ({"penalties": [0]}, "above zero"),
        ({"unpenalized": ["u", "v", "d"]}, "unpenalized"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(rf.RiskFactorsError, match=message):
        rf.penalty_path(FORMULA, simulated(0), **options)


def test_separation_by_an_unpenalised_term_is_named():
    with pytest.raises(rf.SeparationError, match="unpenalized"):
        rf.penalty_path("I(u > 50) ~ w + v", simulated(0).assign(w=lambda t: t.u), unpenalized="w")


def test_the_figure_draws_the_path():
    found = rf.penalty_path(FORMULA, simulated(0), folds=3)
    ax = rf.plot.path(found, ax=Figure().add_subplot())
    assert {text.get_text() for text in ax.get_legend().get_texts()} == {"u", "v", "d"}
    ax = rf.plot.path(found, ax=Figure().add_subplot(), show="deviance")
    close(ax.lines[0].get_ydata(), found.cross_validation.deviance)


def test_counted_sets_are_dealt_into_folds_one_by_one():
    types = pd.DataFrame(
        {"pair": [1, 1, 2, 2], "case": [1, 0, 1, 0], "x": [1, 0, 0, 1], "n": [14, 14, 6, 6]},
    )
    pairs = pd.concat(types[types.pair == 1 + (i >= 14)].assign(pair=i) for i in range(20))
    options = {"strata": "pair", "folds": 20, "penalties": [0.05, 0.01]}  # a fold for each pair
    counted = rf.penalty_path("case ~ x", types, set_counts="n", **options)
    whole = rf.penalty_path("case ~ x", pairs, **options)
    close(counted.cross_validation, whole.cross_validation, 1e-4)
    close(counted.best.params, whole.best.params)
