"""Effects by variable and level, rather than by coefficient."""

from collections.abc import Collection, Mapping
from itertools import product
from math import prod
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from riskfactors.arrays import Floats
from riskfactors.data.names import by_matching_column
from riskfactors.design.study import Design
from riskfactors.design.variables import Variable
from riskfactors.errors import RiskFactorsError, listing
from riskfactors.model.contrasts import contrast_rows, find_variable
from riskfactors.model.inference import estimates, interval_kinds
from riskfactors.model.results import Estimate

if TYPE_CHECKING:
    from riskfactors.model.fitted import Fit

MOST_ROWS = 20_000
_LABELS = ["variable", "level", "given", "kind", "people", "cases", "controls", "events", "time", "setting"]


def single_effect(
    fit: "Fit",
    name: str,
    value: Any,
    baseline: Any,
    at: Mapping[str, Any],
    alpha: float,
    interval: str | None,
    outcome: Any,
) -> Estimate:
    variable = find_variable(fit, name)
    if not isinstance(at, Mapping) or name in at:
        raise RiskFactorsError(f"at= takes the values of variables other than '{name}', such as at={{\"age\": 50}}.")
    contrast = contrast_rows(
        fit, variable, [value], [baseline], {other: [given] for other, given in at.items()}, outcome
    )
    return Estimate._make(estimates(fit, contrast, alpha, interval)[0].tolist())


def tidy_effects(fit: "Fit", alpha: float, interval: str | None, per: Mapping[str, float] | None) -> pd.DataFrame:
    """The public table, in which a 0/1 variable has one row, as any numeric variable has."""
    table = effect_table(fit, alpha, interval, per)
    binary = table.variable.isin([name for name, variable in fit.variables.items() if variable.kind == "binary"])
    table.loc[binary, "level"] = "1 vs 0"
    table = table[~(binary & (table.kind == "reference"))].reset_index(drop=True)
    if fit.outcome.kind == "nominal":
        table.insert(0, "outcome", [setting[0][1] for setting in table.setting])
        table["given"] = [_given(setting[1:]) for setting in table.setting]
    unwanted = ["kind", "people"] if fit.outcome.is_binary else ["kind", "cases", "controls"]
    return table.drop(columns=[*unwanted, "events", "time", "setting", "interval"]).rename(
        columns={"estimate": fit.scale.column}
    )


def effect_table(
    fit: "Fit",
    alpha: float = 0.05,
    interval: str | None = None,
    per: Mapping[str, float] | None = None,
    variables: Collection[str] | None = None,
) -> pd.DataFrame:
    """A row for each level or step of each variable, at each setting of its modifiers.

    `kind` is `reference`, `level`, `slope` (per so many units), or `contrast` (two points on a curve).
    `setting` holds what `given` says, as pairs of a modifier's name and its value. In a multinomial model the first
    pair is the outcome's level, `cases` have that level, and `controls` have the reference. `interval` is the
    kind of the row's limits: `wald`, `profile` or `penalised profile`.
    """
    units = check_units(fit, per)
    labels: list[tuple[Any, ...]] = []
    contrasts = [np.empty((0, len(fit.basis)))]
    for variable in fit.variables.values():
        if not variable.matching and (variables is None or variable.name in variables):
            for outcome in fit.outcome.levels[1:] if fit.outcome.kind == "nominal" else [None]:
                rows, contrast = _variable_rows(fit, variable, units.get(variable.name), outcome)
                labels += rows
                contrasts.append(contrast)
    table = pd.DataFrame(labels, columns=_LABELS).astype(dict.fromkeys(_LABELS[:4], "str"))
    stacked = np.vstack(contrasts)
    found = estimates(fit, stacked, alpha, interval)
    found[(table.kind == "reference").to_numpy(), 1:] = np.nan
    table[["estimate", "ci_low", "ci_high", "p_value"]] = found
    profiled = "penalised profile" if fit.method == "firth" else "profile"
    table["interval"] = [kind if kind == "wald" else profiled for kind in interval_kinds(fit, stacked, interval)]
    return table


def check_units(fit: "Fit", per: Mapping[str, float] | None) -> dict[str, float]:
    if not isinstance(per, Mapping | None):
        raise RiskFactorsError('per= takes a dict, such as per={"age": 10}.')
    per = by_matching_column(per or {}, fit.variables)
    for name, unit in per.items():
        if name not in fit.variables or fit.variables[name].levels:
            numeric = [other for other, variable in fit.variables.items() if not variable.levels]
            raise RiskFactorsError(
                f"per= names {listing([name])}, which is not a numeric variable of the model. "
                f"{f'Those are {listing(numeric)}' if numeric else 'It has none'}."
            )
        if not isinstance(unit, Real) or not 0 < abs(unit) < 1e100:
            raise RiskFactorsError(f"per= gives {unit!r} for '{name}'. Give a number other than 0, such as 10.")
    return {name: float(unit) for name, unit in per.items()}


def shown(value: Any) -> str:
    """A value in a label, without an exponent or a needless decimal point."""
    return np.format_float_positional(value, 10, fractional=False, trim="-") if isinstance(value, float) else str(value)


