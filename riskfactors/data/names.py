"""Which column a name stands for."""

import unicodedata
from collections.abc import Collection, Mapping
from typing import TypeVar

from riskfactors.messages.errors import RiskFactorsError, suggestion
from riskfactors.messages.parts import Message, Name, listing

T = TypeVar("T")

_SHOWN_LETTERS = 200


def numbered(name: str, place: int) -> str:
    """What one of several columns of the same name is called."""
    return f"{name} ({place})"


def folded(name: str) -> str:
    """What is the same in every spelling of a name."""
    return unicodedata.normalize("NFC", name).casefold()


def find_column(name: str, columns: Collection[str]) -> str | None:
    """The column of this name. An accent may be stored as one character or as two."""
    if name in columns or name.isascii():
        return name if name in columns else None
    wanted = unicodedata.normalize("NFC", name)
    return next((column for column in columns if unicodedata.normalize("NFC", column) == wanted), None)


def match_column(name: str, columns: Collection[str]) -> str | None:
    """The column of this name, or else the only one that has it in another letter case."""
    if (found := find_column(name, columns)) is not None:
        return found
    candidates = _candidates(name, columns)
    return candidates[0] if len(candidates) == 1 else None


def _candidates(name: str, columns: Collection[str]) -> list[str]:
    """The columns that have a name in any letter case, or had it before they were numbered."""
    key = folded(name)
    copies = (numbered(key, 1), numbered(key, 2))
    found = [column for column in columns if folded(column) == key or folded(column) in copies]
    repeated = set(copies) <= set(map(folded, found))
    return found if repeated else [column for column in found if folded(column) == key]


def by_matching_column(given: Mapping[str, T], columns: Collection[str]) -> dict[str, T]:
    """An option's entries under the names of their columns. One that matches none, or one taken, stays as it is."""
    entries: dict[str, T] = {}
    for name, entry in given.items():
        found = match_column(name, columns) if isinstance(name, str) else None
        entries[name if found is None or found in given or found in entries else found] = entry
    return entries


def which_column(name: str, columns: Collection[str]) -> Message:
    """A sentence that helps with a name that matches no one column."""
    if len(candidates := _candidates(name, columns)) > 1:
        choices = listing(map(Name, candidates), last="or")
        return Message("More than one column is called {}. Name the one you mean: {}.", Name(name), choices)
    if name[:2] in ("i.", "c.") and match_column(name[2:], columns):
        code = name[2:]  # to be typed, so never shown as its label
        return Message("Stata's i.{} is written C({}), and c.{} is plain {}.", code, code, code, code)
    return Message(suggestion(name, columns))


def no_such_column(name: str, columns: Collection[str]) -> RiskFactorsError:
    if len(_candidates(name, columns)) > 1:
        return RiskFactorsError("{} In a formula, put it in `backticks`.", which_column(name, columns))
    shown = name if len(name) <= _SHOWN_LETTERS else f"{name[:_SHOWN_LETTERS]}..."
    return RiskFactorsError("The data have no column {}. {}", Name(shown), which_column(shown, columns))
