"""Measures of prediction over imputed copies, each judged by its own fit (Wood, Royston and White 2015)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from riskfactors.analysis.prediction.metrics import Moments, PredictionMetrics
from riskfactors.arrays import Mask
from riskfactors.inference.distributions import critical_value
from riskfactors.inference.estimates import MEAN_DIFFERENCE, NO_ESTIMATE, Estimate
from riskfactors.inference.pooled import barnard_rubin, pool_estimate


@dataclass(frozen=True, eq=False)
class PooledMetrics(PredictionMetrics):
    """Its rows are every copy's, each with a share of a person, for the curves. Limits follow Rubin's rules."""

    copies: Sequence[PredictionMetrics] = ()

    def _pooled(self, by_copy: Sequence[Moments]) -> Moments:
        values, variances, dfs = np.transpose(by_copy)
        added = (1 + 1 / len(values)) * values.var(ddof=1)
        total = variances.mean() + added
        return Moments(values.mean(), total, float(barnard_rubin(added / total if added else 0, len(values), dfs[0])))

    def auc_moments(self) -> Moments:
        return self._pooled([each.auc_moments() for each in self.copies])

    def brier_moments(self) -> Moments:
        return self._pooled([each.brier_moments() for each in self.copies])

    def average_precision(self) -> float:
        return float(np.mean([each.average_precision() for each in self.copies]))

    def share_and_size(self, hits: Mask, among: Mask) -> tuple[float, float, float]:
        """The effective number of people is that which gives the pooled variance (Lott and Reiter 2020)."""
        parts = zip(self.copies, np.split(hits, len(self.copies)), np.split(among, len(self.copies)))
        found = [each.share_and_size(own, within) for each, own, within in parts if within.any()]
        if len(found) == 1:
            return found[0]
        p, variance, df = self._pooled([Moments(p, p * (1 - p) / size, df) for p, size, df in found])
        return p, p * (1 - p) / variance if variance else float(np.mean([size for _, size, _ in found])), df

    def recalibration(self, alpha: float) -> tuple[Estimate, Estimate]:
        df = self.copies[0].df

        def pooled(by_copy: Sequence[Estimate]) -> Estimate:
            values, low, high = np.transpose([each[:3] for each in by_copy])
            if np.isnan(high).any():
                return NO_ESTIMATE
            variances = ((high - low) / (2 * critical_value(alpha, df))) ** 2
            return Estimate(*pool_estimate(values, variances, alpha, MEAN_DIFFERENCE, df)[:3], np.nan)

        slopes, intercepts = zip(*(each.recalibration(alpha) for each in self.copies))
        return pooled(slopes), pooled(intercepts)


def pool_metrics(copies: Sequence[PredictionMetrics]) -> PredictionMetrics:
    """One copy gives its own."""
    first, count = copies[0], len(copies)
    if count == 1:
        return first
    risk, weights = np.concatenate([each.risk for each in copies]), first.weights
    weights = None if weights is None else np.tile(weights, count)
    y, counts = np.tile(first.y, count), np.tile(first.counts, count) / count
    return PooledMetrics(risk, y, counts, weights, prevalence=first.prevalence, copies=copies)
