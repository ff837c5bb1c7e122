"""The outcome's coding. Which value means a case is decided here and nowhere else."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.design.columns import as_levels
from riskfactors.design.factors import Values
from riskfactors.design.levels import Label, Levels, position
from riskfactors.design.plan import Coded
from riskfactors.errors import RiskFactorsError, listing

# Each pair is (case, control).
_PLAIN_PAIRS = [
    ("1", "0"),
    ("true", "false"),
    ("t", "f"),
    ("yes", "no"),
    ("y", "n"),
    ("case", "control"),
    ("cases", "controls"),
    ("case", "non-case"),
    ("case", "noncase"),
    ("positive", "negative"),
    ("pos", "neg"),
    ("present", "absent"),
    ("malignant", "benign"),
]


@dataclass(frozen=True)
class Outcome:
    name: str
    kind: str = "binary"
    levels: tuple[Label, ...] = ()
    """The values that the codes 0, 1, ... stand for: the control's, then the case's."""
    grouped: bool = False
    """The data count cases and controls in two columns, which `levels` names."""

    @property
    def is_binary(self) -> bool:
        return self.kind == "binary"

    @property
    def definition(self) -> str:
        """What is modelled, such as `ill = Y`."""
        if self.grouped:
            return f"cases counted in '{self.levels[1]}', controls in '{self.levels[0]}'"
        return f"{self.name} = {self.levels[1]}" if self.is_binary else self.name


def code_binary(values: Values, name: str, case: Any) -> tuple[Outcome, Floats]:
    """1 for a case and 0 for a control."""
    if isinstance(values, np.ndarray) and case is None and ((values == 0) | (values == 1)).all():
        return Outcome(name, levels=(0, 1)), values.copy()
    column = as_levels(values).used()
    labels = column.labels
    if len(labels) > 2:
        raise RiskFactorsError(
            f"The outcome '{name}' holds {listing(labels)}, and must have two values. {_remedy(column)}"
        )
    if len(labels) == 1:
        raise RiskFactorsError(
            f"The outcome '{name}' is {listing(labels)} on every row. A study needs both cases and controls."
        )
    if isinstance(column, Coded):
        case = _coded_case(column) if case is None else column.label(case)
    at = _plain_case(labels, name) if case is None else position(case, labels, name)
    return Outcome(name, levels=(labels[1 - at], labels[at])), (column.codes == at).astype(float)


def _remedy(column: Levels) -> str:
    counts = np.bincount(column.codes)
    if len(counts) > 8:
        return "Cut it in two in the formula, such as I(x > 10) ~ ..., or choose another family=."
    rare = [f"{listing([column.labels[i]])} ({counts[i]:,} row(s))" for i in np.argsort(-counts, kind="stable")[2:]]
    return f"Correct {', '.join(rare)} or make it missing, or choose another family=."


def _coded_case(column: Coded) -> Label | None:
    """The label of code 1 in a 0/1 outcome, unless a label says otherwise, as 0 "Case" or 1 "Control" does."""
    by_code = {column.coding[label]: label for label in column.labels}
    if by_code.keys() != {0, 1}:
        return None
    zero, one = (str(by_code[code]).casefold() for code in (0, 1))
    return None if any(zero == case or one == control for case, control in _PLAIN_PAIRS) else by_code[1]


def _plain_case(labels: tuple[Label, ...], name: str) -> int:
    words = tuple(str(label).casefold() for label in labels)
    for at in (0, 1):
        if (words[at], words[1 - at]) in _PLAIN_PAIRS:
            return at
    options = " or ".join(f"case={listing([label])}" for label in labels)
    raise RiskFactorsError(f"'{name}' holds {listing(labels)}. Say which means a case: {options}.")


def check_amounts(values: Values, name: str, role: str, whole: bool) -> Floats:
    """Counts or weights: numbers, finite, and not negative. NaN passes, as missing."""
    if isinstance(values, Coded):
        values = values.amounts()
    if isinstance(values, Levels) and not values.is_text:
        values = values.numbers()
    if isinstance(values, Levels) or values.dtype.kind != "f" or values.ndim > 1:
        words = [x for x in getattr(values, "labels", ()) if not str(x).replace(".", "", 1).isdecimal()]
        raise RiskFactorsError(
            f"The {role} '{name}' must be numbers, but hold {listing(words) or 'others'}. Correct them."
        )
    if len(bad := values[(values < 0) | np.isinf(values)]):
        raise RiskFactorsError(f"The {role} '{name}' include {bad[0]:g}. Correct it: none may be negative or infinite.")
    if whole and len(bad := values[values - np.floor(values) > 0]):
        remedy = "Pass weights that are not counts as sampling_weights=." if "weight" in role else "Correct it."
        raise RiskFactorsError(f"The {role} '{name}' include {bad[0]:g}, which is not a whole number. {remedy}")
    return values
