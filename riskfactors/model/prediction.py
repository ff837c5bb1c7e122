"""A fit's predictions for rows old or new."""

from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from riskfactors.arrays import Floats, Integers
from riskfactors.data.request import Request
from riskfactors.design.expressions import Scope
from riskfactors.design.matrix import Matrix
from riskfactors.design.new_rows import encode_rows
from riskfactors.design.plan import open_source
from riskfactors.errors import RiskFactorsError

if TYPE_CHECKING:
    from riskfactors.model.fitted import Fit

CAVEAT = (
    "If cases and controls were sampled separately, these risks reflect the study's share of cases and are not "
    "absolute. Give the population's prevalence to correct them."
)


@dataclass(frozen=True)
class Rows:
    """The rows of a table for which a prediction can be made."""

    index: pd.Index
    at: Integers | slice
    matrix: Matrix
    basis: Floats
    """Takes the solver's parameters to the coefficients of `matrix`."""
    offset: Floats | float

    def spread(self, values: Floats) -> Floats:
        """Values for these rows, among NaN for the table's others."""
        out = np.full((len(self.index), *values.shape[1:]), np.nan)
        out[self.at] = values
        return out


def rows_of(fit: "Fit", data: Any) -> Rows:
    """The analysed rows, or the complete rows of new data."""
    if data is None:
        design = fit.design
        offset = 0.0 if design.offset is None else design.offset
        return Rows(design.source.frame.index, design.sample.rows, design.matrix, np.eye(len(fit.theta)), offset)
    encoding = fit.encoding
    source = open_source(data, Scope(), Request(wanted=encoding.column_levels.__contains__))
    at, matrix, offset = encode_rows(encoding, source)
    return Rows(source.frame.index, at, matrix, fit.basis, offset)


def prevalence_shift(fit: "Fit", prevalence: float | None) -> float:
    """What sampling on the outcome added to the log odds, undone (Prentice and Pyke 1979)."""
    if prevalence is None:
        return 0.0
    if not isinstance(prevalence, Real) or not 0 < float(prevalence) < 1:
        raise RiskFactorsError(f"prevalence={prevalence!r} must lie between 0 and 1. For 1 in 1,000 it is 0.001.")
    return float(np.log(prevalence / (1 - prevalence)) - np.log(case_odds(fit)))


def case_odds(fit: "Fit") -> float:
    """Cases for each control in the sample, as the fit weighted them."""
    share = fit.remember("case share", lambda: float(np.average(fit.design.sample.y, weights=fit.design.sample.mass)))
    return share / (1 - share)


def predict(fit: "Fit", data: Any, prevalence: float | None) -> pd.Series:
    if fit.model.mean is None:
        raise RiskFactorsError(
            "A matched study gives no absolute risk: each set's own baseline is conditioned away. "
            "Use odds_ratio() to compare people."
        )
    shift, rows = prevalence_shift(fit, prevalence), rows_of(fit, data)
    eta = rows.matrix.times(rows.basis @ fit.theta) + rows.offset + shift
    risks = pd.Series(rows.spread(fit.model.mean(eta)), rows.index, name="risk")
    if prevalence is None and fit.caveat:
        risks.attrs["notes"] = [fit.caveat]
    return risks
