"""Subgroups, subtypes and sensitivity analyses of simulated studies, against statsmodels and closed forms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.stats import chi2
from statsmodels.discrete.conditional_models import ConditionalLogit

import riskfactors as rf


def simulated(size=900, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=size), "age": rng.uniform(30, 80, size), "set": np.arange(size) // 3})
    for name, levels in {"sex": "FM", "dose": "abc", "town": "pqrs", "kind": "uvw"}.items():
        data[name] = rng.choice(list(levels), size)
    data["y"] = (0.5 * data.x + rng.logistic(size=size) > 0).astype(int)
    data["case"] = (np.arange(size) % 3 == 0).astype(int)
    data["region"] = np.where(data.town < "r", "North", "South")
    data["centre"] = np.where(data.set % 2, "East", "West")
    return data


DATA = simulated()


def logit(formula, data=DATA):
    return smf.logit(formula, data).fit(disp=0)


def ratio_p(small, large, data=DATA):
    small, large = logit(small, data), logit(large, data)
    return chi2.sf(2 * (large.llf - small.llf), large.df_model - small.df_model)


def conditional(data, columns):
    return ConditionalLogit(data.case, data[columns], groups=data.set).fit(method="newton", disp=0)


def notes(result):
    return " ".join(result.attrs["notes"])


@pytest.mark.parametrize("formula", ["y ~ x + age", "y ~ x + age + sex", "y ~ x * sex + age"])
def test_each_group_is_refitted_whether_or_not_the_model_has_the_grouping(formula):
    found = rf.subgroups(rf.fit(formula, DATA), "x", "sex")
    expected = [logit("y ~ x + age", part).params["x"] for _, part in DATA.groupby("sex")]
    assert np.log(found.odds_ratio).tolist() == pytest.approx(expected)
    assert found.p_interaction[0] == pytest.approx(ratio_p("y ~ x + age + sex", "y ~ x * sex + age"))


def test_a_term_divides_the_study():
    found = rf.subgroups(rf.fit("y ~ dose + age", DATA), "dose", "bands(age, [50])")
    old = DATA[DATA.age >= 50]
    assert np.log(found.odds_ratio.iloc[-1]) == pytest.approx(logit("y ~ dose + age", old).params["dose[T.c]"])
    assert found.cases.iloc[-1] == old[old.dose == "c"].y.sum()
    assert found.p_interaction[0] == pytest.approx(
        ratio_p("y ~ dose + age + I(age >= 50)", "y ~ dose * I(age >= 50) + age")
    )


def test_groups_may_be_coarser_or_finer_than_a_covariate():
    coarser = rf.subgroups(rf.fit("y ~ x + town", DATA), "x", "region")
    assert coarser.p_interaction[0] == pytest.approx(ratio_p("y ~ x + town", "y ~ x + town + I(x * (town < 'r'))"))
    finer = rf.subgroups(rf.fit("y ~ x + region", DATA), "x", "town")
    assert finer.p_interaction[0] == pytest.approx(ratio_p("y ~ x + town", "y ~ x * town"))


def test_covariates_that_coincide_within_a_group_cost_no_estimate():
    data = DATA.assign(over=np.maximum(DATA.age - 50, 0))
    found = rf.subgroups(rf.fit("y ~ x + age + over", data), "x", "bands(age, [50])")
    expected = [logit("y ~ x + age", part).params["x"] for _, part in data.groupby(data.age >= 50)]
    assert np.log(found.odds_ratio).tolist() == pytest.approx(expected)


def test_unknown_groups_and_groups_without_cases_are_said_and_stop_nothing():
    data = DATA.assign(town=DATA.town.mask(DATA.index < 20, "Unknown").mask(DATA.index < 5))
    data.loc[data.town == "s", "y"] = 0
    found = rf.subgroups(rf.fit("y ~ x", data), "x", "town")
    assert found.group.tolist() == list("pqrs")
    assert found.odds_ratio.isna().tolist() == [False, False, False, True]
    assert found.controls[3] == (data.town == "s").sum()
    assert found.p_interaction[0] == pytest.approx(
        ratio_p("y ~ x + town", "y ~ x * town", data[data.town.isin(list("pqr"))])
    )
    assert "unknown for 20" in notes(found) and "No one there is a case" in notes(found)


def test_a_group_without_the_reference_is_not_compared_with_another_level():
    data = DATA[(DATA.town != "p") | (DATA.dose != "a")]
    found = rf.subgroups(rf.fit("y ~ dose", data), "dose", "town")
    assert found[found.group == "p"].odds_ratio.isna().all()
    assert found[found.group != "p"].odds_ratio.notna().all()


def test_a_separated_group_is_said_to_be_by_firth():
    data = DATA.assign(e=((DATA.x > 1) & ((DATA.sex == "F") | (DATA.y == 1))).astype(int))
    found = rf.subgroups(rf.fit("y ~ e", data), "e", "sex")
    men = pd.crosstab(data[data.sex == "M"].e, data.y).to_numpy() + 0.5
    assert found.method.tolist() == ["ml", "firth"]
    assert found.odds_ratio[1] == pytest.approx(men[0, 0] * men[1, 1] / men[0, 1] / men[1, 0], rel=1e-5)
    assert "Firth's penalised likelihood for ‘sex: M’" in " ".join(rf.table(found).footnotes)


def test_matched_sets_are_refitted_if_whole_and_otherwise_take_the_product():
    found = rf.subgroups(rf.fit("case ~ x", DATA, strata="set"), "x", ["centre", "sex"])
    data = DATA.assign(men=(DATA.sex == "M") * 1.0, in_men=DATA.x * (DATA.sex == "M"))
    product, plain = conditional(data, ["x", "men", "in_men"]), conditional(data, ["x", "men"])
    expected = [conditional(part, ["x"]).params["x"] for _, part in DATA.groupby("centre")]
    expected += [product.params["x"], product.params["x"] + product.params["in_men"]]
    assert np.log(found.odds_ratio).tolist() == pytest.approx(expected, abs=1e-5)
    assert found.p_interaction[3] == pytest.approx(chi2.sf(2 * (product.llf - plain.llf), 1), rel=1e-4)


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_counts_are_repeated_rows(seed):
    data = simulated(300, seed).assign(n=np.random.default_rng(seed).integers(1, 4, 300))
    grouped = data.assign(ill=data.n * data.y, well=data.n * (1 - data.y))
    fits = [
        rf.fit("y ~ dose + x", data.loc[data.index.repeat(data.n)]),
        rf.fit("y ~ dose + x", data, freq_weights="n"),
        rf.fit("ill + well ~ dose + x", grouped, robust=False),
    ]
    first, *others = (rf.subgroups(fit, "dose", ["sex", "bands(age, 2)"]) for fit in fits)
    for other in others:
        pd.testing.assert_frame_equal(pd.DataFrame(first), pd.DataFrame(other), rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "test"),
    [({"cluster": "set"}, "Wald"), ({"sampling_weights": "age"}, "Wald"), ({"method": "firth"}, "penalised")],
)
def test_the_footnote_names_the_fits_own_test(options, test):
    found = rf.subgroups(rf.fit("y ~ x", DATA, **options), "x", "sex")
    assert f"p for interaction, {test}" in rf.table(found).footnotes[0]


@pytest.mark.parametrize(
    ("by", "reason"),
    [("age", "Cut it"), ("y", "outcome"), ("bands(x, 2)", "exposure"), ("sex + town", "one column"), ([], "list")],
)
def test_what_makes_no_groups_is_refused(by, reason):
    with pytest.raises(rf.RiskFactorsError, match=reason):
        rf.subgroups(rf.fit("y ~ x", DATA), "x", by)


def test_unmatched_subtypes_come_from_a_multinomial_model():
    data = DATA.assign(kind=DATA.kind.mask(DATA.index < 30))
    found = rf.subtypes(rf.fit("y ~ x + sex", data), "x", "kind")
    data["code"] = data.kind.map({"u": 1, "v": 2, "w": 3}).where(data.y == 1, 0)
    model = smf.mnlogit("code ~ x + sex", data.dropna(subset="code")).fit(disp=0)
    slopes, differences = model.params.loc["x"].to_numpy(), np.diff(np.eye(3), axis=0)
    covariance = differences @ np.asarray(model.cov_params())[2::3, 2::3] @ differences.T
    gap = differences @ slopes
    assert np.log(found.odds_ratio).tolist() == pytest.approx(slopes)
    assert found.p_heterogeneity[0] == pytest.approx(chi2.sf(gap @ np.linalg.solve(covariance, gap), 2))
    assert f"unknown for {data.y[:30].sum()} of the cases" in notes(found)


def test_matched_subtypes_take_their_own_sets():
    found = rf.subtypes(rf.fit("case ~ x", DATA, strata="set"), "x", "kind")
    models = [conditional(part, ["x"]) for _, part in DATA.groupby(DATA.groupby("set").kind.transform("first"))]
    slopes, weights = np.array([(model.params["x"], model.bse["x"] ** -2) for model in models]).T
    assert np.log(found.odds_ratio).tolist() == pytest.approx(slopes, abs=1e-5)
    cochran = weights @ (slopes - np.average(slopes, weights=weights)) ** 2
    assert found.p_heterogeneity[0] == pytest.approx(chi2.sf(cochran, 2), rel=1e-3)


def test_each_sensitivity_analysis_has_its_own_rows():
    data = DATA.assign(bmi=DATA.age.mask(DATA.index < 100))
    analyses = {"Older": {"exclude": "age < 50"}, "Also BMI": {"formula": ". ~ . + bmi"}}
    found = rf.sensitivity(rf.fit("y ~ x", data), "x", analyses)
    models = [logit("y ~ x"), logit("y ~ x", data[data.age >= 50]), logit("y ~ x + bmi", data)]
    assert found.analysis.tolist() == ["Main analysis", *analyses]
    assert found.nobs.tolist() == [model.nobs for model in models]
    assert np.log(found.odds_ratio).tolist() == pytest.approx([model.params["x"] for model in models])


def test_an_analysis_may_give_the_exposure_another_form():
    found = rf.sensitivity(rf.fit("y ~ x", DATA), "x", {"Halves": {"formula": ". ~ bands(x, [0])"}})
    assert np.log(found.odds_ratio.iloc[-1]) == pytest.approx(logit("y ~ I(x >= 0)").params.iloc[1])
    assert len(rf.table(found).rows) == 5


@pytest.mark.parametrize("changes", [{"exclud": "age < 50"}, {"link": "log"}, {"formula": ". ~ age"}, {}])
def test_a_mistaken_analysis_is_refused_by_name(changes):
    with pytest.raises(rf.RiskFactorsError, match="‘Odd’"):
        rf.sensitivity(rf.fit("y ~ sex", DATA), "sex", {"Odd": changes})


def test_the_figure_shows_every_cell_of_the_table():
    found = rf.subgroups(rf.fit("y ~ dose", DATA), "dose", ["sex", "bands(age, [50])"])
    drawn = {text.get_text() for text in rf.plot.forest(found, ax=Figure().subplots()).texts}
    assert drawn >= {text for row in rf.table(found).rows for text in row.texts if text} | {"p for interaction"}


def test_a_term_may_class_the_cases_by_what_controls_lack():
    data = DATA.assign(size=DATA.age.where(DATA.y == 1))
    found = rf.subtypes(rf.fit("y ~ sex", data), "sex", "bands(size, [50])")
    table = pd.crosstab(data.sex, data.y.where(~(data["size"] < 50))).to_numpy()
    assert found.odds_ratio.iloc[-1] == pytest.approx(table[0, 0] * table[1, 1] / table[0, 1] / table[1, 0])


def test_a_report_shows_what_was_planned_with_its_methods(tmp_path):
    plan = {"subgroups": ["sex"], "subtypes": "kind", "sensitivity": {"Also town": {"formula": ". ~ . + town"}}}
    rf.report(rf.fit("y ~ x + age", DATA), tmp_path / "paper.md", exposures="x", **plan)
    text = (tmp_path / "paper.md").read_text(encoding="utf-8")
    assert f"{np.exp(logit('y ~ x + age', DATA[DATA.sex == 'M']).params['x']):.2f} (" in text
    for words in ("within subgroups of sex", "multinomial logistic model", "one sensitivity analysis"):
        assert words in text
