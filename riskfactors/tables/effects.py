"""A fit's effects laid out by variable. The table, the forest plot and the summary all read this one layout."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

from riskfactors.errors import RiskFactorsError, suggestion
from riskfactors.tables import numbers
from riskfactors.tables.table import Column, Row, RowKind, Table
from riskfactors.tables.wording import capitalised, joined, plural

if TYPE_CHECKING:
    from riskfactors.model.fitted import Fit

MOST_LEVELS = 50


@dataclass(frozen=True)
class Line:
    """A row of the layout. `effect` is a row of the effect frame; a bare heading has none."""

    label: str
    kind: RowKind
    depth: int = 0
    effect: Any = None


@dataclass(frozen=True)
class Effects:
    """The effects to show (rows of `model.effects.effect_table`), and what is needed to word them."""

    fit: Fit
    rows: tuple[Any, ...]
    labels: Mapping[str, str]
    alpha: float
    interval: str
    left_out: tuple[str, ...]

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    @property
    def name(self) -> str:
        """What each number is: `adjusted odds ratio`."""
        return f"adjusted {self.fit.scale.name}" if len(self.fit.variables) > 1 else self.fit.scale.name

    @property
    def count_columns(self) -> dict[str, str]:
        """Header by field of the effect frame."""
        return {"cases": "Cases", "controls": "Controls"} if self.fit.outcome.is_binary else {"people": "N"}

    @property
    def header(self) -> str:
        return f"{self.fit.scale.abbreviation} ({numbers.confidence(self.alpha)} CI)"

    def counts(self, line: Line) -> list[str]:
        values = (getattr(line.effect, field, math.nan) for field in self.count_columns)
        return ["" if math.isnan(value) else numbers.count(value) for value in values]

    def estimate(self, effect: Any, prefix: str = "") -> str:
        if effect is None:
            return ""
        if effect.kind == "reference":
            return "1.00 (reference)" if self.fit.scale.is_ratio else "0 (reference)"
        return numbers.estimate(effect.estimate, effect.ci_low, effect.ci_high, self.fit.scale.is_ratio, prefix)

    def by_variable(self) -> Iterator[tuple[str, dict[str, list[Any]]]]:
        """Each variable's label, and its rows by `given`."""
        for variable, rows in groupby(self.rows, lambda row: row.variable):
            strata: dict[str, list[Any]] = {}
            for row in rows:
                strata.setdefault(row.given, []).append(row)
            yield self.label(variable), strata

    def lines(self) -> list[Line]:
        return [line for label, strata in self.by_variable() for line in _variable_lines(label, strata)]


def effects_of(
    fit: Fit,
    alpha: float = 0.05,
    interval: str | None = None,
    per: Mapping[str, float] | None = None,
    labels: Mapping[str, str] | None = None,
    variables: Sequence[str] | None = None,
) -> Effects:
    """The effects of the named variables, or else of all that are short enough to list."""
    from riskfactors.model.effects import effect_table

    names = _labels(fit, labels)
    left_out = _too_long(fit, names) if variables is None else {}
    if left_out:
        variables = [name for name in fit.variables if name not in left_out]
    frame = effect_table(fit, alpha=alpha, interval=interval, per=per, variables=variables)
    rows = tuple(frame.itertuples(index=False))
    return Effects(fit, rows, names, alpha, interval or fit.interval, tuple(left_out.values()))


def effects_table(effects: Effects) -> Table:
    """Each variable's levels with their counts, estimates, intervals and p-values."""
    headers = [*effects.count_columns.values(), effects.header, "p"]
    rows = tuple(
        Row(
            (
                line.label,
                *effects.counts(line),
                effects.estimate(line.effect),
                numbers.p_value(getattr(line.effect, "p_value", math.nan)),
            ),
            line.kind,
            line.depth,
        )
        for line in effects.lines()
    )
    columns = (Column("Variable", "left"), *map(Column, headers))
    return Table(capitalised(plural(effects.name)), columns, rows, (_footnote(effects), *effects.left_out))


def level_of(effect: Any) -> str:
    """What an effect is for: a level, a step or a pair of values."""
    return "per unit" if (effect.kind, effect.level) == ("slope", "per 1") else effect.level


def _footnote(effects: Effects) -> str:
    fit = effects.fit
    profile = "penalised profile-likelihood" if fit.method == "firth" else "profile-likelihood"
    kind = "Wald" if effects.interval == "wald" else profile
    parts = [f"{fit.scale.abbreviation}, {fit.scale.name}; CI, {kind} confidence interval."]
    if len(fit.variables) > 1:
        parts.append(f"Mutually adjusted for {joined([effects.label(name) for name in fit.variables])}.")
    if any(row.kind == "contrast" for row in effects.rows):
        parts.append("Where a variable enters as a curve, the estimate compares the two values shown.")
    return " ".join(parts)


def _variable_lines(label: str, strata: dict[str, list[Any]]) -> Iterator[Line]:
    rows = [row for stratum in strata.values() for row in stratum]
    if len({row.level for row in rows}) == 1:  # a slope or a contrast, which needs no row of its own
        label = f"{label}, {level_of(rows[0])}"
        if list(strata) == [""]:
            yield Line(label, "heading", 0, rows[0])
        else:
            yield Line(label, "heading")
            yield from (Line(row.given, "level", 1, row) for row in rows)
        return
    yield Line(label, "heading")
    for given, stratum in strata.items():
        if given:
            yield Line(given, "heading", 1)
        for row in stratum:
            yield Line(row.level, "reference" if row.kind == "reference" else "level", 2 if given else 1, row)


def _too_long(fit: Fit, labels: Mapping[str, str]) -> dict[str, str]:
    """The variables that would fill pages, each with the sentence that stands in for it."""
    sizes = {name: len(variable.levels or ()) for name, variable in fit.variables.items()}
    reasons = {}
    for name, variable in fit.variables.items():
        long = [other for other in (name, *variable.modifiers) if sizes.get(other, 0) > MOST_LEVELS]
        if long:
            source = (
                "it has" if long[0] == name else f"its effect varies with {labels.get(long[0], long[0])}, which has"
            )
            reasons[name] = (
                f"{labels.get(name, name)} is in the model but not listed: {source} {sizes[long[0]]:,} levels."
            )
    return reasons


def _labels(fit: Fit, labels: Mapping[str, str] | None) -> dict[str, str]:
    if labels is None:
        return dict(fit.labels)
    if not isinstance(labels, Mapping) or not all(isinstance(label, str) for label in labels.values()):
        raise RiskFactorsError("labels= gives each variable the text to show, as in labels={'age': 'Age (years)'}.")
    known = dict.fromkeys([*fit.variables, *fit.terms, fit.outcome.name, *fit.labels])
    for name in labels:
        if name not in known:
            raise RiskFactorsError(
                f"A label is given for {name!r}, which is not in the model. {suggestion(name, known)}"
            )
    return {**fit.labels, **labels}
