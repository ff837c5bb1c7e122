"""One chain of the Gibbs sampler.

The data are taken as covariates, then the outcome given them, then each auxiliary variable given all before it. A gap
is drawn from its variable's own model, times the likelihood of everything that comes later. So the outcome's model is
exactly the user's, whether an auxiliary variable is a proxy of an exposure or a consequence of the outcome.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from riskfactors.arrays import Integers, Mask
from riskfactors.imputation.completion import Kind
from riskfactors.imputation.factors import Codes, ImputedFactor, random_start
from riskfactors.imputation.outcome_model import OutcomeModel, ranks_within
from riskfactors.imputation.roster import Roster
from riskfactors.imputation.variable_models import Hint, LevelsModel, NumbersModel, Predictors, VariableModel
from riskfactors.imputation.variables import Variable, read_variable

SIGNS = 3
"""How many statistics of each variable a chain follows."""
_TURNS = 6
"""Members of a group take turns to be drawn. In a larger group some share a turn, as each matters little."""
_SMALL_GROUP = 30
_VALUES_AT_ONCE = 1_000_000
_REFRESH_EVERY = 6
"""Iterations between two reckonings of a well-determined model's information."""
_SPREAD_PRECISION = 5.0
"""However large the study, a residual spread is followed only as closely as if its standard error were a fifth."""
_CANDIDATES_FOR_A_MEASUREMENT = 12
"""An outcome that is not binary says more about a missing value, so fewer candidates suit it."""


class Batch(NamedTuple):
    """Gaps that are drawn together."""

    units: Integers
    rows: Integers
    places: Integers
    """Each row's place among `units`. They rise."""


