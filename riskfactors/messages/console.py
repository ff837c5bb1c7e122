"""Stand-ins for the characters that a console's code page lacks."""

import codecs
import io
import re
import sys
import unicodedata

STAND_INS = {
    **dict.fromkeys("–—−", "-"),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("“”", '"'),
    **{"≥": ">=", "≤": "<=", "≠": "!=", "±": "+/-", "×": "x", "∞": "inf", "√": "sqrt", "°": "deg", "…": "..."},
    **{"†": "*", "‡": "**", "§": "***", "\u00a0": " ", "µ": "u", "€": "EUR", "£": "GBP"},
    **{"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ı": "i", "ð": "d", "Ð": "D", "þ": "th", "Þ": "Th"},
}
_LETTER_NAME = re.compile(r"(?:LATIN|GREEK) (?P<case>SMALL|CAPITAL) LETTER (?P<letter>\w+)(?: WITH .*)?")
_ERROR_HANDLER = "riskfactors"


def stand_in(character: str) -> str:
    """ASCII for a character: a sign spelt out, a letter without its accent, or else an escape."""
    if character in STAND_INS:
        return STAND_INS[character]
    if found := _LETTER_NAME.fullmatch(unicodedata.name(character, "")):
        return found["letter"].lower() if found["case"] == "SMALL" else found["letter"].capitalize()
    if unicodedata.decomposition(character).startswith("<super>") and character.isdigit():
        return f"^{unicodedata.digit(character)}"
    return ascii(character)[1:-1]


def _replace(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(stand_in, error.object[error.start : error.end])), error.end


codecs.register_error(_ERROR_HANDLER, _replace)


def printable(text: str) -> str:
    """The text with a stand-in for each character that standard output cannot take."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return unicodedata.normalize("NFC", text).encode(encoding, _ERROR_HANDLER).decode(encoding)
    return text


def use_stand_ins(stream: object) -> None:
    """Have a stream write stand-ins where it would have raised an error."""
    if isinstance(stream, io.TextIOWrapper) and not stream.closed:
        stream.reconfigure(errors=_ERROR_HANDLER)


def allow_printing(text: str) -> str:
    """The same text, for when it must stay exact. If printing it would raise, standard output takes to stand-ins."""
    if getattr(sys.stdout, "errors", None) in ("strict", "surrogateescape") and printable(text) != text:
        use_stand_ins(sys.stdout)
    return text
