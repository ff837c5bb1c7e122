"""A refit is the same study: it keeps what its fit learnt and chose."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import riskfactors as rf
from riskfactors.analysis.refitting import variant
from riskfactors.model.refitting import Keep, refit


@pytest.fixture(scope="module")
def wcgs():
    return rf.dataset("wcgs")


def states(fit):
    return {code: factor.state for code, factor in fit.encoding.factors.items()}


def simulated(seed=0, rows=400):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(50, 10, rows), "z": rng.normal(size=rows), "g": rng.choice([*"abc"], rows)})
    return data.assign(y=rng.binomial(1, 0.4, rows), w=rng.uniform(1, 9, rows))


def separated():
    counts = {"cases": [4, 4, 3, 2, 5, 4, 4, 2], "controls": [15, 9, 5, 0, 14, 10, 4, 0]}
    return pd.DataFrame({"dose": ["0", "1-9", "10-19", "20+"] * 2, "sex": list("FFFFMMMM"), **counts})


def test_two_halves_keep_the_knots_and_the_basis(wcgs):
    fit = rf.fit("chd ~ rcs(sbp, 4) + bands(weight, 4) + center(age) + behaviour", wcgs)
    knots = np.quantile(wcgs.sbp, [0.05, 0.35, 0.65, 0.95]).tolist()
    cuts = np.quantile(wcgs.weight, [0.25, 0.5, 0.75]).tolist()
    first = np.arange(len(wcgs)) < len(wcgs) // 2
    for rows in (first, ~first):
        half = refit(fit, subset=rows)
        written = f"chd ~ rcs(sbp, {knots}) + bands(weight, {cuts}) + I(age - {wcgs.age.mean()}) + behaviour"
        assert half.nobs == rows.sum() and states(half) == states(fit)
        assert np.array_equal(half.basis, fit.basis)
        np.testing.assert_allclose(half.params, rf.fit(written, wcgs[rows]).params, rtol=1e-6)
        assert states(refit(fit, subset=rows, keep=Keep.NOTHING)) != states(fit)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([200, 8_000]), st.sampled_from([0.001, 0.5, 0.9]), st.booleans())
def test_a_subset_has_the_coefficients_of_its_own_rows(seed, size, narrowness, has_intercept):
    data, formula = simulated(seed, size), f"y ~ {int(has_intercept)} + g * z + x"
    rows = np.arange(size) < 150
    data.loc[rows, "x"] = 50 + (data.x[rows] - 50) * narrowness
    expected = smf.logit(formula, data[rows]).fit(disp=0).params
    np.testing.assert_allclose(refit(rf.fit(formula, data), subset=rows).params[expected.index], expected, atol=1e-5)


def test_matched_sets_keep_their_basis():
    data = rf.dataset("endometrial")
    fit, rows = rf.fit("case ~ estrogen + gallbladder", data, strata="set"), (data.set <= 40).to_numpy()
    part = refit(fit, subset=rows)
    assert np.array_equal(part.basis, fit.basis)
    np.testing.assert_allclose(part.params, rf.fit(fit.formula, data[rows], strata="set").params, rtol=1e-7)


@pytest.mark.parametrize("term", ["g", "C(g, Poly)"])
def test_a_level_with_no_rows_is_dropped(term):
    data = simulated()
    fit = rf.fit(f"y ~ {term}", data, levels={"g": ["c", "a", "b"]})
    assert refit(fit, subset=(data.g != "a").to_numpy()).variables["g"].levels == ("c", "b")


def test_a_lost_reference_is_replaced_and_said():
    data = simulated()
    part = refit(rf.fit("y ~ g", data, reference={"g": "b"}), subset=(data.g != "b").to_numpy())
    assert list(part.params.index) == ["Intercept", "g[T.c]"]
    assert "'g' is never 'b' on these rows, so its reference is 'a'." in part.notes


@pytest.mark.parametrize("partitioned", [False, True])
def test_more_rows_keep_the_cut_points_and_the_reference(partitioned):
    data = simulated()
    data.loc[(data.g == "a") | (data.x > 60), "z"] = np.nan
    fit = rf.fit("y ~ bands(x, 3) + g + z", dd.from_pandas(data, npartitions=2) if partitioned else data)
    crude = variant(fit, [("bands(x, 3)",), ("g",)], all_rows=True)
    cuts = np.quantile(data.dropna().x, [1 / 3, 2 / 3]).tolist()
    expected = rf.fit(f"y ~ bands(x, {cuts}) + g", data, reference={"g": "b"})
    np.testing.assert_allclose(crude.params, expected.params, rtol=1e-6)


@pytest.mark.parametrize("partitioned", [False, True])
def test_a_b_spline_reaches_more_rows(partitioned):
    data = simulated()
    data.loc[data.x > 65, "z"] = np.nan
    fit = rf.fit("y ~ bs(x, 4) + z", dd.from_pandas(data, npartitions=2) if partitioned else data)
    expected = smf.logit(f"y ~ bs(x, knots=[{data.dropna().x.median()}])", data).fit(disp=0)
    assert variant(fit, [("bs(x, 4)",)], all_rows=True).llf == pytest.approx(expected.llf)


def test_all_rows_stay_within_a_subset():
    data = simulated()
    part = refit(rf.fit("y ~ x + z", data), subset=(data.g == "a").to_numpy())
    assert variant(variant(part, [("x",)]), [("x",)], all_rows=True).nobs == (data.g == "a").sum()


@pytest.mark.parametrize(
    "change",
    [{"reference": {"g": "c"}}, {"levels": {"g": [*"cba"]}}, {"sampling_weights": "w"}, {"missing": {"x": 50}}],
)
def test_a_factor_whose_meaning_changes_is_learnt_again(change):
    data = simulated().round({"x": 0})
    data.loc[:60, "x"] = 50
    found, expected = rf.fit("y ~ rcs(x, 4) + g", data).refit(**change), rf.fit("y ~ rcs(x, 4) + g", data, **change)
    pd.testing.assert_series_equal(found.params, expected.params, rtol=1e-6)


def test_an_automatic_firth_stays_through_refits():
    fit = rf.fit("cases + controls ~ dose + sex", separated())
    smaller = fit.refit(". ~ . - dose")
    for model in (smaller, smaller.refit(), variant(fit, [("sex",)])):
        assert (model.method, model.options.method) == ("firth", "auto")
        assert [note.topic for note in model.notes].count("separation") == 1
        # Firth's estimate for a two-by-two table adds a half to each cell.
        assert model.odds_ratio("sex", "M", "F").value == pytest.approx(15.5 / 28.5 / (13.5 / 29.5))


@pytest.mark.parametrize("change", [{"method": "auto"}, {"method": "ml"}, {"robust": True}, {"link": "log"}])
def test_firth_gives_way_to_what_is_asked(change):
    assert rf.fit("cases + controls ~ dose + sex", separated()).refit(". ~ . - dose", **change).method == "ml"


def test_a_smaller_model_of_counts_keeps_the_kind_of_variance():
    data, rng = simulated(), np.random.default_rng(1)
    data["n"] = rng.poisson(np.exp(1 + data.z))
    smaller = variant(rf.fit("n ~ x + z", data, family="poisson"), [("x",)])
    assert smaller.sandwich is None and smaller.options.robust is None
    larger = variant(rf.fit("n ~ x", data, family="poisson"), [("x",), ("z",)])
    assert larger.sandwich.is_automatic and larger.options.robust is None


def test_the_caveat_of_selection_goes_with_the_terms(wcgs):
    chosen = rf.select(rf.fit("chd ~ age + sbp + height", wcgs))
    heirs = [chosen.refit(robust=True), chosen.refit(". ~ . + weight"), refit(chosen, subset=(wcgs.age > 45).values)]
    assert all("selection" in [note.topic for note in model.notes] for model in heirs)
    assert "selection" not in [note.topic for note in chosen.refit("chd ~ weight").notes]


def test_a_penalty_does_not_hide_that_the_terms_were_selected(wcgs):
    chosen = rf.select(rf.fit("chd ~ age + sbp + height", wcgs))
    assert "selection" in [note.topic for note in chosen.refit(l2=0.1).refit(". ~ . + weight").notes]
    tuned = rf.penalty_path("chd ~ age + sbp", wcgs, penalties=[0.01, 0.001], folds=2).best
    assert "tuning" in [note.topic for note in tuned.refit(". ~ . + weight").notes]
    assert "tuning" not in [note.topic for note in tuned.refit(l1=0.02).notes]
