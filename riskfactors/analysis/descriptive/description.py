"""Table 1: who was studied."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskfactors.analysis.descriptive.records import Characteristic, Description, GroupSummary
from riskfactors.analysis.refitting import derived_values, require_fit, variant
from riskfactors.arrays import Floats, Integers, Mask
from riskfactors.data.values.columns import as_levels, refuse_stray_words
from riskfactors.data.values.levels import Levels, format_value, positions
from riskfactors.data.values.ordering import unknown_last
from riskfactors.design.identifiers import find_identifiers
from riskfactors.formula.expressions import bind
from riskfactors.formula.factors import Values
from riskfactors.formula.syntax import quote
from riskfactors.formula.transforms import Distribution
from riskfactors.inference.estimates import Test, TestKind
from riskfactors.messages.errors import RiskFactorsError, require_choice
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import Message, Name, Option, People, joined, listing
from riskfactors.model.effects.contrasts import matching_error
from riskfactors.model.fit import Fit
from riskfactors.model.frames import with_notes
from riskfactors.model.hypotheses import test_terms
from riskfactors.model.titles import title_in_a_sentence
from riskfactors.study.sample import Sample, draw_sample

_COLUMNS = ["variable", "level", "group", "n", "percent", "mean", "sd", "median", "q1", "q3", "missing"]
_FEW_STRATA, _PEOPLE_A_STRATUM, _FEW_GROUPS = 20, 10, 8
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
    description = description_of(fit, variables, rows, p_values)
    records = [
        {"variable": each.name, "group": group, **asdict(summary), "p_value": each.p_value}
        for each in description.characteristics
        for line in each.lines
        for group, summary in zip(description.groups, line)
    ]
    table = pd.DataFrame(records, columns=[*_COLUMNS, "p_value"] if p_values else _COLUMNS)
    table.attrs = {"groups": description.groups, "labels": dict(fit.labels)}
    return with_notes(table, [*description.notes, *fit.notes])


def description_of(
    fit: Fit, variables: str | Sequence[str] | None = None, rows: str = "all", p_values: bool = False
) -> Description:
    """What `describe` finds, as records."""
    require_fit(fit, "rf.describe")
    require_choice("rows", rows, ("all", "model"))
    if p_values:
        fit.inference.require_errors("Tests")
    sample = fit.design.sample if rows == "model" else _everyone(fit)
    groups = _groups(fit, sample)
    names = _default_names(fit) if variables is None else [variables] if isinstance(variables, str) else variables
    notes, characteristics = _notes(fit, sample), []
    for name in dict.fromkeys(names):
        if not isinstance(name, str):
            raise RiskFactorsError("{} takes the names of columns, not {!r}.", Option("variables"), name)
        if (values := _values(fit, name, sample, notes)) is None:
            continue
        found = [_summaries(values[group.rows], group.counts, group.weights) for group in groups.values()]
        is_categorical, test = isinstance(values, Levels), None
        if p_values:
            try:
                test = _crude_test(fit, name, is_categorical, rows == "all")
            except RiskFactorsError as error:
                notes.append(Note("description", "{} has no p-value. {}", Name(name), error.message))
        characteristics.append(Characteristic(name, is_categorical, tuple(zip(*found)), test))
    notes += _note_on_tests(fit, characteristics)
    sizes = {name: group.people for name, group in groups.items()}
    return Description(fit.outcome, sizes, tuple(characteristics), p_values, tuple(notes))


class _Group(NamedTuple):
    rows: Integers
    counts: Floats | None
    weights: Floats | None

    @property
    def people(self) -> int:
        return len(self.rows) if self.counts is None else int(self.counts.sum())


def _groups(fit: Fit, sample: Sample) -> dict[str, _Group]:
    if fit.outcome.is_binary:
        masks = {"cases": sample.y == 1, f"{fit.scale.control}s": sample.y == 0}
    elif 0 < len(sample.outcome.levels) <= _FEW_GROUPS:
        masks = {format_value(level): sample.y == i for i, level in enumerate(sample.outcome.levels)}
    else:
        masks = {"overall": np.ones(len(sample), bool)}
    counts, weights = sample.counts, sample.weights
    return {
        name: _Group(
            np.flatnonzero(at), None if counts is None else counts[at], None if weights is None else weights[at]
        )
        for name, at in masks.items()
    }


def _note_on_tests(fit: Fit, characteristics: Sequence[Characteristic]) -> list[Note]:
    """Name the tests that were made: a crude model may be separated when the others are not."""
    tested: dict[TestKind | None, list[Name]] = {}
    for each in characteristics:
        if each.test is not None:
            tested.setdefault(each.test.method, []).append(Name(each.name, bare=True))
    if not tested:
        return []
    usual, *others = sorted(tested, key=lambda kind: -len(tested[kind]))
    sentences = [
        Message("Each p-value is from the {} of the variable alone, by {}.", usual, title_in_a_sentence(fit.title))
    ]
    sentences += [Message("For {}, it is from the {}.", listing(tested[kind]), kind) for kind in others]
    return [Note("description", "{}", joined(sentences))]


def _everyone(fit: Fit) -> Sample:
    source = replace(fit.design.source, complete_on=(), eligible=fit.design.subset)
    outcomes = [bind(code, source.names, source.scope) for code in fit.design.formula.outcome]
    return draw_sample(source, replace(fit.options, strata=None, cluster=None), outcomes, [])


def _notes(fit: Fit, sample: Sample) -> list[Note]:
    notes, people = [], sample.flow.analysed.people
    if people != fit.nobs:
        who = "observations, of which" if fit.outcome.kind == "count" else "people, of whom"
        notes.append(
            Note(
                "description", "The table describes {} {} the model analyses {}.", People(people), who, People(fit.nobs)
            )
        )
    if fit.scale.is_rate and fit.options.offset:
        notes.append(
            Note(
                "description",
                "Each observation counts once, whatever its time at risk and however many people it covers.",
            )
        )
    if fit.options.sampling_weights:
        notes.append(
            Note(
                "description",
                "Counts are unweighted. Percentages, means, standard deviations and quartiles are weighted by {}.",
                Name(fit.options.sampling_weights),
            )
        )
    return notes


def _default_names(fit: Fit) -> list[str]:
    derived = [each for each in fit.variables.values() if each.derived]
    last_column = {each.name: fit.encoding.factors[each.factors[0]].expression.columns[-1] for each in derived}
    sets = fit.options.set_columns
    identifiers = {each.column for each in find_identifiers(fit.design, fit.options)}
    identifiers |= {name for name in sets if not _has_few_strata(fit, name)}
    names = []
    for column in fit.encoding.column_levels:
        names += [column, *(name for name, last in last_column.items() if last == column)]
    return [name for name in (*names, *sets) if name not in identifiers]


def _has_few_strata(fit: Fit, name: str) -> bool:
    """A few large strata are a characteristic, such as an age group; many small ones are only identifiers."""
    strata = int(fit.design.source.groups(name).max()) + 1
    return strata <= _FEW_STRATA and fit.nobs > _PEOPLE_A_STRATUM * strata


def _values(fit: Fit, name: str, sample: Sample, notes: list[Note]) -> Values | None:
    """A column or derived variable on the described rows, missing values included."""
    variable, options = fit.variables.get(name), fit.options
    if variable and variable.derived:
        try:
            analysed = sample is fit.design.sample
            column = fit.design.values(variable) if analysed else derived_values(fit, variable, sample.rows)
        except RiskFactorsError as error:
            template = "{} can be described only for the analysed rows, with {}. {}"
            notes.append(Note("description", template, Name(name), Option("rows", "model"), error.message))
            return None
    else:
        column = sample.take(fit.design.source.column(name))
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        notes.append(Note("description", "{} is a date, described in calendar years.", Name(name)))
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


def _summaries(values: Values, counts: Floats | None, sampling: Floats | None) -> list[GroupSummary]:
    """One group's row for each level, or its one row."""
    mass = sampling if sampling is None or counts is None else sampling * counts
    if isinstance(values, Levels):
        codes, size = values.codes.astype(np.intp) + 1, len(values.labels) + 1
        people = np.bincount(codes, counts, size)
        shares = (people if mass is None else np.bincount(codes, mass, size))[1:]
        percents = 100 * shares / (shares.sum() or np.nan)
        return [
            GroupSummary(int(n), int(people[0]), format_value(label), percent)
            for label, n, percent in zip(values.labels, people[1:], percents)
        ]
    known = ~np.isnan(values)
    n, missing = _people(known, counts), _people(~known, counts)
    if not n:
        return [GroupSummary(n, missing)]
    spread = Distribution(values, counts, sampling).where(known)
    median, q1, q3 = spread.quantiles(_QUARTILES)
    if mass is not None:
        spread = Distribution(values[known], mass[known] * n / mass[known].sum())
    sd = spread.deviation(1) if n > 1 else np.nan
    return [GroupSummary(n, missing, mean=spread.mean(), sd=sd, median=median, q1=q1, q3=q3)]


def _crude_test(fit: Fit, name: str, categorical: bool, all_rows: bool) -> Test:
    if name in fit.encoding.matching or name in fit.options.set_columns:
        raise matching_error(name)
    variable, factors = fit.variables.get(name), fit.encoding.factors
    own = (
        [c for c in variable.factors if variable.derived or len(factors[c].expression.columns) == 1] if variable else []
    )
    codes = own or [f"C({quote(name)})" if categorical else quote(name)]
    model = variant(fit, [(code,) for code in codes], all_rows=all_rows)
    return test_terms(model, model.encoding.terms)
