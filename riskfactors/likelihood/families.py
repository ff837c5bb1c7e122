"""The response side of a generalised linear model. It sees the linear predictor η, and never the model matrix."""

from abc import ABC, abstractmethod

import numpy as np

from riskfactors.arrays import Floats

Rows = tuple[Floats, Floats, Floats]
"""For each row: the log-likelihood, its derivative in η, and the expected information about η."""


class Family(ABC):
    canonical = True
    """Expected and observed information agree."""

    @abstractmethod
    def rows(self, y: Floats, eta: Floats) -> Rows: ...

    @abstractmethod
    def mean(self, eta: Floats) -> Floats: ...

    @abstractmethod
    def link(self, mean: float) -> float: ...

    @abstractmethod
    def escape(self, y: Floats) -> Floats | None:
        """For each row, the way (+1 or −1) that η may run off to infinity with gain; 0 if neither."""

    def information_slope(self, eta: Floats) -> Floats:
        """The derivative in η of a row's information."""
        raise NotImplementedError


class Logit(Family):
    def rows(self, y: Floats, eta: Floats) -> Rows:
        # With s = ±1 for the outcome, the chance of what was seen is 1/(1 + e^(−sη)). Working from the odds against
        # it needs one exponential, and loses no digits in either tail.
        sign = 1 - 2 * y
        against = sign * eta
        odds = np.exp(np.minimum(against, 700.0))
        seen = 1 / (1 + odds)
        odds *= seen
        loglik = np.log(seen)
        if against.max(initial=0) > 700:
            loglik -= np.maximum(against - 700, 0)
        sign *= odds
        return loglik, np.negative(sign, out=sign), odds * seen

    def mean(self, eta: Floats) -> Floats:
        return 1 / (1 + np.exp(np.minimum(-eta, 700.0)))

    def link(self, mean: float) -> float:
        return float(np.log(mean / (1 - mean)))

    def escape(self, y: Floats) -> Floats:
        return 2 * y - 1

    def information_slope(self, eta: Floats) -> Floats:
        tail = self.mean(-np.abs(eta))
        return np.copysign(tail * (1 - tail) * (1 - 2 * tail), -eta)
