"""Two-stage pooling. The expected numbers are metafor's, from rma(test = "knha") on each group's glm."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from pytest import approx

import riskfactors as rf
from riskfactors.analysis.paper.inverse_variance import between_variance, pool
from riskfactors.inference.estimates import MEAN_DIFFERENCE


@pytest.fixture(scope="module")
def wcgs():
    data = rf.dataset("wcgs")
    return data.assign(centre=np.digitize(data.height, [67.5, 69.5, 71.5, 73.5]))


def tables(*centres):
    """For each centre, the cases and controls at each dose."""
    rows = [
        (centre, "abc"[at // 2], 1 - at % 2, count)
        for centre, counts in enumerate(centres)
        for at, count in enumerate(counts)
    ]
    return rf.fit("case ~ dose", pd.DataFrame(rows, columns=["centre", "dose", "case", "n"]), freq_weights="n")


def test_spread_between_centres_agrees_with_metafor():
    found = pool(np.array([0.1, 0.9, -0.3, 1.4, 0.5]), np.array([0.04, 0.09, 0.06, 0.25, 0.02]), 0.05, MEAN_DIFFERENCE)
    assert tuple(found.random) == approx((0.4386682496, -0.3282958147, 1.2056323139, 0.1874814867))
    assert (found.tau2, found.heterogeneity.statistic) == approx((0.2657059646, 17.4953173777))
    assert found.i2 == approx(1 - 4 / 17.4953173777)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.floats(-5, 5), min_size=2, max_size=9), st.floats(1e-3, 10))
def test_equal_variances_have_a_closed_form(values, variance):
    expected = max(np.var(values, ddof=1) - variance, 0)
    assert between_variance(np.array(values), np.full(len(values), variance)) == approx(expected, abs=1e-9)


def test_both_stages_agree_with_r(wcgs):
    found = rf.meta_analysis(rf.fit("chd ~ sbp + age", wcgs), "sbp", "centre", per={"sbp": 10})
    assert np.log(found.common[:3]) == approx([0.2287220269, 0.1544216503, 0.3030224035], rel=1e-5)
    assert np.log(found.random[:3]) == approx([0.2287220269, 0.1634340653, 0.2940099886], rel=1e-5)
    weights = [11.410636702, 27.723974426, 37.572399675, 18.596150145, 4.696839052]
    assert list(100 * found.table.weight_random) == approx(weights, rel=1e-5)
    assert "narrower" in str(found)


def test_each_level_is_pooled_by_woolfs_formula_without_the_centres_that_say_nothing():
    found = rf.meta_analysis(
        tables((10, 40, 20, 30, 25, 25), (15, 60, 20, 20, 30, 10), (0, 9, 0, 9, 0, 9), (0, 9, 0, 9, 5, 5)),
        "dose",
        "centre",
    )
    weights = [1 / (1 / 10 + 1 / 40 + 1 / 20 + 1 / 30), 1 / (1 / 15 + 1 / 60 + 1 / 20 + 1 / 20)]
    assert np.log(found.levels["b"].common.value) == approx(np.average(np.log([8 / 3, 4]), weights=weights))
    assert [each.heterogeneity.df for each in found.levels.values()] == [1, 2]
    assert all(words in " ".join(found.notes) for words in ("Firth", "No one there is a case", "only 2 centres"))
    with pytest.raises(rf.RiskFactorsError, match=r"levels\['b'\]"):
        found.random  # noqa: B018


def test_one_estimate_is_not_pooled():
    with pytest.raises(rf.RiskFactorsError, match="nothing to pool"):
        rf.meta_analysis(tables((10, 40, 20, 30), (0, 9, 0, 9)), "dose", "centre")


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ({"strata": "age"}, "sets span"),
        ({"cluster": "age"}, "clusters span"),
        ({"cluster": "centre"}, "a single"),
    ],
)
def test_centres_must_be_separate_studies(wcgs, design, cause):
    with pytest.raises(rf.RiskFactorsError, match=cause):
        rf.meta_analysis(rf.fit("chd ~ sbp", wcgs.iloc[::3], **design), "sbp", "centre")


@pytest.mark.parametrize("design", [{"sampling_weights": "weight"}, {"cluster": "height"}, {"strata": "height"}])
def test_each_centre_keeps_the_design(wcgs, design):
    data = wcgs.assign(centre=wcgs.height % 2)
    own = [rf.fit("chd ~ sbp", part, **design) for _, part in data.groupby("centre")]
    expected = np.average([each.params["sbp"] for each in own], weights=[each.bse["sbp"] ** -2 for each in own])
    found = rf.meta_analysis(rf.fit("chd ~ sbp", data, **design), "sbp", "centre")
    assert np.log(found.common.value) == approx(expected, rel=1e-5)


def test_a_random_intercept_for_the_centre_gives_way_to_its_own(wcgs):
    data = wcgs.assign(centre=wcgs.centre.mask(wcgs.age == 50))
    mixed = rf.fit("chd ~ sbp + (1 | centre)", data)
    plain = rf.meta_analysis(rf.fit("chd ~ sbp", data), "sbp", "centre")
    assert tuple(rf.meta_analysis(mixed, "sbp", "centre").random) == approx(tuple(plain.random))
    with pytest.raises(rf.RiskFactorsError, match="random intercepts span"):
        rf.meta_analysis(mixed, "sbp", "behaviour")


def test_no_weight_is_shown_if_one_centre_has_a_hidden_count(wcgs):
    fit = rf.fit("chd ~ behaviour", rf.Study(wcgs, min_count=10))
    rows = rf.table(rf.meta_analysis(fit, "behaviour", "centre")).rows[:5]
    assert {text for row in rows for text in row.texts[3:]} == {"withheld"} and rows[1].texts[2] != "withheld"


def test_table_figure_and_report(wcgs, tmp_path):
    fit = rf.fit("chd ~ behaviour + age", wcgs)
    found = rf.meta_analysis(fit, "behaviour", "centre")
    assert [row.texts[:2] for row in rf.table(found).rows[-2:]] == [
        ("Common effect", "257/2,897"),
        ("Random effects", "257/2,897"),
    ]
    ax = rf.plot.forest(found, ax=Figure().add_subplot())
    areas = np.array([line.get_markersize() ** 2 for line in ax.lines if line.get_marker() == "s"])
    assert areas / areas.sum() == approx(found.table.weight_random.dropna().to_numpy())
    assert ax.patches[1].get_xy()[[1, 0, 2], 0] == approx(found.random[:3])
    sections = ["Methods", "Centres", "Appendix"]
    rf.report(fit, tmp_path / "r.md", exposures="behaviour", centres="centre", sections=sections)
    text = (tmp_path / "r.md").read_text(encoding="utf-8")
    assert all(words in text for words in ("In a two-stage analysis", "Heterogeneity: Q", 'centres = "centre"'))
