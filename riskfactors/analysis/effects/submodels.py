"""Smaller models of a study, with their effects set row by row beside those of the whole model."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from riskfactors.analysis.refitting import variant
from riskfactors.data.names import by_matching_column
from riskfactors.formula.terms import Product
from riskfactors.formula.variables import Variable
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model.effects.contrasts import find_variable, matching_error
from riskfactors.model.effects.effect_frame import effect_table
from riskfactors.model.effects.summaries import landmarks
from riskfactors.model.fit import Fit

NUMBERS = ["estimate", "ci_low", "ci_high", "p_value"]


def exposure_of(fit: Fit, name: str) -> Variable:
    """The variable that has effects in the fit's table. `x` stands for `bands(x, 4)` if it enters only so."""
    found = find_variable(fit, name)
    variable = next((v for v in fit.variables.values() if v.derived and v.factors == found.factors), None)
    variable = variable or fit.variables.get(found.name, found)
    if variable.matching:
        raise matching_error(variable.name)
    if variable.name not in fit.variables:
        raise RiskFactorsError(f"'{name}' enters the model in several variables. Name one as the formula writes it.")
    return variable


def own_factors(fit: Fit, variable: Variable) -> set[str]:
    """The factors of a variable and of its modifiers: all that its crude model holds."""
    return {code for name in (variable.name, *variable.modifiers) for code in fit.variables[name].factors}


def terms_within(fit: Fit, factors: Collection[str]) -> list[Product]:
    return [term for term in fit.design.formula.terms if all(code in factors for code in term)]


def _effects_like(
    fit: Fit, rows: pd.DataFrame, other: Fit, alpha: float, interval: str | None, per: Mapping[str, float] | None
) -> pd.DataFrame:
    """Another model's effects for one variable's `rows` of the fit's effect table, with the same index."""
    variable = fit.variables[rows.variable.iloc[0]]
    twin = other.variables.get(variable.name)
    moved = RiskFactorsError("On its rows the variable has other levels. Give fixed cut points or levels.")
    if twin is None or twin.kind != variable.kind or not set(variable.levels) <= set(twin.levels):
        raise moved
    # On other rows the default reference and the quartiles may differ, and the same values must be compared.
    other = replace(other, summaries=replace(other.summaries, landmarks=dict(other.summaries.landmarks)))
    if variable.levels:
        other.variables[twin.name] = replace(twin, reference=twin.levels.index(variable.levels[variable.reference]))
    for each in (fit.variables[name] for name in (variable.name, *variable.modifiers)):
        if not each.levels and (each is not variable or each.kind == "curved"):
            other.summaries.landmarks[each.name] = landmarks(fit, each)
    unit = {name: step for name, step in by_matching_column(per or {}, fit.variables).items() if name == variable.name}
    found = effect_table(other, alpha, interval, unit, [variable.name])
    found = rows[["level", "given"]].merge(found, how="left", on=["level", "given"]).set_axis(rows.index)
    if found.kind.isna().any():
        raise moved
    return found


def effects_with(
    fit: Fit,
    terms: list[Product],
    rows: pd.DataFrame,
    subject: str,
    alpha: float,
    interval: str | None,
    per: Mapping[str, float] | None,
    all_rows: bool = False,
) -> tuple[pd.DataFrame, list[str]]:
    """Some `rows` of the fit's effect table as they are under other terms, and what must be said of that `subject`.

    A model that cannot be fitted gives missing values.
    """
    try:
        other = variant(fit, terms, all_rows=all_rows)
        variables = rows.groupby("variable", sort=False)
        found = pd.concat([_effects_like(fit, own, other, alpha, interval, per) for _, own in variables])
    except RiskFactorsError as error:
        missing = pd.DataFrame(np.nan, rows.index, ["people", "cases", "controls", *NUMBERS, "interval"])
        return missing, [f"{subject} gives no estimate. {error}"]
    if other.method == "firth" and fit.options.method != "firth":
        return found, [f"{subject} is separated, so it was fitted by Firth's penalised likelihood."]
    return found, []
