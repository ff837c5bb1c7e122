"""A random intercept within a chain.

The parameters are drawn with the intercepts integrated out, and then each centre's intercept given them. Drawn in
turn, the intercepts and the coefficients would hold one another where they are.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.imputation.posterior import Draw, Posterior, WithPrior
from riskfactors.likelihood.families import Gaussian
from riskfactors.likelihood.glm import GLM
from riskfactors.likelihood.linear_mixed import LinearMixed
from riskfactors.likelihood.random_intercept import Integrated, Quadrature, Unresolved
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Option
from riskfactors.solvers.newton import ConvergenceError, maximise
from riskfactors.study.groups import Groups

_FIRST_SPREAD = 0.5
_SPREAD_PRECISION = 0.16
"""The prior of a spread has a standard deviation of 2.5, as that of a coefficient has."""
_NEAR_THE_TOP = 0.1
"""A Newton decrement. The step that follows it leaves an error that is far below a draw's."""


class DrawByCentre(NamedTuple):
    posterior: Posterior
    draw: Draw
    intercepts: Floats
    """By row."""


def draw_by_centre(last: Posterior, glm: GLM, centres: Groups, rng: np.random.Generator) -> DrawByCentre:
    """At first, `last` is the posterior of the model without the intercepts."""
    likelihood: Integrated
    if isinstance(glm.family, Gaussian):
        likelihood = LinearMixed(glm, centres, float(np.sqrt(glm.family.variance)))
    else:
        likelihood = Quadrature.of(glm, centres)
    if len(last.mode) < likelihood.size:
        last = _with_spreads(last, likelihood.size)
    try:
        objective = WithPrior(likelihood.refined(last.mode), last.centre, last.precision)
        top = maximise(objective, last.mode, tolerance=_NEAR_THE_TOP)
    except (ConvergenceError, Unresolved):
        raise RiskFactorsError(
            "The terms and the centres predict the outcome almost perfectly, so there is no model to impute from. Use "
            "{} in place of the random intercept.",
            Option("cluster"),
        ) from None
    theta = top.theta + np.linalg.solve(np.linalg.cholesky(top.information).T, rng.standard_normal(likelihood.size))
    modes = likelihood.modes(theta)
    intercepts = modes.values + np.sqrt(modes.variances) * rng.standard_normal(centres.count)
    spread = np.sqrt(likelihood.variances(theta)[0]) if isinstance(likelihood, LinearMixed) else 1.0
    draw = Draw(theta[None, : glm.size], np.empty(0), float(spread))
    return DrawByCentre(replace(last, mode=top.theta), draw, intercepts[centres.codes])


def _with_spreads(plain: Posterior, size: int) -> Posterior:
    precision, centre = _SPREAD_PRECISION * np.eye(size), np.pad(plain.centre, (0, size - plain.width))
    precision[: plain.width, : plain.width] = plain.precision
    return Posterior(plain.width, centre, precision, np.append(centre[:-1], _FIRST_SPREAD))
