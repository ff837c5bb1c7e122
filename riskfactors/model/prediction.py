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
from riskfactors.model.tails import critical_value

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

    def predictors(self, theta: Floats) -> Floats:
        """The linear predictors, with a row for each equation."""
        parts = (self.basis @ theta).reshape(-1, self.matrix.width)
        return np.array([self.matrix.times(part) for part in parts]) + self.offset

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
        return Rows(
            design.source.frame.index, design.sample.rows, design.matrix, np.eye(len(fit.basis), len(fit.theta)), offset
        )
    encoding = fit.encoding
    source = open_source(data, Scope(), Request(wanted=encoding.column_levels.__contains__))
    at, matrix, offset = encode_rows(encoding, source)
    return Rows(source.frame.index, at, matrix, fit.basis, offset)


def prevalence_shift(fit: "Fit", prevalence: float | None) -> float:
    """What sampling on the outcome added to the log odds, undone (Prentice and Pyke 1979)."""
    if prevalence is None:
        return 0.0
    if not fit.caveat:
        raise RiskFactorsError("prevalence= corrects the unmatched logistic model only. Leave it out.")
    if not isinstance(prevalence, Real) or not 0 < float(prevalence) < 1:
        raise RiskFactorsError(f"prevalence={prevalence!r} must lie between 0 and 1. For 1 in 1,000 it is 0.001.")
    return float(np.log(prevalence / (1 - prevalence)) - np.log(case_odds(fit)))


def case_odds(fit: "Fit") -> float:
    """Cases for each control in the sample, as the fit weighted them."""

    def odds() -> float:
        totals = fit.design.each(lambda part: np.bincount(part.sample.y.astype(np.intp), part.sample.mass, 2))
        controls, cases = np.sum(totals, axis=0)
        return float(cases / controls)

    return fit.remember("case odds", odds)


def _require_risks(fit: "Fit") -> None:
    if fit.options.strata:
        raise RiskFactorsError(
            "A matched study gives no absolute risk: each set's own baseline is conditioned away. "
            "Use odds_ratio() to compare people."
        )


def _means(fit: "Fit", eta: Floats) -> Floats:
    """A binomial model's risks stay risks, even for new rows beyond the range of a log or identity link."""
    assert fit.model.mean is not None
    with np.errstate(over="ignore"):
        means = fit.model.mean(eta)
    return np.clip(means, 0, 1) if fit.options.family == "binomial" else means


def _name(fit: "Fit") -> str:
    return "risk" if fit.outcome.is_binary and (fit.options.family == "binomial" or not fit.options.offset) else "mean"


def predict(fit: "Fit", data: Any, prevalence: float | None) -> Any:
    _require_risks(fit)
    shift, rows = prevalence_shift(fit, prevalence), rows_of(fit, data)
    predictors = rows.predictors(fit.theta) + shift
    if fit.model.chances:
        chances = fit.model.chances(predictors, fit.theta[len(fit.basis) :])
        return pd.DataFrame(rows.spread(chances.T), rows.index, fit.outcome.levels)
    found = pd.Series(rows.spread(_means(fit, predictors[0])), rows.index, name=_name(fit))
    if prevalence is None and fit.caveat:
        found.attrs["notes"] = [fit.caveat]
    return found


def predict_interval(fit: "Fit", data: Any, prevalence: float | None, alpha: float) -> pd.DataFrame:
    _require_risks(fit)
    fit.require_errors("Intervals")
    if fit.model.chances:
        raise RiskFactorsError("An outcome with several levels has chances without intervals. Use predict().")
    shift, rows, z = prevalence_shift(fit, prevalence), rows_of(fit, data), critical_value(alpha, fit.df_resid)
    eta, matrix = rows.predictors(fit.theta)[0] + shift, rows.matrix
    # In the data's own units the covariance may have lost its digits, where its square root has not.
    values, vectors = np.linalg.eigh(fit.covariance)
    root = rows.basis @ (vectors * np.sqrt(np.maximum(values, 0)))
    variances = sum((matrix.times(column) ** 2 for column in root.T), np.zeros(len(eta)))
    if prevalence is not None and fit.has_likelihood:
        # With the numbers of cases and controls fixed by design, the intercept varies less (Prentice and Pyke 1979).
        count = fit.flow.analysed
        assert count.cases and count.controls
        variances = np.maximum(variances - 1 / count.cases - 1 / count.controls, 0)
    found = np.column_stack([_means(fit, eta + side * np.sqrt(variances)) for side in (0, -z, z)])
    table = pd.DataFrame(rows.spread(found), rows.index, [_name(fit), "ci_low", "ci_high"])
    table.attrs["notes"] = [fit.caveat] * (prevalence is None and fit.caveat is not None)
    return table


def classify(fit: "Fit", data: Any, threshold: float, prevalence: float | None) -> pd.Series:
    outcome = fit.outcome
    if not outcome.levels:
        raise RiskFactorsError(f"'{outcome.name}' has no classes. Use predict().")
    if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
        raise RiskFactorsError(f"threshold={threshold!r} must be a risk, from 0 to 1.")
    if not outcome.is_binary and threshold != 0.5:
        raise RiskFactorsError("Of several levels the likeliest is chosen, so threshold= does not apply. Leave it out.")
    found = predict(fit, data, prevalence)
    chances = found.to_numpy()
    codes = (chances >= threshold).astype(int) if outcome.is_binary else np.nan_to_num(chances).argmax(axis=1)
    classes = pd.Series((0, 1) if outcome.grouped else outcome.levels, name=outcome.name).take(codes)
    return classes.set_axis(found.index).where(~np.isnan(chances if outcome.is_binary else chances[:, 0]))
