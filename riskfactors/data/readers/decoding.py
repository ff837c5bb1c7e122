"""A file's bytes as text."""

from riskfactors.messages.errors import RiskFactorsError

# Latin-1 takes any bytes, so the library never goes on to replace letters or to ask whatever detector is installed.
_NONE_OF_THEM = "latin-1"


def decode(raw: bytes, source: str, encoding: str | None = None) -> tuple[str, list[str]]:
    """The text, and a note if its encoding was assumed."""
    notes = []
    if encoding is None:
        from bs4 import UnicodeDammit

        decoded = UnicodeDammit(raw, user_encodings=["utf-8", "cp1252", _NONE_OF_THEM])
        text = decoded.unicode_markup or ""
        if decoded.original_encoding == _NONE_OF_THEM:
            raise RiskFactorsError(
                f"{source} is not in UTF-8, UTF-16 or Windows-1252. Save it in UTF-8. For a data file you may instead "
                "give its encoding=, such as 'cp932' (Japanese), 'gbk' (Chinese) or 'cp1251' (Cyrillic)."
            )
        if decoded.original_encoding == "cp1252":
            notes.append(f"{source} was read as cp1252 (Western) text. If letters look wrong, give encoding=.")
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
