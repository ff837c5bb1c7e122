"""A table's numbers are of the kind that its footnotes name, and show nobody's own value."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import close, oracle, simulated

import riskfactors as rf
from riskfactors.analysis.effects.nested_models import compare_models
from riskfactors.document.cells import EstimateCell
from riskfactors.present.layouts.comparison import comparison_table
from riskfactors.present.layouts.effects_table import effects_table
from riskfactors.present.layouts.listed_effects import effects_of

UTI = "case ~ condom + diaphragm + oral_contraceptive"


@pytest.mark.parametrize(
    "formula, data, options, interval",
    [
        (UTI, "uti", {}, None),
        (UTI, "uti", {}, "wald"),
        ("low ~ smoke + age + C(ptl > 1)", "sparse", {}, None),
        ("low ~ smoke + age", "sparse", {}, "profile"),
        ("low ~ smoke + age", "sparse", {"robust": True}, None),
        ("age ~ smoke + low", "sparse", {"family": "gaussian"}, None),
    ],
)
@pytest.mark.parametrize("kind", ["crude and adjusted", "adjusted"])
def test_every_kind_of_limit_is_named(formula, data, options, interval, kind):
    if data == "sparse":
        data = simulated(1).rename(columns={"y": "low", "d": "smoke", "u": "age"})
        data["ptl"] = 2 * data.groupby("low").cumcount().lt(3)
    table = rf.table(rf.fit(formula, data, **options), kind, interval=interval)
    cells = [cell for row in table.rows for cell in row.cells if isinstance(cell, EstimateCell)]
    assert cells
    for cell in cells:
        method = cell.estimate.method.lower()
        named = f"{cell.mark} {method} limits" if cell.mark else f"ci, {method} confidence interval"
        assert named in " ".join(table.footnotes).lower()


def test_a_firth_fits_tests_are_named_beside_walds_limits():
    fit = rf.fit(UTI, "uti")
    assert "p, penalised likelihood-ratio test." in effects_table(effects_of(fit, interval="wald")).footnotes
    compared = compare_models({"Small": fit.refit(". ~ condom"), "Large": fit})
    assert rf.table(fit, "tests").caption.startswith("Penalised likelihood-ratio tests")
    assert "Each penalised likelihood-ratio" in comparison_table(compared).footnotes[0]


def test_crude_estimates_follow_an_automatic_firth():
    fit = rf.fit(UTI, "uti")
    table = rf.crude_and_adjusted(fit).set_index("variable")
    (a, b), (c, d) = pd.crosstab(*rf.dataset("uti")[["condom", "case"]].T.to_numpy()).to_numpy() + 0.5
    close(table.crude["condom"].squeeze(), a * d / (b * c))
    for frame in (table, rf.confounding(fit, "condom"), rf.compare(fit.refit(". ~ . - condom"), fit)):
        assert any(note.topic == "separation" for note in frame.attrs["notes"])


def test_an_estimate_rests_on_its_level_and_the_reference():
    data = simulated(2)
    cell = effects_table(effects_of(rf.fit("y ~ d", data))).rows[-1].cells[3]
    assert set(cell.rests_on) >= set(pd.crosstab(data.d, data.y).to_numpy().ravel())


def test_many_modifiers_are_laid_out_one_by_one():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(2000, 9))).add_prefix("x")
    data["e"], data["y"] = rng.binomial(1, 0.3, (2, 2000))
    formula = f"y ~ e * ({' + '.join(data.columns[:9])})"
    fit = rf.fit(formula, data)
    assert len(str(fit).splitlines()) < 200
    table = effects_table(effects_of(fit))
    assert [row.cells[0] for row in table.rows if row.kind == "heading" and row.depth] == [f"By {x}" for x in data][:9]
    assert "reference level or median" in table.footnotes[0]
    params, at = oracle(formula, data).params, data.median()
    at["x0"] = data.x0.quantile(0.25)
    expected = np.exp(params["e"] + sum(params[f"e:{x}"] * at[x] for x in data.columns[:9]))
    close(table.rows[3].cells[3].estimate.value, expected, 5e-3)  # the points are rounded


def test_no_e_value_for_a_difference_with_uneven_limits():
    fit = rf.fit("low ~ smoke", "birthwt", link="identity")
    with pytest.raises(rf.RiskFactorsError, match="risk difference"):
        rf.e_value(fit.effect("smoke", 1, 0, interval="profile"))


def test_a_trend_knows_what_it_is():
    found = rf.trend(rf.fit("case ~ age + alcohol", "esoph"), "alcohol", interval="profile")
    assert (found.scale.name, found.method, found.test) == ("odds ratio", "profile-likelihood", "likelihood-ratio test")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 900), min_size=2, max_size=30, unique=True), st.sampled_from([1, 8, -1]))
def test_a_curve_is_never_shown_at_one_persons_extreme(doses, divisor):
    dose = np.r_[np.array(doses) / divisor, np.zeros(60)]
    fit = rf.fit("y ~ np.arcsinh(dose)", pd.DataFrame({"dose": dose, "y": np.arange(len(dose)) % 2}))
    (comparison,) = effects_of(fit).comparisons
    assert 0 < max(abs(comparison.value), abs(comparison.baseline)) < np.abs(dose).max()
