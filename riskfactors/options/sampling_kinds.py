"""The kinds of value that risk-set sampling takes."""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Name, Option
from riskfactors.options import kinds


def _typed_calipers(text: str) -> dict[str, float]:
    """`sex,born=2`."""
    pairs = (each.partition("=") for each in kinds.comma_separated(text))
    return {name.strip(): float(width) if sign else 0 for name, sign, width in pairs}


def _calipers(name: str, value: Any) -> dict[str, float]:
    is_dict = isinstance(value, Mapping)
    columns = kinds.COLUMN_LIST.checked(name, list(value) if is_dict else value)
    widths = {column: value[column] if is_dict else 0 for column in columns}
    for column, width in widths.items():
        if isinstance(width, bool) or not isinstance(width, Real) or not 0 <= float(width) < math.inf:
            raise RiskFactorsError(
                "The caliper of {} must be a number: 0 to match exactly, or the greatest difference (for dates, in "
                "days). It is {!r}.",
                Name(column),
                width,
            )
    return {column: float(width) for column, width in widths.items()}


def _controls(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise RiskFactorsError("{} must be a whole number of controls for each case, such as 4.", Option(name, value))
    return int(value)


CALIPERS = replace(kinds.NAMES, from_text=_typed_calipers, checked=_calipers)
CONTROLS = replace(kinds.WHOLE_NUMBER, checked=_controls)
