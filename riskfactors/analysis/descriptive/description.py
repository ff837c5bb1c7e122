"""Table 1: who was studied."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.analysis.phrases import a_test
from riskfactors.analysis.refitting import derived_values, require_fit, variant
from riskfactors.arrays import Floats, Mask
from riskfactors.data.values.columns import as_levels, read_groups, refuse_stray_words
from riskfactors.data.values.levels import Levels, format_value, positions
from riskfactors.data.values.ordering import unknown_last
from riskfactors.formula.expressions import bind
from riskfactors.formula.factors import Values
from riskfactors.formula.syntax import quote
from riskfactors.formula.transforms import Distribution
from riskfactors.messages.errors import RiskFactorsError, require_choice
from riskfactors.model.effects.contrasts import matching_error
from riskfactors.model.fit import Fit
from riskfactors.model.hypotheses import test_terms
from riskfactors.study.sample import Sample, draw_sample

_COLUMNS = ["variable", "level", "group", "n", "percent", "mean", "sd", "median", "q1", "q3", "missing"]
_FEW_STRATA, _FEW_GROUPS = 20, 8
_QUARTILES = np.array([0.5, 0.25, 0.75])


def describe(
    fit: Fit, variables: str | Sequence[str] | None = None, *, rows: str = "all", p_values: bool = False
) -> pd.DataFrame:
    """A row for each variable, level and group: cases and controls, up to 8 levels of the outcome, or "overall".

    `n` counts the people at a level, or those with a value of a numeric variable; `percent` is of those with a value.
    variables: the columns to describe. By default, the model's variables, their raw columns and the matching ones.
    rows: "all" for everyone whose outcome is known, or "model" for the analysed rows only.
    p_values: add a test of each variable from its crude model, which has the study's design.
    """
    require_fit(fit, "rf.describe")
    require_choice("rows", rows, ("all", "model"))
    if p_values:
        fit.inference.require_errors("Tests")
    sample = fit.design.sample if rows == "model" else _everyone(fit)
    groups: dict[str, Any] = {"overall": slice(None)}
    if fit.outcome.is_binary:
        groups = {"cases": np.flatnonzero(sample.y == 1), f"{fit.scale.control}s": np.flatnonzero(sample.y == 0)}
    elif 0 < len(sample.outcome.levels) <= _FEW_GROUPS:
        groups = {format_value(level): np.flatnonzero(sample.y == i) for i, level in enumerate(sample.outcome.levels)}
    weights = {
        group: [None if each is None else each[at] for each in (sample.counts, sample.weights)]
        for group, at in groups.items()
    }
    sizes = {group: _people(np.ones(len(sample), bool)[at], weights[group][0]) for group, at in groups.items()}
    names = _default_names(fit) if variables is None else [variables] if isinstance(variables, str) else variables
    notes, records, tests = _notes(fit, sample), [], {}
    for name in dict.fromkeys(names):
        if not isinstance(name, str):
            raise RiskFactorsError(f"variables= takes the names of columns, not {name!r}.")
        if (values := _values(fit, name, sample, notes)) is None:
            continue
        found = [_summaries(values[at], *weights[group]) for group, at in groups.items()]
        records += [{"variable": name, "group": g, **row} for level in zip(*found) for g, row in zip(groups, level)]
        if p_values:
            try:
                tests[name] = _crude_p(fit, name, isinstance(values, Levels), rows == "all")
            except RiskFactorsError as error:
                notes.append(f"'{name}' has no p-value. {error}")
    table = pd.DataFrame(records, columns=_COLUMNS)
    if p_values:
        table["p_value"] = table.variable.map(tests).astype(float)
        kind = a_test(fit).replace("penalised ", "")  # a crude model need not be separated
        notes.append(
            f"Each p-value is from {kind} of the variable alone, by {fit.title.lower().replace('poisson', 'Poisson')}."
        )
    table.attrs = {"notes": notes, "groups": sizes, "labels": dict(fit.labels), "outcome": fit.outcome}
    return table


def _everyone(fit: Fit) -> Sample:
    source = replace(fit.design.source, complete_on=(), eligible=None)
    outcomes = [bind(code, source.names, source.scope) for code in fit.design.formula.outcome]
    return draw_sample(source, replace(fit.options, strata=None, cluster=None), outcomes, [])


def _notes(fit: Fit, sample: Sample) -> list[str]:
    notes, people = [], sample.flow.analysed.people
    if people != fit.nobs:
        who = "observations, of which" if fit.outcome.kind == "count" else "people, of whom"
        notes.append(f"The table describes {people:,} {who} the model analyses {fit.nobs:,}.")
    if fit.scale.is_rate and fit.options.offset:
        notes.append("Each observation counts once, whatever its time at risk and however many people it covers.")
    if sample.weights is not None:
        notes.append(
            "Counts are unweighted. Percentages, means, standard deviations and quartiles are weighted by "
            f"'{fit.options.sampling_weights}'."
        )
    return notes


def _default_names(fit: Fit) -> list[str]:
    derived = [each for each in fit.variables.values() if each.derived]
    last_column = {each.name: fit.encoding.factors[each.factors[0]].expression.columns[-1] for each in derived}
    names = []
    for column in fit.encoding.column_levels:
        names += [column, *(name for name, last in last_column.items() if last == column)]
    for name in fit.options.set_columns:
        # A few large strata are a characteristic, such as an age group; many small ones are only identifiers.
        strata = int(read_groups(fit.design.source.series(name), name).max()) + 1
        if strata <= _FEW_STRATA and fit.flow.analysed.people > 10 * strata:
            names.append(name)
    return names


def _values(fit: Fit, name: str, sample: Sample, notes: list[str]) -> Values | None:
    """A column or derived variable on the described rows, missing values included."""
    variable, options = fit.variables.get(name), fit.options
    if variable and variable.derived:
        try:
            analysed = sample is fit.design.sample
            column = fit.design.values(variable) if analysed else derived_values(fit, variable, sample.rows)
        except RiskFactorsError as error:
            notes.append(f"'{name}' can be described only for the analysed rows, with rows=\"model\". {error}")
            return None
    else:
        column = sample.take(fit.design.source.column(name))
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        notes.append(f"'{name}' is a date, described in calendar years.")
        return 1970 + (column - np.datetime64("1970-01-01")) / np.timedelta64(1, "D") / 365.2425
    order = variable.levels if variable and variable.levels else options.levels.get(name, ())
    if isinstance(column, np.ndarray):
        declared = order or name in options.reference or name in options.set_columns
        missing = np.isnan(column)
        if missing.all() or not (declared or ((column == 0) | (column == 1) | missing).all()):
            return column
    elif name not in fit.encoding.column_levels and not variable:
        refuse_stray_words(column, name)
    levels = as_levels(column).used()
    if not levels.labels:
        return np.full(len(sample), np.nan)
    first = [at for at in positions(order, levels.labels) if at >= 0]
    return unknown_last(levels.keep(list(dict.fromkeys([*first, *range(len(levels.labels))]))))


def _people(among: Mask, counts: Floats | None) -> int:
    return int(among.sum() if counts is None else counts @ among)


def _summaries(values: Values, counts: Floats | None, sampling: Floats | None) -> list[dict[str, Any]]:
    """One group's row for each level, or its one row."""
    mass = sampling if sampling is None or counts is None else sampling * counts
    if isinstance(values, Levels):
        codes, size = values.codes.astype(np.intp) + 1, len(values.labels) + 1
        people = np.bincount(codes, counts, size)
        shares = (people if mass is None else np.bincount(codes, mass, size))[1:]
        percents = 100 * shares / (shares.sum() or np.nan)
        return [
            {"level": format_value(label), "n": int(n), "percent": percent, "missing": int(people[0])}
            for label, n, percent in zip(values.labels, people[1:], percents)
        ]
    known = ~np.isnan(values)
    row: dict[str, Any] = {"level": "", "n": _people(known, counts), "missing": _people(~known, counts)}
    if not row["n"]:
        return [row]
    spread = Distribution(values, counts, sampling).where(known)
    quartiles = spread.quantiles(_QUARTILES)
    if mass is not None:
        spread = Distribution(values[known], mass[known] * row["n"] / mass[known].sum())
    deviation = spread.deviation(1) if row["n"] > 1 else np.nan
    return [row | {"mean": spread.mean(), "sd": deviation} | dict(zip(("median", "q1", "q3"), quartiles))]


def _crude_p(fit: Fit, name: str, categorical: bool, all_rows: bool) -> float:
    if name in fit.encoding.matching or name in fit.options.set_columns:
        raise matching_error(name)
    variable, factors = fit.variables.get(name), fit.encoding.factors
    own = (
        [c for c in variable.factors if variable.derived or len(factors[c].expression.columns) == 1] if variable else []
    )
    codes = own or [f"C({quote(name)})" if categorical else quote(name)]
    model = variant(fit, [(code,) for code in codes], all_rows=all_rows)
    return test_terms(model, model.encoding.terms).p_value
