"""An estimate or a test is of the kind that it says it is."""

import math
import pickle

import numpy as np
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import close, oracle, simulated, two_by_two, with_outcomes

import riskfactors as rf
from riskfactors.inference.estimates import IntervalKind, TestKind

DATA = with_outcomes(simulated(5, 240))


@pytest.mark.parametrize(
    ("outcome", "options", "scale", "method", "test"),
    [
        ("y", {}, "odds ratio", IntervalKind.WALD, TestKind.WALD),
        ("y", {"method": "firth"}, "odds ratio", IntervalKind.PENALISED_PROFILE, TestKind.PENALISED_RATIO),
        ("y", {"cluster": "set"}, "odds ratio", IntervalKind.ROBUST_T, TestKind.T),
        ("y", {"l2": 0.1}, "odds ratio", None, None),
        ("rare", {"family": "poisson"}, "risk ratio", IntervalKind.ROBUST, TestKind.WALD),
        ("z", {"family": "gaussian"}, "mean difference", IntervalKind.T, TestKind.T),
    ],
)
def test_an_estimate_knows_its_kind_after_saving_and_pickling(outcome, options, scale, method, test, tmp_path):
    fit = rf.fit(f"{outcome} ~ d + u", DATA, **options)
    fit.save(tmp_path / "fit.json")
    found = fit.effect("d", 1, 0)
    for each in (found, pickle.loads(pickle.dumps(found)), rf.load(tmp_path / "fit.json").effect("d", 1, 0)):
        assert (each.scale.name, each.method, each.test, each.df) == (scale, method, test, found.df)


def test_a_linear_models_estimate_and_test_have_its_degrees_of_freedom():
    fit, expected = rf.fit("z ~ d + u", DATA, family="gaussian"), smf.ols("z ~ d + u", DATA).fit()
    test = fit.wald_test("d = 0, u = 0")
    assert (fit.effect("d", 1, 0).df, test.df_denominator, test.method) == (expected.df_resid, 237, TestKind.F)
    close(test, [expected.fvalue, 2, expected.f_pvalue])


def test_profile_limits_come_with_a_likelihood_ratio_p():
    found = rf.fit("y ~ d + u", DATA).effect("d", 1, 0, interval="profile")
    assert (found.method, found.test, found.df) == (IntervalKind.PROFILE, TestKind.LIKELIHOOD_RATIO, math.inf)
    close(found.p_value, stats.chi2.sf(2 * (oracle("y ~ d + u", DATA).llf - oracle("y ~ u", DATA).llf), 1))


@settings(max_examples=40)
@given(st.lists(st.integers(1, 25), min_size=4, max_size=4), st.sampled_from(["auto", "firth"]))
def test_limits_leave_out_no_effect_exactly_when_p_is_under_alpha(counts, method):
    found = rf.fit("case ~ x", two_by_two(*counts), method=method).effect("x", 1, 0)
    assert (found.p_value < 0.05) == (not found.ci_low <= 1 <= found.ci_high) or np.isclose(found.p_value, 0.05)
