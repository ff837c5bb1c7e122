"""The outcome's coding. Which value means a case is decided here and nowhere else."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.design.columns import as_levels, refuse_stray_words
from riskfactors.design.factors import Values, is_binary
from riskfactors.design.levels import Label, Levels, in_given_order, plain, position, positions
from riskfactors.design.plan import Coded, Plan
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
_WELL = ("control", "controls", "healthy")
MOST_OUTCOME_LEVELS = 50


@dataclass(frozen=True)
class Outcome:
    name: str
    kind: str = "binary"
    """`binary`, `count`, `continuous`, `nominal` or `ordinal`."""
    levels: tuple[Label, ...] = ()
    """The values that the codes 0, 1, ... stand for, the control's or the reference first."""
    grouped: bool = False
    """The data count cases and controls in two columns, which `levels` names."""
    variance: float = 1.0
    """That of a continuous outcome, which sets the scale that the solver works on."""

    @property
    def equations(self) -> int:
        """How many sets of coefficients the model has."""
        return len(self.levels) - 1 if self.kind == "nominal" else 1

    @property
    def is_binary(self) -> bool:
        return self.kind == "binary"

    @property
    def definition(self) -> str:
        """What is modelled, such as `ill = Y`."""
        if self.grouped:
            return f"cases counted in '{self.levels[1]}', controls in '{self.levels[0]}'"
        if self.kind == "nominal":
            return f"{self.name}, each level against {self.levels[0]}"
        if self.kind == "ordinal":
            return f"{self.name}, from lowest to highest: {', '.join(map(str, self.levels))}"
        return f"{self.name} = {self.levels[1]}" if self.is_binary else self.name


def code_outcome(values: Values, name: str, plan: Plan, counted: bool = True) -> tuple[Outcome, Floats]:
    """The outcome as numbers. A model of counts or means may be given a binary one too.

    `counted` is false if the values only show what the outcome can be, and not how often.
    """
    kind = plan.outcome_kind
    if kind in ("nominal", "ordinal"):
        return _code_levels(as_levels(values), name, plan)
    if kind == "binary" or plan.case is not None or _is_two_valued(values):
        return code_binary(values, name, plan.case, counted)
    if kind == "count":
        return Outcome(name, kind), check_amounts(values, name, "counts", whole=True).copy()
    if isinstance(values, Levels) and not isinstance(values, Coded) and values.is_text:
        refuse_stray_words(values, name)
        raise RiskFactorsError(
            f"The outcome '{name}' holds {listing(values.labels)}, not numbers. "
            'Use family="multinomial" or family="ordinal".'
        )
    numbers = values.amounts() if isinstance(values, Coded) else values
    numbers = numbers.numbers() if isinstance(numbers, Levels) else numbers.copy()
    return Outcome(name, kind, variance=float(numbers.var()) or 1.0), numbers


def _is_two_valued(values: Values) -> bool:
    return values.present().sum() <= 2 if isinstance(values, Levels) else is_binary(values)


def recode(outcome: Outcome, values: Values) -> Floats:
    """A partition's outcome, by the coding of the whole. A level that no analysed row has may be any code."""
    if not outcome.levels:
        numbers = values.numbers() if isinstance(values, Levels) else values
        return check_amounts(numbers, outcome.name, "counts", whole=True) if outcome.kind == "count" else numbers
    if outcome.levels == (0, 1) and isinstance(values, np.ndarray):
        return values
    column = as_levels(values)
    return np.maximum(positions(column.labels, outcome.levels), 0.0)[column.codes]


def _code_levels(column: Levels, name: str, plan: Plan) -> tuple[Outcome, Floats]:
    label = column.label if isinstance(column, Coded) else lambda value: value
    if name in plan.levels:
        column = in_given_order(column, list(map(label, plan.levels[name])), name)
    column = column.used()
    count = len(column.labels)
    if count > MOST_OUTCOME_LEVELS:
        raise RiskFactorsError(
            f"The outcome '{name}' has {count:,} values, over the limit of {MOST_OUTCOME_LEVELS}. "
            'Group them with bands(), or use family="gaussian".'
        )
    if plan.outcome_kind == "ordinal":
        if name in plan.reference:
            raise RiskFactorsError(f"An ordinal outcome has no reference. Give the order of '{name}' with levels=.")
        if not column.ordered and not isinstance(column, Coded):
            raise RiskFactorsError(
                f"An ordinal outcome needs an order, and the levels of '{name}' ({listing(column.labels)}) have none. "
                f"List them from lowest to highest with levels={{{name!r}: [...]}}."
            )
    elif name in plan.reference:
        first = position(label(plan.reference[name]), column.labels, name)
        column = column.keep(sorted(range(count), key=lambda i: i != first))
    elif name not in plan.levels and not column.ordered:
        column = column.keep(sorted(range(count), key=lambda i: str(column.labels[i]).casefold() not in _WELL))
    return Outcome(name, plan.outcome_kind, column.labels), column.codes.astype(float)


def on_analysed_rows(outcome: Outcome, y: Floats, plan: Plan) -> tuple[Outcome, Floats]:
    """Drop the levels that no analysed row has, and refuse an outcome that does not vary."""
    if outcome.is_binary:
        return outcome, y
    if y.min() == y.max() and (outcome.kind != "count" or not y[0]):
        value = outcome.levels[int(y[0])] if outcome.levels else plain(y[0])
        raise RiskFactorsError(f"The outcome '{outcome.name}' is {listing([value])} on every analysed row. Check it.")
    if not outcome.levels:
        return outcome, y
    column = Levels(y.astype(np.intp), outcome.levels).used()
    if outcome.name in plan.reference:
        position(outcome.levels[0], column.labels, outcome.name)
    return replace(outcome, levels=column.labels), column.codes.astype(float)


def code_binary(values: Values, name: str, case: Any, counted: bool = True) -> tuple[Outcome, Floats]:
    """1 for a case and 0 for a control."""
    if isinstance(values, np.ndarray) and case is None and is_binary(values):
        return Outcome(name, levels=(0, 1)), values.copy()
    column = as_levels(values).used()
    labels = column.labels
    if len(labels) > 2:
        raise RiskFactorsError(
            f"The outcome '{name}' holds {listing(labels)}, and must have two values. {_remedy(column, counted)}"
        )
    if len(labels) == 1:
        raise RiskFactorsError(
            f"The outcome '{name}' is {listing(labels)} on every row. A study needs both cases and controls."
        )
    if isinstance(column, Coded):
        case = _coded_case(column) if case is None else column.label(case)
    at = _plain_case(labels, name) if case is None else position(case, labels, name)
    return Outcome(name, levels=(labels[1 - at], labels[at])), (column.codes == at).astype(float)


def _remedy(column: Levels, counted: bool) -> str:
    counts = np.bincount(column.codes)
    if len(counts) > 8:
        return "Cut it in two in the formula, such as I(x > 10) ~ ..., or choose another family=."
    if not counted:
        return "Correct the stray values or make them missing, or choose another family=."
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
