"""Keys and values as a study file writes them."""

import re
from typing import Any


def as_toml(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{as_key(key)} = {as_toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml, value))}]"
    if isinstance(value, str):
        return '"' + printable(value.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    if isinstance(value, bool):
        return "true" if value else "false"
    return "..." if value is ... else str(value)


def as_key(name: object) -> str:
    return str(name) if re.fullmatch(r"[\w-]+", str(name), re.ASCII) else as_toml(str(name))


def printable(text: str) -> str:
    """With an escape for each character that would end a line or could not be seen."""
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)
