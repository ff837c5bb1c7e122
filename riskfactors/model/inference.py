"""Limits and p-values for contrasts. A contrast is a row of weights on the coefficients, in the data's units."""

from typing import TYPE_CHECKING

import numpy as np

from riskfactors.algebra import product
from riskfactors.arrays import Floats, Mask
from riskfactors.errors import RiskFactorsError, require_choice
from riskfactors.model import degrees_of_freedom
from riskfactors.model.results import Estimate
from riskfactors.model.tails import critical_value, two_sided, wald_estimate
from riskfactors.progress import counted
from riskfactors.solvers.profile import likelihood_ratio, profile_limit

if TYPE_CHECKING:
    from riskfactors.model.fitted import Fit

MANY_COLUMNS = 100
"""A term wider than this is a set of nuisance levels, too many to profile one by one unasked."""


def standard_errors(fit: "Fit", internal: Floats) -> Floats:
    """For contrasts already on the solver's scale. One that rests on a single cluster has none."""
    errors = np.sqrt(np.maximum((product(internal, fit.covariance) * internal).sum(axis=1), 0))
    return errors if fit.sandwich is None else np.where(degrees_of_freedom.of_each(fit, internal), errors, np.nan)


def delta(fit: "Fit", value: float, gradient: Floats, alpha: float, is_ratio: bool = True) -> Estimate:
    """A function of the parameters with its Wald limits, from its gradient on the solver's scale.

    For a ratio, both are those of its logarithm.
    """
    error, df = standard_errors(fit, gradient[None])[0], degrees_of_freedom.of_each(fit, gradient[None])[0]
    return wald_estimate(value, error, alpha, is_ratio, df)


def _key(contrast: Floats) -> str:
    return " ".join(f"{at}:{contrast[at]:.9g}" for at in np.flatnonzero(contrast))


def _profiled(fit: "Fit", contrasts: Floats, interval: str | None) -> Mask:
    """Which contrasts get profile limits: unasked, those of a Firth fit and of a sparse variable."""
    if interval is not None:
        require_choice("interval", interval, ("wald", "profile"))
    if interval == "profile":
        fit.require_likelihood("Profile limits")
    if interval == "wald" or fit.df_resid:  # a linear model's t limits are its profile limits
        return np.zeros(len(contrasts), bool)
    if interval == "profile":
        return np.asarray(contrasts.any(axis=1))
    encoding, equations = fit.encoding, fit.outcome.equations
    wide = encoding.columns_of([term for term in encoding.terms if len(term.columns) > MANY_COLUMNS], equations)
    wanted = contrasts if fit.method == "firth" else contrasts[:, encoding.columns_of(fit.sparse_terms, equations)]
    return np.asarray(wanted.any(axis=1) & ~contrasts[:, wide].any(axis=1))


def interval_kinds(fit: "Fit", contrasts: Floats, interval: str | None) -> list[str]:
    """For each contrast, "wald" or "profile"."""
    return ["profile" if each else "wald" for each in _profiled(fit, contrasts, interval)]


def _require_rows(fit: "Fit") -> None:
    if not fit.has_data:
        raise RiskFactorsError(
            "These profile limits or tests need the study's rows, and a saved model holds only those of its own 95% "
            'tables. Fit the model again, or ask for interval="wald".'
        )


def limits(fit: "Fit", contrasts: Floats, alpha: float, interval: str | None) -> Floats:
    """A row of lower and upper limits for each contrast."""
    profiled, internal = _profiled(fit, contrasts, interval), product(contrasts, fit.basis)
    margins = critical_value(alpha, degrees_of_freedom.of_each(fit, internal)) * standard_errors(fit, internal)
    found = (internal @ fit.theta)[:, None] + np.outer(margins, [-1, 1])

    def profile(contrast: Floats) -> list[float]:
        _require_rows(fit)
        z = critical_value(alpha) * fit.inflation**0.5
        return [profile_limit(fit.workings.objective, fit.workings.optimum, contrast, side) for side in (-z, z)]

    for i in counted("profile limits", np.flatnonzero(profiled)):
        found[i] = fit.remember(f"profile {alpha:g} {_key(contrasts[i])}", lambda: profile(internal[i]))  # noqa: B023
    return found


def p_values(fit: "Fit", contrasts: Floats, interval: str | None) -> Floats:
    """By the likelihood ratio where the limits are profiled, and for Firth's method whichever they are."""
    by_ratio = _profiled(fit, contrasts, None if fit.method == "firth" and interval == "wald" else interval)
    internal = product(contrasts, fit.basis)
    with np.errstate(all="ignore"):
        statistics = internal @ fit.theta / standard_errors(fit, internal)

    def root(contrast: Floats) -> float:
        _require_rows(fit)
        statistic = likelihood_ratio(fit.workings.objective, fit.workings.optimum, contrast[None])
        return float(np.sqrt(statistic / fit.inflation))

    for i in counted("likelihood-ratio tests", np.flatnonzero(by_ratio)):
        statistics[i] = fit.remember(f"root {_key(contrasts[i])}", lambda: root(internal[i]))  # noqa: B023
    return two_sided(statistics, degrees_of_freedom.of_each(fit, internal))


def estimates(fit: "Fit", contrasts: Floats, alpha: float = 0.05, interval: str | None = None) -> Floats:
    """A row for each contrast: the effect on its own scale, its limits and its p-value."""
    found = np.column_stack([contrasts @ (fit.basis @ fit.theta), limits(fit, contrasts, alpha, interval)])
    with np.errstate(over="ignore"):
        return np.column_stack([np.exp(found) if fit.scale.is_ratio else found, p_values(fit, contrasts, interval)])
