"""Finished results as tables, with labels and with the reasons for what they lack."""

import pytest
from support import simulated

import riskfactors as rf

DATA = simulated(1)
LABELS = {"b": {"label": "Blood group", "t": "Typed"}, "a": "Area", "u": "Urea"}


@pytest.mark.parametrize(
    "analysis",
    [
        lambda: rf.attributable_fraction(rf.fit("y ~ b + u", DATA, reference={"b": "t"}), "b"),
        lambda: rf.tabulate("y ~ b", DATA),
        lambda: rf.screen("y ~ u", DATA, "b"),
        lambda: rf.multiclass("b ~ u", DATA.assign(b=DATA.b.where(DATA.v < 1, "other"))),
    ],
)
def test_labels_name_variables_and_levels(analysis):
    text = str(rf.table(analysis(), labels=LABELS))
    assert "Blood group" in text and "Typed" in text


def test_a_prediction_takes_labels_and_checks_them():
    result = rf.evaluate(rf.fit("y ~ b + u", DATA))
    assert str(rf.table(result, labels=LABELS)) == str(rf.table(result))
    with pytest.raises(rf.RiskFactorsError, match="neither a column nor a term"):
        rf.table(result, labels={"absent": "Absent"})


def test_a_screen_with_no_estimate_gives_its_reasons():
    found = rf.screen("y ~ u", DATA.assign(same=1.0), ["same", "u"])
    with pytest.raises(rf.RiskFactorsError) as refusal:
        rf.table(found)
    assert all(reason and reason in str(refusal.value) for reason in found.reason)
