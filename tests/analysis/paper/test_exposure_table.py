"""Tables of exposures, the controls' cut points and named steps, on simulated data against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import riskfactors as rf

QUARTERS = "bands(x, 4, among='controls')"
ADJUST = {"Crude": "1", "Model 1": "age", "Model 2": "age + bmi"}


def simulated(seed=0, size=600):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.lognormal(1, 0.5, size), "z": rng.normal(size=size)})
    data["age"], data["bmi"] = rng.normal(50, 8, size), rng.normal(26, 4, size)
    data["case"] = rng.binomial(1, 1 / (1 + np.exp(1.5 - np.log(data.x))))
    data["w"], data["set"] = rng.integers(1, 4, size), np.arange(size) // 3
    for name in ("x", "z", "bmi"):
        data.loc[rng.random(size) < 0.1, name] = np.nan
    return data


DATA = simulated()
CONTROLS = DATA.x[DATA.case == 0].dropna()


def cuts_of(fit):
    return fit.encoding.factors[QUARTERS].state["0"]["cuts"]


def ratio(formula, data, term, step=1.0):
    return np.exp(step * smf.logit(formula, data).fit(disp=0).params[term])


def cell(table, exposure, model, level):
    rows = table[(table.exposure == exposure) & (table.model == model) & table.level.str.startswith(level)]
    return rows.odds_ratio.item()


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from(["", " + bmi", " + bmi + z"]), st.sampled_from([None, "set"]))
def test_cut_points_move_with_neither_covariates_nor_sets(seed, covariates, strata):
    data = simulated(seed)
    fit = rf.fit(f"case ~ {QUARTERS}{covariates}", data, strata=strata)
    assert cuts_of(fit) == pytest.approx(data.x[data.case == 0].quantile([0.25, 0.5, 0.75]).tolist())


def test_cut_points_follow_exclusions_and_weights():
    kept = DATA[(DATA.case == 0) & (DATA.age >= 45)].dropna(subset="x")
    study = rf.Study(DATA, exclude={"Young": "age < 45"}, freq_weights="w")
    fit = rf.fit(f"case ~ {QUARTERS} + bmi", study)
    assert cuts_of(fit) == pytest.approx(np.quantile(np.repeat(kept.x, kept.w), [0.25, 0.5, 0.75]))
    per_sd = rf.fit("case ~ x + bmi", study).odds_ratios(per={"x": "sd"})
    assert per_sd.level[0] == f"per SD ({np.repeat(kept.x, kept.w).std():.3g})"
    repeated = np.repeat(CONTROLS, DATA.w[CONTROLS.index])
    expected = np.quantile(repeated, [0.25, 0.5, 0.75], method="averaged_inverted_cdf")
    assert cuts_of(rf.fit(f"case ~ {QUARTERS}", DATA, sampling_weights="w")) == pytest.approx(expected)


def test_a_saved_model_keeps_the_controls_cut_points(tmp_path):
    fit = rf.fit(f"case ~ {QUARTERS}", DATA)
    fit.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(rf.load(tmp_path / "model.json").odds_ratios(), fit.odds_ratios())


def test_each_exposure_stands_alone_on_its_own_rows():
    fit = rf.fit("case ~ x + z", DATA)
    table = rf.exposure_table(fit, [QUARTERS, "z"], ADJUST, per={"x": "doubling"}, scores="median")
    cuts = [-np.inf, *CONTROLS.quantile([0.25, 0.5, 0.75]), np.inf]
    rows = DATA.dropna(subset=["x", "bmi"])
    rows = rows.assign(q=pd.cut(rows.x, cuts, right=False, labels=False))
    rows["score"] = rows.q.map(CONTROLS.groupby(pd.cut(CONTROLS, cuts, right=False, labels=False)).median())
    for model, covariates in ADJUST.items():
        expected = [
            ratio(f"case ~ C(q) + {covariates}", rows, "C(q)[T.3]"),
            ratio(f"case ~ score + {covariates}", rows, "score"),
            ratio(f"case ~ np.log2(x) + {covariates}", rows, "np.log2(x)"),
        ]
        assert [cell(table, QUARTERS, model, level) for level in ("≥", "trend", "per")] == pytest.approx(expected)
        other = ratio(f"case ~ z + {covariates}", DATA.dropna(subset=["z", "bmi"]), "z")
        assert cell(table, "z", model, "per") == pytest.approx(other)


def test_by_default_the_covariates_are_the_terms_that_hold_no_exposure():
    table = rf.exposure_table(rf.fit("case ~ np.log(x) + z + age", DATA), ["x", "z"], per={"x": "doubling"})
    assert cell(table, "x", "Adjusted", "per") == pytest.approx(ratio("case ~ np.log2(x) + age", DATA, "np.log2(x)"))
    assert cell(table, "z", "Crude", "per") == pytest.approx(ratio("case ~ z", DATA, "z"))


def test_the_layout_has_words_and_no_code():
    table = rf.exposure_table(rf.fit("case ~ 1", DATA), [QUARTERS, "bmi"], ADJUST, per={"bmi": "sd"})
    laid_out = rf.table(table, labels={"x": "Dose (mg)", "bmi": "BMI (kg/m²)"})
    labels, sd = [row.texts[0] for row in laid_out.rows], DATA.bmi[DATA.case == 0].std()
    assert labels[:2] == ["Dose (mg)", f"Q1 (<{CONTROLS.quantile(0.25):.4g})"]
    assert labels[-2:] == ["p for trend", f"BMI, per SD ({sd:.3g} kg/m²)"]
    footnotes = " ".join(laid_out.footnotes)
    assert "Model 2: adjusted for age and BMI. No exposure was adjusted for itself." in footnotes
    assert "quartiles among the eligible controls" in footnotes and "among=" not in footnotes


@pytest.mark.parametrize(
    "design", [{"strata": "set"}, {"sampling_weights": "w"}, {"cluster": "set"}, {"method": "firth"}]
)
def test_the_design_is_kept(design):
    table = rf.exposure_table(rf.fit("case ~ 1", DATA, **design), QUARTERS, {"Model": "age"})
    alone = rf.fit(f"case ~ {QUARTERS} + age", DATA, **design).odds_ratios()
    columns = ["cases", "controls", "odds_ratio", "ci_low", "ci_high"]
    np.testing.assert_allclose(table[columns][:4], alone[columns][:4], rtol=1e-6)


@pytest.mark.parametrize(("design", "people"), [(None, CONTROLS), ("case-control", CONTROLS), ("cohort", DATA.x)])
def test_whose_spread_a_step_is(design, people):
    fit = rf.fit("case ~ x + bmi", rf.Study(DATA, design=design))
    for name, size in (("sd", people.std()), ("iqr", people.quantile(0.75) - people.quantile(0.25))):
        expected = ratio("case ~ x + bmi", DATA, "x", size)
        assert fit.odds_ratios(per={"x": name}).odds_ratio[0] == pytest.approx(expected)


@pytest.mark.parametrize("term", ["np.log(x)", "np.log10(x / 7)", "standardize(log2(x))"])
def test_a_doubling_is_the_same_in_any_base(term):
    found = rf.fit(f"case ~ {term}", DATA).odds_ratios(per={"x": "doubling"})
    assert found.odds_ratio[0] == pytest.approx(ratio("case ~ np.log2(x)", DATA, "np.log2(x)"))


@pytest.mark.parametrize("term", ["x", "np.log1p(x)", "np.log(x) + x", "rcs(np.log(x), 3)"])
def test_only_a_logarithm_has_an_effect_per_doubling(term):
    with pytest.raises(rf.RiskFactorsError, match="logarithm"):
        rf.fit(f"case ~ {term}", DATA).odds_ratios(per={"x": "doubling"})


@pytest.mark.parametrize(
    ("exposures", "options", "cause"),
    [
        ("x * z", {}, "not one variable"),
        ("x + z", {}, "not one variable"),
        ("x", {"per": {"age": 10}}, "no numeric or banded exposure"),
        ("x", {"scores": "median"}, "bands"),
        ("x", {"adjust": ["age"]}, "each model's covariates"),
        ("bands(x, 4, among='cases')", {}, "only 'controls'"),
        ("age", {}, "matched on"),
    ],
)
def test_refusals(exposures, options, cause):
    fit = rf.fit("case ~ age", rf.Study(DATA, matched_on="age"))
    with pytest.raises(rf.RiskFactorsError, match=cause):
        rf.exposure_table(fit, exposures, **options)


def test_grouped_counts_give_the_table_of_their_people():
    people = DATA.dropna().assign(x=lambda rows: rows.x.round(1), old=lambda rows: rows.age > 50)
    counts = people.groupby(["x", "old"]).case.agg(cases="sum", n="size").reset_index()
    counts["controls"] = counts.n - counts.cases
    grouped, whole = (
        rf.exposure_table(fit, QUARTERS, {"Model": "old"}, per={"x": "sd"}, scores="median")
        for fit in (rf.fit("cases + controls ~ 1", counts, robust=False), rf.fit("case ~ 1", people))
    )
    pd.testing.assert_frame_equal(grouped, whole, rtol=1e-6)


def test_a_model_that_ignores_frequency_matching_says_so():
    fit = rf.fit("case ~ z + age", rf.Study(DATA, design="case-control", matched_on="age"))
    assert list(fit.odds_ratios().variable) == ["z"]
    expected = "Crude: unadjusted. It does not allow fully for the frequency matching. Adjusted: adjusted for age."
    assert expected in rf.table(rf.exposure_table(fit, "z")).footnotes
