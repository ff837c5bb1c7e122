"""The errors that a user can put right, and the sentences that they share."""

import difflib
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from riskfactors.messages.parts import PYTHON, Message, Option, Wording, excerpt, listing

_LONGEST_MESSAGE = 1_500
"""About a screen of text. Only a message that quotes a huge input is longer."""


class RiskFactorsError(ValueError):
    """The data, the formula or an option needs changing. The message names the cause and the remedy.

    It takes a template and its arguments, as a Message does.
    """

    def __init__(self, template: str, *arguments: object) -> None:
        super().__init__(Message(template, *arguments))

    @property
    def message(self) -> Message:
        return self.args[0]

    def worded(self, wording: Wording) -> str:
        return excerpt(wording(self.message), _LONGEST_MESSAGE)

    def __str__(self) -> str:
        return self.worded(PYTHON)


class SeparationError(RiskFactorsError):
    """Some predictors foretell the outcome without error, so a maximum-likelihood estimate is infinite."""


def suggestion(word: object, choices: Collection[object]) -> str:
    """A sentence that offers the choice nearest to a misspelt word, or else lists the choices."""
    folded = {str(choice).casefold(): choice for choice in choices}
    near = difflib.get_close_matches(str(word).casefold(), folded, n=1, cutoff=0.7)
    if near:
        return f"Did you mean {listing([folded[near[0]]])}?"
    return f"Choose from {listing(choices, most=20, last='or')}." if choices else "There is none to choose from."


def require_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of an option's choices."""
    if not isinstance(value, str) or value not in choices:
        raise RiskFactorsError("{} is not known. {}", Option(option, value), suggestion(value, choices))


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Start the message of any error in the block with the file or the model that it concerns."""
    try:
        yield
    except RiskFactorsError as error:
        if place:
            error.args = (Message("{}: {}", excerpt(place), error.message),)
        raise
