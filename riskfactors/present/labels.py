"""What the reader sees in place of column names, codes and terms."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from riskfactors.data.names import by_matching_column
from riskfactors.data.values.levels import format_value
from riskfactors.messages.errors import RiskFactorsError, suggestion
from riskfactors.messages.parts import Level, Message, Name, Wording
from riskfactors.present.formula_words import function_of, in_words
from riskfactors.present.prose import mid_sentence, split_unit
from riskfactors.present.wording import joined

if TYPE_CHECKING:
    from riskfactors.model.fit import Fit

Setting = Iterable[tuple[str, Any]]
_ANSWERS = {"0": "No", "1": "Yes", "False": "No", "True": "Yes"}
_NOT_A_QUESTION = re.compile(r"(^|[\W_])(sex|gender|group|arm|type|race|site|cent(re|er))$", re.IGNORECASE)
_CLAUSE = re.compile(
    r"^(aged|ever|had|has|is|was|ate|born|used|uses|lives|lived|exposed|worked)\s|\?|, ", re.IGNORECASE
)
_NO_THING = re.compile(
    rf"{_CLAUSE.pattern}|(\w{{2}}ed|smoker|drinker|user|carrier|worker|male|obese|pregnant)$", re.IGNORECASE
)
_NUMBER = r"\d+(?:\.\d+)?"
_AMOUNT = re.compile(rf"[<>≤≥-]?=? ?{_NUMBER}(\+|( to <?|[-–]){_NUMBER})?")
_USAGE = (
    "labels= gives the text to show, as in {'age': 'Age (years)', 'sex': {'label': 'Sex', 1: 'Male', 2: 'Female'}}."
)


@dataclass(frozen=True)
class Names:
    """`names[name]` heads a row or a column; `names.prose(name)` stands in a sentence."""

    labels: Mapping[str, str]
    levels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The text for each level of each variable, by the level as the data have it."""
    phrases: Mapping[str, str] = field(default_factory=dict)
    """The mid-sentence form of labels that were put together from others."""
    against: Mapping[str, Any] = field(default_factory=dict)
    """A multinomial outcome's name, with the level that its others are compared with."""

    def __getitem__(self, name: str) -> str:
        return self.labels.get(name, name)

    def without_unit(self, name: str) -> str:
        return split_unit(self[name])[0]

    def unit(self, name: str) -> str:
        return split_unit(self[name])[1]

    def prose(self, name: str) -> str:
        if name in self.phrases or name not in self.labels:
            return self.phrases.get(name, name)
        label = self.without_unit(name)
        return f"‘{label}’" if _CLAUSE.search(label) else mid_sentence(label)

    def level(self, name: str, value: Any) -> str:
        return self.levels.get(name, {}).get(format_value(value), format_value(value))

    def value(self, name: str, value: Any) -> str:
        """A value in a sentence: `40–79 g/day`, or `‘former’`."""
        text = self.level(name, value)
        return f"{text} {self.unit(name)}".strip() if _AMOUNT.fullmatch(text) else f"‘{text}’"

    def step(self, name: str, size: str) -> str:
        """`per year`, `per 10 mm Hg`, `per unit`."""
        unit = self.unit(name) or "units"
        if size != "1":
            return f"per {size} {unit}"
        return "per " + re.sub(r"^([a-z-]{3,})s\b", r"\1", "inch" if unit in ("in", "inches") else unit)

    def is_yes_or_no(self, name: str) -> bool:
        return sorted(text.lower() for text in self.levels.get(name, {}).values()) == ["no", "yes"]

    def setting(self, setting: Setting) -> str:
        """`Sex: female; Age (years): 50`."""
        versus = {name: f" vs {self.level(name, level)}" for name, level in self.against.items()}
        return "; ".join(f"{self[name]}: {self.level(name, value)}{versus.get(name, '')}" for name, value in setting)

    def where(self, setting: Setting) -> str:
        """`in people without gallbladder disease`, `where age was 50 years`."""
        parts = []
        for name, value in setting:
            noun = name in self.labels and name not in self.phrases and not _NO_THING.search(self[name])
            if name in self.against:
                parts.append(f"for {self.value(name, value)} rather than {self.value(name, self.against[name])}")
            elif noun and self.is_yes_or_no(name):
                parts.append(
                    f"in people {'with' if self.level(name, value).lower() == 'yes' else 'without'} {self.prose(name)}"
                )
            else:
                parts.append(f"where {self.prose(name)} was {self.value(name, value)}")
        return joined(parts).replace(" and in people with", " and with")

    def reason(self, reason: str) -> str:
        """Why rows were excluded."""
        return f"missing {self.prose(reason.removeprefix('missing '))}" if reason.startswith("missing ") else reason

    def reworded(self, note: object) -> str:
        """A note with labels where it cites a variable, as `'name'`, `name = level` or `name: count`."""

        message = note.message if isinstance(note, RiskFactorsError) else note
        if isinstance(message, Message) and not all(isinstance(piece, str) for piece in message.pieces):
            return _Labelled(self)(message)

        def label(found: re.Match[str]) -> str:
            if name := found["counted"]:
                return self.prose(name)
            name = found["quoted"] or found["set"]
            levels = self.levels.get(name, {})
            value = found["is"] or found["equals"] or ""
            value = levels.get(value.strip("'"), value)
            if found["set"]:
                return f"{self.prose(name)} = {value}"
            return f"‘{self.without_unit(name)}’{f' is ‘{value}’' if value else ''}"

        return self._cited.sub(label, str(note)) if self.labels else str(note)

    @cached_property
    def _cited(self) -> re.Pattern[str]:
        def any_of(texts: Iterable[str]) -> str:
            return "|".join(map(re.escape, sorted(set(texts), key=lambda text: (-len(text), text)))) or "(?!)"

        name = any_of(self.labels)
        level = any_of(raw for levels in self.levels.values() for raw, text in levels.items() if raw != text)
        end = r"(?=$|[\s,;)]|\.(?!\d))"
        return re.compile(
            rf"(?<![{{\[(=])'(?P<quoted>{name})'(?: is (?P<is>'(?:{level})'|(?:{level})){end})?"
            rf"|(?<![\w'])(?P<set>{name}) = (?:(?P<equals>{level}){end})?"
            rf"|(?:(?<=\()|(?<=, ))(?P<counted>{name})(?=: \d)"
        )


