"""Text that a file declares to be text, though it looks like numbers: "1.1" is not "1.10", and "250" is a code.

Its dtype carries the declaration, so that it survives whatever a user does to the table. It is a Categorical whose
categories have pandas' `string` dtype.
"""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

_LIKE_A_NUMBER = re.compile(r"\s*[-+−]?[.,]?\d[\d., '’\xa0\u202f]*(e[-+]?\d+)?\s*", re.I)
_TEXT = pd.StringDtype("python")


def has_digits_as_text(values: Iterable[Any]) -> bool:
    """Whether some text could be taken for a number."""
    return any(isinstance(value, str) and _LIKE_A_NUMBER.fullmatch(value) for value in values)


def as_declared_text(values: Any) -> pd.Series:
    codes, distinct = pd.factorize(pd.Series(values, copy=False).astype(_TEXT), sort=True)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=_TEXT)))


def kept_as_text(column: pd.Series) -> pd.Series:
    """A column of a file's strings, marked if it would otherwise be taken for numbers."""
    return as_declared_text(column) if has_digits_as_text(column.unique().tolist()) else column


def is_declared_text(dtype: Any) -> bool:
    return isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered and dtype.categories.dtype == _TEXT
