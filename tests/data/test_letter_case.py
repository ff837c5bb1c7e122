"""A column may be named in another letter case, where only one can be meant."""

import pandas as pd
import pytest

import riskfactors as rf
from riskfactors.cli import main

BIRTHS, INFERT = rf.dataset("birthwt"), rf.dataset("infert")


def shouting(data):
    return data.rename(columns=str.upper)


@pytest.mark.parametrize(
    ("formula", "data", "options"),
    [
        ("low ~ age + I(age**2) + C(race)", BIRTHS, {"missing": {"age": 45}}),
        ("low ~ I(age - age.mean()) + race", BIRTHS, {"reference": {"race": BIRTHS.race.iloc[0]}}),
        ("case ~ spontaneous + induced", INFERT, {"strata": "set"}),
        ("low ~ age", BIRTHS, {"family": "poisson", "offset": "log(mother_weight)", "cluster": "mother_weight"}),
    ],
)
def test_the_result_is_that_of_the_names_as_written(formula, data, options):
    expected, found = (rf.fit(formula, each, **options) for each in (data, shouting(data)))
    pd.testing.assert_frame_equal(found.effects(), expected.effects())
    pd.testing.assert_frame_equal(found.refit().effects(), expected.effects())


def test_two_spellings_are_one_variable():
    fit = rf.fit("low ~ age + I(AGE**2) + race", BIRTHS, reference={"RACE": BIRTHS.race.iloc[0]})
    assert list(fit.variables) == ["age", "race"]
    assert fit.odds_ratio("Age", 30, 20) == fit.odds_ratio("age", 30, 20)
    assert list(fit.predict(shouting(BIRTHS))) == pytest.approx(list(fit.predict(BIRTHS)))
    with pytest.raises(rf.RiskFactorsError, match="both sides"):
        rf.fit("low ~ LOW", BIRTHS)


def test_a_name_that_two_columns_could_answer_to():
    data = BIRTHS.assign(AGE=BIRTHS.mother_weight)
    assert rf.fit("low ~ AGE", data).llf == pytest.approx(rf.fit("low ~ mother_weight", data).llf)
    with pytest.raises(rf.RiskFactorsError, match="'age' or 'AGE'"):
        rf.fit("low ~ Age", data)


def test_a_callers_constant_and_a_contrast_keep_their_names():
    AGE = 25
    data = BIRTHS.assign(sum=1, older=BIRTHS.age > AGE)
    expected = rf.fit("low ~ older + C(race)", data).llf
    assert rf.fit("low ~ I(age > AGE) + C(RACE, Sum)", data).llf == pytest.approx(expected)


def test_the_command_loads_the_columns(tmp_path, capsys):
    shown = []
    for data in (BIRTHS, shouting(BIRTHS)):
        data.to_csv(tmp_path / "births.csv", index=False)
        assert main(["fit", str(tmp_path / "births.csv"), "low ~ age + race", "--missing", "age=45"]) == 0
        shown.append(capsys.readouterr().out)
    assert shown[0] == shown[1]


def test_a_screen_finds_its_exposures():
    found = rf.screen("low ~ race", shouting(BIRTHS), exposures=["age", "mother_*"])
    expected = rf.screen("low ~ race", BIRTHS, exposures=["age", "mother_*"])
    assert list(found.p_value) == pytest.approx(list(expected.p_value))


def test_a_name_with_very_many_dots():
    with pytest.raises(rf.RiskFactorsError, match="over 200 dots") as refusal:
        rf.fit("low ~ log(" + "a." * 5000 + "b())", BIRTHS)
    assert len(str(refusal.value)) < 200


def test_options_and_analyses_in_another_case_than_the_formula():
    fit = rf.fit("low ~ age + C(race)", shouting(BIRTHS), reference={"RACE": 2})
    clean = rf.fit("low ~ age + C(race)", BIRTHS, reference={"race": 2})
    pd.testing.assert_frame_equal(fit.effects(per={"AGE": 10}), clean.effects(per={"age": 10}))
    assert "Mother's age" in str(rf.table(fit, labels={"Age": "Mother's age"}))
    found, expected = (rf.tabulate("low ~ smoke", each, strata="race") for each in (shouting(BIRTHS), BIRTHS))
    assert str(found) == str(expected)
    screens = [rf.screen("low ~ age", each, "race", reference={"race": 2}) for each in (shouting(BIRTHS), BIRTHS)]
    assert list(screens[0].p_value) == pytest.approx(list(screens[1].p_value))


def test_partitions_and_new_rows_in_files(tmp_path):
    data = shouting(BIRTHS.assign(box=BIRTHS.smoke.map({1: "Smoker"})))
    (tmp_path / "parts").mkdir()
    for at in range(2):
        data.iloc[at::2].to_csv(tmp_path / f"parts/{at}.csv", index=False)
    options = {"cluster": "mother_weight", "missing": {"age": 45}}
    fit = rf.fit("low ~ age + ticked(box)", tmp_path / "parts", **options)
    clean = rf.fit("low ~ age + smoke", BIRTHS, **options)
    assert list(fit.bse) == pytest.approx(list(clean.bse))
    expected = pytest.approx(list(clean.predict(BIRTHS.iloc[::2])), nan_ok=True)
    assert list(fit.predict(tmp_path / "parts/0.csv")) == expected
    model, new, out = (str(tmp_path / name) for name in ("model.json", "parts/0.csv", "out.csv"))
    fit.save(model)
    assert main(["predict", model, new, "-o", out]) == 0
    assert list(pd.read_csv(out).iloc[:, 1]) == expected
