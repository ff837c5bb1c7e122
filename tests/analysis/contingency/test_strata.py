"""Each stratum's own table, and exact inference within strata."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import riskfactors as rf


def tabulated(tables):
    rows = [row for s, (a, b, c, d) in enumerate(tables) for row in ((s, 1, a, b), (s, 0, c, d))]
    return rf.tabulate("ill + well ~ x", pd.DataFrame(rows, columns=["site", "x", "ill", "well"]), strata="site")


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ([(3, 1, 2, 7), (5, 2, 4, 9), (2, 2, 1, 6)], [5.838763, 1.315096, 31.36497, 0.010007669]),
        ([(3, 0, 2, 7), (5, 0, 4, 9)], [np.inf, 2.866756, np.inf, 0.0006684492]),
        ([(300, 100, 200, 700), (500, 200, 400, 900)], [7.067008, 5.991947, 8.351368, 9.0596645e-138]),
    ],
)
def test_exact_within_strata_agrees_with_r(tables, expected):
    """From mantelhaen.test(exact = TRUE), whose roots have four digits."""
    found = tabulated(tables).exact
    assert_allclose(found[:3], expected[:3], 2e-4)
    assert_allclose(found.p_value, expected[3], 1e-7)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(1, 3000), st.integers(1, 3000))
def test_exact_on_pairs_is_binomial(case_only, control_only):
    pairs = pd.DataFrame({"pair": [1, 1, 2, 2], "case": [1, 0, 1, 0], "x": [1, 0, 0, 1]})
    pairs["n"] = np.repeat([case_only, control_only], 2)
    test = stats.binomtest(case_only, case_only + control_only)
    odds = [share / (1 - share) for share in (test.statistic, *test.proportion_ci())]
    assert_allclose(rf.tabulate("case ~ x", pairs, "pair", set_counts="n").exact, [*odds, test.pvalue], 1e-6, 1e-290)


def test_each_stratum_has_its_own_table_even_without_a_case():
    table = tabulated([(30, 10, 20, 40), (0, 5, 0, 6), (10, 10, 10, 20)])
    exposed = table.strata.query("level == '1'")
    assert exposed[["stratum", "cases", "controls"]].to_numpy().tolist() == [["0", 30, 10], ["1", 0, 5], ["2", 10, 10]]
    assert_allclose(exposed.odds_ratio, [6, np.nan, 2])
    assert "within each stratum" in str(table)


def test_many_sets_are_not_printed():
    table = tabulated([(1, 0, 0, 1)] * 30 + [(0, 1, 1, 0)] * 10)
    assert len(table.strata) == 80 and "within each stratum" not in str(table)


@pytest.mark.parametrize("pairs", [4, 6, 9])
def test_pairs_that_all_point_one_way_have_the_exact_p_beside_exact_limits(pairs):
    found = tabulated([(1, 0, 0, 1)] * pairs).mantel_haenszel
    least = 0.025 ** (1 / pairs)
    assert_allclose(found, [np.inf, least / (1 - least), np.inf, 2 * 0.5**pairs])
    assert (found.method, found.test) == ("exact", "Fisher's exact test")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(*[st.integers(0, 3)] * 4), max_size=3))
def test_no_estimate_has_exact_limits_and_a_large_sample_p(tables):
    result = tabulated([(2, 0, 1, 3), *tables])
    for each in (result.odds_ratio, result.exact, result.mantel_haenszel, *(x.estimate for x in result.stratum_rows)):
        assert (each.method == "exact") == (each.test == "Fisher's exact test")


def test_a_footnote_says_when_fishers_p_and_the_limits_disagree():
    table = (4, 1, 3, 11)
    assert stats.fisher_exact(np.reshape(table, (2, 2))).pvalue < 0.05
    assert stats.contingency.odds_ratio(np.reshape(table, (2, 2))).confidence_interval().low < 1
    assert "exact limits disagree" in " ".join(str(tabulated([table])).split())
    assert "disagree" not in str(tabulated([(40, 10, 30, 110)]))


def test_exact_over_counted_sets_agrees_with_r():
    """From mantelhaen.test(exact = TRUE) on the 16 sets."""
    kinds = [((1, 0, 0), 9), ((0, 1, 0), 3), ((1, 1, 0), 4)]
    rows = [(s, int(at == 0), x, n) for s, (exposed, n) in enumerate(kinds) for at, x in enumerate(exposed)]
    data = pd.DataFrame(rows, columns=["set", "case", "x", "n"])
    found = rf.tabulate("case ~ x", data, strata="set", set_counts="n").exact
    assert_allclose(found, [6.803574, 1.809063, 37.96623, 0.001085704], 2e-4)