@dataclass(frozen=True)
class _Labelled(Wording):
    """A message in a report's words."""

    names: Names

    def name(self, part: Name) -> str:
        if part.name not in self.names.labels:
            return super().name(part)
        return self.names.prose(part.name) if part.bare else f"‘{self.names.without_unit(part.name)}’"

    def level(self, part: Level) -> str:
        text = self.names.level(part.variable, part.value)
        if text == format_value(part.value):
            return super().level(part)
        return text if part.bare else f"‘{text}’"


Labels = Names | Mapping[str, Any] | None


def names_of(fit: Fit | Sequence[Fit], labels: Labels = None, dashes: bool = False) -> Names:
    """The data's own labels, overridden by the user's. `dashes` sets bands such as 40-79 with an en dash."""
    if isinstance(labels, Names):
        return labels
    fits = fit if isinstance(fit, Sequence) else [fit]
    texts = {name: text for each in fits for name, text in each.labels.items() if text}
    raw = {name: levels for each in fits for name, levels in each.encoding.column_levels.items() if levels}
    raw |= {name: variable.levels for each in fits for name, variable in each.variables.items() if variable.levels}
    given, chosen = _checked(fits, labels, raw)
    texts |= given
    levels = {
        name: _level_texts(texts.get(name, name), list(map(format_value, each)), dashes) for name, each in raw.items()
    }
    levels |= {name: levels.get(name, {}) | each for name, each in chosen.items()}
    phrases: dict[str, str] = {}
    against = {each.outcome.name: each.outcome.levels[0] for each in fits if each.outcome.kind == "nominal"}
    names = Names(texts, levels, phrases, against)

    def compose(name: str, phrase: str, columns: Sequence[str]) -> None:
        if name not in texts:
            phrases[name] = phrase
            first = next((each for each in columns if phrase.startswith(names.prose(each))), None)
            texts[name] = phrase if first is None else names.without_unit(first) + phrase[len(names.prose(first)) :]

    for each in fits:
        for factor in each.encoding.factors.values():
            expression = factor.expression
            if factor.name in expression.columns or factor.name in texts:
                continue
            phrase = in_words(expression, names.prose)
            if phrase == names.prose(column := expression.columns[0]) and function_of(expression) != "center":
                texts[factor.name], phrases[factor.name] = names[column], phrase
            elif phrase:
                compose(factor.name, phrase, expression.columns)
        for term in each.encoding.terms:
            parts = [each.encoding.factors[code].name for code in term.factors]
            if len(parts) > 1:
                compose(term.name, " × ".join(map(names.prose, parts)), parts)
    return names


def _level_texts(label: str, levels: list[str], dashes: bool) -> dict[str, str]:
    if len(levels) == 2 and set(levels) <= set(_ANSWERS) and not _NOT_A_QUESTION.search(label):
        return {level: _ANSWERS[level] for level in levels}
    if dashes and all(map(_AMOUNT.fullmatch, levels)):
        # Codes such as 10-1 and 10-2 have hyphens too. Bands are told from them by rising without overlap.
        spans = sorted([float(number) for number in re.findall(_NUMBER, level)] for level in levels)
        if all(a <= b for a, b in pairwise(number for span in spans for number in span)):
            return {level: re.sub(r"(?<=\d)-", "–", level) for level in levels}
    return {level: level for level in levels}


def _checked(
    fits: Sequence[Fit], labels: Mapping[str, Any] | None, raw: Mapping[str, Sequence[Any]]
) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
    """The user's labels of variables, and of their levels."""
    if labels is None:
        return {}, {}
    if not isinstance(labels, Mapping):
        raise RiskFactorsError(_USAGE)
    known: dict[str, None] = {}
    for fit in fits:
        columns = [*fit.design.source.names, *fit.design.source.frame.attrs.get("columns", ())] if fit.has_data else []
        factors = [factor.name for factor in fit.encoding.factors.values()]
        known |= dict.fromkeys([*fit.variables, *fit.terms, *factors, fit.outcome.name, *fit.labels, *columns])
        known |= dict.fromkeys([*fit.encoding.column_levels, *fit.options.design_columns])
    texts, levels = {}, {}
    for name, label in by_matching_column(labels, known).items():
        if name not in known:
            raise RiskFactorsError(
                f"A label is given for {name!r}, which is neither a column nor a term. {suggestion(name, known)}"
            )
        entries = (
            {format_value(key): text for key, text in label.items()} if isinstance(label, Mapping) else {"label": label}
        )
        if not all(isinstance(text, str) for text in entries.values()):
            raise RiskFactorsError(f"The label of '{name}' is not text. {_USAGE}")
        if "label" in entries:
            texts[name] = entries.pop("label")
        present = list(map(format_value, raw.get(name, ())))
        for level in entries:
            if any(name in fit.variables for fit in fits) and level not in present:
                raise RiskFactorsError(
                    f"A label is given for {level!r}, which is not a level of '{name}' among the analysed rows. "
                    f"{suggestion(level, ['label', *present])}"
                )
        if entries:
            levels[name] = entries
            texts.setdefault(name, fits[-1].labels.get(name, name))
    return texts, levels
