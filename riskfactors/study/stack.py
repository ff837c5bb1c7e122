"""Completed copies stacked in one table, as mice, Stata, SPSS and SAS write them: which rows are one person's."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from riskfactors.arrays import Integers, Mask
from riskfactors.data.names import match_column
from riskfactors.data.values.columns import missing_in
from riskfactors.data.values.levels import Levels
from riskfactors.formula.expressions import Scope
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Name, Option, People
from riskfactors.options.kinds import MOST_COPIES
from riskfactors.study.plan import Plan
from riskfactors.study.source import Source, Stack

COPY_COLUMNS = (".imp", "_mi_m", "_mj", "Imputation_", "_Imputation_")
"""What mice, Stata (and its `ice`), SPSS and SAS call the column that numbers the copies."""
LIKELY_COPY_COLUMNS = ("imp", "imputation", "copy", "Imp", "Imputation", "Copy")
"""These may mean something else, so the rows must repeat too."""
_ROW_COLUMNS = (".id", "_mi_id", "_mi")
_REPEATED = 0.8
"""Copies share more of their cells than this, as only the imputed ones differ."""
_LEAST_TELLING_ROWS = 20
"""In smaller blocks, columns may repeat by design or by chance."""


def unstacked(source: Source, plan: Plan) -> Source:
    """Each person once, as observed, with the copies in `stack`. Without a copy 0, a cell is missing if they differ."""
    if plan.imputed is None:
        return source
    if source.builder() is not None:
        raise in_pieces_error("imputed")
    name = str(source.series(plan.imputed).name)
    blocks = _blocks(source, name)
    original = blocks.pop(0, None)
    if not 2 <= len(blocks) <= MOST_COPIES:
        raise RiskFactorsError(
            "{} numbers {:,} completed copies, and pooling takes from 2 to {:,}. One copy alone would treat imputed "
            "values as known. Stack all the copies in one table, with a column that numbers them from 1.",
            Name(name),
            len(blocks),
            MOST_COPIES,
        )
    rows = _lined_up(source, name, plan, original, list(blocks.values()))
    first, copies = rows[0], rows[0 if original is None else 1 :]
    frame, filled, disputed = source.frame.iloc[first].drop(columns=name), {}, set()
    for column, values, gaps in _comparable(source, name):
        differs = ((values[rows] != values[first]) & ~(gaps[rows] & gaps[first])).any(axis=0)
        if original is None and differs.any():
            frame[column] = frame[column].mask(differs)
        elif (differs & ~gaps[first]).any():
            disputed.add(column)
        if differs.any():
            filled[column] = differs
    if not frame.index.is_unique:
        frame.index = pd.RangeIndex(len(frame))
    stack = Stack(
        name, replace(source, study=None, scope=Scope()), frame.index, copies, filled, disputed, original is not None
    )
    return replace(source, frame=frame, typed={}, stack=stack)


def in_pieces_error(option: str) -> RiskFactorsError:
    return RiskFactorsError(
        "{} needs all the rows in one place, and the data are partitioned. Read them into one table.", Option(option)
    )


def _blocks(source: Source, name: str) -> dict[int, Integers]:
    """The rows of each copy, by its number."""
    stored = source.frame[name].astype(object)  # the study's codes for missing do not apply
    numbers = pd.to_numeric(stored.replace(source.metadata.get("codes", {}).get(name, {})), errors="coerce")
    if not ((numbers >= 0) & (numbers % 1 == 0)).all():
        raise RiskFactorsError(
            "{} must number the copy on every row: 1, 2, 3 and so on, with 0 for the original rows.", Name(name)
        )
    order = np.argsort(numbers.to_numpy(), kind="stable")
    found, starts = np.unique(numbers.to_numpy()[order], return_index=True)
    return dict(zip(map(int, found), np.split(order, starts[1:])))


def _comparable(source: Source, but: str) -> Iterator[tuple[str, np.ndarray, Mask]]:
    """Each column that can be read, with its values or codes and its gaps."""
    for name in source.names:
        if name != but:
            with suppress(RiskFactorsError):  # a model that uses it will be refused
                column = source.column(name)
                gaps = missing_in(column)
                values = column.codes if isinstance(column, Levels) else column
                yield name, values, np.zeros(source.size, bool) if gaps is None else gaps


def _lined_up(source: Source, name: str, plan: Plan, original: Integers | None, copies: list[Integers]) -> Integers:
    """By copy, the original first, and by person: the row of the table.

    A column that tells the rows of every copy apart pairs them, or else their order does. Copies that all hold the same
    few of the original rows (Stata's `mlong`) take the rest from it.
    """
    blocks = copies if original is None else [original, *copies]
    named = [found for each in (*_ROW_COLUMNS, plan.id) if each and (found := match_column(each, source.names))]
    for key in dict.fromkeys([*named, *source.names]):
        if key == name or (series := source.frame[key]).ndim > 1:
            continue
        known = pd.Index(series.iloc[blocks[0]])
        if not known.is_unique or known.hasnans:
            continue
        places = [known.get_indexer(pd.Index(series.iloc[block])) for block in copies]
        held = np.unique(places[0])
        is_whole = len(held) == len(known) or (original is not None and key in named)
        if is_whole and held[0] >= 0 and all(np.array_equal(np.sort(each), held) for each in places):
            rows = np.tile(blocks[0], (len(blocks), 1))
            for row, place, block in zip(rows[-len(copies) :], places, copies):
                row[place] = block
            return rows
    sizes = [len(block) for block in blocks]
    if min(sizes) != max(sizes):
        raise RiskFactorsError(
            "The copies that {} numbers have from {} to {} rows, and each must hold the same people. Export every "
            "copy whole, and leave people out with {}.",
            Name(name),
            People(min(sizes)),
            People(max(sizes)),
            Option("exclude"),
        )
    return np.array(blocks)


def refuse_undeclared_stack(source: Source, plan: Plan) -> None:
    """Copies that are taken for one table count everyone many times."""
    for name in () if plan.imputed else (*COPY_COLUMNS, *LIKELY_COPY_COLUMNS):
        if name in source.names and _numbers_copies(source, name):
            raise RiskFactorsError(
                "{} numbers imputed copies of the same people. Taken as one table they would give limits that are far "
                "too narrow. Declare {} in the Study; or, if the column means something else, rename it.",
                Name(name),
                Option("imputed", name),
            )


def _numbers_copies(source: Source, name: str) -> bool:
    if name in COPY_COLUMNS:
        return source.builder() is not None or source.frame[name].nunique() > 1
    try:
        blocks: Mapping[int, Integers] = _blocks(source, name)
    except RiskFactorsError:
        return False
    sizes = {len(rows) for rows in blocks.values()}
    if len(blocks) < 2 or len(sizes) > 1 or min(sizes) < _LEAST_TELLING_ROWS:
        return False
    *_, one, other = blocks.values()
    agreement = [np.mean(values[one] == values[other]) for _, values, _ in _comparable(source, name)]
    return bool(agreement) and max(agreement) == 1 and bool(np.mean(agreement) > _REPEATED)
