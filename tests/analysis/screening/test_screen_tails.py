"""A screen's p-values for rare exposures, against exact distributions and statsmodels' likelihoods."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2, hypergeom
from support import close, oracle, two_by_two

import riskfactors as rf

CASES, CONTROLS = 50, 1950


def tables(exposed, among_cases):
    """A column for each number of exposed cases, with so many exposed people in all."""
    place = np.arange(CASES + CONTROLS)
    columns = {f"x{k}": 1.0 * ((place < k) | (place >= len(place) - exposed + k)) for k in among_cases}
    return pd.DataFrame(columns).assign(case=1 * (place < CASES), weight=np.where(place < CASES, 1, 20))


@pytest.mark.parametrize(
    "options", [{}, {"method": "firth"}, {"robust": True}, {"sampling_weights": "weight"}, {"family": "gaussian"}]
)
@pytest.mark.parametrize("exposed", [1, 2, 12, 60])
def test_the_exact_size_holds_far_into_the_tail(exposed, options):
    among_cases = np.arange(min(exposed, 14) + 1)
    found = rf.screen("case ~ 1", tables(exposed, among_cases), "x*", **options)
    chances = hypergeom.pmf(among_cases, CASES + CONTROLS, CASES, exposed)
    for level in 10.0 ** -np.arange(2, 7):
        assert chances[found.p_value < level].sum() < 2 * level
    assert (
        (found.p_value < 0.05)
        == ((found.ci_low > (found.attrs["is_ratio"])) | (found.ci_high < found.attrs["is_ratio"]))
    ).all()


@pytest.mark.parametrize("values", [[1.0], [1.0, 1.0, 2.0], [0.3, 1.1, 2.5]])
def test_an_overstated_row_gets_the_likelihood_ratio_and_its_limits(values):
    data = tables(40, [9]).assign(age=np.random.default_rng(0).normal(size=CASES + CONTROLS))
    data["x"] = data.x9 * np.resize(values, len(data))
    row, whole = rf.screen("case ~ age", data, "x").iloc[0], oracle("case ~ age + x", data)
    assert row.interval == "profile"
    close(row.p_value, chi2.sf(2 * (whole.llf - oracle("case ~ age", data).llf), 1), 1e-4, 0)
    for limit in (row.ci_low, row.ci_high):
        close(2 * (whole.llf - oracle("case ~ age", data, offset=np.log(limit) * data.x).llf), chi2.isf(0.05, 1), 1e-3)


def test_two_exposed_cases_have_the_chance_of_two_cases():
    row = rf.screen("case ~ 1", tables(2, [2]), "x2").iloc[0]
    assert (row.method, row.interval, row.ci_high) == ("firth", "mid-p", np.inf)
    close(row.p_value, hypergeom.pmf(2, CASES + CONTROLS, CASES, 2), 0.03)
    risk = 0.05**0.5  # at which both are cases with a chance of 0.05
    close(row.ci_low, risk / (1 - risk) * CONTROLS / (CASES - 2), 0.03)


def test_an_exposure_that_the_outcome_kept_from_being_fitted_still_counts():
    found = rf.screen("case ~ 1", tables(12, [0, 4]), "x*", robust=True)
    assert "separated" in found.reason[0] and np.isnan(found.q_value[0])
    close(found.q_value[1], 2 * found.p_value[1], atol=0)


def test_overdispersed_counts_get_no_poisson_p_values():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"k": rng.poisson(3 * rng.gamma(1, 1, 2000)), "x": rng.normal(size=2000)})
    expected = sm.GLM.from_formula("k ~ x", data, family=sm.families.Poisson()).fit(cov_type="HC0")
    close(rf.screen("k ~ 1", data, "x", family="poisson").p_value, expected.pvalues.x, 0.02)


def test_counted_sets_give_mcnemars_odds_ratio():
    pairs = pd.DataFrame({"pair": np.repeat([1, 2, 3], 2), "case": [1, 0] * 3, "x": [1, 1, 1, 0, 0, 1]})
    found = rf.screen("case ~ 1", pairs.assign(n=np.repeat([50, 40, 20], 2)), "x", strata="pair", set_counts="n")
    close(found[["odds_ratio", "nobs"]], [[2, 220]])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 12), st.integers(1, 40), st.integers(10, 60), st.integers(100, 2000))
def test_a_row_does_not_depend_on_how_it_was_fitted(a, b, c, d):
    data = two_by_two(a, b, c, d).assign(again=lambda t: t.x, other=lambda t: t.x[::-1].to_numpy())
    together = rf.screen("case ~ 1", data, ["other", "x", "again"])
    counted = data.value_counts(["case", "x"]).reset_index()
    alone = rf.screen("case ~ 1", counted, "x", freq_weights="count", link="logit")
    columns = ["odds_ratio", "ci_low", "ci_high", "p_value"]
    close(together[columns][1:], alone[columns].loc[[0, 0]], 1e-3, 0)
