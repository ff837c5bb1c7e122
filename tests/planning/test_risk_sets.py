"""Risk-set sampling, against risk sets that are listed in full."""

import tomllib
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

import riskfactors as rf
from riskfactors.cli import main

TIMES = {"entry": "entry", "exit": "exit", "event": "died"}


def simulated(size, seed=0, longest=8):
    rng = np.random.default_rng(seed)
    entry = rng.integers(20, size=size)
    columns = {"person": np.arange(size), "entry": entry, "exit": entry + rng.integers(longest, size=size)}
    columns |= {"sex": rng.choice(["F", "M"], size), "born": rng.integers(1950, 1960, size), "x": rng.normal(size=size)}
    cohort = pd.DataFrame(columns | {"died": rng.binomial(1, 0.2, size)})
    cohort.loc[0, ["exit", "died"]] = entry[0] + 1, 1
    return cohort


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 250), st.integers(0, 999), st.integers(1, 6), st.integers(0, 3), st.booleans())
def test_controls_are_eligible_and_short_only_if_too_few_are(size, seed, controls, caliper, is_late):
    cohort = simulated(size, seed)
    times = TIMES if is_late else TIMES | {"entry": None}
    drawn = rf.sample_controls(cohort, **times, match={"sex": 0, "born": caliper}, controls=controls, seed=seed)
    person, entry, exit, sex, born, _, died = (column.to_numpy() for _, column in cohort.items())
    entry = entry if is_late else np.full(size, -1)
    assert sorted(drawn.person[drawn.case == 1]) == list(person[(died == 1) & (exit > entry)])
    for _, members in drawn.groupby("set"):
        case, *others = members.person
        suits = (entry < exit[case]) & (exit[case] <= exit) & (sex == sex[case]) & (abs(born - born[case]) <= caliper)
        eligible = set(person[suits]) - {case}
        assert set(others) <= eligible and len(others) == len(set(others)) == min(controls, len(eligible))
        assert set(members.index_time) == {exit[case]} and list(members.case) == [1] + [0] * len(others)


@pytest.mark.parametrize("ineligible", [0, 10, 300])
def test_every_pair_of_controls_is_equally_likely(ineligible):
    """Each of 2,000 alike strata has a case, six eligible people, and others who pass only one of two calipers."""
    a = [0] * 7 + [0, 9] * (ineligible // 2)
    b = [0] * 7 + [9, 0] * (ineligible // 2)
    one = pd.DataFrame({"who": range(len(a)), "a": a, "b": b, "exit": 1, "died": [1] + [0] * (len(a) - 1)})
    cohort = one.merge(pd.DataFrame({"place": range(2000)}), how="cross")
    drawn = rf.sample_controls(cohort, exit="exit", event="died", match={"place": 0, "a": 1, "b": 1}, controls=2)
    pairs = Counter(map(frozenset, drawn.who[drawn.case == 0].to_numpy().reshape(-1, 2).tolist()))
    assert len(pairs) == 15 and chisquare(list(pairs.values())).pvalue > 0.001


def test_a_seed_repeats_its_draw():
    first, again, other = (rf.sample_controls(simulated(200), **TIMES, seed=seed) for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


@pytest.mark.parametrize("as_text", [False, True])
def test_dates_give_the_sample_that_days_do(as_text):
    days = simulated(200)
    dates = days.assign(**{name: pd.to_datetime(days[name], unit="D") for name in ("entry", "exit", "born")})
    dates = dates.astype(dict.fromkeys(["entry", "exit", "born"], str)) if as_text else dates
    by_day, by_date = (rf.sample_controls(each, **TIMES, match={"born": 2}) for each in (days, dates))
    assert by_date.person.equals(by_day.person)
    assert (by_date.index_time == pd.to_datetime(by_day.index_time, unit="D")).all()


def test_a_caliper_of_decimals_includes_its_edge():
    cohort = pd.DataFrame({"exit": 1, "died": [1, 0, 0, 0], "bmi": [22.3, 22.1, 22.5, 22.6]})
    assert sorted(rf.sample_controls(cohort, exit="exit", event="died", match={"bmi": 0.2}).bmi) == [22.1, 22.3, 22.5]


def test_a_person_with_several_periods_is_once_in_a_set():
    whole = simulated(100, longest=12).query("exit > entry + 1")
    split = pd.concat([whole.assign(exit=whole.entry + 1, died=0), whole.assign(entry=whole.entry + 1)])
    drawn = rf.sample_controls(rf.Study(split, id="person"), **TIMES, controls=100)
    assert not drawn.duplicated(["set", "person"]).any()
    assert len(drawn) == len(rf.sample_controls(whole, **TIMES, controls=100))
    with pytest.raises(rf.RiskFactorsError, match="overlap"):
        rf.sample_controls(rf.Study(split, id="person"), exit="exit", event="died")


def test_what_was_left_out_or_renamed_is_told():
    cohort = pd.DataFrame({"entry": [0, 0, 0, 5, 0, 0], "exit": [1, 2, 999, 5, 3, 9], "case": [1, 1, 1, 0, 0, 0]})
    study = rf.Study(cohort, missing={"exit": 999}, derive={"long": "exit > 8"}, exclude={"Long": "long == 1"})
    drawn = rf.sample_controls(study, entry="entry", exit="exit", event="case", controls=2)
    notes = " ".join(drawn.attrs["notes"])
    assert "'exit' is missing in 1 of the cohort's rows (1 with" in notes and "not after 'entry' in 1 " in notes
    assert "eligible for 1 of the 2 cases" in notes and "'case_in_cohort'" in notes
    assert (drawn.case.sum(), drawn.case_in_cohort.sum(), drawn.long.sum()) == (2, 3, 0)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"match": {"sex": 1}}, "must hold numbers"),
        ({"match": {"born": -1}}, "caliper"),
        ({"match": ["died"]}, "biases"),
        ({"controls": 0}, "whole number"),
        ({"event": "sex"}, "which means a case"),
        ({"entry": "day"}, "one time scale"),
    ],
)
def test_refusals(changes, cause):
    with pytest.raises(rf.RiskFactorsError, match=cause):
        rf.sample_controls(simulated(50).assign(day=pd.Timestamp("2020-01-01")), **TIMES | changes)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_the_command_writes_the_sample_and_declares_it(suffix, tmp_path, capsys):
    cohort, path, output = simulated(100), tmp_path / "cohort.csv", tmp_path / f"nested.{suffix}"
    cohort.assign(**{name: pd.to_datetime(cohort[name], unit="D") for name in ("entry", "exit")}).to_csv(path)
    words = [
        "sample-controls",
        str(path),
        *["--entry", "entry", "--exit", "exit", "--event", "died", "--match", "sex,born=2", "-o"],
    ]
    assert main([*words, str(output)]) == 0
    printed, written = capsys.readouterr(), rf.read(output)
    assert list(written.person) == list(rf.sample_controls(cohort, **TIMES, match={"sex": 0, "born": 2}).person)
    assert written.index_time.dtype.kind == "M" and "is not after" in printed.err
    design = {"design": "nested case-control", "strata": "set", "matched_on": ["sex", "born"]}
    assert tomllib.loads(printed.out) == {"data": output.name} | design
    assert main([*words, str(path)]) == 2
