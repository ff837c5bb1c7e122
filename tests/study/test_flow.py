"""Exclusions are typed, and read as they always did."""

import pickle

import pytest

import riskfactors as rf
from riskfactors.messages.parts import Name
from riskfactors.study.flow import Reason, ReasonKind


def test_a_reason_knows_its_kind_and_column():
    data = rf.dataset("birthwt").rename(columns={"age": "missing {age}"})
    data["missing {age}"] = data["missing {age}"].mask(data.index < 3)
    ((reason, count),) = rf.fit("low ~ `missing {age}`", data).flow.excluded
    assert (reason.kind, reason.column, count.rows) == (ReasonKind.MISSING, "missing {age}", 3)
    assert str(reason) == "missing missing {age}"
    assert Name("missing {age}", bare=True) in reason.pieces


@pytest.mark.parametrize("kind", ReasonKind)
def test_a_reason_survives_pickling(kind):
    reason = Reason(kind, "a count of zero" if kind is ReasonKind.MISSING else None)
    again = pickle.loads(pickle.dumps(reason))
    assert (again, again.kind, again.column) == (reason, kind, reason.column)
