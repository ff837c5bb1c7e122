"""What a refit keeps of the design that it comes from, so that their numbers mean the same."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from riskfactors.design.applying import Layout
from riskfactors.design.design import Design
from riskfactors.formula.encoding import Encoding
from riskfactors.formula.expressions import Expression
from riskfactors.formula.factors import Factor, Values, settle_factor
from riskfactors.formula.frozen_factors import keep_factor
from riskfactors.formula.functions import Categorised
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import Level, Name
from riskfactors.study.plan import Plan
from riskfactors.study.source import Source

_FARTHEST_CENTRE = 1e6
"""In standard deviations from zero. Centring and scaling in one step would lose more than six digits beyond it."""


@dataclass(frozen=True)
class Frozen:
    """With nothing in it, everything is learnt."""

    factors: Mapping[str, Factor] = field(default_factory=dict)
    """By code."""
    redeclared: frozenset[str] = frozenset()
    """The codes of those whose levels or reference were given anew. They keep only their knots and cut points."""
    encoding: Encoding | None = None
    layout: Layout | None = None
    """That of the earlier model matrix, which had `encoding`."""

    def factor(self, expression: Expression) -> Factor | None:
        """The earlier factor, if the expression still stands for the same columns, constants and functions."""
        earlier = self.factors.get(expression.code)
        return earlier if earlier is not None and earlier.expression.is_same(expression) else None

    def settle(
        self, factor: Factor, asked: Categorised | None, values: Values, plan: Plan, rows: int
    ) -> tuple[Factor, Values]:
        """Decide a factor's kind, levels and coding: as they were, if it is an earlier one."""
        if self.factor(factor.expression) is None:
            return settle_factor(factor, asked, values, plan.reference, plan.levels, rows)
        blank = Factor(factor.expression, factor.state, by_row=factor.by_row)
        anew = partial(settle_factor, blank, asked, values, plan.reference, plan.levels, rows)
        if factor.expression.code in self.redeclared:
            return anew()
        return keep_factor(factor, asked, values, anew)

    def layout_for(self, encoding: Encoding) -> Layout | None:
        """The earlier layout, if the columns are the same ones."""
        return self.layout if self.encoding is not None and self.encoding.has_columns_of(encoding) else None

    def notes(self, encoding: Encoding) -> tuple[Note, ...]:
        """Says where a reference could not be kept."""
        notes = []
        for code, factor in encoding.factors.items() if self.factors else ():
            earlier = self.factor(factor.expression)
            if earlier is None or not earlier.levels or earlier.contrasts or code in self.redeclared:
                continue
            name = factor.expression.bare_column or factor.name
            before, now = (Level(name, each.levels[each.reference]) for each in (earlier, factor))
            if before != now:
                text = "{} is never {} on these rows, so its reference is {}."
                notes.append(Note("reference", text, Name(name), before, now))
        return tuple(notes)


def freeze(design: Design, before: Plan, plan: Plan, source: Source) -> Frozen:
    """All that a design, made under the plan `before`, learnt and that means the same under `plan` and on `source`."""
    encoding, reweighted = design.encoding, _weights(before) != _weights(plan)
    factors, redeclared = {}, set()
    for factor in encoding.all_factors:
        expression = factor.expression
        recoded = any(design.source.blanks.get(name) != source.blanks.get(name) for name in expression.columns)
        if factor.by_row and not recoded and not (reweighted and factor.state):
            factors[expression.code] = factor
        if _declared(before, expression) != _declared(plan, expression):
            redeclared.add(expression.code)
    # A penalty is put on each column as its own rows scale it.
    keeps_basis = bool(before.strata) == bool(plan.strata) and not before.is_penalised and not plan.is_penalised
    is_far = encoding.intercept and np.abs(design.basis[0]).max(initial=0) > _FARTHEST_CENTRE
    if not keeps_basis or is_far or not design.typical_rows:
        return Frozen(factors, frozenset(redeclared))
    return Frozen(factors, frozenset(redeclared), encoding, Layout(design.typical_rows, (design.basis,)))


def _weights(plan: Plan) -> tuple[str | None, ...]:
    return plan.freq_weights, plan.set_counts or None, plan.sampling_weights


def _declared(plan: Plan, expression: Expression) -> list[object]:
    names = (expression.name, expression.bare_column or expression.name)
    return [given.get(name) for given in (plan.reference, plan.levels) for name in names]
