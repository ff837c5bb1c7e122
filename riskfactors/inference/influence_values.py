"""The variance of a sum of influence values over independent units: clusters, matched sets, people or rows.

Any estimate that is, to first order, a sum over people has such values. A coefficient's are its scores times the
inverse information, which gives the sandwich; an attributable fraction and an area under a curve have their own.
"""

from dataclasses import dataclass, replace

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.likelihood.scores import RowScores
from riskfactors.study.groups import Groups
from riskfactors.study.survey import Survey


@dataclass(frozen=True)
class Units:
    groups: Groups
    weights: Floats
    """Each row's weight within one unit."""
    repeats: Floats
    """How many units are like each."""
    survey: Survey | None = None
    """The design within whose strata the units were drawn."""

    @classmethod
    def of_people(cls, mass: Floats, counts: Floats | None = None) -> "Units":
        """Each of the people that a row stands for is a unit. `mass` is the weight of them all."""
        repeats = np.ones(len(mass)) if counts is None else counts
        return cls(Groups(np.arange(len(mass)), len(mass)), mass / repeats, repeats)

    @classmethod
    def of_groups(cls, groups: Groups, mass: Floats, repeats: Floats | None = None) -> "Units":
        """Each group of rows is a unit, or as many alike as its rows' `repeats` say."""
        repeats = np.ones(len(mass)) if repeats is None else repeats
        return cls(groups, mass / repeats, repeats[groups.first])

    @property
    def count(self) -> int:
        return round(self.repeats.sum())

    def totals(self, values: Floats | RowScores) -> Floats:
        """A row for each unit, from scores or from an array with a row of values for each estimate."""
        if isinstance(values, RowScores):
            return values.by_group(self.groups, self.weights)
        return np.column_stack([self.groups.sums(each * self.weights) for each in np.atleast_2d(values)])

    def squares(self, values: Floats | RowScores) -> Floats:
        """The sum of the units' totals times their transposes. It adds over partitions."""
        if isinstance(values, RowScores) and self.groups.count == len(self.weights):
            return values.outer(self.weights**2 * self.repeats[self.groups.codes])  # no score need be stored
        return self.squares_of_totals(self.totals(values))

    def squares_of_totals(self, totals: Floats) -> Floats:
        return totals.T * self.repeats @ totals

    def variance(self, values: Floats | RowScores) -> Floats:
        """The covariance of the estimates whose influence values, a person each and unweighted, these are."""
        if self.survey is None:
            return variance_from(self.squares(values), self.count)
        return self._within_strata(values, self.survey)

    def _within_strata(self, values: Floats | RowScores, survey: Survey) -> Floats:
        """Taylor linearisation for units drawn with replacement (Binder 1983).

        A stratum of n units gives n/(n − 1) times the squares of their totals about its own mean. A stratum of one is
        measured from the mean of the whole sample, which is zero.
        """
        strata = Groups(survey.strata.codes[self.groups.first], survey.strata.count)
        spare = np.maximum(survey.sizes - 1, 1)
        stretched = replace(self, repeats=self.repeats * (survey.sizes / spare)[strata.codes])
        if self.groups.count == len(self.weights):  # a total for each row would be as large as the data
            squares = stretched.squares(values)
            by_row = self.weights * self.repeats[self.groups.codes]
            sums = Units(survey.strata, by_row, np.ones(strata.count)).totals(values)
        else:
            totals = self.totals(values)
            squares = stretched.squares_of_totals(totals)
            sums = np.column_stack([strata.sums(each * self.repeats) for each in totals.T])
        return squares - sums.T * ((survey.sizes > 1) / spare) @ sums


def variance_from(squares: Floats, units: int) -> Floats:
    """Influence values add up to zero, which costs one degree of freedom of the units' G: Stata's G/(G − 1)."""
    return squares * (units / (units - 1) if units > 1 else np.nan)
