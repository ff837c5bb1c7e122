"""Standardised risks, and the fractions and E-values that come from them. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import riskfactors as rf


def counted(a, b, c, d):
    return pd.DataFrame({"ill": [a, c], "well": [b, d], "x": [1, 0]})


def cohort(formula, data, **options):
    return rf.fit(formula, rf.Study(data, design="cohort"), **options)


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(5)
    z, n = rng.normal(size=600), 600
    x = 1 * (rng.random(n) < 1 / (1 + np.exp(-z)))
    y = 1 * (rng.random(n) < 1 / (1 + np.exp(0.8 - x - z)))
    columns = {"w": rng.integers(1, 5, n), "clinic": np.arange(n) % 60, "g": rng.choice(list("abc"), n)}
    return pd.DataFrame({"y": y, "x": x, "z": z, **columns})


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.tuples(*[st.integers(6, 300)] * 4))
def test_a_two_by_two_table_has_the_textbook_limits(cells):
    a, b, c, d = cells
    fit = cohort("ill + well ~ x", counted(*cells))
    found, exposed, unexposed = rf.standardized_risks(fit, "x"), a / (a + b), c / (c + d)
    margins = 1.959963985 * np.array([0, -1, 1])
    error = np.sqrt(1 / a - 1 / (a + b) + 1 / c - 1 / (c + d))
    assert_allclose(found.risks.risk, [unexposed, exposed], 1e-6)
    assert_allclose(found.ratio[:3], exposed / unexposed * np.exp(margins * error), 1e-6)
    error = np.sqrt(exposed * (1 - exposed) / (a + b) + unexposed * (1 - unexposed) / (c + d))
    assert_allclose(found.difference[:3], exposed - unexposed + margins * error, atol=1e-7)
    fraction, overall = rf.attributable_fraction(fit, "x"), (a + c) / sum(cells)
    assert_allclose(
        [fraction.value, fraction.prevented.value], [1 - unexposed / overall, 1 - overall / unexposed], 0, 1e-6
    )


def test_through_products_as_statsmodels_predicts(people):
    formula = "y ~ g * z + x"
    theirs, found = smf.logit(formula, people).fit(disp=0), rf.standardized_risks(cohort(formula, people), "g")
    risks = np.array([theirs.predict(people.assign(g=level)).mean() for level in found.risks.level])
    assert_allclose(found.risks.risk, risks, 1e-6)
    assert_allclose(found.ratio.risk_ratio, risks[1:] / risks[0], 1e-6)
    assert "Standardised risks" in str(rf.table(found))


@pytest.mark.parametrize("options", [{}, {"method": "firth"}, {"link": "probit"}, {"sampling_weights": "v"}])
def test_counts_are_repeated_rows(people, options):
    data = people.assign(v=1 + people.x)
    repeated = data.loc[data.index.repeat(data.w)].reset_index(drop=True)
    one, other = cohort("y ~ x + z", data, freq_weights="w", **options), cohort("y ~ x + z", repeated, **options)
    assert_allclose(rf.standardized_risks(one, "x").ratio[:3], rf.standardized_risks(other, "x").ratio[:3], 1e-5)


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"design": "case-control"}, "case-control"),
        ({"design": "test-negative"}, "share"),
        ({"strata": "clinic"}, "matched"),
    ],
)
def test_a_study_without_risks_is_refused(people, study, message):
    with pytest.raises(rf.RiskFactorsError, match=message):
        rf.standardized_risks(rf.fit("y ~ x", rf.Study(people, **study)), "x")


def test_with_no_design_risks_are_an_assumption_unless_there_are_controls(people):
    assert "assume a cohort" in str(rf.standardized_risks(rf.fit("y ~ x", people), "x").notes[0])
    with pytest.raises(rf.RiskFactorsError, match="case-control"):
        rf.standardized_risks(rf.fit("y ~ x", people.assign(y=people.y.map({0: "Control", 1: "Case"}))), "x")


def test_weights_restore_a_cohort():
    rows = pd.DataFrame({"y": [1, 0, 1, 0], "x": [1, 1, 0, 0], "n": [50, 5, 30, 7], "w": [1, 10, 1, 10]})
    fit = rf.fit("y ~ x", rf.Study(rows, design="case-control", freq_weights="n", sampling_weights="w"))
    assert_allclose(rf.standardized_risks(fit, "x").risks.risk, [0.3, 0.5], 1e-6)
    assert_allclose(rf.attributable_fraction(fit, "x").value, 0.25, 1e-6)


def test_a_cohorts_e_value_is_its_risk_ratios():
    text = str(rf.table(cohort("ill + well ~ x", counted(60, 40, 30, 70)), "e-values"))
    assert f"{2 + np.sqrt(2):.2f}" in text and "common" not in text


def test_a_protective_exposure_has_a_prevented_fraction():
    fit = cohort("ill + well ~ x", counted(20, 80, 60, 40))
    text = str(rf.table(fit, "attributable fractions", exposures="x"))
    assert "prevented fraction" in text and "33.3" in text and "−" not in text
