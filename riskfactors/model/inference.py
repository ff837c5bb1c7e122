"""Limits and p-values for contrasts. A contrast is a row of weights on the coefficients, in the data's units."""

from typing import TYPE_CHECKING

import numpy as np

from riskfactors.algebra import product
from riskfactors.arrays import Floats, Integers
from riskfactors.errors import require_choice
from riskfactors.model.tails import critical_value, two_sided
from riskfactors.progress import counted
from riskfactors.solvers.profile import likelihood_ratio, profile_limit

if TYPE_CHECKING:
    from riskfactors.model.fitted import Fit

MANY_COLUMNS = 100
"""A term wider than this is a set of nuisance levels, too many to profile one by one unasked."""


def standard_errors(fit: "Fit", internal: Floats) -> Floats:
    """For contrasts already on the solver's scale."""
    return np.sqrt(np.maximum((product(internal, fit.covariance) * internal).sum(axis=1), 0))


def _key(contrast: Floats) -> str:
    return " ".join(f"{at}:{contrast[at]:.9g}" for at in np.flatnonzero(contrast))


def _profiled(fit: "Fit", contrasts: Floats, all_of_them: bool) -> Integers:
    terms = [term for term in fit.encoding.terms if len(term.columns) > MANY_COLUMNS]
    wide = fit.encoding.columns_of(terms, fit.outcome.equations)
    return np.flatnonzero(contrasts.any(axis=1) & (all_of_them | ~contrasts[:, wide].any(axis=1)))


def limits(fit: "Fit", contrasts: Floats, alpha: float, interval: str | None) -> Floats:
    """A row of lower and upper limits for each contrast."""
    require_choice("interval", fit.interval if interval is None else interval, ("wald", "profile"))
    internal, z = product(contrasts, fit.basis), critical_value(alpha, fit.df_resid)
    found = (internal @ fit.theta)[:, None] + np.outer(standard_errors(fit, internal), [-z, z])

    def profile(contrast: Floats) -> list[float]:
        return [profile_limit(fit.workings.objective, fit.workings.optimum, contrast, side) for side in (-z, z)]

    if (interval or fit.interval) == "profile":
        fit.require_likelihood("Profile limits")
        if fit.df_resid:
            return found  # a linear model's t limits are its profile limits
        for i in counted("profile limits", _profiled(fit, contrasts, interval is not None)):
            found[i] = fit.remember(f"profile {alpha:g} {_key(contrasts[i])}", lambda: profile(internal[i]))  # noqa: B023
    return found


def p_values(fit: "Fit", contrasts: Floats) -> Floats:
    internal = product(contrasts, fit.basis)
    with np.errstate(all="ignore"):
        statistics = internal @ fit.theta / standard_errors(fit, internal)

    def root(contrast: Floats) -> float:
        return float(np.sqrt(likelihood_ratio(fit.workings.objective, fit.workings.optimum, contrast[None])))

    if fit.method == "firth":
        for i in counted("penalised tests", _profiled(fit, contrasts, False)):
            statistics[i] = fit.remember(f"root {_key(contrasts[i])}", lambda: root(internal[i]))  # noqa: B023
    return two_sided(statistics, fit.df_resid)


def estimates(fit: "Fit", contrasts: Floats, alpha: float = 0.05, interval: str | None = None) -> Floats:
    """A row for each contrast: the effect on its own scale, its limits and its p-value."""
    found = np.column_stack([contrasts @ (fit.basis @ fit.theta), limits(fit, contrasts, alpha, interval)])
    with np.errstate(over="ignore"):
        return np.column_stack([np.exp(found) if fit.scale.is_ratio else found, p_values(fit, contrasts)])
