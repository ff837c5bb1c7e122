"""Table 1 before it is a frame or a table."""

import math
from dataclasses import dataclass

from riskfactors.document.printing import Printable
from riskfactors.formula.expressions import Expression
from riskfactors.inference.estimates import Test
from riskfactors.messages.notes import Note
from riskfactors.model.fit import Fit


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
    se: float = math.nan
    """In a survey, the design-based standard error of the percentage or of the mean."""


@dataclass(frozen=True)
class Characteristic:
    name: str
    is_categorical: bool
    lines: tuple[tuple[GroupSummary, ...], ...]
    """For each level, each group's summary. A numeric variable has one line."""
    test: Test | None
    difference: float = math.nan
    """The absolute standardised difference between the groups."""
    is_skewed: bool = False

    @property
    def p_value(self) -> float:
        return math.nan if self.test is None else self.test.p_value


@dataclass(frozen=True)
class Request:
    """The arguments of `rf.describe` that have these names."""

    by: str | None = None
    rows: str = "all"
    p_values: bool = False
    overall: bool = False
    differences: bool = False


@dataclass(frozen=True, repr=False)
class Description(Printable):
    layout = "description"

    fit: Fit
    request: Request
    """Its `by` is None where the groups are the outcome's."""
    groups: dict[str, int]
    """Each group's name and size."""
    characteristics: tuple[Characteristic, ...]
    notes: tuple[Note, ...]
    """Those of the table itself, without the fit's."""
    terms: tuple[Expression, ...] = ()
    """Whatever is described, or makes the groups, that is not a plain column."""
