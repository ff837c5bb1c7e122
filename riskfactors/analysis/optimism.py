"""How much better a model seems on the people it was fitted to than it will be on others."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from riskfactors.analysis.recoding import spare_name, subset, with_columns, with_outcome
from riskfactors.analysis.scored import Scored
from riskfactors.arrays import Floats, Integers
from riskfactors.design.groups import Groups
from riskfactors.errors import RiskFactorsError
from riskfactors.model.fitted import Fit
from riskfactors.model.fitting import refit
from riskfactors.progress import counted

Rule = Callable[[Scored], float]
"""Chooses the threshold, which each resample must do for itself."""

_ALPHA = 0.05  # the limits of a resample's measures are not used


class Resampler:
    """Refits a model with other counts on its rows, so that a resample learns its own knots, levels and scales."""

    def __init__(self, fit: Fit, scored: Scored, rule: Rule, seed: int) -> None:
        self.fit, self.scored, self.rule, self.random = fit, scored, rule, np.random.default_rng(seed)
        source = subset(fit.design.source, fit.design.sample.rows)
        outcome, self.count = spare_name(source, "outcome"), spare_name(source, "count")
        self.source = with_columns(source, {outcome: scored.y})
        self.formula = with_outcome(fit.design.formula, outcome)
        # Clusters and robust errors change no estimate.
        self.options = replace(fit.options, case=None, freq_weights=self.count, cluster=None, robust=False)
        self.failures: list[str] = []

    def bootstrap(self, resamples: int) -> pd.Series:
        """The mean fall in each measure from a resample to the study itself (Efron 1983; Harrell et al. 1996)."""
        falls = []
        for _ in counted("Bootstrap", range(resamples)):
            counts = self._draw()
            if (risk := self._risks(counts)) is not None:
                own, whole = self._part(risk, counts), replace(self.scored, risk=risk)
                cut = self.rule(own)
                falls.append((own.measures(own.risk >= cut, _ALPHA) - whole.measures(risk >= cut, _ALPHA)).value)
        self._require_most(resamples, "resamples")
        table = pd.DataFrame(falls)
        return table.mean().where(table.notna().mean() >= 0.5)

    def cross_validate(self, folds: int, alpha: float) -> pd.DataFrame:
        """Each measure of the pooled predictions, each made by a model that never saw the person."""
        scored, parts = self.scored, []
        if folds > (units := self.fit.design.sample.unit_count):
            kind = "clusters" if scored.clusters else "people"
            raise RiskFactorsError(f"folds={folds} is more than the {units:,} {kind}. Use fewer folds.")
        for _, held in zip(counted("Cross-validation", range(folds)), self._folds(folds)):
            rows, kept = np.flatnonzero(held), scored.counts - held
            if (risk := self._risks(kept)) is not None:
                parts.append((rows, held[rows], risk[rows], risk[rows] >= self.rule(self._part(risk, kept))))
        self._require_most(folds, "folds")
        rows, counts, risk, positive = map(np.concatenate, zip(*parts))
        return self._rows(rows, risk, counts).measures(positive, alpha)

    def _draw(self) -> Floats:
        counts, clusters = self.scored.counts, self.scored.clusters
        if clusters is None:
            return self.random.multinomial(round(counts.sum()), counts / counts.sum()).astype(float)
        drawn = np.bincount(self.random.integers(clusters.count, size=clusters.count), minlength=clusters.count)
        return counts * drawn[clusters.codes]

    def _folds(self, folds: int) -> Iterator[Floats]:
        """The people of each row that each fold holds: whole clusters, or equal shares of cases and of controls."""
        counts, clusters = self.scored.counts, self.scored.clusters
        if clusters is not None:
            fold = (self.random.permutation(clusters.count) % folds)[clusters.codes]
            yield from (counts * (fold == number) for number in range(folds))
            return
        left = counts.astype(np.int64)
        for remaining in range(folds, 0, -1):
            held = np.zeros_like(left)
            for side, up in ((self.scored.y == 1, remaining - 1), (self.scored.y == 0, 0)):
                held[side] = self.random.multivariate_hypergeometric(left[side], (left[side].sum() + up) // remaining)
            left = left - held
            yield held.astype(float)

    def _risks(self, counts: Floats) -> Floats | None:
        """Every row's risk under the model fitted to these counts; None if it cannot give them."""
        try:
            model = refit(self.fit, self.formula, self.options, with_columns(self.source, {self.count: counts}))
            return np.clip(model.predict(self.source.frame, self.scored.prevalence).to_numpy(), 0, 1)
        except RiskFactorsError as error:
            self.failures.append(str(error))
            return None

    def _part(self, risk: Floats, counts: Floats) -> Scored:
        rows = np.flatnonzero(counts)
        return self._rows(rows, risk[rows], counts[rows])

    def _rows(self, rows: Integers, risk: Floats, counts: Floats) -> Scored:
        whole = self.scored
        weights = None if whole.weights is None else whole.weights[rows]
        clusters = Groups.of(whole.clusters.codes[rows]) if whole.clusters else None
        return Scored(risk, whole.y[rows], counts, weights, clusters, whole.prevalence)

    def _require_most(self, tried: int, kind: str) -> None:
        if 2 * len(self.failures) > tried:
            raise RiskFactorsError(
                f"The model could not be refitted and applied in {len(self.failures):,} of {tried:,} {kind}. "
                f"Merge rare levels or simplify it. The first said: {self.failures[0]}"
            )
