"""What the analyst must know about a fit."""

from dataclasses import dataclass

from riskfactors.console import allow_printing


@dataclass(frozen=True, repr=False)
class Note:
    topic: str
    """One word, such as `separation`, by which a program can pick the note out."""
    text: str

    def __str__(self) -> str:
        return allow_printing(self.text)  # reports and saved models take this text too

    def __repr__(self) -> str:
        return repr(str(self))
