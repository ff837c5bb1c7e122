"""Printing under a console's code page."""

import io
from contextlib import redirect_stdout

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riskfactors as rf
from riskfactors.document.characters import width
from riskfactors.document.table import Column, Row, Table
from riskfactors.messages.notes import Note

CODE_PAGES = ["cp437", "cp850", "cp1252", "cp932", "ascii"]


def printed(value, encoding):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)) as stream:
        print(value)
    return stream.buffer.getvalue().decode(encoding)


@pytest.fixture(scope="module")
def fit():
    towns = ["Łódź", "Málaga", "東京"]
    return rf.fit("ill ~ town", pd.DataFrame({"ill": [0, 1] * 30, "town": towns * 20}))


@pytest.mark.parametrize(
    "encoding, shown",
    [
        ("utf-8", ["Łódź", "Málaga", "東京", "–"]),
        ("cp437", ["Lódz", "Málaga", r"\u6771\u4eac"]),
        ("cp932", ["Lodz", "Malaga", "東京"]),
        ("ascii", ["Lodz", "Malaga", r"\u6771\u4eac"]),
    ],
)
def test_letters_stay_recognisable(fit, encoding, shown):
    for result in (fit, rf.table(fit)):
        assert all(text in printed(result, encoding) for text in shown)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=4), min_size=3, max_size=3), st.sampled_from(CODE_PAGES))
def test_columns_stay_aligned(cells, encoding):
    rows = tuple(Row((f"≥{cell}", "1–2")) for cell in cells[1:])
    lines = printed(Table("", (Column(f"α{cells[0]}", "left"), Column("≤")), rows), encoding).splitlines()
    assert len(set(map(width, lines))) == 1


@pytest.mark.parametrize("encoding", CODE_PAGES)
def test_a_note_prints_and_keeps_its_text(encoding):
    note = Note("file", "Łukasz ≠ 3")
    assert printed(note, encoding).startswith("Lukasz")
    assert "Lukasz" in printed((note,), encoding)
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding)):
        assert str(note) == "Łukasz ≠ 3"
