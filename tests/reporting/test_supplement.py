"""The supplement's labels and findings, and its agreement with the main table."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import riskfactors as rf
from riskfactors.present.labels import names_of
from riskfactors.present.layouts.coefficient_labels import coefficient_labels
from riskfactors.present.layouts.diagnostics import findings_of, findings_table


def counted(a, b, c, d):
    return pd.DataFrame({"ill": [a, c], "well": [b, d], "x": [1, 0]})


@pytest.fixture(scope="module")
def simulated():
    rng = np.random.default_rng(3)
    columns = {"y": 2, "d": 2, "k": 3}
    data = pd.DataFrame({name: rng.integers(size, size=400) for name, size in columns.items()})
    return data.assign(g=rng.choice(list("abc"), 400), h=rng.choice(list("pqr"), 400), u=rng.normal(size=400))


def test_labels_follow_the_coefficients_of_a_product(simulated):
    fit = rf.fit("y ~ g * h + u", simulated)
    labels = coefficient_labels(fit, names_of(fit, {"g": "Group", "h": "Home", "u": "Dose (mg)"}))
    assert set(labels) == set(smf.logit("y ~ g * h + u", simulated).exog_names)
    assert labels["g[T.c]:h[T.q]"] == "Group: c × Home: q"
    assert labels["g[T.b]"] == "Group: b vs a" and labels["u"] == "Dose, per mg"


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ bands(u, 3) + C(k) + d", {}),
        ("y ~ 0 + g + rcs(u, 3):d", {}),
        ("y ~ C(g, Sum) + I(u > 0)", {}),
        ("h ~ g + u", {"family": "multinomial"}),
        ("k ~ g + u", {"family": "ordinal"}),
    ],
)
def test_no_coefficient_is_shown_in_the_formulas_notation(simulated, formula, options):
    fit = rf.fit(formula, simulated, **options)
    names = [row.texts[0] for row in rf.table(fit, "coefficients").rows]
    assert len(set(names)) == len(fit.summary().coefficients) and not any("[" in name for name in names)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.tuples(*[st.integers(2, 40)] * 4), st.sampled_from([None, "wald", "profile"]))
def test_a_models_own_risk_ratio_has_one_interval(cells, interval):
    fit = rf.fit("ill + well ~ x", rf.Study(counted(*cells), design="cohort"), link="log")
    ratio, (a, b, c, d) = rf.standardized_risks(fit, "x", interval=interval).ratio, cells
    assert ratio == fit.effect("x", 1, 0, interval=interval)
    assert_allclose(ratio.value, a / (a + b) / (c / (c + d)), rtol=1e-6)


@pytest.mark.parametrize(("design", "weights"), [("cohort", None), ("cross-sectional", None), (None, "w")])
def test_an_odds_ratio_of_a_population_is_not_taken_for_a_risk_ratio(simulated, design, weights):
    study = rf.Study(simulated.assign(w=1.5 + simulated.k), design=design)
    odds = rf.fit("y ~ d", study, sampling_weights=weights).odds_ratio("d", 1, 0)
    with pytest.raises(rf.RiskFactorsError, match="rare=False"):
        rf.e_value(odds)
    risk = np.sqrt(max(odds.value, 1 / odds.value))
    assert_allclose(rf.e_value(odds, rare=False).estimate, risk + np.sqrt(risk * (risk - 1)))


def test_several_models_have_one_row_a_check():
    fits = {food: rf.fit(f"ill ~ {food}", "oswego") for food in ("milk", "coffee", "water")}
    table = findings_table({food: findings_of(rf.diagnose(fit), names_of(fit)) for food, fit in fits.items()})
    rows = {row.texts[0]: row.texts[1:] for row in table.rows}
    assert len(rows) == len(table.rows) and rows["Events per parameter"][0] == "29.0"  # 29 of the 75 stayed well
    assert "milk = Yes" in rows["Sparse cells"][1] and "coffee" not in rows["Sparse cells"][1]
