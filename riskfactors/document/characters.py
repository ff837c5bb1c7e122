"""Users' text made fit for a line of output."""

import unicodedata

# Controls, lone surrogates, line breaks, and the marks that reverse the text after them (and with it, the numbers).
_UNSEEN_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_UNSEEN = {*map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A), 0xFFFE, 0xFFFF])}


def visible(text: str) -> str:
    """The text on one line, with any character that a terminal would obey, or XML reject, spelt out."""
    return text if text.isprintable() else "".join(map(_spelt, text))


def _spelt(character: str) -> str:
    if character in _UNSEEN or unicodedata.category(character) in _UNSEEN_CATEGORIES:
        return " " if character in "\t\r\n" else ascii(character)[1:-1]
    return character


def width(text: str) -> int:
    """The terminal columns that the text fills: two for an East Asian character, none for an accent."""
    if text.isascii():
        return len(text)
    spacing = (character for character in text if unicodedata.category(character) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)
