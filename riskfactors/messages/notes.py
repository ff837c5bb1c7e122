"""What the analyst must know about a result."""

from typing import Self

from riskfactors.messages.console import allow_printing
from riskfactors.messages.parts import Message


class Note(Message):
    """A Message with a `topic`: one word, such as `separation`, by which a program can pick the note out."""

    topic: str

    def __new__(cls, topic: str, template: str, *arguments: object) -> Self:
        note = super().__new__(cls, template, *arguments)
        note.topic = topic
        return note

    @property
    def text(self) -> str:
        return str.__str__(self)

    def __str__(self) -> str:
        return allow_printing(self.text)

    def __repr__(self) -> str:
        return repr(str(self))
