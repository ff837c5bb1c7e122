"""Two exposures together, on the multiplicative and the additive scale (Knol and VanderWeele 2012)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.analysis.phrases import name_of_test, settings_text
from riskfactors.analysis.variants import require_fit, variant
from riskfactors.arrays import Floats
from riskfactors.design.formula import Product
from riskfactors.design.levels import position
from riskfactors.design.syntax import quote
from riskfactors.design.variables import Variable
from riskfactors.errors import RiskFactorsError, listing
from riskfactors.model import hypotheses, inference
from riskfactors.model.contrasts import find_variable, model_rows
from riskfactors.model.effects import landmarks, level_counts, listed_levels, shown
from riskfactors.model.fitted import Fit
from riskfactors.model.printing import Printable
from riskfactors.model.results import Estimate, Test
from riskfactors.model.tails import wald_estimate

_NONE = Estimate(np.nan, np.nan, np.nan, np.nan)
_ADDITIVE = ("reri", "attributable_proportion", "synergy_index")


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
    recode: bool = True,
    alpha: float = 0.05,
    interval: str | None = None,
) -> Interaction:
    """The joint effects of two variables, and their interaction on both scales. The product is added if it is lacking.

    `values={"age": (50, 60)}` chooses the levels or numbers compared, the unexposed first; a numeric variable is
    otherwise compared at its quartiles. `at` sets any third variable that modifies either. Unless `recode` is false,
    the combination with the lowest risk becomes the joint reference (Knol and others 2011).
    """
    require_fit(fit, "interaction")
    fit.require_errors("Measures of interaction")
    values, at = {} if values is None else values, {} if at is None else at
    if not isinstance(values, Mapping) or not set(values) <= {a, b}:
        raise RiskFactorsError(f"values= takes a dict with the values to compare of {listing([a, b], last='or')}.")
    if not isinstance(at, Mapping) or a in at or b in at:
        raise RiskFactorsError(f"at= takes a dict with the values of variables other than {listing([a, b])}.")
    model, notes = _with_product(fit, a, b)
    first, second = pair = find_variable(model, a), find_variable(model, b)
    (xs, i0), (ys, j0) = (_compared(model, each, values.get(name)) for each, name in zip(pair, (a, b)))
    cells = list(product(range(len(xs)), range(len(ys))))
    settings = {name: [value] * len(cells) for name, value in at.items()}
    settings |= {first.name: [xs[i] for i, _ in cells], second.name: [ys[j] for _, j in cells]}
    both = replace(first, terms=tuple(dict.fromkeys(first.terms + second.terms)))
    rows = model_rows(model, both, settings).reshape(len(xs), len(ys), -1)
    x_labels, y_labels = list(map(shown, xs)), list(map(shown, ys))

    refusals = _refusals(model, pair)
    if recode and "reri" not in refusals:
        risks = rows @ model.basis @ model.theta
        if risks.min() < risks[i0, j0] - 1e-9:
            i0, j0 = cells[int(risks.argmin())]
            notes.append(
                f"The joint reference was recoded to {first.name} = {x_labels[i0]} and {second.name} = {y_labels[j0]}, "
                "which has the lowest risk: additive measures mislead when a factor is protective."
            )
    columns = [model.scale.column, *Estimate._fields[1:]]

    def effects(contrasts: Sequence[Floats]) -> pd.DataFrame:
        found = inference.estimates(model, np.array(contrasts), alpha, interval)
        found[~np.any(contrasts, axis=1), 1:] = np.nan
        return pd.DataFrame(found, columns=columns)

    table = pd.DataFrame([(x_labels[i], y_labels[j]) for i, j in cells], columns=["a", "b"])
    table = table.join(_counts(model, pair, (xs, ys), at)).join(effects([rows[c] - rows[i0, j0] for c in cells]))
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
        each = _measures(model, corners, "reri" not in refusals, alpha, interval)
        found += [(x_labels[i], y_labels[j], name, *estimate) for name, estimate in each.items()]
    measures = pd.DataFrame(found, columns=["a", "b", "measure", *Estimate._fields])

    shared = [term for term in first.terms if term in second.terms]
    test = hypotheses.joint_test(model, hypotheses.restriction(model, shared))
    notes += dict.fromkeys(refusals.values())
    if at:
        notes.append(f"Effects are at {settings_text(at)}. The test covers every product of the two variables.")
    if measures.value.isna().any():
        notes.append("The synergy index is undefined unless both the joint and the summed separate effects raise risk.")
    notes += [str(note) for note in model.notes]
    reference = x_labels[i0], y_labels[j0]
    name = name_of_test(model)
    return Interaction(
        model, first.name, second.name, reference, table, within, measures, test, name, alpha, refusals, tuple(notes)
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


def _compared(fit: Fit, variable: Variable, given: Any) -> tuple[list[Any], int]:
    """The values of a variable in the table, and the place of its reference among them."""
    if given is None and variable.levels:
        order = listed_levels(variable)
        return [variable.levels[i] for i in order], order.index(variable.reference)
    if given is None:
        return landmarks(fit, variable)[::2], 0
    chosen = list(given) if np.ndim(given) == 1 else []
    if variable.levels:
        chosen = [variable.levels[position(value, variable.levels, variable.name)] for value in chosen]
    if len(chosen) < 2 or len(set(chosen)) < len(chosen):
        raise RiskFactorsError(f"values= needs two or more different values of '{variable.name}', the unexposed first.")
    return chosen, 0


def _counts(fit: Fit, pair: Sequence[Variable], values: Sequence[list[Any]], at: Mapping[str, Any]) -> pd.DataFrame:
    """The people in each combination, at the chosen levels of any modifier. A point on a numeric scale has none."""
    names = ["controls", "cases"] if fit.outcome.is_binary else ["people"]
    if not all(each.levels for each in pair):
        return pd.DataFrame(np.nan, range(len(values[0]) * len(values[1])), names[::-1])
    modifiers = {name for each in pair for name in each.modifiers}
    fixed = [each for name, each in fit.variables.items() if name in at and name in modifiers and each.levels]
    counts = level_counts(fit, [*fixed, *pair])[tuple(position(at[v.name], v.levels, v.name) for v in fixed)]
    counts = counts[np.ix_(*([each.levels.index(x) for x in xs] for each, xs in zip(pair, values)))]
    counts = counts if fit.outcome.is_binary else counts.sum(axis=-1)
    return pd.DataFrame(counts.reshape(-1, len(names)).round().astype(int), columns=names)[names[::-1]]


def _refusals(fit: Fit, pair: Sequence[Variable]) -> dict[str, str]:
    if not fit.scale.is_ratio:
        reason = f"This model gives a {fit.scale.name}, so its interaction is the interaction_contrast in .measures."
        return dict.fromkeys(("multiplicative", *_ADDITIVE), reason)
    if fit.outcome.kind in ("nominal", "ordinal"):
        reason = (
            "Additive measures compare risks, which these odds ratios do not give. Cut the outcome in two for them."
        )
        return dict.fromkeys(_ADDITIVE, reason)
    for variable in (each for each in pair if each.matching):
        reason = (
            f"'{variable.name}' never varies within a matched set, so its own effect is unknown, and with it the joint "
            "effects and the additive measures. Use the multiplicative scale and the effects within strata."
        )
        return dict.fromkeys(_ADDITIVE, reason)
    return {}


def _measures(fit: Fit, corners: Floats, additive: bool, alpha: float, interval: str | None) -> dict[str, Estimate]:
    """From the contrasts with the joint reference of both exposures, of the first alone and of the second alone."""
    both, first, second = corners
    departure = Estimate._make(inference.estimates(fit, (both - first - second)[None], alpha, interval)[0].tolist())
    found = {"multiplicative" if fit.scale.is_ratio else "interaction_contrast": departure}
    if additive:
        found["reri"] = _mover(fit, corners, alpha, interval)
        found["attributable_proportion"] = _mover(fit, np.array([-both, first - both, second - both]), alpha, interval)
        found["synergy_index"] = _synergy(fit, corners, alpha)
    return found


def _mover(fit: Fit, contrasts: Floats, alpha: float, interval: str | None) -> Estimate:
    """One, plus the first ratio, less the other two. Its limits are recovered from those of the ratios (Zou 2008)."""
    signs, internal = np.array([1, -1, -1]), contrasts @ fit.basis
    errors = inference.standard_errors(fit, internal)
    with np.errstate(all="ignore"):
        correlation = np.nan_to_num(internal @ fit.covariance @ internal.T / np.outer(errors, errors))
        parts = signs * np.exp(internal @ fit.theta)
        ends = np.sort(signs[:, None] * np.exp(inference.limits(fit, contrasts, alpha, interval)), axis=1)
        below, above = (np.sqrt(gap @ correlation @ gap) for gap in signs * np.abs(ends.T - parts))
    value = 1 + parts.sum()
    return Estimate(float(value), float(value - below), float(value + above), np.nan)


def _synergy(fit: Fit, corners: Floats, alpha: float) -> Estimate:
    """With limits by the delta method on its logarithm (Hosmer and Lemeshow 1992)."""
    internal = corners @ fit.basis
    ratios = np.exp(internal @ fit.theta)
    joint, separate = ratios[0] - 1, ratios[1] + ratios[2] - 2
    if min(joint, separate) <= 1e-9:
        return _NONE
    gradient = ratios / [joint, -separate, -separate] @ internal
    return wald_estimate(np.log(joint / separate), inference.standard_errors(fit, gradient[None])[0], alpha)
