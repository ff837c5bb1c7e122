"""The cell of a measure that has no units and may be negative, such as RERI or an attributable fraction."""

from dataclasses import dataclass

from riskfactors.document import numbers
from riskfactors.document.cells import EstimateCell


@dataclass(frozen=True)
class SignedCell(EstimateCell):
    as_percent: bool = False

    def __str__(self) -> str:
        times, decimals = (100, 1) if self.as_percent else (1, 2)
        value, low, high = (times * number for number in self.estimate[:3])
        return numbers.signed_estimate(value, low, high, decimals) + self.mark
