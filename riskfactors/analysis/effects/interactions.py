"""Two exposures together, on the multiplicative and the additive scale (Knol and VanderWeele 2012)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from patsy import Treatment

from riskfactors.analysis.derived_levels import settings_named, value_named, variable_named
from riskfactors.analysis.effects.additive_interaction import ADDITIVE, additive_measures
from riskfactors.analysis.phrases import name_of_test, settings_text
from riskfactors.analysis.refitting import require_fit, variant
from riskfactors.arrays import Floats
from riskfactors.data.values.label_meanings import says_unknown
from riskfactors.data.values.levels import format_value, position
from riskfactors.document.printing import Printable
from riskfactors.formula.evaluation import evaluate
from riskfactors.formula.functions import Categorised
from riskfactors.formula.syntax import quote
from riskfactors.formula.terms import Product
from riskfactors.formula.variables import Variable
from riskfactors.inference.estimates import Estimate, Test
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import listing
from riskfactors.model import hypotheses
from riskfactors.model.effects.comparisons import listed_levels
from riskfactors.model.effects.contrasts import find_variable, model_rows
from riskfactors.model.effects.summaries import landmarks, level_counts, level_rates
from riskfactors.model.fit import Fit


@dataclass(frozen=True, eq=False, repr=False)
class Interaction(Printable):
    """How two variables act together. In the frames, `a` and `b` hold their levels."""

    layout = "interactions"

    fit: Fit
    """The model with the product."""
    a: str
    b: str
    reference: tuple[str, str]
    table: pd.DataFrame
    """Each combination against the joint reference."""
    within: pd.DataFrame
    """The effect of each variable within each level of the other."""
    measures: pd.DataFrame
    """Each measure of interaction, for each pair of levels outside the reference."""
    interval: str
    """The kind of limits, "wald" or "profile". If either variable is sparse, all the effects are profiled."""
    test: Test
    test_name: str
    alpha: float
    refusals: dict[str, str]
    """Why this model cannot give some measures."""
    notes: tuple[str, ...]

    @property
    def multiplicative(self) -> Estimate:
        """The joint ratio over the product of the separate ones; 1 if they multiply."""
        return self._measure("multiplicative")

    @property
    def reri(self) -> Estimate:
        """The relative excess risk due to interaction, with MOVER limits (Zou 2008); 0 if the effects add."""
        return self._measure("reri")

    @property
    def attributable_proportion(self) -> Estimate:
        """The share of the risk under both exposures that is due to interaction, with MOVER limits."""
        return self._measure("attributable_proportion")

    @property
    def synergy_index(self) -> Estimate:
        """The joint excess risk over the sum of the separate ones (Rothman 1974); 1 if the effects add."""
        return self._measure("synergy_index")

    def _measure(self, name: str) -> Estimate:
        if name in self.refusals:
            raise RiskFactorsError(self.refusals[name])
        rows = self.measures[self.measures.measure == name]
        if len(rows) > 1:
            wide = [(self.a, self.reference[0], rows.a), (self.b, self.reference[1], rows.b)]
            example = {variable: (base, levels.iloc[-1]) for variable, base, levels in wide if levels.nunique() > 1}
            raise RiskFactorsError(
                f"There are {len(rows)} pairs of levels, each with its own {name}. Read them in .measures, "
                f"or choose two levels of a variable: values={example}."
            )
        return Estimate._make(rows[list(Estimate._fields)].iloc[0].tolist())


def interaction(
    fit: Fit,
    a: str,
    b: str,
    *,
    values: Mapping[str, Sequence[Any]] | None = None,
    at: Mapping[str, Any] | None = None,
    recode: bool = False,
    alpha: float = 0.05,
    interval: str | None = None,
) -> Interaction:
    """The joint effects of two variables, and their interaction on both scales. The product is added if it is lacking.

    `values={"age": (50, 60)}` chooses the levels or numbers compared, the unexposed first; a numeric variable is
    otherwise compared at its quartiles, and one that was cut into bands by its bands. `at` sets any third variable that
    modifies either. `recode=True` makes the combination with the lowest risk the joint reference (Knol and others
    2011), but never moves a reference that you chose. The limits do not allow for that choice.
    """
    require_fit(fit, "interaction")
    fit.inference.require_errors("Measures of interaction")
    values, at = {} if values is None else values, {} if at is None else at
    if not isinstance(values, Mapping) or not set(values) <= {a, b}:
        raise RiskFactorsError(f"values= takes a dict with the values to compare of {listing([a, b], last='or')}.")
    if not isinstance(at, Mapping) or a in at or b in at:
        raise RiskFactorsError(f"at= takes a dict with the values of variables other than {listing([a, b])}.")
    model, notes = _with_product(fit, a, b)
    first, second = pair = variable_named(model, a), variable_named(model, b)
    at = settings_named(model, at)
    if first.name in at or second.name in at:
        raise RiskFactorsError(f"at= sets one of {listing([a, b])} under another name. Choose its values with values=.")
    (xs, i0), (ys, j0) = (_compared(model, name, values.get(name)) for name in (a, b))
    cells = list(product(range(len(xs)), range(len(ys))))
    settings = {name: [value] * len(cells) for name, value in at.items()}
    settings |= {first.name: [xs[i] for i, _ in cells], second.name: [ys[j] for _, j in cells]}
    both = replace(first, terms=tuple(dict.fromkeys(first.terms + second.terms)))
    rows = model_rows(model, both, settings).reshape(len(xs), len(ys), -1)
    x_labels, y_labels = list(map(format_value, xs)), list(map(format_value, ys))

    def cell_text(i: int, j: int) -> str:
        return f"{first.name} = {x_labels[i]} and {second.name} = {y_labels[j]}"

    refusals = _refusals(model, pair)
    known = [(i, j) for i, j in cells if (i, j) == (i0, j0) or not (says_unknown(xs[i]) or says_unknown(ys[j]))]
    if recode and "reri" not in refusals:
        risks = rows @ model.basis @ model.theta
        keep_a, keep_b = (name in values or _has_chosen_reference(model, each) for name, each in zip((a, b), pair))
        allowed = [(i, j) for i, j in known if (i == i0 or not keep_a) and (j == j0 or not keep_b)]
        lowest = min(allowed, key=lambda cell: risks[cell])
        if risks[lowest] < risks[i0, j0] - 1e-9:
            i0, j0 = lowest
            notes.append(
                f"The joint reference was recoded to {cell_text(i0, j0)}, for its lower risk. "
                "The limits do not allow for choosing it from the outcome."
            )
        if min(risks[cell] for cell in known) < risks[i0, j0] - 1e-9:
            notes.append("Another combination has a lower risk, but recoding does not move a reference that you chose.")
    counts = _counts(model, pair, (xs, ys), at)
    if not refusals and (lacking := _lacking(model, counts.iloc[cells.index((i0, j0))])):
        reason = (
            f"The joint reference, {cell_text(i0, j0)}, has no {lacking}, so the additive measures, which are "
            "multiples of its risk, cannot be estimated. Merge levels, or choose another reference."
        )
        refusals = dict.fromkeys(ADDITIVE, reason)
    if not all(each.levels for each in pair):
        counts[:] = np.nan  # nobody stands at a point on a numeric scale
    columns = [model.scale.column, *Estimate._fields[1:]]

    def effects(contrasts: Sequence[Floats]) -> pd.DataFrame:
        found = model.inference.estimates(np.array(contrasts), alpha, interval)
        return pd.DataFrame(list(map(tuple, found)), columns=columns)

    table = pd.DataFrame([(x_labels[i], y_labels[j]) for i, j in cells], columns=["a", "b"])
    table = table.join(counts).join(effects([rows[c] - rows[i0, j0] for c in cells]))
    table.loc[[(first.matching and i != i0) or (second.matching and j != j0) for i, j in cells], columns] = np.nan

    steps = [
        (first.name, x_labels[i], x_labels[i0], second.name, y_labels[j], rows[i, j] - rows[i0, j])
        for i, j in cells
        if i != i0 and not first.matching
    ] + [
        (second.name, y_labels[j], y_labels[j0], first.name, x_labels[i], rows[i, j] - rows[i, j0])
        for j, i in sorted((j, i) for i, j in cells)
        if j != j0 and not second.matching
    ]
    within = pd.DataFrame([step[:-1] for step in steps], columns=["variable", "level", "baseline", "modifier", "given"])
    within = within.join(effects([step[-1] for step in steps]))

    found = []
    for i, j in (cell for cell in cells if cell[0] != i0 and cell[1] != j0):
        corners = np.array([rows[i, j], rows[i, j0], rows[i0, j]]) - rows[i0, j0]
        departure = model.inference.estimates((corners[0] - corners[1] - corners[2])[None], alpha, interval)[0]
        each = {"multiplicative" if model.scale.is_ratio else "interaction_contrast": departure}
        if "reri" not in refusals:
            each |= additive_measures(model, corners, alpha, interval)
        found += [(x_labels[i], y_labels[j], name, *estimate) for name, estimate in each.items()]
    measures = pd.DataFrame(found, columns=["a", "b", "measure", *Estimate._fields])

    shared = [term for term in first.terms if term in second.terms]
    test = hypotheses.test_terms(model, shared)
    notes += dict.fromkeys(refusals.values())
    lower = [cell for cell, high in zip(cells, table.ci_high) if high < 1 and cell in known]
    if lower and not recode and not refusals:
        notes.append(
            f"Risk is clearly lower where {cell_text(*lower[0])} than in the joint reference, and "
            "additive measures mislead when a factor is protective. Recode it, so that its level with the lower risk "
            "is the reference: use reference=, values= or recode=True."
        )
    if at:
        notes.append(f"Effects are at {settings_text(at)}. The test covers every product of the two variables.")
    if measures.value.isna().any():
        notes.append("The synergy index is undefined unless both the joint and the summed separate effects raise risk.")
    notes += [str(note) for note in model.notes]
    kinds = [
        "profile" if kind and kind.is_profile else "wald"
        for kind, _ in model.inference.methods((rows - rows[i0, j0]).reshape(len(cells), -1), interval)
    ]
    return Interaction(
        fit=model,
        a=first.name,
        b=second.name,
        reference=(x_labels[i0], y_labels[j0]),
        table=table,
        within=within,
        measures=measures,
        interval="profile" if "profile" in kinds else "wald",
        test=test,
        test_name=name_of_test(model),
        alpha=alpha,
        refusals=refusals,
        notes=tuple(notes),
    )


def _factors(fit: Fit, name: str) -> tuple[str, ...]:
    """The codes of a variable's factors. A matching variable may have been left out of the model, or never put in."""
    design = fit.design
    sets = design.sample.sets
    if sets and isinstance(name, str) and name not in fit.variables:
        in_use = any(name in factor.expression.columns for factor in fit.encoding.factors.values())
        if not in_use and name in design.source.names and sets.is_constant(design.column(name)):
            spellings = (name, quote(name), f"C({name})", f"C({quote(name)})")
            return tuple(code for code in design.formula.factors if code in spellings) or (quote(name),)
        if not in_use and name in design.formula.factors:
            return (name,)
    return find_variable(fit, name).factors


