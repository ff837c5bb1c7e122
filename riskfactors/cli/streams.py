"""Standard output for results, and standard error for everything else."""

import io
import sys

from riskfactors.messages.console import use_stand_ins


class OutputError(Exception):
    """Standard output could not be written."""


def tolerate_any_encoding() -> None:
    """Spell out what the terminal cannot show, and keep an interval's dash readable."""
    use_stand_ins(sys.stdout)
    use_stand_ins(sys.stderr)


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
