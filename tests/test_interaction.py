"""Interaction on both scales, against closed forms and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import close, oracle, simulated

import riskfactors as rf


def grouped(cases):
    return pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "cases": cases, "controls": 100})


def of_counts(cases, **options):
    return rf.interaction(rf.fit("cases + controls ~ a + b", grouped(cases)), "a", "b", **options)


def test_closed_form():
    both = of_counts([20, 40, 60, 160])
    close(both.table.odds_ratio, [1, 2, 3, 8])
    assert list(both.table.cases) == [20, 40, 60, 160]
    close(both.within.odds_ratio, [3, 4, 2, 8 / 3])
    close([both.reri.value, both.attributable_proportion.value, both.synergy_index.value], [4, 0.5, 7 / 3])
    error = np.sqrt(1 / 20 + 1 / 40 + 1 / 60 + 1 / 160 + 4 / 100)
    close(both.multiplicative[:3], 8 / 6 * np.exp(np.array([0, -1, 1]) * 1.959964 * error))
    assert "'a:b' added" in both.notes[0]
    assert "RERI" in repr(both)


def test_large_sample_limits_are_the_delta_method():
    data = grouped([20, 40, 60, 160]).assign(cases=lambda d: d.cases * 10**5, controls=10**7)
    both = rf.interaction(rf.fit("cases + controls ~ a * b", data), "a", "b")
    variances = 1 / data.cases + 1 / data.controls  # of the four independent log odds
    for estimate, slopes in [
        (both.reri, [-3, -2, -3, 8]),
        (both.attributable_proportion, [1 / 8, -2 / 8, -3 / 8, 4 / 8]),
        (both.synergy_index, 7 / 3 * np.array([2 / 3 - 1 / 7, -2 / 3, -1, 8 / 7])),
    ]:
        close(estimate.ci_high - estimate.ci_low, 2 * 1.959964 * np.sqrt(np.square(slopes) @ variances), 1e-4)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.integers(5, 300), min_size=4, max_size=4, unique=True))
def test_coding_does_not_matter(cases):
    one, flipped = of_counts(cases), of_counts([*cases[2:], *cases[:2]])
    close(one.reri[:3], flipped.reri[:3], atol=1e-6)
    assert one.table.odds_ratio.min() == 1
    assert any("recoded" in note for note in one.notes) == (min(cases) != cases[0])


def test_undefined_synergy_index():
    both = of_counts([40, 20, 30, 80], recode=False)
    close(both.reri.value, 2 - 0.5 - 0.75 + 1)
    assert np.isnan(both.synergy_index.value)
    assert any("undefined" in note for note in both.notes)


def test_many_levels_and_numbers():
    data = simulated(1)
    fit = rf.fit("y ~ u + a + d", data)
    both, larger = rf.interaction(fit, "a", "d"), oracle("y ~ u + a * d", data)
    close(both.test[:2], [2 * (larger.llf - oracle("y ~ u + a + d", data).llf), 2])
    with pytest.raises(rf.RiskFactorsError, match="values="):
        _ = both.reri
    chosen = rf.interaction(fit, "a", "d", values={"a": ("p", "r")}, recode=False)
    close(chosen.multiplicative.value, np.exp(larger.params["a[T.r]:d"]))
    numeric = rf.interaction(fit, "u", "d", values={"u": (40, 60)})
    close(numeric.multiplicative.value, np.exp(20 * oracle("y ~ u * d + a", data).params["u:d"]))


def test_third_modifier():
    data = simulated(2)
    fit = rf.fit("y ~ a * b * d", data)
    with pytest.raises(rf.RiskFactorsError, match="depends on 'a'"):
        rf.interaction(fit, "b", "d")
    part = rf.interaction(rf.fit("y ~ b * d", data[data.a == "q"]), "b", "d")
    pd.testing.assert_frame_equal(rf.interaction(fit, "b", "d", at={"a": "q"}).table, part.table)


@pytest.mark.parametrize("formula", ["y ~ d", "y ~ d + b", "y ~ d * b"])
def test_matching_variable(formula):
    data = simulated(3)
    both = rf.interaction(rf.fit(formula, data, strata=["g", "b"]), "d", "b")
    apart = [rf.fit("y ~ d", part, strata="g").odds_ratio("d", 1, 0).value for _, part in data.groupby("b")]
    close(both.within.odds_ratio, apart)
    close(both.multiplicative.value, apart[1] / apart[0])
    with pytest.raises(rf.RiskFactorsError, match="never varies"):
        _ = both.reri


def test_sandwich_and_firth():
    data = simulated(4)
    robust = rf.interaction(rf.fit("y ~ b + d", data, robust=True), "b", "d")
    assert robust.test_name == "Wald test"
    close(robust.test.p_value, robust.multiplicative.p_value)
    separated = of_counts([0, 10, 20, 40])  # Firth's estimates add a half to each cell of a saturated table
    close(separated.reri.value, (40.5 - 20.5 - 10.5) / 0.5 + 1, 1e-4)
    assert separated.reri.ci_low < separated.reri.value < separated.reri.ci_high


@pytest.mark.parametrize(
    ("b", "options"), [("d", {}), ("nope", {}), ("u", {"values": {"u": 3}}), ("u", {"values": {"u": "ab"}})]
)
def test_refusals(b, options):
    with pytest.raises(rf.RiskFactorsError):
        rf.interaction(rf.fit("y ~ u + d", simulated(5)), "d", b, **options)
