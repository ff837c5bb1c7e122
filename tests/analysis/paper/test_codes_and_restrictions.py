"""Where the planned analyses meet codes for missing, matching and exclusions. The data are simulated."""

import numpy as np
import pytest
from support import close, oracle, simulated

import riskfactors as rf
from riskfactors.cli import main

DATA = simulated(2, 900)
CODED = DATA.assign(u=DATA.u.round().mask(DATA.index < 40, 999))


@pytest.mark.parametrize(
    "analysis",
    [
        lambda fit: rf.subgroups(fit, "d", "bands(u, [50])"),
        lambda fit: rf.subtypes(fit, "d", "I(u > 50)"),
        lambda fit: rf.describe(fit, ["u"]),
        lambda fit: rf.describe(fit, ["d"], by="bands(u, [50])"),
    ],
)
def test_a_code_for_missing_is_no_measurement_outside_the_model_either(analysis):
    with pytest.raises(rf.RiskFactorsError, match="999"):
        analysis(rf.fit("y ~ d", CODED))
    assert len(analysis(rf.fit("y ~ d", CODED, missing={"u": 999})))


@pytest.mark.parametrize("rule", ["n == 2", "n != 1", "n == 'Yes'"])
def test_an_unknown_level_derives_a_missing_value(rule):
    labels = {"n": {1: "No", 2: "Yes", 3: "Not known"}}
    fit = rf.fit("y ~ exposed", rf.Study(DATA, labels=labels, derive={"exposed": rule}))
    close(fit.params, oracle("y ~ I(n == 2)", DATA[DATA.n < 3]).params)
    named = rf.Study(DATA, labels=labels, exclude={"Not known": "n == 3"})
    assert rf.fit("y ~ d", named).nobs == (DATA.n < 3).sum()


def test_a_matching_variable_is_no_exposure():
    fit = rf.fit("y ~ d + a", rf.Study(DATA, design="case-control", matched_on="a"))
    with pytest.raises(rf.RiskFactorsError, match="matched on 'a'"):
        rf.subgroups(fit, "a", "b")
    with pytest.raises(rf.RiskFactorsError, match="matched on 'a'"):
        rf.trend(fit, "a")
    with pytest.raises(rf.RiskFactorsError, match="matched on 'a'"):
        rf.tabulate("y ~ a", fit.study)
    assert rf.screen("y ~ 1", fit.study, ["a", "d"]).set_index("exposure").odds_ratio.isna().to_dict() == {
        "a": True,
        "d": False,
    }


@pytest.mark.parametrize(("condition", "rest"), [("a != 'p'", "d"), ("d == 1", "a")])
def test_a_restriction_drops_the_covariate_that_it_fixes(condition, rest):
    found = rf.sensitivity(rf.fit("y ~ u + a + d", DATA), "u", {"Only": {"exclude": condition}})
    close(found.odds_ratio.iloc[-1], np.exp(oracle(f"y ~ u + {rest}", DATA[~DATA.eval(condition)]).params["u"]))
    assert "constant" in [note.topic for note in found.attrs["notes"]]


def test_a_study_file_drops_a_covariate(tmp_path):
    DATA.to_csv(tmp_path / "d.csv", index=False)
    plan = 'data = "d.csv"\nformula = "y ~ d + u"\nexposures = "d"\n[sensitivity]\nCrude = { formula = ". ~ . - u" }'
    (tmp_path / "s.toml").write_text(plan)
    assert main(["report", str(tmp_path / "s.toml"), "-o", str(tmp_path / "r.md")]) == 0
    row = next(
        line
        for line in (tmp_path / "r.md").read_text(encoding="utf-8").splitlines()
        if "Crude** |" in line or "Crude |" in line
    )
    assert f"{np.exp(oracle('y ~ d', DATA).params['d']):.2f}" in row
