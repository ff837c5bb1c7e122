"""Which variables Table 1 has, and their values on the rows that it describes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from riskfactors.analysis.refitting import derived_values
from riskfactors.data.names import match_column
from riskfactors.data.values.columns import as_levels, missing_in, refuse_stray_words
from riskfactors.data.values.levels import Levels, positions
from riskfactors.data.values.ordering import unknown_last
from riskfactors.design.building import build_design
from riskfactors.design.identifiers import find_identifiers
from riskfactors.formula import limits, terms
from riskfactors.formula.expressions import Expression, bind
from riskfactors.formula.factors import Values
from riskfactors.formula.syntax import quote
from riskfactors.formula.variables import Variable
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import Name, Option
from riskfactors.model.effects.comparisons import listed_levels
from riskfactors.model.fit import Fit
from riskfactors.study.measurements import check_codes
from riskfactors.study.plan import Plan
from riskfactors.study.sample import Sample, draw_sample
from riskfactors.study.source import Source

_FEW_STRATA, _PEOPLE_A_STRATUM = 20, 10


def everyone(fit: Fit) -> Sample:
    """All who are eligible and whose outcome is known, whatever else they lack."""
    source, plan = _unrestricted(fit)
    return draw_sample(
        source, plan, [bind(code, source.names, source.scope) for code in fit.design.formula.outcome], []
    )


def _unrestricted(fit: Fit) -> tuple[Source, Plan]:
    source = replace(fit.design.source, complete_on=(), eligible=fit.design.subset)
    units = fit.options.unit_columns if fit.options.is_survey else ()
    return source, replace(fit.options, strata=None, cluster=list(units) or None, id=None)


def columns_in(fit: Fit, right_side: str) -> list[str]:
    """The columns that the right side of a formula uses."""
    source = fit.design.source
    if column := match_column(right_side, source.all_names):
        return [column]
    codes = terms.parse(f"outcome ~ {right_side}").factors
    return [column for code in codes for column in bind(code, source.all_names, source.scope).columns]


def default_names(models: Sequence[Fit], columns: Iterable[str] = ()) -> list[str]:
    """The models' variables and their raw columns, some further columns, and the matching variables."""
    fit, names, identifiers = models[0], [], _declared_identifiers(models[0])
    for model in models:
        derived = [each for each in model.variables.values() if each.derived]
        last_column = {each.name: model.encoding.factors[each.factors[0]].expression.columns[-1] for each in derived}
        found = find_identifiers(model.design, model.options)
        identifiers |= {each.column for each in found} | {each.factor for each in found if each.is_shown}
        for column in model.encoding.column_levels:
            names += [column, *(name for name, last in last_column.items() if last == column)]
    names += [*columns, *fit.options.matching_columns, *fit.options.set_columns]
    return [name for name in dict.fromkeys(names) if name not in identifiers]


def _declared_identifiers(fit: Fit) -> set[str]:
    """A few large strata or clusters are a characteristic, such as an age group; many small ones are identifiers."""
    options = fit.options
    found = {options.id} if options.id else set()
    for name in (*options.set_columns, *options.cluster_columns):
        groups = int(fit.design.source.groups(name).max()) + 1
        is_measure = name in options.matching_columns or (name in fit.variables and not fit.variables[name].levels)
        if not is_measure and (groups > _FEW_STRATA or fit.nobs <= _PEOPLE_A_STRATUM * groups):
            found.add(name)
    return found


def _identifier_error(name: str) -> RiskFactorsError:
    return RiskFactorsError(
        "So few rows share each value of {} that it could identify people. Leave it out of Table 1, or group it.",
        Name(name),
    )


