"""The errors that a user can put right, and the pieces that their messages share."""

import difflib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

_LONGEST_MESSAGE = 1_500
"""About a screen of text. Only a message that quotes a huge input is longer."""


class RiskFactorsError(ValueError):
    """The data, the formula or an option needs changing. The message names the cause and the remedy."""

    def __str__(self) -> str:
        return excerpt(super().__str__(), _LONGEST_MESSAGE)


class SeparationError(RiskFactorsError):
    """Some predictors foretell the outcome without error, so a maximum-likelihood estimate is infinite."""


def excerpt(text: str, most: int = 200) -> str:
    """Text to quote in a message, without its middle if it is long."""
    kept = (most - len(" ... ")) // 2
    return text if len(text) <= most else f"{text[:kept]} ... {text[-kept:]}"


def listing(values: Iterable[object], most: int = 8, last: str = "and") -> str:
    """Values as prose: `'a', 'b' and 3`. Text is quoted, and a long list is cut short."""
    shown = [repr(excerpt(str(value))) if isinstance(value, str) else str(value) for value in values]
    if len(shown) > most:
        return f"{', '.join(shown[:most])} {last} {len(shown) - most:,} more"
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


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
        raise RiskFactorsError(f"{option}={value!r} is not known. {suggestion(value, choices)}")


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Start the message of any error in the block with the file or the model that it concerns."""
    try:
        yield
    except RiskFactorsError as error:
        if place:
            error.args = (f"{excerpt(place)}: {error}",)
        raise
