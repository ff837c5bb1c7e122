"""The declared design sets the words, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riskfactors as rf
from riskfactors.data import bundled
from riskfactors.options.designs import DESIGNS
from riskfactors.present.labels import names_of

RISK_MODELS = [{"link": "log"}, {"link": "identity"}, {"family": "poisson"}, {"family": "gaussian"}]


def two_by_two(a=30, b=70, c=10, d=90):
    """Exposed cases and non-cases, and then unexposed ones."""
    return pd.DataFrame({"x": np.repeat([1, 1, 0, 0], [a, b, c, d]), "ill": np.repeat([1, 0, 1, 0], [a, b, c, d])})


def topics(result):
    return [note.topic for note in result]


def test_every_bundled_design_is_known():
    assert {rf.dataset(name).attrs.get("design") for name in bundled.names()} <= {None, *DESIGNS}


@pytest.mark.parametrize("design", ["cohort", "cross-sectional"])
@pytest.mark.parametrize("data", [two_by_two(), two_by_two(b=2), two_by_two(b=0)], ids=["ample", "sparse", "separated"])
def test_a_cohort_has_no_controls(design, data):
    fit = rf.fit("ill ~ x", rf.Study(data, design=design))
    for text in (str(fit), str(rf.diagnose(fit))):
        assert "non-case" in text and "control" not in text.lower()
    assert {"cases", "controls", "odds_ratio"} <= set(fit.odds_ratios())


def test_a_cross_section_gives_prevalence_ratios():
    study = rf.Study(two_by_two(), design="cross-sectional")
    fit = rf.fit("ill ~ x", study, link="log")
    assert "PR, prevalence ratio" in str(fit) and "risk ratio" not in str(fit)
    assert fit.effects().risk_ratio.iloc[-1] == pytest.approx(3)
    assert "prevalence odds ratio" in str(rf.fit("ill ~ x", study))


def test_the_nouns_of_test_negative_and_case_crossover_studies():
    fit = rf.fit("ill ~ x", rf.Study(two_by_two(), design="test-negative"))
    assert "40 test-positive cases and 160 test-negative controls" in str(fit)
    fit = rf.fit("case ~ induced", rf.Study("infert", design="case-crossover", strata="set"))
    assert "248 periods (83 case periods and 165 referent periods)" in str(fit)
    with pytest.raises(rf.RiskFactorsError, match=r"case-crossover.*strata"):
        rf.fit("case ~ induced", rf.Study("infert", design="case-crossover"))


@pytest.mark.parametrize("model", [*RISK_MODELS, {"link": "cloglog"}], ids=str)
@pytest.mark.parametrize("design", ["case-control", "nested case-control", "test-negative"])
def test_sampling_on_the_outcome_gives_no_risks(design, model):
    with pytest.raises(rf.RiskFactorsError, match=f"A {design} study.*sampling_weights"):
        rf.fit("ill ~ x", rf.Study(two_by_two(), design=design), **model)
    with pytest.raises(rf.RiskFactorsError, match=design):
        rf.fit("ill ~ x", rf.Study(two_by_two(), design=design)).refit(**model)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.integers(10, 60), min_size=4, max_size=4), st.integers(2, 50))
def test_weights_restore_the_risk_ratio(cells, weight):
    a, b, c, d = cells
    data = two_by_two(*cells).assign(w=lambda rows: np.where(rows.ill, 1, weight))
    fit = rf.fit("ill ~ x", rf.Study(data, design="case-control", sampling_weights="w"), link="log")
    assert fit.effect("x", 1, 0).value == pytest.approx(a / (a + weight * b) / (c / (c + weight * d)), rel=1e-6)


@pytest.mark.parametrize("model", RISK_MODELS, ids=str)
def test_with_no_design_a_risk_is_a_stated_assumption(model):
    data = two_by_two()
    assert "sampling" in topics(rf.fit("ill ~ x", data, **model).notes)
    data["ill"] = data.ill.map({1: "Case", 0: "Control"})
    with pytest.raises(rf.RiskFactorsError, match=r"case-control.*cohort"):
        rf.fit("ill ~ x", data, **model)
    assert "sampling" not in topics(rf.fit("ill ~ x", rf.Study(data, design="cohort"), **model).notes)


def test_no_design_is_claimed_unless_declared():
    text = str(rf.fit("case ~ x", two_by_two().assign(case=lambda rows: rows.ill.map({1: "Case", 0: "Control"}))))
    assert "Design" not in text and "case = Case" not in text


def test_only_a_cohorts_risks_need_no_caveat(tmp_path):
    data = two_by_two()
    for design, expected in (("cohort", []), ("case-control", ["prevalence"]), (None, ["prevalence"])):
        assert topics(rf.fit("ill ~ x", rf.Study(data, design=design)).predict().attrs["notes"]) == expected
    rf.fit("ill ~ x", rf.Study(data, design="cohort")).save(tmp_path / "m.json")
    assert rf.load(tmp_path / "m.json").predict(data, prevalence=0.2).iloc[0] == pytest.approx(0.3)


def test_frequency_matching():
    study = rf.Study("gastric", matched_on=["age", "sex"])
    fit = rf.fit("case ~ smoking + bands(age, [60]) + sex", study)
    text = " ".join(str(fit).split())
    assert "female" not in text and "current" in text and "No odds ratio is shown for" in text
    assert "matching" not in topics(fit.notes)
    with pytest.raises(rf.RiskFactorsError, match="frequency matching"):
        fit.predict(prevalence=0.01)
    (note,) = (note for note in rf.fit("case ~ smoking + age", study).notes if note.topic == "matching")
    assert "'sex'" in note and "'age'" not in note


def test_matched_sets_need_no_adjustment():
    fit = rf.fit("case ~ estrogen + age", rf.Study("endometrial", strata="set", matched_on="age"))
    assert "matching" not in topics(fit.notes) and "frequency" not in str(fit)


def test_a_studys_labels_lie_under_a_calls():
    labels = {"sbp": "Pressure", "age": "Age at entry", "height": "Stature"}
    fit = rf.fit("chd ~ sbp + age", rf.Study("wcgs", labels=labels))
    assert "Pressure" in str(fit)
    names = names_of(fit, {"age": "Years"})
    assert [names["sbp"], names["age"], names["chd"]] == ["Pressure", "Years", "Coronary heart disease"]


def test_the_id_is_never_listed(tmp_path):
    data = two_by_two().assign(person=np.arange(200) % 5)
    with pytest.raises(rf.RiskFactorsError, match="identify people"):
        rf.fit(
            "ill ~ x + C(person)", rf.Study(data.assign(site=np.arange(200) % 41), id="person", cluster="site")
        ).save(tmp_path / "m.json")


def test_nested_models_of_a_declared_study_are_tested():
    study = rf.Study("wcgs", design="cohort")
    small, large = rf.fit("chd ~ age", study), rf.fit("chd ~ age + sbp", study)
    table = rf.compare(small, large)
    assert table.statistic.iloc[-1] == pytest.approx(2 * (large.llf - small.llf))


def test_bundled_studies_know_their_design():
    for data in ("esoph", rf.dataset("esoph")):
        with pytest.raises(rf.RiskFactorsError, match="case-control"):
            rf.fit("case ~ alcohol", data, link="log")
    assert "control" not in str(rf.fit("chd ~ behaviour", "wcgs")).lower()


def test_people_seen_four_times_are_counted_once():
    fit = rf.fit("ill ~ x", rf.Study(two_by_two().assign(child=np.arange(200) % 50), id="child", design="cohort"))
    assert "50 people, with 200 observations (40 cases and 160 non-cases)" in str(fit)


def test_a_column_derived_from_a_matching_variable_adjusts_for_it():
    study = rf.Study("gastric", matched_on="age", derive={"decade": "np.floor(age / 10)"})
    fit = rf.fit("case ~ smoking + decade", study)
    assert "matching" not in topics(fit.notes) and "No odds ratio is shown for decade" in str(fit)


def test_a_call_may_relabel_a_studys_levels_by_code_or_by_label():
    fit = rf.fit("low ~ race", rf.Study("birthwt", labels={"race": {1: "White", 2: "Black", 3: "Other"}}))
    names = names_of(fit, {"race": {2: "B", "Other": "O"}})
    assert [names.level("race", level) for level in fit.variables["race"].levels] == ["White", "B", "O"]
