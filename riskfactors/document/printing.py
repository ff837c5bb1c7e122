"""Lets a result print itself, while its layout stays with the other tables."""

from functools import singledispatch
from importlib import import_module

from riskfactors.document.blocks import Block
from riskfactors.document.html import to_html
from riskfactors.document.text import to_console


@singledispatch
def blocks(result: object) -> list[Block]:
    """A result as paragraphs and tables. Each layout registers itself, with `@blocks.register`."""
    raise TypeError(f"No layout is registered for {type(result).__name__}.")


class Printable:
    """A result that shows as tables, in a terminal and in a notebook."""

    layout = "fits"
    """The module of `riskfactors.present.layouts` that registers this kind of result's layout."""

    def __repr__(self) -> str:
        return to_console(laid_out(self))

    def _repr_html_(self) -> str:
        return to_html(laid_out(self))


def laid_out(result: Printable) -> list[Block]:
    """A layout is loaded only when a result is shown, so that no analysis needs one, or waits for one."""
    import_module(f"riskfactors.present.layouts.{result.layout}")
    return blocks(result)
