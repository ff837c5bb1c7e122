"""Table 1 before it is a frame or a table."""

import math
from dataclasses import dataclass

from riskfactors.inference.estimates import Test
from riskfactors.messages.notes import Note
from riskfactors.study.outcome import Outcome


@dataclass(frozen=True)
class GroupSummary:
    """One group's people at one level of a variable, or its values of a numeric variable."""

    n: int
    missing: int
    level: str = ""
    percent: float = math.nan
    mean: float = math.nan
    sd: float = math.nan
    median: float = math.nan
    q1: float = math.nan
    q3: float = math.nan


@dataclass(frozen=True)
class Characteristic:
    name: str
    is_categorical: bool
    lines: tuple[tuple[GroupSummary, ...], ...]
    """For each level, each group's summary. A numeric variable has one line."""
    test: Test | None

    @property
    def p_value(self) -> float:
        return math.nan if self.test is None else self.test.p_value


@dataclass(frozen=True)
class Description:
    outcome: Outcome
    groups: dict[str, int]
    """Each group's name and size."""
    characteristics: tuple[Characteristic, ...]
    is_tested: bool
    notes: tuple[Note, ...]
    """Those of the table itself, without the fit's."""