@dataclass(frozen=True)
class Reader:
    """Reads columns and terms on the described rows, missing values included."""

    models: Sequence[Fit]
    """The described fit, and any others of its study whose cut points and levels the table must share."""
    sample: Sample
    notes: list[Note]
    terms: list[Expression] = field(default_factory=list)
    """Those that have been asked for."""

    @property
    def fit(self) -> Fit:
        return self.models[0]

    @cached_property
    def _identifiers(self) -> set[str]:
        return _declared_identifiers(self.fit)

    def resolved(self, given: object) -> dict[str, Expression | None]:
        """The name of a column, or of a term with its expression. A spline stands for its column."""
        if not isinstance(given, str):
            raise RiskFactorsError("Table 1 takes the names of columns or terms, not {!r}.", given)
        source = self.fit.design.source
        if column := match_column(given, source.all_names):
            return {column: None}
        known = (factor for model in self.models for factor in model.encoding.factors.values())
        own = next((factor.expression for factor in known if factor.name == given), None)
        expression = own or bind(given, source.all_names, source.scope)
        if not expression.columns:
            raise RiskFactorsError("{} uses no column, so there is nothing to describe.", Name(given))
        if expression.bare_column or expression.function in ("rcs", "bs", "cr", "cc", "poly"):
            return dict.fromkeys(expression.columns)
        self.terms.append(expression)
        return {expression.name: expression}

    def values(self, name: str, expression: Expression | None) -> Values | None:
        """None, with a note, for a variable that has values only on the analysed rows."""
        if name in self._identifiers:
            raise _identifier_error(name)
        model = next((each for each in self.models if name in each.variables), self.fit)
        variable, options = model.variables.get(name), self.fit.options
        order = [variable.levels[at] for at in listed_levels(variable)] if variable else []
        if variable and variable.derived:
            if (column := self._derived(model, variable)) is None:
                return None
        elif expression:
            column = self._term(expression)
        else:
            column = self.sample.take(self.fit.design.source.column(name))
        if isinstance(column, np.ndarray) and column.dtype.kind == "M":
            self.notes.append(Note("description", "{} is a date, described in calendar years.", Name(name)))
            return 1970 + (column - np.datetime64("1970-01-01")) / np.timedelta64(1, "D") / 365.2425
        order = order or list(options.levels.get(name, ()))
        is_coded = order or name in options.reference or (expression and expression.bare_column and expression.function)
        if not variable and not is_coded and name not in (*model.encoding.column_levels, *options.design_columns):
            source = self.fit.design.source
            self.notes.extend(check_codes(expression or bind(quote(name), (name,), source.scope), source, self.sample))
        if isinstance(column, np.ndarray):
            is_set = name in options.set_columns and len(np.unique(column)) <= _FEW_STRATA
            missing = np.isnan(column)
            is_binary = ((column == 0) | (column == 1) | missing).all()
            if missing.all() or not (order or name in options.reference or is_set or is_binary):
                return column
        elif not (name in model.encoding.column_levels or variable or expression):
            refuse_stray_words(column, name)
        return self._in_order(name, as_levels(column).used(), order)

    def _in_order(self, name: str, levels: Levels, order: Sequence[Any]) -> Values:
        size = len(levels.labels)
        if not size:
            return np.full(len(self.sample), np.nan)
        known = levels.codes >= 0
        people = known.sum() if self.sample.counts is None else self.sample.counts @ known
        if self.sample.outcome.kind != "count" and size >= limits.MANY_VALUES and people <= 2 * size:
            raise _identifier_error(name)
        first = [at for at in positions(order, levels.labels) if at >= 0]
        ordered = levels.keep(list(dict.fromkeys([*first, *range(size)])))
        return ordered if first else unknown_last(ordered)

    def _derived(self, model: Fit, variable: Variable) -> Values | None:
        try:
            if self.sample is model.design.sample and model.design.imputed_rows(variable) is None:
                return model.design.values(variable)
            return derived_values(model, variable, self.sample.rows)
        except RiskFactorsError as error:
            template = "{} can be described only for the analysed rows, with {}. {}"
            self.notes.append(
                Note("description", template, Name(variable.name), Option("rows", "model"), error.message)
            )
            return None

    def _term(self, expression: Expression) -> Values:
        """A term as a model learnt it, or else as a model of it alone would."""
        source, plan = _unrestricted(self.fit)
        design = next((each.design for each in self.models if expression.code in each.encoding.factors), None)
        if design is None:
            formula = replace(self.fit.design.formula, intercept=True).with_terms([(expression.code,)])
            design = build_design(formula, source, plan, is_refit=True)
        factor = design.encoding.factors[expression.code]
        for held in find_identifiers(design, self.fit.options):
            if held.is_shown and held.factor == factor.name:
                raise _identifier_error(held.column)
        if factor.width > 1:
            raise RiskFactorsError("{} has several columns. Describe its variable instead.", Name(factor.name))
        columns = {name: self.sample.take(source.column(name)) for name in expression.columns}
        gaps = [missing for missing in map(missing_in, columns.values()) if missing is not None]
        known = ~np.any([np.zeros(len(self.sample), bool), *gaps], axis=0)
        found, at = factor.values({name: column[known] for name, column in columns.items()}), np.cumsum(known) - 1
        if isinstance(found, Levels):
            return replace(found, codes=np.where(known, found.codes[at], -1))
        return np.where(known, found[at], np.nan)
