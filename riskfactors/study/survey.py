"""A survey's strata and sampling units, counted over the whole sample.

Whoever is analysed is a subpopulation. How many of them fell in each unit was a matter of chance, so a unit that has
none still counts, with a total of zero. A stratum that has none tells nothing, and is left out, as in Stata's `svy`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from riskfactors.arrays import Floats, Integers
from riskfactors.data.values.columns import read_groups
from riskfactors.data.values.levels import Label, plain
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Name, Option
from riskfactors.study.groups import Groups, combined
from riskfactors.study.left_out import amounts
from riskfactors.study.plan import Plan
from riskfactors.study.source import Source


@dataclass(frozen=True)
class Survey:
    strata: Groups
    """Those of the analysed rows. A survey that declares none has one."""
    sizes: Floats
    """The units that were sampled in each, whether or not anyone in them is analysed."""
    lone: tuple[Label, ...] = ()
    """The strata that have a single unit."""

    @property
    def units(self) -> int:
        return round(self.sizes.sum())

    @property
    def df(self) -> int:
        return self.units - self.strata.count

    def at(self, rows: Integers) -> "Survey":
        """That of a subpopulation of the analysed rows."""
        codes = self.strata.codes[rows]
        return Survey(Groups.of(codes), self.sizes[np.unique(codes)], self.lone)


def survey_of(source: Source, plan: Plan, rows: Integers | slice) -> Survey:
    """The design around some rows of a source, each of which has a stratum and a unit."""
    names = [name for name in (plan.sampling_strata, *plan.unit_columns) if name]
    parts = [source, *(each.rows for each in source.excluded if each.rows.size and all(map(each.rows.can_give, names)))]
    codes = [_codes(parts, name) for name in names]
    strata = codes[0] if plan.sampling_strata else np.zeros(len(codes[0]), np.intp)
    if plan.unit_columns:
        units = combined(codes)
        stratum_of_unit = np.full(units.max(initial=-1) + 2, -1)
        stratum_of_unit[units] = strata
        sizes = np.bincount(stratum_of_unit[:-1] + 1, minlength=strata.max(initial=-1) + 2)[1:]
    else:
        sizes = np.bincount(strata + 1, np.concatenate([_people(part, plan) for part in parts]))[1:]
    own = strata[: source.size]
    if not plan.sampling_strata:  # the one stratum stays, even in a partition where nobody is analysed
        return Survey(Groups(own[rows], 1), np.array([sizes.sum()], float))
    present = np.flatnonzero(np.bincount(own[rows]))
    lone = present[sizes[present] == 1]
    labels = []
    if len(lone):
        first_rows = np.flatnonzero(np.isin(own, lone) & ~pd.Index(own).duplicated())
        labels = source.series(plan.sampling_strata).iloc[first_rows].tolist()
    return Survey(Groups.of(own[rows]), sizes[present].astype(float), tuple(map(plain, labels)))


def _codes(parts: list[Source], name: str) -> Integers:
    if len(parts) == 1:
        return parts[0].groups(name)
    return read_groups(pd.concat([part.series(name) for part in parts]), name)


def _people(part: Source, plan: Plan) -> Floats:
    name = plan.freq_weights
    return amounts(part.column(name)) if name and part.can_give(name) else np.ones(part.size)


def check_survey(source: Source, plan: Plan) -> None:
    """Refuse sampling strata that cannot be honoured."""
    if plan.sampling_strata is None:
        return
    if not plan.sampling_weights:
        raise RiskFactorsError(
            "{} declares a survey, which needs {} too. If everyone had the same chance of being sampled, give a "
            "column of ones.",
            Option("sampling_strata"),
            Option("sampling_weights"),
        )
    if source.builder() is not None:
        raise RiskFactorsError(
            "{} needs each stratum's units in one place, and the data are partitioned. Read them into one table.",
            Option("sampling_strata"),
        )
    if plan.set_counts and not plan.cluster:
        raise RiskFactorsError(
            "With {}, the sets that {} counts must have their sampling unit named. Give {}, or a row for each person.",
            Option("sampling_strata"),
            Name(plan.set_counts),
            Option("cluster"),
        )
