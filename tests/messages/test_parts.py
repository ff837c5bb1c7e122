"""A message is text in Python, and keeps its parts for any other wording."""

import copy
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskfactors.messages.errors import RiskFactorsError, naming
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import Level, Message, Name, Option, People, Wording, joined, listing


class Shouting(Wording):
    def name(self, part):
        return part.name.upper()

    def people(self, part):
        return "few" if part.count < 10 else str(part.count)


def test_a_wording_changes_a_variable_and_not_a_level_of_the_same_name():
    note = Note("sparse", "Only {} where {} is {}.", People(3), Name("smoker"), Level("smoker", "smoker"))
    assert note == "Only 3 where 'smoker' is 'smoker'."
    assert Shouting()(note) == "Only few where SMOKER is 'smoker'."


@given(st.text(max_size=30))
def test_users_text_is_never_taken_for_a_template(text):
    assert Message(text) == text
    assert Message("<{}>", Message("{}", text)) == f"<{text}>"
    assert Message("{}{}", Name(text, bare=True), text) == text * 2


def test_parts_outlast_nesting_listing_copying_and_pickling():
    note = Note("matching", "{}", joined([listing([Name("a"), Name("b")]), "", Message("in {}", People(1200))]))
    for each in (note, copy.copy(note), copy.deepcopy(note), pickle.loads(pickle.dumps(note))):
        assert (each, each.topic, Shouting()(each)) == ("'a' and 'b' in 1,200", "matching", "A and B in 1200")


def test_an_error_keeps_its_parts_when_its_place_is_named():
    with pytest.raises(RiskFactorsError) as raised, naming("study {1}.toml"):
        raise RiskFactorsError("{} needs {}.", Name("status"), Option("case", "ill"))
    error = pickle.loads(pickle.dumps(raised.value))
    assert str(error) == "study {1}.toml: 'status' needs case=\"ill\"."
    assert error.worded(Shouting()) == 'study {1}.toml: STATUS needs case="ill".'
