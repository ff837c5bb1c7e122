"""Separation is found exactly, and Firth's estimates are the penalised maximum."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog, minimize
from scipy.special import expit, log_expit
from support import close, said, simulated, two_by_two

import riskfactors as rf


def small_study(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(8, 30)
    data = pd.DataFrame({"u": rng.normal(size=rows), "v": rng.integers(4, size=rows), "d": np.arange(rows) % 2})
    data["y"] = (3 * data.u + data.v - 1.5 + rng.logistic(size=rows) > 0).astype(int)
    data.loc[:1, "y"] = [0, 1]
    return data, np.column_stack([np.ones(rows), data[["u", "v", "d"]]])


def penalised(beta, x, y):
    eta = x @ beta
    weights = expit(eta) * expit(-eta)
    return log_expit((2 * y - 1) * eta).sum() + np.linalg.slogdet(x.T * weights @ x)[1] / 2


@settings(max_examples=200)
@given(st.integers(0, 10**6))
def test_verdict_is_that_of_the_whole_linear_programme(seed):
    data, x = small_study(seed)
    signed = x * (2 * data.y.to_numpy()[:, None] - 1)
    separated = -linprog(-signed.sum(axis=0), -signed, np.zeros(len(x)), bounds=(-1, 1)).fun > 1e-7
    assert (rf.fit("y ~ u + v + d", data).method == "firth") == separated


@pytest.mark.parametrize("seed", [*range(12), 38, 44505, 383705])  # the last three have several restricted maxima
def test_firth_limits_lie_where_the_penalised_profile_has_fallen_by_the_critical_amount(seed):
    data, x = small_study(seed)
    fit, y = rf.fit("y ~ u + v + d", data, method="firth"), data.y.to_numpy()
    beta, top = fit.params.to_numpy(), penalised(fit.params.to_numpy(), x, y)
    assert -minimize(lambda b: -penalised(b, x, y), beta).fun < top + 1e-9
    for limit in fit.conf_int().loc["d"]:
        starts = [
            beta[:3],
            0.3 * beta[:3],
            2 * beta[:3],
            *np.random.default_rng(0).normal(0, 1 + abs(limit) / 2, (12, 3)),
        ]
        best = max(-minimize(lambda b, at=limit: -penalised(np.append(b, at), x, y), start).fun for start in starts)
        close(2 * (top - best), 3.841459, 1e-4)


@given(st.integers(1, 60), st.integers(1, 500), st.integers(1, 500))
@settings(max_examples=25)
def test_firth_adds_a_half_to_each_cell_of_a_table(a, c, d):
    fit = rf.fit("case ~ x", two_by_two(a, 0, c, d))
    close(fit.odds_ratio("x", 1, 0).value, (a + 0.5) * (d + 0.5) / (0.5 * (c + 0.5)))
    assert "no controls where 'x' is 1" in said(fit)


@pytest.mark.parametrize("rows", [300, 60_000])
def test_only_the_variables_to_blame_are_named(rows):
    data = simulated(0, rows).assign(y=lambda d: d.u + 5 * d.v > 70)
    with pytest.raises(rf.SeparationError, match="'u' and 'v' together"):
        rf.fit("y ~ a + u + d + v", data, method="ml")


def test_one_overlapping_pair_is_not_separation():
    x = np.arange(2000.0)
    y = (x >= 1000).astype(int)
    y[[999, 1000]] = 1, 0
    assert rf.fit("y ~ x", {"x": x, "y": y}).method == "ml"


def test_rare_outcome_with_a_strong_exposure():
    close(rf.fit("case ~ x", two_by_two(30, 1, 3, 200_000)).odds_ratio("x", 1, 0).value, 30 * 200_000 / 3)


def test_hundreds_of_centres_some_without_cases():
    data = simulated(0, 4000).assign(centre=np.arange(4000) % 200)
    fit = rf.fit("y ~ u + C(centre)", data.assign(y=data.y.where(data.centre > 2, 0)))
    assert fit.method == "firth" and "no cases where 'centre' is 0, 1 or 2" in said(fit)
    assert np.isfinite(fit.odds_ratios().dropna().ci_high).all() and "Wald" in said(fit)
