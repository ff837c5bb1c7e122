"""People with a predicted risk and a known outcome, and the measures of how well the two agree."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskfactors.arrays import Floats, Integers, Mask
from riskfactors.design.building import build_design
from riskfactors.formula.expressions import Scope
from riskfactors.formula.terms import parse
from riskfactors.inference.distributions import critical_value, two_sided
from riskfactors.inference.estimates import NO_ESTIMATE, Estimate
from riskfactors.inference.influence_values import Units
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model.fit import fit_design
from riskfactors.model.options import Options
from riskfactors.study.groups import Groups
from riskfactors.study.sample import Sample
from riskfactors.study.source import Source
from riskfactors.study.survey import Survey

Measures = dict[str, Estimate]
"""By name, such as `auc` or `sensitivity`."""

_ROUNDING = 1e-12
"""Risks this close are tied: a matrix product need not round equal rows alike."""


class Roc(NamedTuple):
    threshold: Floats
    sensitivity: Floats
    specificity: Floats


class PrecisionRecall(NamedTuple):
    threshold: Floats
    recall: Floats
    precision: Floats


class RiskGroup(NamedTuple):
    """People with much the same predicted risk."""

    people: int
    cases: int
    predicted: float
    observed: Estimate


class Moments(NamedTuple):
    """A measure, with what its limits are made from."""

    value: float
    variance: float
    df: float


def _untested(value: float, low: float = np.nan, high: float = np.nan) -> Estimate:
    return Estimate(float(value), float(low), float(high), np.nan)


@dataclass(frozen=True, eq=False)
class PredictionMetrics:
    risk: Floats
    y: Floats
    counts: Floats
    weights: Floats | None = None
    clusters: Groups | None = None
    prevalence: float | None = None
    """The share of cases that people are weighted to, where cases and controls were sampled separately."""
    survey: Survey | None = None

    @classmethod
    def of(cls, sample: Sample, risk: Floats, prevalence: float | None) -> "PredictionMetrics":
        counts = np.ones(len(sample)) if sample.counts is None else sample.counts
        return cls(np.clip(risk, 0, 1), sample.y, counts, sample.weights, sample.clusters, prevalence, sample.survey)

    @cached_property
    def mass(self) -> Floats:
        """Each row's weight in the population, whose share of cases is the prevalence if one is given."""
        mass = self.counts if self.weights is None else self.counts * self.weights
        if self.prevalence is None:
            return mass
        share = mass @ self.y / mass.sum()
        return mass * np.where(self.y == 1, self.prevalence / share, (1 - self.prevalence) / (1 - share))

    @property
    def df(self) -> float:
        """A variance taken over clusters calls for t limits."""
        if self.survey:
            return max(self.survey.df, 1)
        return max(self.clusters.count - 1, 1) if self.clusters else np.inf

    @cached_property
    def steps(self) -> tuple[Floats, Integers]:
        """The distinct risks, highest first, and each row's place among them."""
        order = np.argsort(-self.risk)
        ranked = self.risk[order]
        last = np.append(ranked[1:] < ranked[:-1] * (1 - _ROUNDING), True)
        place = np.empty(len(order), np.intp)
        place[order] = np.cumsum(last) - last
        return ranked[last], place

    @cached_property
    def called(self) -> tuple[Floats, Floats]:
        """The cases and the controls at or above each distinct risk, after a first 0 for nobody."""
        cases, controls = (np.bincount(self.steps[1], self.mass * side) for side in (self.y, 1 - self.y))
        return np.append(0, cases.cumsum()), np.append(0, controls.cumsum())

    def roc(self) -> Roc:
        (cases, controls), cuts = self.called, np.append(np.inf, self.steps[0])
        return Roc(cuts, cases / cases[-1], 1 - controls / controls[-1])

    def precision_recall(self) -> PrecisionRecall:
        cases, controls = (side[1:] for side in self.called)
        return PrecisionRecall(self.steps[0], cases / cases[-1], cases / (cases + controls))

    def average_precision(self) -> float:
        cases, controls = self.called
        return float(np.diff(cases) @ (cases[1:] / (cases + controls)[1:]) / cases[-1])

    def youden(self) -> float:
        """The threshold that maximises sensitivity + specificity (Youden 1950), midway between two risks."""
        (cases, controls), risks = self.called, np.append(self.steps[0], 0)
        best = int(np.argmax((cases / cases[-1] - controls / controls[-1])[1:].round(12)))
        return float(risks[best : best + 2].mean())

    def auc(self, alpha: float) -> Estimate:
        """The chance that a case outranks a control, ties counting half, tested against 0.5."""
        area, variance, df = self.auc_moments()
        with np.errstate(all="ignore"):
            error = np.sqrt(variance)
            margin, p = critical_value(alpha, df) * error, float(two_sided((area - 0.5) / error, df))
        low, high = np.clip([area - margin, area + margin], 0, 1).tolist()
        return Estimate(float(area), low, high, p)

    def auc_moments(self) -> Moments:
        """The variance is that of DeLong et al. (1988), summed by cluster as in Obuchowski (1997)."""
        (cases, controls), place, is_case = self.called, self.steps[1], self.y == 1
        above_cases, above_controls = ((side[1:] + side[:-1]) / (2 * side[-1]) for side in (cases, controls))
        placement = np.where(is_case, 1 - above_controls[place], above_cases[place])
        area = float((self.mass * self.y) @ placement / cases[-1])
        influence = (placement - area) / np.where(is_case, cases[-1], controls[-1])
        with np.errstate(all="ignore"):
            if self.clusters is None and self.survey is None:
                people = np.where(is_case, self.counts @ self.y, self.counts @ (1 - self.y))
                influence = influence * np.sqrt(people / (people - 1))
            return Moments(area, self._variance(influence), self.df)

    @cached_property
    def _units(self) -> Units:
        units = Units.of_groups(self.clusters, self.mass) if self.clusters else Units.of_people(self.mass, self.counts)
        return replace(units, survey=self.survey)

    def _variance(self, influence: Floats) -> np.float64:
        """Of a measure with these influence values. That of independent people is binomial, and so divides by n."""
        if self.prevalence is not None:  # the share of cases is then given, and adds no error
            side = self.y.astype(np.intp)
            influence = influence - (np.bincount(side, self.mass * influence) / np.bincount(side, self.mass))[side]
        covariance = self._units.variance(influence) if self.clusters or self.survey else self._units.squares(influence)
        return covariance[0, 0]

    def share(self, hits: Mask, among: Mask, alpha: float) -> Estimate:
        """A proportion with Wilson's (1927) limits, on the effective number of people if they are weighted."""
        if not self.mass @ among:
            return NO_ESTIMATE
        p, size, df = self.share_and_size(hits, among)
        k = critical_value(alpha, df) ** 2 / size
        margin = np.sqrt(k * p * (1 - p) + k**2 / 4)
        low, high = ((p + k / 2 + side * margin) / (1 + k) for side in (-1, 1))
        return _untested(p, np.clip(low, 0, p), np.clip(high, p, 1))

    def share_and_size(self, hits: Mask, among: Mask) -> tuple[float, float, float]:
        """A proportion, the effective number of people, and the degrees of freedom."""
        mass = self.mass * among
        total = mass.sum()
        p = min(float(mass @ hits / total), 1.0)
        variance = self._variance(among * (hits - p) / total) if hits[among].any() and not hits[among].all() else 0
        size = total**2 / (mass @ (mass / self.counts)) if variance < 1e-30 else p * (1 - p) / variance
        return p, float(size), self.df

    def brier(self, alpha: float) -> Estimate:
        """The mean squared error of the risks (Brier 1950)."""
        score, variance, df = self.brier_moments()
        margin = critical_value(alpha, df) * np.sqrt(variance)
        return _untested(score, max(score - margin, 0), score + margin)

    def brier_moments(self) -> Moments:
        errors, total = (self.y - self.risk) ** 2, self.mass.sum()
        score = float(self.mass @ errors / total)
        return Moments(score, self._variance((errors - score) / total), self.df)

    def recalibration(self, alpha: float) -> tuple[Estimate, Estimate]:
        """The slope of the outcome's log odds on the predicted, and the intercept at slope 1 (Cox 1958).

        People weighted to a prevalence have no intercept: it would be near 0 whether or not that prevalence is true.
        """
        risk = np.clip(self.risk, 1e-300, 1 - 1e-16)
        columns = {"y": self.y, "x": np.log(risk) - np.log1p(-risk), "n": self.counts, "w": self.mass / self.counts}
        frame = pd.DataFrame(columns | ({"g": self.clusters.codes} if self.clusters else {}))
        source = Source(frame, Scope(), vetted=frozenset({"x"}), vetted_offset="x")  # log odds, whatever they look like
        weights = None if self.weights is None and self.prevalence is None else "w"
        cluster = "g" if self.clusters and self.clusters.count > 1 else None

        def last_coefficient(formula: str, offset: str | None) -> Estimate:
            options = Options(
                offset=offset,
                freq_weights="n",
                sampling_weights=weights,
                cluster=cluster,
                missing={"x": []},
                method="ml",
            )
            try:
                design = build_design(parse(formula), source, options)
                line = fit_design(
                    replace(design, sample=replace(design.sample, survey=self.survey or design.sample.survey)), options
                )
            except RiskFactorsError:  # the risks are all equal, or part cases from controls without error
                return NO_ESTIMATE
            last = np.eye(len(line.basis))[-1:]
            return _untested(line.inference.values(last)[0], *line.inference.limits(last, alpha, "wald")[0])

        slope = last_coefficient("y ~ x", None) if len(self.steps[0]) > 1 else NO_ESTIMATE
        return slope, last_coefficient("y ~ 1", "I(x)") if self.prevalence is None else NO_ESTIMATE

    def measures(self, positive: Mask, alpha: float) -> Measures:
        """Every measure with its limits. `positive` marks those who are classed as cases."""
        is_case, (slope, intercept) = self.y == 1, self.recalibration(alpha)
        return {
            "auc": self.auc(alpha),
            "average_precision": _untested(self.average_precision()),
            "brier": self.brier(alpha),
            "calibration_slope": slope,
            "calibration_intercept": intercept,
            "sensitivity": self.share(positive, is_case, alpha),
            "specificity": self.share(~positive, ~is_case, alpha),
            "ppv": self.share(is_case, positive, alpha),
            "npv": self.share(~is_case, ~positive, alpha),
        }

    def calibration(self, groups: int, alpha: float) -> list[RiskGroup]:
        """Predicted and observed risk in groups of about equal size, lowest first. Tied risks stay together."""
        place = len(self.steps[0]) - 1 - self.steps[1]
        people = np.bincount(place, self.counts)
        band = ((people.cumsum() - people / 2) * groups / people.sum()).astype(np.intp)[place]
        rows = []
        for number in np.flatnonzero(np.bincount(band)):
            among = band == number
            counts, predicted = self.counts[among], np.average(self.risk[among], weights=self.mass[among])
            observed = self.share(self.y == 1, among, alpha)
            rows.append(RiskGroup(round(counts.sum()), round(counts @ self.y[among]), float(predicted), observed))
        return rows
