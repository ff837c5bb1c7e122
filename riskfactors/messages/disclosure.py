"""A study's rule of disclosure control: what it does to a count and to a message, and where it is found."""

import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any, TypeVar, cast

from riskfactors.messages.parts import Message, Part, People, Revealing

Text = TypeVar("Text", bound=str)
USUAL_ROUNDING = 5
_HOLDERS = ("disclosure", "options", "plan", "fit", "best", "design", "effects", "models", "fits")
"""The fields through which a result, a fit or a study leads to its rule."""


@dataclass(frozen=True)
class Rule:
    """Counts from 1 to below `min_count` are hidden, and the others rounded to a multiple of `round_to`."""

    min_count: int
    round_to: int = USUAL_ROUNDING
    has_small_cells: bool = field(default=True, compare=False)
    """Whether to withhold a figure that does not say what it rests on. It is so until the model has been examined."""
    fit: Any = field(default=None, compare=False, repr=False)
    """The model to examine, if there is one."""

    def hides(self, *counts: float) -> bool:
        return any(0 < round(count, 6) < self.min_count for count in counts)

    def withholds(self, rests_on: tuple[float, ...] | None) -> bool:
        """For the counts that a figure rests on. None stands for a figure that is never shown."""
        if rests_on is None:
            return True
        return self.hides(*rests_on) if rests_on else self.has_small_cells

    def rounded(self, count: float) -> int:
        """A half goes up, and only nobody gives 0."""
        steps = math.floor(round(count, 6) / self.round_to + 0.5)
        return self.round_to * max(steps, int(round(count, 6) > 0))

    def count(self, count: float) -> str:
        return f"<{self.min_count:,}" if self.hides(count) else f"{self.rounded(count):,}"

    def as_value(self, count: float) -> int | str:
        """For a file that a program reads: a number, unless it is hidden."""
        return self.count(count) if self.hides(count) else self.rounded(count)

    def percent(self, count: float, total: float) -> float:
        """Of the rounded counts. NaN if the count is hidden."""
        return math.nan if self.hides(count) or not total else 100 * self.rounded(count) / self.rounded(total)

    def message(self, text: Text) -> Text:
        """The text with its counts controlled. Its other parts stay parts, and a note keeps its topic."""
        if not isinstance(text, Message):
            return self._piece(text)  # type: ignore[return-value]
        controlled = type(text).of_pieces(map(self._piece, text.pieces))
        vars(controlled).update(vars(text), pieces=controlled.pieces)
        return controlled

    def _piece(self, piece: str | Part) -> str | Part:
        if isinstance(piece, People):
            return self.count(piece.count)
        if isinstance(piece, Revealing):
            return piece.instead if self.withholds(piece.rests_on) else str(piece)
        return piece


def strictest(rules: Iterable[Rule | None]) -> Rule | None:
    """Of equally strict rules, the first that has a model to examine."""
    found = [rule for rule in rules if rule]
    return max(found, key=lambda rule: (rule.min_count, rule.round_to, rule.fit is not None), default=None)


def rule_of(holder: object) -> Rule | None:
    """The rule of a Study, a fit, a result or anything else of ours that holds one."""
    if isinstance(holder, Rule):
        return holder
    if type(holder) in (dict, list, tuple):  # of fits; any other is known by its first item
        items = holder.values() if isinstance(holder, dict) else cast(Iterable[object], holder)
        is_of_fits = "summaries" in getattr(next(iter(items), None), "__dict__", ())
        return strictest(map(rule_of, items)) if is_of_fits else None
    if not type(holder).__module__.startswith("riskfactors."):
        return None
    fields = getattr(holder, "__dict__", {})
    if isinstance(fields.get("min_count"), int):
        return Rule(fields["min_count"], fields.get("round_to") or USUAL_ROUNDING)
    rule = next(filter(None, (rule_of(fields[name]) for name in _HOLDERS if name in fields)), None)
    return replace(rule, fit=holder) if rule and "summaries" in fields else rule


def rule_in_force() -> Rule | None:
    """The rule of the study that the package is working on, for an error or a result that is being made.

    It is read from the calls in progress, so that no analysis can forget to pass it on.
    """
    return rule_among(_callers(sys._getframe(1)))


def rule_among(frames: Iterable[FrameType]) -> Rule | None:
    ours = (frame for frame in frames if frame.f_globals.get("__name__", "").startswith("riskfactors."))
    return strictest(rule_of(value) for frame in ours for value in list(frame.f_locals.values()))


def _callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def count_text(count: float, rule: Rule | None) -> str:
    """A whole count, for text that is not a Message."""
    return rule.count(count) if rule else f"{count:,}"
