"""The small results that fits and analyses return."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from riskfactors.model.printing import Printable

if TYPE_CHECKING:
    from riskfactors.model.fitted import Fit


def _p(value: float) -> str:
    return "p < 1e-300" if value < 1e-300 else f"p = {value:.3g}"


class Estimate(NamedTuple):
    """A value with its confidence limits, and the p-value against no effect."""

    value: float
    ci_low: float
    ci_high: float
    p_value: float

    def __repr__(self) -> str:
        limits = "" if np.isnan([self.ci_low, self.ci_high]).all() else f" ({self.ci_low:.4g} to {self.ci_high:.4g})"
        return f"{self.value:.4g}{limits}{'' if np.isnan(self.p_value) else ', ' + _p(self.p_value)}"


class Test(NamedTuple):
    """A chi-square statistic (F in a linear model), its degrees of freedom and its p-value."""

    statistic: float
    df: int
    p_value: float

    def __repr__(self) -> str:
        return f"statistic {self.statistic:.4g} on {self.df} df, {_p(self.p_value)}"


@dataclass(frozen=True)
class Scale:
    """What an effect is called, and whether it is the exponential of a contrast of coefficients."""

    name: str
    abbreviation: str
    is_ratio: bool

    @property
    def control(self) -> str:
        """What someone who is not a case is called. Only an odds ratio can come from a study with controls."""
        return "control" if self.name == "odds ratio" else "non-case"

    @property
    def is_rate(self) -> bool:
        return self.name == "rate ratio"

    @property
    def column(self) -> str:
        return self.name.replace(" ", "_").replace("-", "_")


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Printable):
    """A fit with its table of coefficients."""

    fit: "Fit"
    coefficients: pd.DataFrame
    alpha: float
    interval: str
