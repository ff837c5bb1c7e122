"""Fits share rows to even out missing values, and for nothing else."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import close, oracle, simulated

import riskfactors as rf

DATA = simulated(1, missing=0.1)


def estimates(table, label):
    """The value in each estimate's cell of a row."""
    row = next(row for row in table.rows if row.cells[0].startswith(label))
    return [cell.estimate.value for cell in row.cells if hasattr(cell, "estimate")]


def slope(formula, data):
    return np.exp(oracle(formula, data).params["u"])


@pytest.mark.parametrize("formula", ["y ~ u", "y ~ u + v"])
@pytest.mark.parametrize("renumbered", [False, True])
def test_a_subgroup_keeps_its_own_rows(formula, renumbered):
    some = DATA[DATA.b == "t"].reset_index(drop=True) if renumbered else DATA[DATA.b == "t"]
    fits = {"All": rf.fit("y ~ u", DATA), "Some": rf.fit(formula, some)}
    table = rf.table(fits)
    close(estimates(table, "u"), [slope("y ~ u", DATA), slope(formula, some)])
    assert [column.span for column in table.columns if column.header == "Cases"] == ["All", "Some"]
    footnotes = " ".join(table.footnotes)
    assert "own rows" in footnotes and f"All: u, in {DATA[['y', 'u']].dropna().shape[0]} people" in footnotes
    assert all(f"{name}: {note}" in footnotes for name, fit in fits.items() for note in fit.notes)
    for refused in (lambda: rf.compare(*fits.values()), lambda: rf.table(fits, "comparison")):
        with pytest.raises(rf.RiskFactorsError, match="cannot be compared"):
            refused()


@pytest.mark.parametrize("other", [DATA, DATA.dropna(subset=["u", "v"]), DATA.assign(u=DATA.u / 10)])
def test_missing_values_are_evened_out(other):
    rows = DATA.loc[other.dropna(subset=["y", "u", "v"]).index]
    table = rf.compare(rf.fit("y ~ u", DATA), rf.fit("y ~ u + v", other))
    assert list(table.nobs) == [len(rows)] * 2
    close(table.statistic.iloc[1], 2 * (oracle("y ~ u + v", rows).llf - oracle("y ~ u", rows).llf))


def test_one_model_is_never_shown_twice():
    table = rf.table([rf.fit("y ~ u", DATA), rf.fit("y ~ u", DATA.dropna())])
    close(estimates(table, "u"), [slope("y ~ u", DATA), slope("y ~ u", DATA.dropna())])


def test_two_centres_with_one_pattern_of_cases_are_other_people():
    rng = np.random.default_rng(0)
    one, other = (pd.DataFrame({"y": [0, 1] * 50, "u": rng.normal(size=100), "v": rng.normal(size=100)}) for _ in "ab")
    with pytest.raises(rf.RiskFactorsError, match="differ in 'u'"):
        rf.compare(rf.fit("y ~ u", one), rf.fit("y ~ u + v", other))


def test_notes_add_up_to_the_shared_count():
    fits = [rf.fit("y ~ u + v", DATA), rf.fit("y ~ u + a", DATA)]
    own, shared = (len(DATA.dropna(subset=list(names))) for names in ("yua", "yuav"))
    for notes in (rf.table(fits).footnotes, rf.compare(*fits).attrs["notes"]):
        counted = [int(note.split()[0]) for note in notes if "left out" in note]
        assert counted == [len(DATA) - own, own - shared]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sets(st.sampled_from(DATA.dropna().index.tolist()), min_size=1, max_size=20))
def test_leaving_out_any_complete_row_is_an_exclusion(dropped):
    with pytest.raises(rf.RiskFactorsError, match="not for missing values"):
        rf.compare(rf.fit("y ~ u", DATA), rf.fit("y ~ u + v", DATA.dropna(subset=["v"]).drop(list(dropped))))


@pytest.mark.parametrize("formula", ["y ~ u", "y ~ u + v", "y ~ u + parity"])
def test_a_subgroup_is_no_missing_value_though_only_it_has_some_column(formula):
    data = DATA.assign(parity=DATA.n.where(DATA.b == "t"))
    women = data[data.b == "t"]
    table = rf.table({"All": rf.fit("y ~ u", data), "Women": rf.fit(formula, women)})
    close(estimates(table, "u"), [slope("y ~ u", data), slope(formula, women)])


def test_a_subgroup_is_not_compared_as_if_it_were_the_complete_rows():
    data = DATA.assign(parity=DATA.n.where(DATA.b == "t"))
    with pytest.raises(rf.RiskFactorsError, match="not for missing values in its own variables"):
        rf.compare(rf.fit("y ~ u", data), rf.fit("y ~ u + v", data[data.b == "t"]))
