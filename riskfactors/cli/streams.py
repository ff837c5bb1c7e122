"""Standard output for results, and standard error for everything else."""

import codecs
import io
import sys

_PLAIN = {"–": "-", "−": "-", "≥": ">=", "≤": "<=", "×": "x", "†": "*", "‡": "**", "§": "***"}


class OutputError(Exception):
    """Standard output could not be written."""


def tolerate_any_encoding() -> None:
    """Spell out what the terminal cannot show, and keep an interval's dash readable."""
    codecs.register_error("riskfactors", _stand_in)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="riskfactors")


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    unknown = error.object[error.start : error.end]
    return "".join(_PLAIN.get(character, ascii(character)[1:-1]) for character in unknown), error.end


def show(text: str, for_programs: bool = False) -> None:
    """Print a result. What is piped to another program is UTF-8, whatever the locale."""
    try:
        if for_programs and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8")
        print(text, end="", flush=True)
    except OSError as error:
        raise OutputError(error.strerror) from error


def tell(message: str) -> None:
    """Print a note or an error. It may quote the data, so a terminal is given no control character to obey."""
    shown = (c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in message)
    print("".join(shown), file=sys.stderr)
