"""What a study declares reaches every analysis: codes for missing, labels, people, matching and the design's nouns."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import riskfactors as rf
from riskfactors.cli import main

BIRTHS = pd.DataFrame(dict(rf.dataset("birthwt")))
CODED = BIRTHS.assign(age=BIRTHS.age.mask(BIRTHS.index % 40 == 7, 999))
OLD = {"Old": "age > 35"}


def logit(formula, data=BIRTHS):
    return smf.logit(formula, data).fit(disp=0).params.to_numpy()


@pytest.fixture(params=["memory", "partitions"])
def held(request):
    return lambda data: data if request.param == "memory" else dd.from_pandas(data, 2)


def test_an_exclusion_does_not_take_a_code_for_a_number(held):
    for declared in ({"exclude": OLD}, {"derive": {"decades": "age / 10"}, "exclude": {"Old": "decades > 3.5"}}):
        with pytest.raises(rf.RiskFactorsError, match="999 for 5 people"):
            rf.fit("low ~ smoke", rf.Study(held(CODED), **declared))
    with pytest.raises(rf.RiskFactorsError, match="999 for 5 people"):
        rf.fit("low ~ smoke", held(CODED)).refit(exclude=OLD)


@pytest.mark.parametrize(
    "declared",
    [
        {"exclude": {"No age": "age == 999"} | OLD},
        {"exclude": {"Either": "age.isin([999]) | (age > 35)"}},
        {"exclude": OLD, "missing": {"age": []}},
    ],
)
def test_a_code_that_is_named_may_be_excluded(held, declared):
    fit = rf.fit("low ~ smoke", rf.Study(held(CODED), **declared))
    assert fit.params.to_numpy() == pytest.approx(logit("low ~ smoke", CODED[CODED.age <= 35]))


def test_a_doubtful_code_in_an_exclusion_is_noted():
    data = BIRTHS.assign(score=np.r_[np.arange(186) % 40, -1, -1, -1], zero=BIRTHS.index < 60)
    data.loc[data.zero, "score"] = 0
    fit = rf.fit("low ~ smoke", rf.Study(data, exclude={"Low": "score < 0.5"}))
    assert any("'score' is -1" in note for note in fit.notes)


def test_the_inputs_of_a_derived_exposure_are_checked():
    study = rf.Study(CODED, derive={"older": "age > 25"})
    with pytest.raises(rf.RiskFactorsError, match="999"):
        rf.tabulate("low ~ older", study)
    found = rf.screen("low ~ 1", study, ["older", "smoke"])
    assert "999" in found.reason[0] and found.odds_ratio[1] == pytest.approx(np.exp(logit("low ~ smoke")[1]))


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.permutations(["Yes", "No", "Unknown", "Never", "High", "Low"]), st.booleans())
def test_labels_keep_the_reference_of_two_levels(words, as_text):
    codes = ("a", "b") if as_text else (0, 1)
    study = rf.Study(BIRTHS.assign(x=np.take(codes, BIRTHS.smoke)), labels={"x": dict(zip(codes, words))})
    expected = logit("low ~ smoke")
    assert rf.fit("low ~ x", study).params.to_numpy() == pytest.approx(expected)
    assert rf.screen("low ~ 1", study, "x").odds_ratio[0] == pytest.approx(np.exp(expected[1]))


def test_labels_keep_the_reference_in_partitions():
    study = rf.Study(dd.from_pandas(BIRTHS, 2), labels={"smoke": {0: "Yes", 1: "No"}})
    assert rf.fit("low ~ smoke", study).params.to_numpy() == pytest.approx(logit("low ~ smoke"))


@pytest.fixture
def run(tmp_path, capsys):
    def run(command, keys, *flags):
        BIRTHS.to_csv(tmp_path / "d.csv", index=False)
        (tmp_path / "s.toml").write_text(f'data = "d.csv"\n{keys}\n')
        main([command, str(tmp_path / "s.toml"), *flags])
        return "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("design", ["", 'design = "cohort"'])
@pytest.mark.parametrize("terms", ["smoke", "smoke * age", "smoke:age", "I(smoke * age)", "C(race)"])
def test_a_files_labels_move_no_estimate(run, tmp_path, design, terms):
    labels = 'smoke = { 0 = "Yes", 1 = "No" }\nlow = { 0 = "Healthy", 1 = "Unhealthy" }\n'
    labels += 'race = { 1 = "Unknown", 2 = "Yes", 3 = "No" }'
    run("fit", f'formula = "low ~ {terms}"\n{design}\n[labels]\n{labels}', "--save", str(tmp_path / "m.json"))
    assert rf.load(tmp_path / "m.json").params.to_numpy() == pytest.approx(logit(f"low ~ {terms}"))


@pytest.mark.parametrize("key", ['family = "poisson"', 'link = "log"', 'method = "firth"', "robust = true", "l2 = 0.1"])
def test_a_table_refuses_a_files_model(run, key):
    said = run("tabulate", f'formula = "low ~ smoke"\n{key}')
    assert "A table" in said and key.split()[0] in said


def test_a_table_follows_a_files_scores(run):
    keys = 'formula = "low ~ race"\n'
    scored = run("tabulate", keys, "--scores", "0,1,9")
    assert run("tabulate", keys + "scores = { race = [0, 1, 9] }") == scored != run("tabulate", keys)
    assert run("tabulate", keys + 'scores = "median"') == run("tabulate", keys)
    assert "cannot follow" in run("tabulate", 'formula = "low ~ bands(age, 3)"\nscores = "median"')


@pytest.mark.parametrize("options", [{}, {"robust": False}, {"l2": 0.1}])
def test_people_who_are_not_clustered_are_noted(held, options):
    fit = rf.fit("low ~ smoke", rf.Study(held(BIRTHS.assign(person=BIRTHS.index // 2)), id="person"), **options)
    assert any(note.topic == "clustering" for note in fit.notes) == bool(options)


def test_a_frequency_matched_variable_has_no_effect():
    fit = rf.fit("low ~ smoke + age", rf.Study(BIRTHS, matched_on="age"))
    with pytest.raises(rf.RiskFactorsError, match="frequency-matched"):
        fit.odds_ratio("age", 30, 20)
    assert fit.effect("smoke", 1, 0).value == pytest.approx(np.exp(logit("low ~ smoke + age")[1]))


def test_a_cohort_has_no_controls(held, tmp_path):
    fit = rf.fit("low ~ smoke", rf.Study(held(BIRTHS), design="cohort", exclude=OLD))
    fit.save(tmp_path / "m.json")
    for flow in (fit.flow, rf.load(tmp_path / "m.json").flow):
        assert "non-cases 130" in repr(flow) and "control" not in repr(flow)
    notes = rf.tabulate("low ~ visits", rf.Study(BIRTHS, design="cohort")).notes
    assert "no non-cases" in " ".join(notes)


def test_a_refits_study_keeps_what_its_exclusion_borrowed():
    limit = 18
    study = rf.fit("low ~ smoke", BIRTHS).refit(exclude="age < limit").study
    assert len(study.data) == (BIRTHS.age >= limit).sum()


def test_a_files_labels_for_text_move_no_estimate(tmp_path):
    BIRTHS.assign(x=np.take(["a", "b", "c"], BIRTHS.race - 1)).to_csv(tmp_path / "text.csv", index=False)
    keys = 'data = "text.csv"\nformula = "low ~ x"\n[labels]\nx = { a = "Pipe", b = "Cigar", c = "None" }'
    (tmp_path / "t.toml").write_text(keys)
    main(["fit", str(tmp_path / "t.toml"), "--save", str(tmp_path / "m.json")])
    assert rf.load(tmp_path / "m.json").params.to_numpy() == pytest.approx(logit("low ~ C(race)"))
