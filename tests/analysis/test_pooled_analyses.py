"""Analyses of pooled fits. The birth weight study is given artificial gaps, and the other data are simulated.

Expected values are from R's mice (`pool`, `D1`), and for averages from `pool.scalar` on the delta method done by hand.
"""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import simulated, with_outcomes

import riskfactors as rf
from riskfactors.analysis.refitting import variant
from riskfactors.inference.distributions import chi_square
from riskfactors.inference.pooled import pool_statistics

GAPS = with_outcomes(simulated(5, 400, missing=0.1))
EFFECT = ["odds_ratio", "ci_low", "ci_high", "p_value"]


def close(found, expected, atol=2e-6):
    np.testing.assert_allclose(np.array(list(found)[: len(expected)], float), expected, atol=atol, rtol=0)


@pytest.fixture(scope="module")
def stacked():
    data = rf.dataset("birthwt")[["low", "age", "mother_weight", "race", "smoke"]].reset_index(drop=True)
    gaps = {"mother_weight": 5, "race": 7, "smoke": 8}
    observed = data.assign(**{name: data[name].mask(data.index % step == 1) for name, step in gaps.items()})
    copies = [observed.fillna(data.iloc[np.roll(data.index, step)].reset_index(drop=True)) for step in range(1, 6)]
    stack = pd.concat([each.assign(copy=at) for at, each in enumerate([observed, *copies])], ignore_index=True)
    return rf.fit("low ~ age + mother_weight + C(race) + smoke", rf.Study(stack, imputed="copy"))


@pytest.fixture(scope="module")
def imputed():
    return rf.fit("y ~ d + u", GAPS, impute=3)


def test_refits_agree_with_mice(stacked):
    crude = rf.crude_and_adjusted(stacked).set_index("variable").loc["mother_weight"]
    close(crude[["crude", "crude_low", "crude_high"]], [0.98862554, 0.97662599, 1.0007725])
    banded = stacked.refit("low ~ age + bands(mother_weight, [110, 130]) + smoke")
    close(rf.trend(banded, "mother_weight"), [0.76306793, 0.50092102, 1.1624041, 0.2064576])
    product = rf.interaction(stacked, "smoke", "age", values={"age": (20, 21)}).multiplicative
    close(product, [1.0237172, 0.88767757, 1.1806053, 0.74482446])
    test = rf.compare(stacked.refit("low ~ age + smoke"), stacked).iloc[1]
    close(test[["statistic", "df", "p_value"]], [2.8153429, 3, 0.041061715], 1e-5)
    assert np.isnan(test.aic)


def test_subgroups_agree_with_mice(stacked):
    groups = rf.subgroups(stacked, "mother_weight", "smoke")
    close(groups.loc[0, EFFECT], [0.98809996, 0.96340521, 1.0134277, 0.34336521])
    close(groups.loc[1, [*EFFECT, "p_interaction"]], [0.99098396, 0.97416207, 1.0080963, 0.29391724, 0.7478447])
    assert (groups.cases + groups.controls).sum() == 189 - 24
    assert any("Unless the copies were imputed" in note for note in groups.attrs["notes"])


def test_averages_follow_rubins_rules(stacked):
    risks = rf.standardized_risks(stacked, "smoke")
    close(risks.ratio, [1.7541688, 1.0756831, 2.8606085])
    close(risks.difference, [0.18114245, 0.023876713, 0.33840819])
    close(rf.attributable_fraction(stacked, "smoke"), [0.30870595, 0.016301573, 0.51419312])
    # R was given the residual degrees of freedom, which DeLong's limits do not use.
    close(rf.evaluate(stacked).auc, [0.6678618, 0.5842884, 0.7514352], 1e-3)


def test_checks_and_measures_are_means_over_the_copies(stacked):
    each, checks = [rf.diagnose(copy) for copy in stacked.copies], rf.diagnose(stacked)
    close(checks.gvif, np.mean([one.gvif for one in each], axis=0))
    close(checks.influence.cooks_distance, np.mean([one.influence.cooks_distance for one in each], axis=0))
    measures = [rf.evaluate(copy).measures.value for copy in stacked.copies]
    close(rf.evaluate(stacked).measures.value, np.mean(measures, axis=0))


