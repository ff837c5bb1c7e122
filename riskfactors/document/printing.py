"""Lets a result print itself, while its layout stays with the other tables."""

from functools import singledispatch
from importlib import import_module
from inspect import signature
from typing import Any

from riskfactors.document.blocks import Block
from riskfactors.document.disclosure import controlled_blocks
from riskfactors.document.html import to_html
from riskfactors.document.text import to_console
from riskfactors.messages.calls import controlled, with_controlled_methods
from riskfactors.messages.disclosure import Rule, rule_in_force, rule_of, strictest
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Option


@singledispatch
def blocks(result: object, labels: Any = None) -> list[Block]:
    """A result as paragraphs and tables. Each layout registers itself, with `@blocks.register`.

    One that can show the user's labels, as `rf.table(result, labels=...)` asks, takes them as `labels`.
    """
    raise TypeError(f"No layout is registered for {type(result).__name__}.")


class Printable:
    """A result that shows as tables, in a terminal and in a notebook."""

    layout = "fits"
    """The module of `riskfactors.present.layouts` that registers this kind of result's layout."""

    _disclosure: Rule | None = None

    def __init_subclass__(cls) -> None:
        with_controlled_methods(cls)

    @property
    def disclosure(self) -> Rule | None:
        """The rule of disclosure control of the study that the result was made from, if it has one."""
        return self._disclosure

    def __post_init__(self) -> None:
        """A result takes the rule of a fit that it holds, or else that of the call that makes it."""
        fields = vars(self)
        if rule := strictest([*map(rule_of, fields.values()), rule_in_force()]):
            fields["_disclosure"] = rule
            if "notes" in fields:
                fields["notes"] = tuple(map(rule.message, fields["notes"]))

    @controlled
    def __repr__(self) -> str:
        return to_console(shown(self, laid_out(self)))

    @controlled
    def _repr_html_(self) -> str:
        return to_html(shown(self, laid_out(self)))


def shown(result: object, layout: list[Block]) -> list[Block]:
    """A result's blocks as they may be shown, under its study's disclosure control."""
    if (rule := rule_of(result)) is None:
        return layout
    return controlled_blocks(layout, import_module("riskfactors.model.disclosure").examined(rule))


def laid_out(result: Printable, labels: Any = None) -> list[Block]:
    """A layout is loaded only when a result is shown, so that no analysis needs one, or waits for one."""
    import_module(f"riskfactors.present.layouts.{result.layout}")
    if labels is None:
        return blocks(result)
    if "labels" not in signature(blocks.dispatch(type(result))).parameters:
        raise RiskFactorsError("This result's table takes no {}. Give them to rf.Study instead.", Option("labels"))
    return blocks(result, labels=labels)
