"""Attributable fractions, against closed forms, statsmodels and the jackknife."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import close, oracle, simulated, two_by_two

import riskfactors as rf
from riskfactors.analysis.effects.attributable import NoBaseline
from riskfactors.messages.parts import Name


def error_of(fraction):
    return np.log((1 - fraction.ci_low) / (1 - fraction.ci_high)) / (2 * 1.959964)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.integers(3, 200), min_size=4, max_size=4))
def test_two_by_two_is_walters(cells):
    a, b, c, d = cells
    fraction = rf.attributable_fraction(rf.fit("case ~ x", two_by_two(*cells)), "x")
    close(fraction.value, 1 - c / (a + c) / (d / (b + d)), atol=1e-6)
    close(error_of(fraction), np.sqrt(a / (c * (a + c)) + b / (d * (b + d))), 1e-4)


def test_one_large_stratum_is_nearly_unmatched():
    data = two_by_two(300, 200, 200, 400).assign(town=1)
    matched, plain = (rf.attributable_fraction(rf.fit("case ~ x", data, strata=s), "x") for s in ("town", None))
    close(tuple(matched)[:3], tuple(plain)[:3], 5e-3)


def test_through_products_and_transforms():
    data, formula = simulated(1), "y ~ a * np.log(u) + d:v + I(n > 1)"
    model, cases, fit = oracle(formula, data), data[data.y == 1], rf.fit(formula, data)
    for names, baseline, changed in [
        ("a", None, {"a": "p"}),
        (["u", "d"], {"u": 40}, {"u": 40, "d": 0}),
        ("I(n > 1)", None, {"n": 1}),
        ("n", 1, {"n": 1}),
    ]:
        gap = model.predict(cases.assign(**changed), which="linear") - model.predict(cases, which="linear")
        close(rf.attributable_fraction(fit, names, baseline).value, 1 - np.exp(gap).mean())


@pytest.mark.parametrize("options", [{}, {"strata": "g"}, {"sampling_weights": "v"}, {"method": "firth"}])
def test_counts_are_repeated_rows(options):
    data = simulated(2, 200)
    fits = (
        rf.fit("y ~ u + d", data, freq_weights="n", **options),
        rf.fit("y ~ u + d", data.loc[data.index.repeat(data.n)], **options),
    )
    close(*(tuple(rf.attributable_fraction(fit, "d")) for fit in fits), 1e-5)


def test_weighted_clusters_agree_with_the_jackknife():
    data = simulated(3, 3000).assign(clinic=np.arange(3000) % 50)

    def fraction(rows):
        return rf.attributable_fraction(rf.fit("y ~ u + d", rows, cluster="clinic", sampling_weights="v"), "d")

    without = [np.log(1 - fraction(data[data.clinic != each]).value) for each in range(50)]
    close(error_of(fraction(data)), np.sqrt(49 * np.var(without)), 0.03)


@pytest.mark.parametrize(
    ("names", "baseline", "message"),
    [("u", None, "baseline="), ([], None, "at least one"), ("d", {"u": 1}, "exposures are"), (["u", "d"], 1, "dict")],
)
def test_refusals(names, baseline, message):
    with pytest.raises(rf.RiskFactorsError, match=message):
        rf.attributable_fraction(rf.fit("y ~ u + d", simulated(4)), names, baseline)


def test_an_unknown_level_is_no_exposure():
    data = {"x": ["No", "Yes", "Unknown"], "ill": [20, 40, 30], "well": [60, 30, 10]}
    close(rf.attributable_fraction(rf.fit("ill + well ~ x", data), "x").value, 40 / 60 * (1 - 1 / 4))


def test_a_fraction_knows_its_limits_and_why_it_has_none():
    fit = rf.fit("y ~ u + d", simulated(4), cluster="g")
    found = rf.attributable_fraction(fit, "d").estimate
    assert (found.scale.name, found.method) == ("attributable fraction", "robust t") and found.df < 6
    with pytest.raises(NoBaseline) as refusal:
        rf.attributable_fraction(fit, "u")
    assert "baseline=" not in refusal.value.cause and Name("u") in refusal.value.cause.pieces