def test_an_interaction_survives_imputation_without_it():
    rng, size = np.random.default_rng(1), 4000
    data = pd.DataFrame({"x": rng.normal(size=size), "g": rng.choice(["f", "m"], size)})
    data["y"] = 1 * (rng.logistic(size=size) < data.x * (data.g == "m"))
    data["x"] = data.x.mask(rng.random(size) < 0.25 + 0.3 * data.y)
    groups = rf.subgroups(rf.fit("y ~ x", data, impute=5), "x", "g")
    close(np.log(groups.odds_ratio), [0, 1], 0.15)
    assert groups.p_interaction[0] < 0.001 and (groups.cases + groups.controls).sum() == size


def test_a_group_needs_only_its_own_variable_observed(imputed):
    for by, column in (("bands(v, 2)", "v"), ("d", "d"), ("b", "b")):
        groups = rf.subgroups(imputed, "u", by)
        assert (groups.cases + groups.controls).sum() == GAPS[column].notna().sum()


def test_a_group_is_imputed_once_for_all_exposures(imputed):
    terms, rows = list(imputed.design.formula.terms), (GAPS.b == "s").to_numpy()
    first = variant(imputed, terms, within=rows)
    assert variant(imputed, terms, within=rows.copy()) is first
    assert variant(imputed, terms, within=~rows).nobs == 400 - first.nobs


def test_table_1_and_its_tests_are_of_observed_values(imputed):
    expected = rf.describe(rf.fit("y ~ 1", GAPS), ["d", "u", "v"], p_values=True)
    for fit in (imputed, rf.fit("y ~ g", GAPS, impute=3)):
        pd.testing.assert_frame_equal(rf.describe(fit, ["d", "u", "v"], rows="model", p_values=True), expected)


def test_sensitivity_to_imputation_either_way(imputed):
    complete = rf.fit("y ~ d + u", GAPS)
    forth = rf.sensitivity(complete, "u", {"Imputed": {"impute": 3}})
    back = rf.sensitivity(imputed, "u", {"Complete cases": {"impute": 0}})
    assert list(forth.nobs) == list(back.nobs)[::-1] == [len(GAPS.dropna(subset=["d", "u"])), 400]
    close(back.loc[1, EFFECT], complete.effect("u", 1, 0))


def test_an_exposure_is_imputed_once_and_loses_no_one():
    fit = rf.fit("y ~ 1", GAPS, impute=3)
    table = rf.exposure_table(fit, ["u", "v"], {"Full": "d + a", "Crude": "1"})
    assert set(table.cases + table.controls) == {400}
    full = fit.refit("y ~ u + d + a")
    close(table.odds_ratio, [each.effect("u", 1, 0).value for each in (full, full.refit("y ~ u"))])


def test_a_trend_scores_bands_by_their_observed_medians():
    fit = rf.fit("y ~ bands(u, [45, 55]) + d", GAPS, impute=3)
    medians = GAPS.u.groupby(pd.cut(GAPS.u, [0, 45, 55, 200], right=False), observed=True).median()
    close(rf.trend(fit, "u", "median"), rf.trend(fit, "u", list(medians)))


def test_a_spike_at_zero_is_found_among_the_observed():
    data = GAPS.assign(v=GAPS.v * (GAPS.n > 1))
    curve = rf.dose_response(rf.fit("y ~ I(v > 0) + rcs(v, 3)", data, impute=3), "v")
    assert curve.spike and curve.spread.people[0] == (data.v == 0).sum()


def test_what_cannot_be_pooled_says_why(imputed):
    for call in (
        lambda: rf.tabulate("y ~ d", GAPS, impute=5),
        lambda: rf.screen("y ~ u", GAPS, "d", impute=5),
        lambda: rf.evaluate(imputed, optimism="cv"),
        lambda: rf.select(imputed),
    ):
        with pytest.raises(rf.RiskFactorsError, match="pool"):
            call()


def test_d2_has_its_closed_form():
    # The roots 2, 3 and 4 have variance 1, so the relative increase is 4/3.
    test = pool_statistics([chi_square(each, 2) for each in (4.0, 9.0, 16.0)])
    statistic = (29 / 6 - 2 * 4 / 3) / (7 / 3)
    close(test, [statistic, 2, stats.f.sf(statistic, 2, (7 / 4) ** 2)])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.floats(0.1, 50), st.integers(1, 9), st.integers(1, 6))
def test_copies_that_agree_keep_their_p_value(statistic, df, copies):
    test = chi_square(statistic, df)
    assert pool_statistics([test] * copies).p_value == pytest.approx(test.p_value, rel=1e-6)
