"""What a section is made of."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from riskfactors.document.parts import Figure
from riskfactors.document.table import Block, Paragraph
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.reporting.context import Context


@dataclass(frozen=True)
class Method:
    """A sentence for the Methods, given by the section that did the work, so that they claim nothing else."""

    text: str


Part = Block | Figure | Method
Parts = Iterator[Part]


def attempt(context: Context, subject: str, parts: Iterable[Part]) -> Parts:
    """The parts, as far as they can be computed, and then the reason why the rest cannot."""
    try:
        yield from parts
    except RiskFactorsError as error:
        yield Paragraph(f"{subject} could not be computed. {context.names.reworded(error)}")


def too_large(call: str) -> str:
    return f"It takes many refits of a model that is too large for a report to wait for. Use {call}."
