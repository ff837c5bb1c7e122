"""What is asked of a file's reader, and the rules that every reader shares."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real

from riskfactors.errors import RiskFactorsError, listing, suggestion

Wanted = Callable[[str], bool]
Code = str | float
Missing = Code | Iterable[Code] | Mapping[str, Code | Iterable[Code]]


@dataclass(frozen=True)
class Request:
    """The options of `read`, and which columns to load. A reader honours or refuses each of them."""

    sheet: str | int | None = None
    encoding: str | None = None
    missing: Missing | None = None
    wanted: Wanted | None = None
    row_groups: tuple[int, ...] | None = None
    """The part of a Parquet file to load, when it is one of many pieces."""

    def missing_codes(self, columns: Collection[str]) -> dict[str, frozenset[str]]:
        """The study's own missing-value codes for each column, as they would be typed."""
        if not isinstance(self.missing, Mapping):
            return dict.fromkeys(columns, _codes(self.missing))
        for name in self.missing:
            if name not in columns:
                raise RiskFactorsError(f"missing= names {name!r}, which is not a column. {suggestion(name, columns)}")
        return {name: _codes(self.missing.get(name)) for name in columns}


def require_distinct(names: Iterable[str], source: str) -> None:
    """Refuse a repeated column name, since a formula could mean either column."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise RiskFactorsError(
            f"More than one column of {source} is called {listing(repeated)}. Give each its own name."
        )


def _codes(given: object) -> frozenset[str]:
    if given is None:
        return frozenset()
    codes = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    if not all(isinstance(code, str | Real) for code in codes):
        raise RiskFactorsError(
            f"missing= takes numbers or words, as in [999, 'refused'] or {{'age': 999}}, not {given!r}."
        )
    return frozenset(str(code).strip().removesuffix("" if isinstance(code, str) else ".0") for code in codes)
