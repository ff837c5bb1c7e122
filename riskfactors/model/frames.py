"""The DataFrames that users get, which carry what must be said of them."""

import html
import math
from collections.abc import Iterable, Iterator

import pandas as pd

from riskfactors.document.printing import Printable
from riskfactors.inference.estimates import Estimate
from riskfactors.messages.disclosure import Rule, rule_in_force, rule_of
from riskfactors.model.disclosure import discordant, examined


class DataFrame(pd.DataFrame):
    """A DataFrame that shows its `attrs["notes"]` in a notebook. What is made from it is a plain DataFrame."""

    _source: tuple[Printable, pd.DataFrame] | None = None
    """The record that the frame was made from, and the frame as it then stood. `attrs` would pass them to copies."""

    @property
    def disclosure(self) -> Rule | None:
        return rule_of_frame(self)

    def _repr_html_(self) -> str | None:
        table, notes = super()._repr_html_(), self.attrs.get("notes")  # type: ignore[misc]
        if table is None or not notes:
            return table
        items = "".join(f"<li>{html.escape(str(note))}</li>" for note in notes)
        return f'{table}<div class="tex2jax_ignore mathjax_ignore" role="note"><b>Notes</b><ul>{items}</ul></div>'


def with_notes(frame: pd.DataFrame, notes: Iterable[object], result: Printable | None = None) -> pd.DataFrame:
    """`result` is the record whose layout `rf.table` gives for this frame."""
    noted = DataFrame(frame)
    noted.attrs = frame.attrs | {"notes": list(notes)}
    if rule := examined(rule_of(result) or rule_in_force()):
        noted.attrs["notes"] = [rule.message(x) if isinstance(x, str) else x for x in noted.attrs["notes"]]
        has_small_cells = rule.has_small_cells or result is not None or _goes_beyond_models(frame, rule)
        has_small_cells = has_small_cells or rule.hides(*_discordant_counts(frame, rule))
        noted.attrs |= {"min_count": rule.min_count, "round_to": rule.round_to, "has_small_cells": has_small_cells}
    if result is not None:
        noted._source = result, frame.copy()
    return noted


def _goes_beyond_models(frame: pd.DataFrame, rule: Rule) -> bool:
    """Whether a frame tells of variables or people that its models lack, whose counts have not been examined."""
    examined_names = {name for fit in rule.fits for name in fit.variables}
    has_other_people = any(name in frame for name in ("crude_cases", "crude_people"))
    return has_other_people or not examined_names.issuperset(frame.get("variable", ()))


def _discordant_counts(frame: pd.DataFrame, rule: Rule) -> Iterator[int]:
    """Those that a frame's matched odds ratios imply. A crude one may imply fewer than the model's own."""
    matched = (fit for fit in rule.fits if fit.options.strata)
    levelled = [name for fit in matched for name, variable in fit.variables.items() if variable.levels]
    for columns in (["crude", "crude_low", "crude_high"], ["odds_ratio", "ci_low", "ci_high"]):
        if levelled and {"variable", *columns} <= set(frame.columns):
            for value, low, high in frame.loc[frame["variable"].isin(levelled), columns].dropna().to_numpy():
                yield discordant(Estimate(value, low, high, math.nan), frame.attrs.get("alpha", 0.05))


def rule_of_frame(frame: pd.DataFrame) -> Rule | None:
    """The disclosure control of the study that a frame came from. It outlasts filtering and sorting."""
    if "min_count" not in frame.attrs:
        return None
    return Rule(frame.attrs["min_count"], frame.attrs["round_to"], frame.attrs["has_small_cells"])


def result_of(frame: pd.DataFrame) -> Printable | None:
    """The record that a frame was made from, unless the frame has since been filtered, sorted or edited."""
    if not isinstance(frame, DataFrame) or frame._source is None:
        return None
    result, as_made = frame._source
    return result if as_made.equals(frame) else None
