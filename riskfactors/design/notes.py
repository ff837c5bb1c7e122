"""What the analyst must know about a fit."""

from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Note:
    topic: str
    """One word, such as `separation`, by which a program can pick the note out."""
    text: str

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return repr(self.text)