def _with_product(fit: Fit, a: str, b: str) -> tuple[Fit, list[str]]:
    """The model with each variable's own term and their product, and a note of what was added."""
    left, right = _factors(fit, a), _factors(fit, b)
    if set(left) == set(right):
        raise RiskFactorsError(f"{listing([a, b])} are one variable of the model. Name two different ones.")
    terms = list(fit.design.formula.terms)
    own = [[code for code in one if code not in other] for one, other in ((left, right), (right, left))]
    added: list[Product] = [
        (code,) for codes in own if not any(set(term) <= set(codes) for term in terms) for code in codes
    ]
    if not any(set(term) <= {*left, *right} and set(term) & set(left) and set(term) & set(right) for term in terms):
        added += product(*own)
    model = variant(fit, terms + added) if added else fit
    if not any(set(term.factors) & set(left) for term in model.encoding.terms) or all(
        find_variable(model, name).matching for name in (a, b)
    ):
        raise RiskFactorsError(f"Neither '{a}' nor '{b}' varies within a matched set. Name an exposure as one of them.")
    new = [name for name in model.terms if name not in fit.terms]
    return model, [f"The model was refitted with {listing(new)} added."] if new else []


def _compared(fit: Fit, name: str, given: Any) -> tuple[list[Any], int]:
    """The values of a variable in the table, and the place of its reference among them."""
    variable = variable_named(fit, name)
    if given is None and variable.levels:
        order = listed_levels(variable)
        return [variable.levels[i] for i in order], order.index(variable.reference)
    if given is None:
        for whole in (each for each in fit.variables.values() if each.levels and each.factors == variable.factors):
            if whole.derived:
                raise RiskFactorsError(f"'{name}' enters only through the levels of '{whole.name}'. Name that instead.")
        return list(landmarks(fit, variable)[::2]), 0
    chosen = [value_named(fit, name, value) for value in given] if np.ndim(given) == 1 else []
    if variable.levels:
        chosen = [variable.levels[position(value, variable.levels, variable.name)] for value in chosen]
    if len(chosen) < 2 or len(set(chosen)) < len(chosen):
        kind = "levels" if variable.levels else "values"
        raise RiskFactorsError(f"values= needs two or more different {kind} of '{variable.name}', the unexposed first.")
    return chosen, 0


