"""A cohort's times, events and matching variables, checked and as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.arrays import Floats, Integers, Mask
from riskfactors.data.values.columns import Column, as_amounts, as_levels, missing_in
from riskfactors.data.values.label_meanings import says_unknown
from riskfactors.data.values.levels import Levels
from riskfactors.messages.errors import RiskFactorsError, level_listing
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import Message, Name, Option, People
from riskfactors.study.outcome import code_binary
from riskfactors.study.plan import Plan
from riskfactors.study.source import Source

_MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True)
class Columns:
    """What the cohort calls each thing."""

    exit: str
    event: str
    entry: str | None
    match: Mapping[str, float]
    """Each matching variable's caliper; 0 for exact matching."""


@dataclass(frozen=True)
class FollowUp:
    """The rows that can be used, and what is known of each."""

    rows: Integers
    entry: Floats | None
    exit: Floats
    is_case: Mask
    strata: Integers
    calipers: list[tuple[Floats, float]]
    notes: list[Note]


def follow_up(source: Source, columns: Columns, plan: Plan) -> FollowUp:
    times = {name: measured(source, name) for name in filter(None, (columns.entry, columns.exit))}
    if len(set(map(is_date, times.values()))) > 1:
        raise RiskFactorsError(
            "One of {} and {} holds dates, and the other numbers. Put both on one time scale.", *map(Name, times)
        )
    calipers = {name: measured(source, name) for name, width in columns.match.items() if width}
    exact = {name: as_levels(source.column(name)) for name, width in columns.match.items() if not width}
    people = {plan.id: Levels(source.groups(plan.id), ())} if plan.id else {}
    event, exit = source.column(columns.event), _as_numbers(times[columns.exit])
    entry = _as_numbers(times[columns.entry]) if columns.entry else None

    needed: dict[str, Column] = {**times, columns.event: event, **exact, **calipers, **people}
    faults = [(Message("{} is missing", Name(name)), missing_in(column)) for name, column in needed.items()]
    faults += [(Message("{} is unknown", Name(name)), _unknown(column)) for name, column in exact.items()]
    if columns.entry and entry is not None:
        faults.append((Message("{} is not after {}", Name(columns.exit), Name(columns.entry)), exit <= entry))
    is_case = _events(event, columns.event, plan)
    rows, notes = _usable(faults, is_case)
    if not is_case[rows].any():
        raise RiskFactorsError(
            "No row that can be used has the event {}, so there is no case. {}",
            Name(columns.event),
            notes[-1] if notes else "Check that column.",
        )
    entry, exit = None if entry is None else entry[rows], exit[rows]
    for name, person in people.items():
        _refuse_overlaps(name, person.codes[rows], entry, exit)
    strata = np.zeros(len(rows), np.int64)
    for column in exact.values():
        strata = pd.factorize(strata * len(column.labels) + column.codes[rows])[0]
    widths = [
        (_as_numbers(values)[rows], columns.match[name] * (_MICROSECONDS_A_DAY if is_date(values) else 1))
        for name, values in calipers.items()
    ]
    return FollowUp(rows, entry, exit, is_case[rows], strata, widths, notes)


def measured(source: Source, name: str) -> Any:
    """A column of numbers or dates. Text must be year first, since 03/04/2020 could be either of two days."""
    column = as_amounts(source.column(name))
    if not isinstance(column, Levels):
        return column
    column = column.used()
    if not column.is_text:
        return column.numbers()
    dates = pd.to_datetime(list(map(str, column.labels)), format="ISO8601", errors="coerce", utc=True)
    if dates.hasnans:
        raise RiskFactorsError(
            "{} must hold numbers, or dates written as 2024-03-31, but holds {}. Correct those, or list them in {}.",
            Name(name),
            level_listing(name, [label for label, bad in zip(column.labels, dates.isna()) if bad], most=3),
            Option("missing"),
        )
    return np.append(dates.tz_localize(None).to_numpy(), np.datetime64("NaT", "us"))[column.codes]


def is_date(values: Any) -> bool:
    return bool(values.dtype.kind == "M")


def _as_numbers(values: Any) -> Floats:
    if is_date(values):
        values = np.where(np.isnat(values), np.nan, values.astype("datetime64[us]").astype(np.int64))
    return np.asarray(values, float)


def _unknown(column: Levels) -> Mask:
    return np.array([*map(says_unknown, column.labels), False])[column.codes]


def _events(column: Column, name: str, plan: Plan) -> Mask:
    missing = missing_in(column)
    is_case = np.zeros(len(column), bool)
    known = ~is_case if missing is None else ~missing
    if known.any():
        is_case[known] = code_binary(column[known], name, plan.case)[1] == 1
    return is_case


def _usable(faults: list[tuple[Message, Mask | None]], is_case: Mask) -> tuple[Integers, list[Note]]:
    """The rows with no fault. Each of the others is counted once, under its first."""
    usable, notes = np.ones(len(is_case), bool), []
    for reason, rows in faults:
        if rows is not None and (lost := rows & usable).any():
            text = "{} in {} of the cohort's rows ({} with the event), which were left out of the sampling."
            notes.append(Note("risk sets", text, reason, People(int(lost.sum())), People(int(is_case[lost].sum()))))
            usable &= ~lost
    return np.flatnonzero(usable), notes


def _refuse_overlaps(name: str, people: Integers, entry: Floats | None, exit: Floats) -> None:
    """With one row at risk at a time, a person is never twice in a set, nor likelier to be drawn than another."""
    if np.bincount(people).max() == 1:
        return
    order = np.lexsort((exit, people))
    overlaps = np.diff(people[order]) == 0
    if entry is not None:
        overlaps &= entry[order[1:]] < exit[order[:-1]]
    if overlaps.any():
        raise RiskFactorsError(
            "Rows with the same {} overlap in time, so one person would be at risk twice. Give each row its own "
            "period, from {} to {}, or keep one row a person.",
            Name(name),
            Option("entry"),
            Option("exit"),
        )
