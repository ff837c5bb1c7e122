"""A fit's effects laid out by variable. The table, the forest plot and the summary all read this one layout."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

from riskfactors.document import numbers
from riskfactors.document.table import Column, Row, RowKind, Table
from riskfactors.present.labels import Labels, Names, names_of
from riskfactors.present.wording import capitalised, interval_name, joined, penalty, plural, with_interval

if TYPE_CHECKING:
    from riskfactors.model.fit import Fit

MOST_LEVELS = 50
# For each kind of interval: the mark of an estimate that has it when its table has another, and what the mark means.
_MARKS = {
    "profile": ("†", "Profile-likelihood limits", ", because the data are sparse"),
    "wald": ("‡", "Wald limits", ""),
    "penalised profile": ("§", "Penalised profile-likelihood limits", ", by Firth's method"),
}


@dataclass(frozen=True)
class Line:
    """A row of the layout. `effect` is a row of the effect frame; a bare heading has none."""

    label: str
    kind: RowKind
    depth: int = 0
    effect: Any = None
    opens: str = ""
    """The variable whose first line this is."""


@dataclass(frozen=True)
class Effects:
    """The effects to show (rows of `model.effects.effect_table`), and what is needed to word them."""

    fit: Fit
    rows: tuple[Any, ...]
    names: Names
    alpha: float
    interval: str
    left_out: tuple[str, ...]

    @property
    def adjusted_for(self) -> list[str]:
        """The variables that adjust one another's effects; none if every variable modifies every other."""
        own = [each for each in self.fit.variables.values() if not each.matching]
        apart = any(other is not each and other.name not in each.modifiers for each in own for other in own)
        return [each.name for each in own] if apart else []

    @property
    def name(self) -> str:
        """What each number is: `adjusted odds ratio`."""
        return f"adjusted {self.fit.scale.name}" if self.adjusted_for else self.fit.scale.name

    @property
    def count_columns(self) -> dict[str, str]:
        """Header by field of the effect frame."""
        fit = self.fit
        if fit.scale.is_rate:
            return (
                {"events": "Events", "time": time_name(fit, self.names)}
                if fit.options.offset
                else {"people": "N", "events": "Total count"}
            )
        if fit.outcome.is_binary:
            return {"cases": "Cases", "controls": f"{capitalised(fit.scale.control)}s"}
        if fit.outcome.kind == "nominal":
            return {
                "cases": "With the level",
                "controls": capitalised(self.names.level(fit.outcome.name, fit.outcome.levels[0])),
            }
        return {"people": "N"}

    @property
    def header(self) -> str:
        return with_interval(self.fit.scale.abbreviation, self.fit, self.alpha)

    def counts(self, line: Line) -> list[str]:
        values = (getattr(line.effect, field, math.nan) for field in self.count_columns)
        return ["" if math.isnan(value) else numbers.count(value) for value in values]

    def estimate(self, effect: Any, prefix: str = "") -> str:
        if effect is None:
            return ""
        if effect.kind == "reference":
            return "1.00 (reference)" if self.fit.scale.is_ratio else "0 (reference)"
        return numbers.estimate(effect.estimate, effect.ci_low, effect.ci_high, self.fit.scale.is_ratio, prefix)

    def _departs(self, effect: Any) -> bool:
        """Whether an estimate's limits are of another kind than the footnote names."""
        if effect is None or math.isnan(effect.ci_low) or self.fit.model.is_linear:
            return False
        usual = "penalised profile" if self.interval == "profile" and self.fit.method == "firth" else self.interval
        return bool(effect.interval != usual)

    def marked(self, effect: Any) -> str:
        """The estimate, with a mark that `key` explains if its limits are of another kind."""
        return self.estimate(effect) + (_MARKS[effect.interval][0] if self._departs(effect) else "")

    def key(self, effects: Iterable[Any], with_p: bool = False) -> list[str]:
        """What the marks on some estimates mean."""
        kinds, key = {effect.interval for effect in effects if self._departs(effect)}, []
        for kind, (mark, limits, cause) in _MARKS.items():
            if kind in kinds:
                test = f" and {'Wald' if kind == 'wald' else 'likelihood-ratio'} p-value" if with_p else ""
                key.append(f"{mark} {limits}{test}{cause}.")
        return key

    @property
    def meaning(self) -> list[str]:
        """What an effect is, where its name does not say."""
        outcome = self.fit.outcome
        name, levels = self.names.prose(outcome.name), [self.names.level(outcome.name, x) for x in outcome.levels]
        if outcome.kind == "ordinal":
            return [
                f"Each odds ratio is for a higher rather than a lower level of {name} (from ‘{levels[0]}’ up to "
                f"‘{levels[-1]}’), and is taken to be the same wherever the levels are divided (proportional odds)."
            ]
        if outcome.kind == "nominal":
            return [f"Each odds ratio is for one level of {name} against ‘{levels[0]}’."]
        if outcome.kind == "continuous":
            return [f"Differences are in {self.names.unit(outcome.name) or f'the units of {name}'}."]
        if self.fit.scale.is_rate and not self.fit.options.offset:
            return ["With no offset, a rate ratio is a ratio of mean counts."]
        return []

    @property
    def footnote(self) -> str:
        scale = self.fit.scale
        limits = f"; CI, {interval_name(self.fit, self.interval)} confidence interval"
        if self.fit.options.is_penalised:
            limits = f", shrunk by {penalty(self.fit)}"
        parts = [f"{scale.abbreviation}, {scale.name}{limits}.", *self.meaning]
        if self.adjusted_for:
            names = joined(list(map(self.names.prose, self.adjusted_for)))
            parts.append(f"{capitalised(plural(self.name))} are from one model with {names}.")
        if any(row.kind == "contrast" for row in self.rows):
            parts.append("Where a variable enters as a curve, the estimate compares the two values shown.")
        return " ".join(parts)

    def level(self, effect: Any) -> str:
        """What an effect is for: a level, a step or a pair of values."""
        if effect.kind == "slope":
            return self.names.step(effect.variable, effect.level.removeprefix("per "))
        return self.names.level(effect.variable, effect.level)

    def by_variable(self) -> Iterator[tuple[str, dict[Any, list[Any]]]]:
        """Each variable's name, and its rows by the setting of its modifiers."""
        for variable, rows in groupby(self.rows, lambda row: row.variable):
            strata: dict[Any, list[Any]] = {}
            for row in rows:
                strata.setdefault(row.setting, []).append(row)
            yield variable, strata

    def lines(self) -> list[Line]:
        return [line for name, strata in self.by_variable() for line in self._lines(name, strata)]

    def _lines(self, name: str, strata: dict[Any, list[Any]]) -> Iterator[Line]:
        rows, label = [row for stratum in strata.values() for row in stratum], self.names[name]
        if len({row.level for row in rows}) == 1:  # a slope or a contrast, which needs no row of its own
            label = f"{self.names.without_unit(name) if rows[0].kind == 'slope' else label}, {self.level(rows[0])}"
            yield Line(label, "heading", 0, strata.get((), [None])[0], name)
            yield from (Line(self.names.setting(row.setting), "level", 1, row) for row in rows if row.setting)
            return
        yield Line(label, "heading", opens=name)
        for setting, stratum in strata.items():
            if setting:
                yield Line(self.names.setting(setting), "heading", 1)
            for row in stratum:
                yield Line(self.level(row), "reference" if row.kind == "reference" else "level", 1 + bool(setting), row)


