"""Wald and likelihood-ratio tests of terms and of linear constraints."""

import re
from collections.abc import Callable, Iterable
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from patsy import PatsyError
from patsy.constraint import linear_constraint

from riskfactors.arrays import Floats
from riskfactors.design.encoding import Term
from riskfactors.errors import RiskFactorsError, listing
from riskfactors.model import degrees_of_freedom
from riskfactors.model.results import Test
from riskfactors.model.tails import chi_square, hotelling
from riskfactors.progress import counted
from riskfactors.solvers import profile

if TYPE_CHECKING:
    from riskfactors.model.fitted import Fit

FELL_TO_WALD = "The model's own variance is wrong for these data, so the tests are Wald's, with robust standard errors."


def restriction(fit: "Fit", terms: Iterable[Term]) -> Floats:
    """The contrasts, on the solver's scale, that are zero when some terms have no effect."""
    encoding, rows = fit.encoding, []
    equations = fit.basis.reshape(fit.outcome.equations, encoding.width, -1)
    for block, basis in product((block for term in terms for block in term.blocks), equations):
        part = basis[block.start : block.stop]
        # With no intercept, one block's columns carry the constant too, and no effect means that they are equal.
        carries_constant = all(block.full) and encoding.is_indicator(block)
        rows.append(part[1:] - part[0] if carries_constant else part)
    return np.vstack(rows)


def wald(fit: "Fit", contrasts: Floats, values: Floats | None = None) -> Test:
    """Test that `contrasts @ theta` equals `values`, or zero."""
    fit.require_errors("Tests")
    count, df = len(contrasts), degrees_of_freedom.jointly(fit, contrasts)
    orthogonal, triangle = np.linalg.qr(contrasts.T)
    gap = orthogonal.T @ fit.theta - (0 if values is None else np.linalg.solve(triangle.T, values))
    covariance = orthogonal.T @ fit.covariance @ orthogonal
    if fit.sandwich and (not df or count >= fit.units or np.linalg.matrix_rank(covariance, hermitian=True) < count):
        return Test(np.nan, count, np.nan)  # too few units vary to test so many contrasts
    statistic = gap @ np.linalg.solve(covariance, gap)
    if fit.sandwich and fit.sandwich.reference != "normal":
        return hotelling(statistic, count, df)
    return chi_square(statistic, count, fit.df_resid)


def likelihood_ratio(fit: "Fit", contrasts: Floats) -> Test:
    """Test that `contrasts @ theta` is zero. A Firth fit keeps the whole model's penalty (Heinze and Schemper 2002)."""
    fit.require_likelihood("Likelihood-ratio tests")
    if fit.df_resid:
        return wald(fit, contrasts)  # in a linear model, the two are one F test
    statistic = profile.likelihood_ratio(fit.workings.objective, fit.workings.optimum, contrasts)
    return chi_square(statistic / fit.inflation, len(contrasts))


def between(small: "Fit", large: "Fit") -> Test:
    """The likelihood-ratio test of two nested maximum-likelihood fits."""
    statistic, df = 2 * (large.llf - small.llf), len(large.theta) - len(small.theta)
    if large.df_resid:
        statistic = np.expm1(statistic / large.nobs) * large.df_resid
    return chi_square(statistic, df, large.df_resid)


def joint_test(fit: "Fit", contrasts: Floats) -> Test:
    """The likelihood-ratio test where the fit allows one, and otherwise Wald's."""
    return (likelihood_ratio if fit.has_likelihood and fit.has_data else wald)(fit, contrasts)


def term_tests(fit: "Fit", test: Callable[["Fit", Floats], Test]) -> pd.DataFrame:
    encoding = fit.encoding
    place = {code: i for i, code in enumerate(encoding.factors)}
    terms = sorted(encoding.terms, key=lambda term: (len(term.factors), sorted(map(place.__getitem__, term.factors))))
    tests = [test(fit, restriction(fit, encoding.containing(term))) for term in counted("testing terms", terms)]
    return pd.DataFrame(tests, pd.Index([term.name for term in terms], name="term"), Test._fields)


def constraint_test(fit: "Fit", constraint: str) -> Test:
    names = fit.encoding.names
    if fit.outcome.kind == "nominal":
        names = [f"{level}:{name}" for level in fit.outcome.levels[1:] for name in names]
    try:
        parsed = linear_constraint(constraint, names)
    except (PatsyError, ArithmeticError, AssertionError, TypeError, ValueError, re.error) as error:
        raise RiskFactorsError(
            f"Cannot read the constraint {constraint!r}: {getattr(error, 'message', error)}. "
            f"Write it as 'a = b' or 'a = 0, b = 0', with the coefficients {listing(names)}."
        ) from None
    if np.linalg.matrix_rank(parsed.coefs) < len(parsed.coefs):
        raise RiskFactorsError(f"In {constraint!r}, one constraint follows from the others. Leave it out.")
    return wald(fit, parsed.coefs @ fit.basis, parsed.constants.ravel())
