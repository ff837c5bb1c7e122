"""What every kind of inference offers an analysis.

A contrast is a row of weights on the coefficients, in the data's units. `interval` is the user's argument: "wald",
"profile", for an exact fit "exact" or "mid-p", or None for whatever suits each contrast.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from riskfactors.algebra import product
from riskfactors.arrays import Floats
from riskfactors.inference.distributions import chi_square, critical_value, two_sided, wald_estimate
from riskfactors.inference.estimates import Estimate, IntervalKind, Scale, Test, TestKind
from riskfactors.messages.errors import RiskFactorsError, require_choice
from riskfactors.messages.parts import Option

Signature = tuple[tuple[int, float], ...]
"""A contrast as the place and weight of each coefficient in it, by which what was worked out for it is kept."""


def signature(contrast: Floats) -> Signature:
    return tuple((at, float(f"{contrast[at]:.9g}")) for at in np.flatnonzero(contrast).tolist())


@dataclass(frozen=True, eq=False)
class Parameters:
    """The estimates on the solver's scale, where they keep their digits. The coefficients are `basis @ theta`."""

    theta: Floats
    covariance: Floats
    basis: Floats


@dataclass(frozen=True, eq=False)
class Inference:
    """Wald's limits and tests, referred to the normal distribution. Each subclass changes what it must."""

    parameters: Parameters
    scale: Scale

    has_errors: ClassVar[bool] = True
    """Whether there are standard errors, limits and tests at all."""
    has_likelihood: ClassVar[bool] = False
    """Whether the likelihood is a true one, so that its ratios and information criteria hold."""
    has_covariance: ClassVar[bool] = True
    """Whether the coefficients were estimated together, as predictions and functions of several effects need."""

    def require_covariance(self, wanted: str) -> None:
        """Refuse what is `wanted`, named in the plural, if each effect was estimated by itself."""

    def require_errors(self, wanted: str) -> None:
        """Refuse what is `wanted`, named in the plural, if there are no standard errors."""

    def require_likelihood(self, wanted: str) -> None:
        """Refuse what is `wanted`, named in the plural, if there is no true likelihood."""

    @property
    def df(self) -> float:
        """The degrees of freedom of t, or the most that any contrast has; infinite for the normal."""
        return math.inf

    @property
    def default_interval(self) -> str:
        """The `interval` that coefficients get unasked."""
        return "wald"

    def quickest_interval(self, interval: str | None = None) -> str:
        """The `interval` that needs no profile. An exact fit keeps the one that is asked for."""
        return "wald"

    def for_interval(self, interval: str | None) -> Self:
        """The same, with the joint tests that go with an `interval`. Only mid-p has its own."""
        return self

    @property
    def usual_test(self) -> TestKind:
        """What `test` gives."""
        return TestKind.WALD

    def usual_interval(self, interval: str | None = None) -> IntervalKind | None:
        """The kind of limits that a table names. Each Estimate has its own, which may be another."""
        return IntervalKind.WALD

    def without_rows(self) -> Self:
        """The same estimates and Wald limits, holding on to no one's data."""
        return self

    def values(self, contrasts: Floats) -> Floats:
        """On the scale of the coefficients."""
        return self._standardised(contrasts) @ self.parameters.theta

    def covariance(self, contrasts: Floats) -> Floats:
        standardised = self._standardised(contrasts)
        return product(standardised, product(standardised, self.parameters.covariance).T)

    def standard_errors(self, contrasts: Floats) -> Floats:
        standardised = self._standardised(contrasts)
        return np.sqrt(np.maximum((product(standardised, self.parameters.covariance) * standardised).sum(axis=1), 0))

    def degrees_of_freedom(self, contrasts: Floats) -> Floats:
        """Each contrast's own. One that has no variance to estimate has 0."""
        return np.full(len(contrasts), float(self.df))

    def limits(self, contrasts: Floats, alpha: float = 0.05, interval: str | None = None) -> Floats:
        """A row of lower and upper limits for each contrast, on the scale of the coefficients."""
        self._check(interval)
        margins = critical_value(alpha, self.degrees_of_freedom(contrasts)) * self.standard_errors(contrasts)
        return self.values(contrasts)[:, None] + np.outer(margins, [-1, 1])

    def p_values(self, contrasts: Floats, interval: str | None = None) -> Floats:
        """Those that go with the limits."""
        with np.errstate(all="ignore"):
            statistics = self.values(contrasts) / self.standard_errors(contrasts)
        return two_sided(statistics, self.degrees_of_freedom(contrasts))

    def methods(
        self, contrasts: Floats, interval: str | None = None
    ) -> list[tuple[IntervalKind | None, TestKind | None]]:
        """How each contrast's limits and p-value are found."""
        self._check(interval)
        return [(self.usual_interval(interval), TestKind.WALD if math.isinf(self.df) else TestKind.T)] * len(contrasts)

    def estimates(self, contrasts: Floats, alpha: float = 0.05, interval: str | None = None) -> list[Estimate]:
        """Each contrast as an effect. One that is all zeros is a reference, and has no limits."""
        found = np.column_stack([self.values(contrasts), self.limits(contrasts, alpha, interval)])
        with np.errstate(over="ignore"):
            found = np.exp(found) if self.scale.is_ratio else found
        found = np.column_stack([found, self.p_values(contrasts, interval)])
        found[~contrasts.any(axis=1), 1:] = np.nan
        return [
            Estimate(*numbers, scale=self.scale, method=method, test=test, df=df)
            for numbers, (method, test), df in zip(
                found.tolist(), self.methods(contrasts, interval), self.degrees_of_freedom(contrasts).tolist()
            )
        ]

    def delta(self, value: float, gradient: Floats, alpha: float, scale: Scale) -> Estimate:
        """A function of the coefficients with its Wald limits. For a ratio, both arguments are its logarithm's."""
        contrast = gradient[None]
        error, df = self.standard_errors(contrast)[0], self.degrees_of_freedom(contrast)[0]
        return wald_estimate(value, error, alpha, scale, df)._replace(method=self.usual_interval("wald"))

    def test(self, contrasts: Floats) -> Test:
        """The best test there is that some contrasts are all zero."""
        return self.wald_test(contrasts)

    def wald_test(self, contrasts: Floats, values: Floats | None = None) -> Test:
        """Test that some contrasts equal `values`, or zero."""
        self.require_errors("Tests")
        orthogonal, triangle = np.linalg.qr(self._standardised(contrasts).T)
        gap = orthogonal.T @ self.parameters.theta - (0 if values is None else np.linalg.solve(triangle.T, values))
        return self.test_gap(gap, orthogonal.T @ self.parameters.covariance @ orthogonal, contrasts)

    def test_gap(self, gap: Floats, covariance: Floats, contrasts: Floats) -> Test:
        """Wald's test that some estimates are zero, when their variance is as well known as that of `contrasts`."""
        return chi_square(float(gap @ np.linalg.solve(covariance, gap)), len(gap), TestKind.WALD)

    def likelihood_ratio_test(self, contrasts: Floats) -> Test:
        self.require_likelihood("Likelihood-ratio tests")
        return self.test(contrasts)

    def _standardised(self, contrasts: Floats) -> Floats:
        return product(contrasts, self.parameters.basis)

    def _check(self, interval: str | None) -> None:
        if interval in ("exact", "mid-p"):
            raise RiskFactorsError("{} needs a fit with {}.", Option("interval", interval), Option("method", "exact"))
        if interval is not None:
            require_choice("interval", interval, ("wald", "profile"))
        if interval == "profile":
            self.require_likelihood("Profile limits")
