"""The kinds of value in a paper's plan, some of which are tables inside tables."""

import tomllib
from dataclasses import replace
from typing import Any

from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import excerpt
from riskfactors.options import kinds
from riskfactors.options.kinds import NUMBER, TEXT, Kind, either, list_of, table_of

STEPS = ("sd", "iqr", "doubling")
_LONGEST_TABLE = 10_000
"""In characters. The time to read a dotted key grows with the square of its length."""


def _terms(text: str) -> list[str]:
    """Names between commas. A comma inside brackets, as in `bands(age, 4)`, parts nothing."""
    terms, parts, depth = list[str](), list[str](), 0
    for part in kinds.comma_separated(text):
        parts.append(part)
        depth += part.count("(") - part.count(")")
        if depth <= 0:
            terms.append(", ".join(parts))
            parts, depth = [], 0
    return terms + parts


def _step(text: str) -> float | str:
    try:
        return text if text in STEPS else float(text)
    except ValueError:
        raise RiskFactorsError("It needs a number, or sd, iqr or doubling, not {!r}.", excerpt(text)) from None


def _text_or_table(text: str) -> Any:
    """What stands in braces is a table, written as in a study file."""
    if not (text.startswith("{") and text.endswith("}")):
        return text
    if len(text) > _LONGEST_TABLE:
        raise RiskFactorsError("It is over {:,} characters long. Put it in a study file.", _LONGEST_TABLE)
    try:
        return tomllib.loads(f"table = {text}")["table"]
    except (ValueError, RecursionError):
        raise RiskFactorsError(
            'Cannot read {}. Write it as in a study file: {{ name = "text", other = [1, 2] }}.', excerpt(text)
        ) from None


def _scores(text: str) -> Any:
    if text == "median" or text.startswith("{"):
        return _text_or_table(text)
    return [float(each) for each in kinds.comma_separated(text)]


def _or_table(kind: Kind) -> Kind:
    return replace(kind, from_text=_text_or_table)


VARIABLES = replace(kinds.NAMES, from_text=_terms)
STEP = Kind('a number, "sd", "iqr" or "doubling"', lambda value: NUMBER.is_written(value) or value in STEPS, _step)
LABELS = _or_table(kinds.LABELS)
DERIVATIONS = _or_table(kinds.DERIVATIONS)
CHANGES = _or_table(table_of(Kind('{ exclude = "...", formula = "..." }', lambda value: isinstance(value, dict))))
_SPACING = either(list_of(NUMBER), table_of(NUMBER))
SCORES = replace(either(TEXT, either(_SPACING, table_of(either(TEXT, _SPACING)))), from_text=_scores)
