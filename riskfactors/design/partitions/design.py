"""The Design of partitioned data. It answers with sums over the partitions, and refuses what needs their rows."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.design.design import Design
from riskfactors.design.partitions.distribution import Spread, refuse_rows
from riskfactors.design.partitions.tasks import Tasks
from riskfactors.formula.transforms import Distribution
from riskfactors.formula.variables import Variable, find_variables
from riskfactors.study.flow import Flow
from riskfactors.study.outcome import Outcome
from riskfactors.study.sample import Sample

T = TypeVar("T")
_ELSEWHERE: Any = property(refuse_rows)


class PartitionedSample(Sample):
    rows = y = counts = weights = sets = clusters = set_counts = mass = _ELSEWHERE
    _units: int

    def __init__(self, outcome: Outcome, flow: Flow, units: int) -> None:
        vars(self).update(outcome=outcome, flow=flow, _units=units)

    @property
    def unit_count(self) -> int:
        return self._units

    def __len__(self) -> int:
        return self.flow.analysed.rows


class PartitionedDesign(Design):
    """`parts` gives each partition's own Design."""

    matrix = offset = derived = index = _ELSEWHERE
    is_partitioned = True
    parts: Tasks

    def __init__(self, parts: Tasks, known: dict[str, Any]) -> None:
        vars(self).update(known, parts=parts)

    def each(self, function: Callable[[Design], T]) -> list[T]:
        return self.parts.each(function)

    def distribution(self, variable: Variable) -> Distribution:
        return Spread(self.parts.then(lambda part: part.distribution(variable)))

    @cached_property
    def _digest(self) -> list[Any]:
        """The tables that printing a fit asks for, gathered in one pass."""
        return self.each(partial(_digest, [each for each in find_variables(self.encoding).values() if each.levels]))

    def cross_tabulate(
        self, variables: Sequence[Variable], discordant: bool = False, of: Floats | None = None
    ) -> Floats:
        if of is not None:
            refuse_rows()
        key = (*(variable.name for variable in variables), discordant)
        if key in self._digest[0]:
            return np.sum([tables[key] for tables in self._digest], axis=0)
        return np.sum(self.each(lambda part: part.cross_tabulate(variables, discordant)), axis=0)


def _digest(variables: list[Variable], part: Design) -> dict[Any, Floats]:
    tables: dict[Any, Floats] = {}
    for group in ([], *([variable] for variable in variables)):
        names = [variable.name for variable in group]
        tables[*names, False] = part.cross_tabulate(group)
        tables[*names, True] = part.cross_tabulate(group, True) if part.sample.sets else tables[*names, False]
    return tables
