"""The linear model with a normal intercept for each centre, whose likelihood has a closed form.

With residual variance v and variance t between centres, the n residuals of a centre split into deviations from their
mean, with n − 1 degrees of freedom and variance v, and the mean itself, with variance (v + nt) / n.
"""

from dataclasses import dataclass

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.likelihood.base import Evaluation
from riskfactors.likelihood.glm import GLM
from riskfactors.likelihood.random_intercept import Integrated, Modes
from riskfactors.study.groups import Groups


@dataclass
class LinearMixed(Integrated):
    """The parameters are the coefficients, then log √v and √t, with both roots in units of `unit`."""

    glm: GLM
    centres: Groups
    unit: float
    is_relative: bool = False
    """The last parameter is √(t / v) instead, which fixes the intraclass correlation."""

    def __post_init__(self) -> None:
        glm, centres = self.glm, self.centres
        self.width, self.size, self.rows = glm.size, glm.size + 2, glm.rows
        self.reach = Integrated.reach * max(self.unit, 1)
        self.mass = np.ones(glm.rows) if glm.weights is None else glm.weights
        self.people, self.gram = centres.sums(self.mass), glm.matrix.gram(self.mass)
        self.totals = glm.matrix.group_sums(self.mass, centres.codes, centres.count)

    def start(self) -> Floats:
        return np.append(self.glm.start(), [0.0, 1.0])

    def variances(self, theta: Floats) -> tuple[float, float]:
        """Within centres, and between them."""
        within = self.unit**2 * np.exp(2 * theta[-2])
        return within, theta[-1] ** 2 * (within if self.is_relative else self.unit**2)

    def residuals(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Each centre's mean, and each row's deviation from it."""
        residuals = self.glm.y - self.glm.predictor(coefficients)
        means = self.centres.sums(self.mass * residuals) / self.people
        return means, residuals - means[self.centres.codes]

    def derivatives(self, theta: Floats) -> Evaluation:
        (v, t), n, totals = self.variances(theta), self.people, self.totals
        means, deviations = self.residuals(theta[:-2])
        within, between, d = self.mass @ deviations**2, n * means**2, v + n * t
        df, pulled = n.sum() - len(n), self.glm.matrix.transpose_times(self.mass * deviations)
        deviance = n.sum() * np.log(2 * np.pi) + df * np.log(v) + within / v + (np.log(d) + between / d).sum()

        # In v and t.
        d_slopes = np.array([np.ones(len(n)), n])
        score = d_slopes @ ((between / d - 1) / (2 * d))
        score[0] += (within / v - df) / (2 * v)
        corner = (d_slopes * ((between / d - 0.5) / d**2)) @ d_slopes.T
        corner[0, 0] += (within / v - df / 2) / v**2
        side = (d_slopes * (means / d**2)) @ totals
        side[0] += pulled / v**2

        # By the chain rule, in the parameters.
        base, tied = (v, 1.0) if self.is_relative else (self.unit**2, 0.0)
        t_slope = 2 * base * theta[-1]
        jacobian = np.array([[2 * v, 0], [2 * t * tied, t_slope]])
        t_bends = np.array([[4 * t * tied, 2 * t_slope * tied], [2 * t_slope * tied, 2 * base]])
        corner = jacobian.T @ corner @ jacobian - score[0] * np.diag([4 * v, 0]) - score[1] * t_bends
        side, gram = jacobian.T @ side, (self.gram - (totals.T * (t / d)) @ totals) / v
        return Evaluation(
            float(-deviance / 2),
            np.append(pulled / v + (means / d) @ totals, score @ jacobian),
            np.block([[gram, side.T], [side, corner]]),
        )

    def modes(self, theta: Floats) -> Modes:
        within, between = self.variances(theta)
        shares = between / (within + self.people * between)
        return Modes(
            shares * self.people * self.residuals(theta[:-2])[0], shares * within, -shares[:, None] * self.totals
        )
