"""rf.tabulate against closed forms, SciPy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable
from support import close, said, simulated, two_by_two

import riskfactors as rf


def grouped(a, b, c, d):
    return rf.tabulate("ill + well ~ x", pd.DataFrame({"x": [1, 0], "ill": [a, c], "well": [b, d]}))


def pairs(both, case_only, control_only):
    x = np.repeat([[1, 1], [1, 0], [0, 1]], [both, case_only, control_only], axis=0).ravel()
    return pd.DataFrame({"x": x, "case": 1 - np.arange(len(x)) % 2, "pair": np.arange(len(x)) // 2})


@given(st.tuples(*[st.integers(0, 30)] * 4).filter(lambda t: t[0] * t[3] + t[1] * t[2]))
def test_exact_agrees_with_scipy(cells):
    table = np.reshape(cells, (2, 2))
    expected = stats.contingency.odds_ratio(table)
    close(grouped(*cells).exact, [expected.statistic, *expected.confidence_interval(), stats.fisher_exact(table)[1]])


def test_exact_limits_meet_woolfs_on_millions():
    table = grouped(2_004_000, 3_000_000, 4_000_000, 6_000_000)
    close(table.exact[:3], table.odds_ratio[:3], 1e-5)
    close(table.exact.p_value, table.odds_ratio.p_value, 0.01)


def test_zero_cell_has_exact_limits():
    table = rf.tabulate("case ~ x", two_by_two(11, 0, 49, 70))
    assert table.odds_ratio == table.exact and table.exact.value == np.inf
    assert "zero cell" in said(table) and "Crude, exact" in repr(table)


def test_strata_agree_with_statsmodels_and_all_rows_are_counted():
    data = simulated(1)
    data.loc[data.g == "A", "y"] = 0
    table = rf.tabulate("y ~ a", data, strata="g")
    assert table.counts.to_numpy().sum() == len(data)
    kept = data[(data.a != "q") & (data.g != "A")]
    oracle = StratifiedTable([pd.crosstab(part.a, part.y).to_numpy() for _, part in kept.groupby("g")])
    expected = [oracle.oddsratio_pooled, *oracle.oddsratio_pooled_confint(), oracle.test_null_odds().pvalue]
    close(table.mantel_haenszel.iloc[1, 1:], expected)
    test = oracle.test_equal_odds(adjust=True)
    close(table.homogeneity.iloc[1, 1:], [test.statistic, 4, test.pvalue])
    assert "r vs p" in repr(table)
    with pytest.raises(rf.RiskFactorsError, match="levels="):
        _ = table.trend


def test_pairs_give_mcnemar():
    table = rf.tabulate("case ~ x", pairs(40_000, 5100, 4900), strata="pair")
    close([table.mantel_haenszel.value, table.mantel_haenszel.p_value], [51 / 49, stats.chi2.sf(4, 1)])
    close(table.trend.statistic, 4)
    assert np.isnan(table.homogeneity.p_value) and "too small" in said(table)


def test_pairs_all_one_way_have_the_binomial_limit():
    share = 0.025 ** (1 / 9)
    close(rf.tabulate("case ~ x", pairs(3, 9, 0), "pair").mantel_haenszel[:3], [np.inf, share / (1 - share), np.inf])
    close(rf.tabulate("case ~ x", pairs(3, 0, 9), "pair").mantel_haenszel[:3], [0, 0, (1 - share) / share])


def test_counts_equal_the_expanded_rows():
    data = simulated(2, missing=0.1)
    weighted = rf.tabulate("y ~ a", data, ["b", "g"], "n", levels={"a": ["r", "p", "q"]})
    expanded = rf.tabulate("y ~ a", data.loc[data.index.repeat(data.n)], ["b", "g"], levels={"a": ["r", "p", "q"]})
    close(weighted.trend, expanded.trend)
    close(weighted.mantel_haenszel.iloc[:, 1:], expanded.mantel_haenszel.iloc[:, 1:])
    assert weighted.counts.to_numpy().sum() == data.dropna(subset=["a", "b"]).n.sum()


def test_trend_is_n_times_the_squared_correlation():
    data = simulated(3)
    close(rf.tabulate("y ~ n", data, scores=[1, 4, 9]).trend.statistic, len(data) * data.y.corr(data.n**2) ** 2)


@pytest.mark.parametrize(("formula", "remedy"), [("y ~ a + b", "strata="), ("y ~ u", "bands")])
def test_refusals(formula, remedy):
    with pytest.raises(rf.RiskFactorsError, match=remedy):
        rf.tabulate(formula, simulated(0))


def test_estimates_know_their_scale_and_method():
    full, empty = grouped(11, 5, 49, 70), grouped(11, 0, 49, 70)
    one_way = rf.tabulate("case ~ x", pairs(3, 9, 0), "pair").mantel_haenszel
    found = [full.odds_ratio, full.exact, empty.odds_ratio, one_way]
    assert [each.method for each in found] == ["Wald", "exact", "exact", "exact"]
    assert {each.scale.name for each in found} == {"odds ratio"} and full.exact.test == "Fisher's exact test"
    assert "exact where a cell is zero" in " ".join(repr(empty).split()) and "zero" not in repr(full)
    assert [note.topic for note in empty.counts.attrs["notes"]] == ["zero"]


def test_a_study_is_honoured():
    data = simulated(4).assign(y=lambda d: d.y + 1, a=lambda d: d.a.where(d.u > 40, "skip"))
    design = {"case": 2, "strata": "g", "freq_weights": "n", "missing": {"a": "skip"}}
    study = rf.Study(data, reference={"a": "q", "b": "t"}, **design)
    kept = data[data.a.isin(["p", "q"])]
    kept = kept.loc[kept.index.repeat(kept.n)]
    oracle = StratifiedTable([pd.crosstab(part.a == "p", part.y).to_numpy() for _, part in kept.groupby("g")])
    found = rf.tabulate("y ~ a", study).mantel_haenszel
    assert list(found.level) == ["p", "r"]
    close(found.odds_ratio[0], oracle.oddsratio_pooled)


@pytest.mark.parametrize("declared", [{"cluster": "g"}, {"sampling_weights": "v"}])
def test_a_design_that_a_table_cannot_allow_for_is_refused(declared):
    with pytest.raises(rf.RiskFactorsError, match=f"{next(iter(declared))}="):
        rf.tabulate("y ~ a", rf.Study(simulated(4), **declared))
