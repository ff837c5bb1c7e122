"""A linear model's t and F, which are also its profile limits and likelihood-ratio tests."""

from dataclasses import dataclass

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.inference.base import Inference
from riskfactors.inference.distributions import f_test
from riskfactors.inference.estimates import IntervalKind, Test, TestKind


@dataclass(frozen=True, eq=False)
class LeastSquares(Inference):
    residual_df: int

    has_likelihood = True

    @property
    def df(self) -> float:
        return self.residual_df

    @property
    def usual_test(self) -> TestKind:
        return TestKind.F

    def usual_interval(self, interval: str | None = None) -> IntervalKind:
        return IntervalKind.T

    def test_gap(self, gap: Floats, covariance: Floats, contrasts: Floats) -> Test:
        return f_test(float(gap @ np.linalg.solve(covariance, gap)), len(gap), self.df)