def _given(setting: tuple[tuple[str, Any], ...]) -> str:
    return ", ".join(f"{name} = {shown(value)}" for name, value in setting)


def landmarks(fit: "Fit", variable: Variable) -> list[float]:
    """The quartiles of a numeric variable, rounded for reading. If they coincide, its range stands in for them."""

    def compute() -> list[float]:
        distribution = fit.design.distribution(variable)
        least, *middle, most = distribution.quantiles([0, 0.25, 0.5, 0.75, 1])
        if middle[0] == middle[2]:
            middle = [least, middle[1], most]
        digits = 2 - int(np.floor(np.log10((middle[2] - middle[0]) or 1)))
        return [float(np.clip(round(point, digits), least, most)) for point in middle]

    if variable.name in fit.encoding.dates:
        raise RiskFactorsError(f"'{variable.name}' is a date that enters several terms. Make each a numeric column.")
    return fit.remember(f"landmarks {variable.name}", compute)


def listed_levels(variable: Variable) -> list[int]:
    """The levels in a table's order: the reference first, unless they have an order of their own."""
    order = list(range(len(variable.levels)))
    return order if variable.ordered and len(order) > 2 else sorted(order, key=lambda i: i != variable.reference)


def level_counts(fit: "Fit", variables: list[Variable]) -> Floats:
    """People by the levels of some variables, and last by outcome."""
    key = f"counts {[variable.name for variable in variables]}"
    return np.array(fit.remember(key, lambda: fit.design.cross_tabulate(variables).tolist()))


def level_rates(fit: "Fit", variables: list[Variable]) -> Floats:
    """By the levels of some variables: the events, and the time at risk, which is exp(offset) or else 1 a row."""

    def sums(part: Design) -> Floats:
        time = None if part.offset is None else np.exp(part.offset)
        return np.stack([part.cross_tabulate(variables, of=each).sum(axis=-1) for each in (part.sample.y, time)], -1)

    key = f"rates {[variable.name for variable in variables]}"
    return np.array(fit.remember(key, lambda: np.sum(fit.design.each(sums), axis=0).tolist()))


def _steps(fit: "Fit", variable: Variable, unit: float | None) -> list[tuple[str, str, Any, Any, tuple[int, ...]]]:
    """For each row of a variable: its label, its kind, the two values compared, and its place in the counts."""
    if variable.levels:
        base = variable.levels[variable.reference]
        kinds = ["reference" if i == variable.reference else "level" for i in range(len(variable.levels))]
        return [(shown(variable.levels[i]), kinds[i], variable.levels[i], base, (i,)) for i in listed_levels(variable)]
    if variable.kind == "linear":
        return [(f"per {shown(unit or 1.0)}", "slope", unit or 1.0, 0.0, ())]
    low, middle, high = landmarks(fit, variable)
    value, base = (high, low) if unit is None else (middle + unit, middle)
    return [(f"{shown(value)} vs {shown(base)}", "contrast", value, base, ())]


def _variable_rows(
    fit: "Fit", variable: Variable, unit: float | None, outcome: Any
) -> tuple[list[tuple[Any, ...]], Floats]:
    modifiers = [fit.variables[name] for name in variable.modifiers]
    settings: list[list[tuple[Any, tuple[int, ...]]]] = [
        [(each.levels[i], (i,)) for i in listed_levels(each)] or [(x, ()) for x in dict.fromkeys(landmarks(fit, each))]
        for each in modifiers
    ]
    steps = _steps(fit, variable, unit)
    if (size := len(steps) * prod(map(len, settings))) > MOST_ROWS or size * fit.encoding.width > 10**8:
        raise RiskFactorsError(
            f"'{variable.name}' has {size:,} effects, one for each setting of {listing(variable.modifiers)}: too many "
            "for a table. Ask for the ones you need with odds_ratio(..., at=...)."
        )
    crossed = [each for each in (*modifiers, variable) if each.levels]
    counts, rates = level_counts(fit, crossed), level_rates(fit, crossed) if fit.scale.is_rate else None
    rows, compared = [], []
    for setting in product(*settings):
        pairs = tuple((each.name, value) for each, (value, _) in zip(modifiers, setting))
        pairs = pairs if outcome is None else ((fit.outcome.name, outcome), *pairs)
        given = _given(pairs)
        for level, kind, value, base, place in steps:
            where = (*(i for _, at in setting for i in at), *place)
            cell, rate = counts[where].round().astype(int), (np.nan, np.nan) if rates is None else rates[where]
            if outcome is not None:
                cell = cell[[0, fit.outcome.levels.index(outcome)]]
            split = cell[::-1] if fit.outcome.is_binary or outcome is not None else (np.nan, np.nan)
            rows.append((variable.name, level, given, kind, cell.sum(), *split, *rate, pairs))
            compared.append((value, base, *(value for value, _ in setting)))
    values, baselines, *at = zip(*compared)
    return rows, contrast_rows(fit, variable, values, baselines, dict(zip(variable.modifiers, at)), outcome)
