"""A sample of risk sets knows how it was drawn."""

import pandas as pd
import pytest

import riskfactors as rf


@pytest.fixture(scope="module")
def drawn():
    cohort = rf.Study(rf.dataset("flchain").iloc[::10], id="person", reference={"sex": "M"})
    return rf.sample_controls(cohort, exit="days", event="died", match={"age": 2}, controls=2)


def test_a_fit_is_conditional_unasked(drawn):
    bare = pd.DataFrame(drawn.to_dict("list"))
    expected = rf.fit("case ~ kappa + sex", bare, strata="set", reference={"sex": "M"}).params
    for given in ({}, {"strata": "set"}):
        pd.testing.assert_series_equal(rf.fit("case ~ kappa + sex", drawn, **given).params, expected)
    with pytest.raises(rf.RiskFactorsError, match="'set' is gone"):
        rf.fit("case ~ kappa", drawn.drop(columns="set"))


def test_the_report_says_how_controls_were_drawn(drawn, tmp_path):
    rf.report(rf.fit("case ~ kappa", drawn[["case", "kappa", "set"]]), tmp_path / "r.md", sections=["Methods"])
    text = (tmp_path / "r.md").read_text(encoding="utf-8")
    assert all(words in text for words in ("nested case-control", "risk-set sampling", "on age", "±2"))


def test_a_sample_that_has_lost_its_design_is_not_fitted_unmatched(drawn, tmp_path):
    drawn.to_csv(tmp_path / "nested.csv")
    for data in (tmp_path / "nested.csv", pd.DataFrame(drawn.to_dict("list"))):
        with pytest.raises(rf.RiskFactorsError, match="sample of risk sets"):
            rf.fit("case ~ kappa", data)
