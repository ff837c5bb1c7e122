"""Cells with so few cases or controls that a Wald interval cannot be trusted."""

import numpy as np
import pandas as pd

from riskfactors.design.notes import Note
from riskfactors.design.study import Design
from riskfactors.design.variables import Variable

FEW = 5
_NAMED = 3


def sparse_cells(design: Design, variables: dict[str, Variable]) -> pd.DataFrame:
    """Each level, or pair of levels in a product, with fewer than 5 people of some outcome. The sparsest come first.

    In a matched study, only sets in which the cell's variables vary tell anything, so only they are counted.
    """
    crossed: dict[str, list[Variable]] = {term.name: [] for term in design.encoding.terms}
    for variable in variables.values():
        for term in variable.terms if variable.levels else ():
            crossed[term.name].append(variable)
    outcome, rows = design.sample.outcome, []
    names = ["controls", "cases"] if outcome.is_binary else [str(level) for level in outcome.levels]
    for group in {tuple(each.name for each in group): group for group in crossed.values() if group and names}.values():
        if all(variable.matching for variable in group):
            continue
        counts = design.cross_tabulate(group, discordant=True)
        for at in np.argwhere(counts.min(axis=-1) < FEW):
            cell = " and ".join(f"{variable.name} = {variable.levels[i]}" for variable, i in zip(group, at))
            rows.append((counts[tuple(at)].min(), cell, *counts[tuple(at)].astype(int)))
    table = pd.DataFrame([row[1:] for row in sorted(rows, key=lambda row: row[0])], columns=["cell", *names])
    return table[["cell", "cases", "controls"]] if outcome.is_binary else table


def sparse_note(design: Design, variables: dict[str, Variable], can_profile: bool, control: str) -> tuple[Note, ...]:
    table = sparse_cells(design, variables)
    if table.empty:
        return ()
    named = []
    for cell, *counts in table.head(_NAMED).itertuples(index=False):
        count, name = min(zip(counts, table.columns[1:]))
        who = name.removesuffix("s" * (count == 1)) if design.sample.outcome.is_binary else f"with the outcome '{name}'"
        who = who.replace("control", control) if design.sample.outcome.is_binary else who
        named.append(f"{'only ' if count else ''}{count or 'no'} {who} where {cell}")
    more = f"; and {len(table) - _NAMED:,} more cell(s) have fewer than {FEW}" if len(table) > _NAMED else ""
    where = "" if design.sample.flow.sets_analysed is None else " in discordant sets"
    remedy = "Prefer profile limits, or merge levels" if can_profile else "Consider merging levels"
    return (Note("sparse", f"Sparse data{where}: {'; '.join(named)}{more}. Wald intervals may mislead. {remedy}."),)
