"""A file's bytes as text."""

from riskfactors.errors import RiskFactorsError


def decode(raw: bytes, source: str, encoding: str | None = None) -> tuple[str, list[str]]:
    """The text, and a note if its encoding was a guess."""
    notes = []
    if encoding is None:
        from bs4 import UnicodeDammit

        decoded = UnicodeDammit(raw, user_encodings=["utf-8", "cp1252"])
        text = decoded.unicode_markup or ""
        if not (decoded.original_encoding or "utf").startswith("utf"):
            notes.append(
                f"{source} was read as {decoded.original_encoding} text. If letters look wrong, give encoding=."
            )
    else:
        try:
            text = raw.decode(encoding).removeprefix("\ufeff")
        except UnicodeError:
            raise RiskFactorsError(f"{source} is not {encoding} text. Give another encoding=, or none.") from None
        except (LookupError, TypeError, ValueError):
            raise RiskFactorsError(f"encoding={encoding!r} is not known. Give a name such as 'cp1251'.") from None
    if "\0" in text:
        raise RiskFactorsError(f"{source} is not plain text. Save it in UTF-8, or give its encoding=.")
    return text, notes
