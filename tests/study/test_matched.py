"""Conditional logistic regression, weights and clusters."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats.contingency import odds_ratio
from statsmodels.discrete.conditional_models import ConditionalLogit
from support import close, oracle, said, simulated, two_by_two

import riskfactors as rf

seeds = st.integers(0, 10_000)


def matched(seed, rows=240, sets=45):
    return simulated(seed, rows).assign(set=np.random.default_rng(seed).integers(sets, size=rows))


def by_enumeration(data, columns, beta):
    """The log-likelihood, score and information, from every subset that could have been the cases."""
    loglik, score, information = 0, 0, 0
    for _, members in data.groupby("set"):
        x = members[columns].to_numpy(dtype=float)
        sums = np.array([x[list(subset)].sum(axis=0) for subset in combinations(range(len(x)), members.y.sum())])
        seen, chances = members.y.to_numpy() @ x, np.exp(sums @ beta - logsumexp(sums @ beta))
        loglik += seen @ beta - logsumexp(sums @ beta)
        score += seen - chances @ sums
        information += (sums - chances @ sums).T * chances @ (sums - chances @ sums)
    return loglik, score, information


@settings(max_examples=15)
@given(seeds)
def test_ragged_sets_agree_with_enumeration(seed):
    data = matched(seed)
    fit = rf.fit("y ~ u + v + d", data, strata="set")
    loglik, score, information = by_enumeration(data, list(fit.params.index), fit.params.to_numpy())
    close(fit.llf, loglik, 1e-12)
    close(score, 0, atol=1e-8)
    close(fit.cov_params(), np.linalg.inv(information))


@settings(max_examples=5)
@given(seeds)
def test_firth_maximises_the_penalised_conditional_likelihood(seed):
    data, columns = matched(seed, 70, 14), ["u", "v", "d"]
    beta = rf.fit("y ~ u + v + d", data, strata="set", method="firth").params.to_numpy()

    def penalised(b):
        loglik, _, information = by_enumeration(data, columns, b)
        return loglik + np.linalg.slogdet(information)[1] / 2

    close([(penalised(beta + h) - penalised(beta - h)) / 2e-6 for h in 1e-6 * np.eye(3)], 0, atol=1e-5)


def test_strata_of_a_hundred_agree_with_statsmodels():
    data = matched(1, 400, 4)
    expected = ConditionalLogit(data.y, data[["v", "d"]], groups=data.set).fit(method="newton", tol=1e-12)
    fit = rf.fit("y ~ v + d", data, strata="set")
    close([*fit.params, fit.llf], [*expected.params, expected.llf])
    close(fit.bse, expected.bse, 1e-4)


@pytest.mark.parametrize("table", [(4000, 2500, 6000, 7500), (3, 2, 1, 9000), (900, 1, 2, 800)])
def test_one_stratum_is_fishers_conditional_estimate(table):
    expected = odds_ratio(np.reshape(table, (2, 2))).statistic
    counted = pd.DataFrame({"x": [1, 0], "cases": table[::2], "controls": table[1::2], "set": "one"})
    close(rf.fit("case ~ x", two_by_two(*table).assign(set=1), strata="set").odds_ratio("x", 1, 0).value, expected)
    close(rf.fit("cases + controls ~ x", counted, strata="set").odds_ratio("x", 1, 0).value, expected)


@pytest.mark.parametrize("method", ["ml", "firth"])
def test_counts_equal_repeated_rows(method):
    data = matched(2)
    counted = rf.fit("y ~ u + a", data, strata="set", freq_weights="n", method=method)
    repeated = rf.fit("y ~ u + a", data.loc[data.index.repeat(data.n)], strata="set", method=method)
    close([*counted.params, *counted.bse, counted.bic], [*repeated.params, *repeated.bse, repeated.bic])


def test_pairs_give_mcnemars_estimate_and_a_sparse_note():
    exposure = [1, 0] * 12 + [0, 1] * 3 + [1, 1] * 20 + [0, 0] * 20
    fit = rf.fit("y ~ x", {"set": np.arange(110) // 2, "y": [1, 0] * 55, "x": exposure}, strata="set")
    close([fit.odds_ratio("x", 1, 0).value, fit.bse["x"] ** 2], [12 / 3, 1 / 12 + 1 / 3])
    close(rf.compare(fit.refit("y ~ 1"), fit).statistic.iloc[1], 2 * (12 * np.log(12 / 7.5) + 3 * np.log(3 / 7.5)))
    close(fit.lr_tests().statistic, 2 * (12 * np.log(12 / 7.5) + 3 * np.log(3 / 7.5)))
    assert "only 3 cases where x = 0" in said(fit)


def test_flow_counts_people_without_a_set_and_sets_without_a_case():
    data = rf.dataset("infert")
    data = data.assign(set=data.set.where(data.set > 2), age=data.age.where((data.set != 5) | (data.case == 0)))
    fit = rf.fit("case ~ induced + age", data, strata="set")
    excluded = {reason: count.rows for reason, count in fit.flow.excluded}
    assert excluded == {"missing set": 6, "missing age": 1, "in a set with no case": 2}
    assert (fit.flow.sets_read, fit.flow.sets_analysed, fit.nobs) == (81, 80, 239)


def test_matching_variable_modifies_but_has_no_effect(tmp_path):
    fit = rf.fit("case ~ induced * education + spontaneous", rf.dataset("infert"), strata="set")
    fit.save(tmp_path / "model.json")
    for each in (fit, rf.load(tmp_path / "model.json")):
        assert list(each.odds_ratios().variable) == ["induced"] * 3 + ["spontaneous"]
        with pytest.raises(rf.RiskFactorsError, match="never varies"):
            each.odds_ratio("education", "12+ yrs", "0-5yrs", at={"induced": 1})


def test_two_columns_make_the_sets():
    data = matched(3)
    close(
        rf.fit("y ~ u", data, strata=["a", "b"]).params,
        rf.fit("y ~ u", data.assign(s=data.a + data.b), strata="s").params,
    )


@pytest.mark.parametrize("cases", [1, 3])
def test_separation_within_sets(cases):
    data = simulated(4, 120).assign(set=np.arange(120) // 6)
    data["y"] = (data.u + 4 * data.v).groupby(data.set).rank() <= cases
    with pytest.raises(rf.SeparationError, match="'u' and 'v'"):
        rf.fit("y ~ d + u + v", data, strata="set", method="ml")
    assert np.isfinite(rf.fit("y ~ d + u + v", data, strata="set").conf_int()).all(axis=None)


def test_robust_and_clustered_errors():
    data = matched(5)
    plain = oracle("y ~ u + a", data)
    robust = plain.model.fit(cov_type="HC0", tol=1e-13)
    clustered = plain.model.fit(cov_type="cluster", cov_kwds={"groups": data.set, "use_correction": False}, tol=1e-13)
    close(rf.fit("y ~ u + a", data, robust=True).bse, robust.bse * np.sqrt(240 / 239))
    groups = data.set.nunique()
    surveyed = rf.fit("y ~ u + a", data.assign(w=1), cluster="set", sampling_weights="w")
    close(surveyed.bse, clustered.bse * np.sqrt(groups / (groups - 1)))


@pytest.mark.parametrize(
    "options", [{"robust": True}, {"cluster": "set"}, {"sampling_weights": "v"}, {"strata": "set", "robust": True}]
)
def test_sandwich_of_counts_is_that_of_repeated_rows(options):
    data = matched(6)
    counted = rf.fit("y ~ a + d", data, freq_weights="n", **options)
    close(counted.cov_params(), rf.fit("y ~ a + d", data.loc[data.index.repeat(data.n)], **options).cov_params())
    for refused in (
        counted.lr_tests,
        lambda: counted.conf_int(interval="profile"),
        lambda: rf.compare(counted, counted),
    ):
        with pytest.raises(rf.RiskFactorsError, match="Wald"):
            refused()


def test_weighted_sets_count_as_repeated_sets():
    data = matched(7).assign(w=lambda d: 1 + d.set % 2)
    twice = pd.concat([data, data[data.w == 2].assign(set=lambda d: d.set + 100)])
    close(
        rf.fit("y ~ u + d", data, strata="set", sampling_weights="w").params,
        rf.fit("y ~ u + d", twice, strata="set").params,
    )


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"strata": "set", "sampling_weights": "v"}, "whole sets"),
        ({"strata": "set", "cluster": "a"}, "one cluster"),
        ({"robust": True, "method": "firth"}, "one or the other"),
        ({"strata": "u"}, "names the matched sets"),
    ],
)
def test_refused_designs(options, cause):
    with pytest.raises(rf.RiskFactorsError, match=cause):
        rf.fit("y ~ d", matched(8), **options)
