"""Counts of people stay typed in all that is laid out, so that a disclosure rule can find them."""

import numpy as np
import pandas as pd
import pytest

import riskfactors as rf
from riskfactors.document.printing import laid_out
from riskfactors.inference.estimates import TestKind
from riskfactors.messages.parts import Message, Name, People
from riskfactors.present.labels import Names, names_of
from riskfactors.present.layouts.effects import _P_VALUES
from riskfactors.present.layouts.flow import chart_of
from riskfactors.present.layouts.standard import flow_table


def counts(*texts):
    pieces = (piece for text in texts if isinstance(text, Message) for piece in text.pieces)
    return [piece.count for piece in pieces if isinstance(piece, People)]


@pytest.fixture(scope="module")
def fit():
    """Simulated: 60 sets of a case and two controls. The first case's exposure is missing, which loses its set."""
    data = pd.DataFrame({"ill": [1, 0, 0] * 60, "set": np.repeat(range(60), 3)})
    data["x"] = np.random.default_rng(1).normal(size=180)
    data.loc[0, "x"] = np.nan
    return rf.fit("ill ~ x", data, strata="set")


def test_a_printed_fit(fit):
    assert counts(*laid_out(fit)[0].items) == [177, 59, 118, 59, 3, 180]


def test_the_flow_table_and_diagram(fit):
    assert counts(*flow_table(fit).footnotes) == [60, 1, 59]
    cases, controls = chart_of(fit, names_of(fit)).arms
    assert counts(*(box.title for box in (*cases, *controls))) == [60, 1, 59, 120, 2, 118]


def test_the_headers_of_a_description(fit):
    assert counts(*(column.header for column in rf.table(rf.describe(fit)).columns)) == [60, 120]


def test_labels_leave_a_notes_counts_typed():
    note = Names({"x": "Smoking"}).reworded(Message("{} is missing in {} rows.", Name("x"), People(1200)))
    assert note == "‘Smoking’ is missing in 1,200 rows."
    assert counts(note) == [1200]


def test_a_weighted_count_has_one_decimal():
    assert Message("{} and {}", People(1234.56), People(0.1 * 30)) == "1,234.6 and 3"


def test_every_tests_p_value_has_a_name():
    assert set(_P_VALUES) == set(TestKind)