def time_name(fit: Fit, names: Names) -> str:
    """What exp(offset) is called: the label of the column whose logarithm the offset is."""
    column = re.fullmatch(r"(?:np\.)?log\( *(?:`([^`]+)`|([\w.]+)) *\)", fit.options.offset or "")
    return names[column[1] or column[2]] if column else "exp(offset)"


def effects_of(
    fit: Fit,
    alpha: float = 0.05,
    interval: str | None = None,
    per: Mapping[str, float] | None = None,
    labels: Labels = None,
    variables: Sequence[str] | None = None,
) -> Effects:
    """The effects of the named variables, or else of all that are short enough to list."""
    from riskfactors.model.effects.effect_frame import effect_table

    names = names_of(fit, labels)
    left_out = _too_long(fit, names) if variables is None else {}
    if left_out:
        variables = [name for name in fit.variables if name not in left_out]
    frame = effect_table(fit, alpha=alpha, interval=interval, per=per, variables=variables)
    rows = tuple(frame.itertuples(index=False))
    return Effects(fit, rows, names, alpha, interval or fit.inference.default_interval, tuple(left_out.values()))


def effects_table(effects: Effects) -> Table:
    """Each variable's levels with their counts, estimates, intervals and p-values."""
    tested = not effects.fit.options.is_penalised
    headers = [*effects.count_columns.values(), effects.header, *["p"] * tested]
    rows = tuple(
        Row(
            (
                line.label,
                *effects.counts(line),
                effects.marked(line.effect),
                *[numbers.p_value(getattr(line.effect, "p_value", math.nan))] * tested,
            ),
            line.kind,
            line.depth,
        )
        for line in effects.lines()
    )
    columns = (Column("Variable", "left"), *map(Column, headers))
    footnotes = (effects.footnote, *effects.key(effects.rows, with_p=True), *effects.left_out)
    return Table(capitalised(plural(effects.name)), columns, rows, footnotes)


def _too_long(fit: Fit, names: Names) -> dict[str, str]:
    """The variables that would fill pages, each with the sentence that stands in for it."""
    sizes = {name: len(variable.levels or ()) for name, variable in fit.variables.items()}
    reasons = {}
    for name, variable in fit.variables.items():
        long = [other for other in (name, *variable.modifiers) if sizes.get(other, 0) > MOST_LEVELS]
        if long:
            source = "it has" if long[0] == name else f"its effect varies with {names.prose(long[0])}, which has"
            reasons[name] = f"{names[name]} is in the model but not listed: {source} {sizes[long[0]]:,} levels."
    return reasons