def _has_chosen_reference(fit: Fit, variable: Variable) -> bool:
    """Whether `reference=`, `levels=` or the formula's `C()` says which level is the reference."""
    declared = {*fit.options.reference, *fit.options.levels}
    for factor in map(fit.encoding.factors.__getitem__, variable.factors):
        if declared & {factor.name, factor.expression.bare_column}:
            return True
        columns = {name: fit.design.column(name) for name in factor.expression.columns}
        asked = evaluate(factor.expression, columns, factor.state)
        if not isinstance(asked, Categorised):
            continue
        if asked.levels is not None or (isinstance(asked.contrast, Treatment) and asked.contrast.reference is not None):
            return True
    return False


def _counts(fit: Fit, pair: Sequence[Variable], values: Sequence[list[Any]], at: Mapping[str, Any]) -> pd.DataFrame:
    """The people, or the events and time, in each combination, at the chosen levels of any modifier.

    A numeric variable divides nobody, so each of its values has the counts of them all.
    """
    modifiers = {name for each in pair for name in each.modifiers}
    fixed = [each for name, each in fit.variables.items() if name in at and name in modifiers and each.levels]
    crossed = [*fixed, *(each for each in pair if each.levels)]
    if fit.scale.is_rate:
        names, counts = ["events", "time"], level_rates(fit, crossed)
    elif fit.outcome.is_binary:
        names, counts = ["cases", "controls"], level_counts(fit, crossed)[..., ::-1]
    else:
        names, counts = ["people"], level_counts(fit, crossed).sum(axis=-1, keepdims=True)
    counts = counts[tuple(position(at[each.name], each.levels, each.name) for each in fixed)]
    places = (tuple(each.levels.index(x) for each, x in zip(pair, cell) if each.levels) for cell in product(*values))
    table = pd.DataFrame([counts[place] for place in places], columns=names)
    if fit.scale.is_rate or not all(each.levels for each in pair):
        return table
    return table.round().astype(int)


def _lacking(fit: Fit, counts: pd.Series) -> str | None:
    """Whom a combination has none of, if that leaves its risk at an extreme. A risk ratio needs no non-cases."""
    words = {"people": "people", "events": "events", "cases": "cases"}
    if fit.options.link_name != "log":
        words["controls"] = f"{fit.scale.control}s"
    return next((word for name, word in words.items() if counts.get(name) == 0), None)


def _refusals(fit: Fit, pair: Sequence[Variable]) -> dict[str, str]:
    if not fit.scale.is_ratio:
        reason = f"This model gives a {fit.scale.name}, so its interaction is the interaction_contrast in .measures."
        return dict.fromkeys(("multiplicative", *ADDITIVE), reason)
    if fit.outcome.kind in ("nominal", "ordinal"):
        reason = (
            "Additive measures compare risks, which these odds ratios do not give. Cut the outcome in two for them."
        )
        return dict.fromkeys(ADDITIVE, reason)
    for variable in (each for each in pair if each.matching):
        reason = (
            f"'{variable.name}' never varies within a matched set, so its own effect is unknown, and with it the joint "
            "effects and the additive measures. Use the multiplicative scale and the effects within strata."
        )
        return dict.fromkeys(ADDITIVE, reason)
    return {}