class Sampler:
    """What all chains share."""

    def __init__(self, roster: Roster, factors: Mapping[str, ImputedFactor], outcome: OutcomeModel) -> None:
        self.roster, self.factors, self.outcome = roster, factors, outcome
        sample = outcome.design.sample
        response = read_variable(sample.outcome.name, sample.y)
        if sample.outcome.kind == "nominal":
            response = replace(response, kind=Kind.UNORDERED)
        ordered = [*roster.covariates, response, *roster.auxiliaries]
        stops = np.cumsum([1, *(len(each.columns) for each in ordered)])
        self.spans = {each: slice(start, stop) for each, start, stop in zip(ordered, stops, stops[1:])}
        self.response = (sample.y - sample.y.mean()) / (sample.y.std() or 1)
        varies = np.repeat([False, *(each.units is None for each in ordered)], np.diff([0, *stops]))
        self.models: dict[Variable, VariableModel] = {}
        for variable in (*(each for each in roster.covariates if len(each.drawn)), *roster.auxiliaries):
            own = self.spans[variable]
            others = np.r_[: own.start, own.stop : self.spans[response].start]
            kind = NumbersModel if variable.kind is Kind.NUMERIC else LevelsModel
            predictors = Predictors(own, others, np.flatnonzero(varies[others]))
            self.models[variable] = model = kind(variable, predictors, roster.groupings, sample.mass)
            if isinstance(model, NumbersModel) and not sample.outcome.is_binary:
                model.candidates = _CANDIDATES_FOR_A_MEASUREMENT
        self.heeded = _heeded(roster)
        self.batches = {each: self._batches(model) for each, model in self.models.items() if len(each.drawn)}

    def _batches(self, model: VariableModel) -> list[Batch]:
        variable, rows = model.variable, model.variable.drawn
        units, places = np.unique(model.units_of(rows), return_inverse=True)
        turns: Integers = np.zeros(len(units), np.intp)
        if model.neighbours:
            groups = model.neighbours[0].groups
            if self.roster.sample.sets or len(groups.codes) < _SMALL_GROUP * groups.count:
                turns = ranks_within(groups.codes[units]) % _TURNS
        candidates = model.candidates if isinstance(model, NumbersModel) else len(variable.values)
        width = max(sum(map(len, self.outcome.places.values())), len(variable.columns))
        turns += _TURNS * (np.cumsum(np.bincount(places)) * candidates * width // _VALUES_AT_ONCE)
        order, found = np.argsort(places, kind="stable"), []
        for turn in np.unique(turns):
            members = order[turns[places[order]] == turn]
            found.append(Batch(units[turns == turn], rows[members], np.unique(places[members], return_inverse=True)[1]))
        return found

    def warm_up(self, rng: np.random.Generator) -> None:
        """Fit each model once, so that every chain's first fit starts near its maximum."""
        chain = Chain(self, rng)
        chain.run(1)
        self.outcome.posterior = chain.posterior
        self.models = chain.models


def _heeded(roster: Roster) -> dict[Variable, Mask]:
    """The rows on which each auxiliary variable, or one after it, is known.

    Elsewhere it is integrated out, and drawn afresh after the rest. An imputed proxy would only hold a gap where it is.
    """
    found, heeded = {}, np.zeros(len(roster.sample), bool)
    for variable in reversed(roster.auxiliaries):
        found[variable] = heeded = heeded | (variable.codes >= 0) | (variable.units is not None)
    return found


class Chain:
    """Between runs it holds only its imputed values and its models' parameters."""

    def __init__(self, sampler: Sampler, rng: np.random.Generator) -> None:
        self.sampler, self.rng, self.posterior = sampler, rng, sampler.outcome.posterior
        self.models = {variable: copy(model) for variable, model in sampler.models.items()}
        self.imputed = imputed_only(sampler.roster, random_start(sampler.roster, sampler.factors, rng))
        self.means: list[list[float]] = []
        """By iteration, the mean of each incomplete variable's imputed values."""
        self.signs: list[list[list[float]]] = []
        """By iteration and modelled variable, what convergence is judged by. Each is in standard errors."""

    def run(self, iterations: int) -> None:
        """Go on until there have been so many."""
        sweep = _Sweep(self)
        for iteration in range(len(self.means), iterations):
            sweep.run(refresh=iteration % _REFRESH_EVERY == 2)
            self.imputed = imputed_only(self.sampler.roster, sweep.codes)
            self.means.append([each.numbers[self.imputed[each.name]].mean() for each in self.sampler.roster.incomplete])
            self.signs.append([self._signs(model) for model in self.models.values()])
        self.posterior = sweep.outcome.posterior
        for model in self.models.values():
            model.release()

    def _signs(self, model: VariableModel) -> list[float]:
        """The imputed values' level, their tie to the outcome, and how well other variables predict them."""
        variable, root = model.variable, np.sqrt(len(self.sampler.response))
        spread = np.log(model.draw.spread) * min(root, _SPREAD_PRECISION)
        if not len(variable.gaps):
            return [0.0, 0.0, spread]
        values = variable.scores[self.imputed[variable.name]]
        return [values.sum() / root, values @ self.sampler.response[variable.gaps] / root, spread]


def imputed_only(roster: Roster, codes: Codes) -> dict[str, Integers]:
    return {each.name: codes[each.name][each.gaps] for each in roster.incomplete}


class _Sweep:
    """A running chain's completed data."""

    def __init__(self, chain: Chain) -> None:
        self.sampler, self.models, self.rng = chain.sampler, chain.models, chain.rng
        roster = chain.sampler.roster
        self.codes = {each.name: each.codes.copy() for each in roster.incomplete}
        for variable in roster.incomplete:
            self.codes[variable.name][variable.gaps] = chain.imputed[variable.name]
        self.table = np.ones((max(span.stop for span in self.sampler.spans.values()), len(roster.sample)))
        for variable, span in self.sampler.spans.items():
            self.table[span] = variable.columns.take(self._codes_of(variable), axis=1)
        self.outcome = self.sampler.outcome.started(self.codes, roster.incomplete)
        self.outcome.posterior = chain.posterior

    def _codes_of(self, variable: Variable) -> Integers:
        return self.codes[variable.name] if len(variable.gaps) else variable.codes

    def run(self, refresh: bool) -> None:
        auxiliaries = [self.models[each] for each in self.sampler.roster.auxiliaries]
        self.outcome.fit(self.rng, refresh)
        for model in auxiliaries:
            model.fit(self.table, self._codes_of(model.variable), self.rng, refresh)
        for variable, batches in self.sampler.batches.items():
            model, later = self.models[variable], auxiliaries
            if model in auxiliaries:
                later = auxiliaries[auxiliaries.index(model) + 1 :]
            else:
                model.fit(self.table, self.codes[variable.name], self.rng, refresh)
            for batch in batches:
                self._draw(model, later, batch)
                if model.neighbours and batch is not batches[-1]:
                    model.follow_neighbours(self.table)

    def _draw(self, model: VariableModel, later: list[VariableModel], batch: Batch) -> None:
        variable, rows, codes = model.variable, batch.rows, self.codes[model.variable.name]
        effects = [each.slopes_of(model) @ variable.columns for each in later]
        heeded = [self.sampler.heeded[each.variable][rows] for each in later]
        hints = [
            Hint(each.response[rows] - each.eta[0, rows] + effect[0, codes[rows]], effect[0], each.draw.spread, heed)
            for each, effect, heed in zip(later, effects, heeded)
            if isinstance(each, NumbersModel) and each.variable.units is None and variable.units is None
        ]
        proposal = model.propose(batch.units, hints, self.rng)
        candidates = proposal.codes if variable.units is None else proposal.codes[:, batch.places]
        evidence, trial, changes = np.zeros(candidates.shape), None, []
        if self.outcome.reads(variable):
            trial = self.outcome.trial(variable, rows, candidates, self.codes)
            evidence += self.outcome.log_likelihood(variable, rows, trial)
        for each, effect, heed in zip(later, effects, heeded):
            # A unit's predictor is the mean over its rows, of which `together` change at once.
            units, size = each.units_of(rows), each.sizes(rows)
            together = np.minimum(size, model.sizes(rows))
            changes.append((effect[:, candidates] - effect[:, None, codes[rows]]) / size)
            evidence += heed * each.log_density(units, each.eta[:, None, units] + changes[-1] * together) / together
        if variable.units is not None:
            evidence = np.add.reduceat(evidence, np.flatnonzero(np.diff(batch.places, prepend=-1)), axis=1)
        chosen = model.choose(proposal.log_weights + evidence, self.rng)
        model.accept(proposal, batch.units, chosen)
        at = chosen[batch.places], np.arange(len(rows))
        codes[rows] = candidates[at]
        self.table[model.predictors.own, rows] = variable.columns[:, codes[rows]]
        if trial is not None:
            self.outcome.accept(trial, rows, at[0])
        for each, change in zip(later, changes):
            np.add.at(each.eta.T, each.units_of(rows), change[:, *at].T)
