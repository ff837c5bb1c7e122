"""Which columns a screen takes, and how each is read without keeping it or copying the table."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from glob import has_magic
from typing import Any

from riskfactors.data.names import folded, match_column, no_such_column
from riskfactors.data.request import Wanted, any_spelling
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Name, Option, listing
from riskfactors.study.source import Source


def as_names(exposures: Any) -> list[str]:
    """The names and patterns that were asked for."""
    given = [exposures] if isinstance(exposures, str) else list(exposures) if isinstance(exposures, Iterable) else []
    if not given or not all(isinstance(name, str | int) for name in given):
        raise RiskFactorsError(
            '{} takes a column\'s name, a list of names, or a pattern such as "snp_*".', Option("exposures")
        )
    return [str(name) for name in given]


def asked_for(given: list[str]) -> Wanted:
    """Tells whether a file's column could be among the exposures."""
    is_named, patterns = any_spelling(given), [name for name in given if has_magic(name)]
    return lambda column: is_named(column) or any(fnmatchcase(column, p) or _fits_any_case(column, p) for p in patterns)


def _fits_any_case(column: str, pattern: str) -> bool:
    return fnmatchcase(folded(column), folded(pattern))


def choose(given: list[str], columns: Collection[str], taken: Collection[str]) -> list[str]:
    """Each exposure once, in the order asked for. A column's own name is never a pattern, and patterns skip `taken`."""
    chosen, free = [], [column for column in columns if column not in taken]
    spellings: dict[str, list[str]] = {}
    for column in columns:
        spellings.setdefault(folded(column), []).append(column)
    for name in given:
        if (found := match_column(name, spellings.get(folded(name), ()))) is not None:
            chosen.append(found)
        elif not has_magic(name):
            raise no_such_column(name, columns)
        elif matches := [each for each in free if fnmatchcase(each, name)] or [
            each for each in free if _fits_any_case(each, name)
        ]:
            chosen += matches
        else:
            raise RiskFactorsError(
                "The pattern {!r} matches no column outside the model and the design. The data have {}.",
                name,
                listing(map(Name, columns)),
            )
    return list(dict.fromkeys(chosen))


class Reader:
    """Lends a source with one exposure typed in it at a time.

    pandas copies a table's `attrs` with every column taken from it, and a file's are as long as its list of columns.
    They are therefore kept apart, and each exposure is typed with its own part of them.
    """

    def __init__(self, source: Source) -> None:
        attrs, frame = source.frame.attrs, source.frame.copy(deep=False)
        self.plain_text, self.codes = set(attrs.get("plain_text", ())), attrs.get("codes", {})
        frame.attrs = {}
        self.whole = source
        self.source = replace(source, frame=frame, typed=dict(source.typed))

    @contextmanager
    def holding(self, name: str) -> Iterator[Source]:
        source = self.source
        if name in source.typed:
            yield source
            return
        if name in self.plain_text or name in self.codes:
            alone = source.series(name).to_frame()
            alone.attrs = {"plain_text": {name} & self.plain_text, "codes": {name: self.codes.get(name, {})}}
            Source(alone, source.scope, typed=source.typed, orders=source.orders).column(name)
        try:
            yield source
        finally:
            source.typed.pop(name, None)
