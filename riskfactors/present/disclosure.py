"""Disclosure control of what is not a Table: a forest plot's lines, a tidy frame for a file, and figures of people."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from riskfactors.analysis.paper.exposure_table import ExposureTable
from riskfactors.analysis.screening.findings import Screen
from riskfactors.document.cells import Cell
from riskfactors.document.disclosure import controlled_grid, statement
from riskfactors.document.table import Column, Row, Table
from riskfactors.inference.estimates import Estimate
from riskfactors.messages.disclosure import Rule, rule_in_force, rule_of
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import WITHHELD, Option
from riskfactors.model.disclosure import rule_for
from riskfactors.model.effects.records import Effect
from riskfactors.model.frames import result_of, rule_of_frame
from riskfactors.present.labels import names_of
from riskfactors.present.layouts.effects import Effects, Line
from riskfactors.present.layouts.frames import COUNTS, SCALES
from riskfactors.present.layouts.screens import q_rests_on, rests_on

_Columns = Sequence[Sequence[Cell]]
_DIGITS = 3
"""The significant digits of an estimate in a file: as many as are printed. More would give the exact counts."""


def refuse_single_people(holder: object, figure: str, remedy: str) -> None:
    if rule := rule_of(holder) or rule_in_force():
        raise RiskFactorsError(
            "{} could show single people or small groups, so it is not drawn under {}. {}",
            figure,
            Option("min_count", rule.min_count),
            remedy,
        )


def refuse_small_cells(holder: object, figure: str) -> None:
    """For a figure that rests on the whole of a model."""
    if (rule := rule_for(holder)) and rule.has_small_cells:
        refuse_single_people(holder, figure, "Merge its rare levels, and fit again.")


def controlled_forest(
    effects: Effects, lines: Sequence[Line], left: _Columns, right: _Columns
) -> tuple[Effects, Sequence[Line], _Columns, _Columns]:
    """A plot's columns go through the pass as a table. A withheld estimate has no point, and does not set the axis."""
    if (rule := rule_for(effects.fit)) is None:
        return effects, lines, left, right
    columns = [*left, *right]
    rows = (Row(("", *(each[at] for each in columns)), line.kind, line.depth) for at, line in enumerate(lines, 1))
    table = controlled_grid(Table("", (Column(""), *(Column(str(each[0])) for each in columns)), tuple(rows)), rule)
    shown = [(each[0], *(row.cells[at] for row in table.rows)) for at, each in enumerate(columns, 1)]
    withheld = [cell == WITHHELD for cell in shown[len(left)][1:]]
    gone = [line.effect.estimate for line, is_withheld in zip(lines, withheld) if line.effect and is_withheld]
    kept = tuple(row for row in effects.rows if not any(row.estimate is estimate for estimate in gone))
    lines = [replace(line, effect=None) if is_withheld else line for line, is_withheld in zip(lines, withheld)]
    return replace(effects, rows=kept), lines, shown[: len(left)], shown[len(left) :]


def withheld_effects(effects: Effects, among: Sequence[Effect], rule: Rule) -> list[bool]:
    return [row.comparison.kind != "reference" and rule.withholds(effects.unmarked(row).rests_on) for row in among]


def without_withheld(effects: Effects, rule: Rule | None) -> Effects:
    if rule is None:
        return effects
    withheld = withheld_effects(effects, effects.rows, rule)
    return replace(effects, rows=tuple(row for row, is_withheld in zip(effects.rows, withheld) if not is_withheld))


def controlled_frame(frame: pd.DataFrame, withheld: Sequence[bool] | None = None) -> pd.DataFrame:
    """A tidy frame as it may be written or drawn. `withheld` marks the rows whose estimates rest on hidden counts."""
    if (rule := rule_of_frame(frame)) is None:
        return frame
    result, table = result_of(frame), pd.DataFrame(frame).copy()
    gone = pd.Series(_withheld_rows(frame, rule) if withheld is None else withheld, frame.index, dtype=bool)
    for name in frame.select_dtypes("number").columns.drop(["level", "outcome"], errors="ignore"):
        if name in COUNTS:
            counts = [None if pd.isna(value) else rule.as_value(value) for value in frame[name]]
            table[name] = pd.Series(counts, frame.index, dtype=object)
        elif name in (*SCALES, *Estimate._fields, "q_value"):
            table[name] = frame[name].mask(gone).map(lambda value: float(f"{value:.{_DIGITS}g}"))
        else:
            table[name] = math.nan
    if isinstance(result, Screen):
        table["q_value"] = table["q_value"].mask(np.array([rule.withholds(each) for each in q_rests_on(result)]))
        table["reason"] = [str(rule.message(row.finding.reason or "")) for row in result.rows]
        table.loc[gone, ["method", "interval"]] = ""
    table.attrs = frame.attrs | {"notes": [*frame.attrs.get("notes", ()), statement(rule)]}
    return table


def _withheld_rows(frame: pd.DataFrame, rule: Rule) -> list[bool]:
    """Of a frame whose record is not known, every row."""
    match result := result_of(frame):
        case Screen():
            return [rule.withholds(rests_on(result, row)) for row in result.rows]
        case ExposureTable():
            unsafe = set()
            for exposure in result.exposures:
                for model, rows in exposure.effects.items():
                    fit = exposure.models[model]
                    effects = Effects(fit, tuple(rows), names_of(fit), result.alpha, "", ())
                    if any(withheld_effects(effects, rows, rule)):
                        unsafe.add(exposure.name)
            return [name in unsafe for name in frame["exposure"]]
    return [True] * len(frame)
