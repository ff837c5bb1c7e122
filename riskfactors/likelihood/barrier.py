"""A binomial model with a log or identity link, made to keep its risks away from 0 and 1."""

from dataclasses import dataclass

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.likelihood.families import Family, Rows, total
from riskfactors.likelihood.links import BinomialLink, LogBinomial


@dataclass
class Barrier(Family):
    """Everyone counts also as a small share of a case and of a control. The information is the observed one."""

    binomial: BinomialLink
    share: float

    def rows(self, y: Floats, eta: Floats, weights: Floats | None) -> Rows:
        risk, rest, slope = self.binomial.logarithms(eta)
        up, down = np.exp(slope - risk), np.exp(slope - rest)
        cases, controls = y + self.share, 1 - y + self.share
        bend = float(isinstance(self.binomial, LogBinomial))
        information = cases * up * (up - bend) + controls * down * (down + bend)
        return total(cases * risk + controls * rest, weights), cases * up - controls * down, information

    def mean(self, eta: Floats) -> Floats:
        return self.binomial.mean(eta)

    def link(self, mean: float) -> float:
        return self.binomial.link(mean)

    def escape(self, y: Floats) -> None:
        return None
