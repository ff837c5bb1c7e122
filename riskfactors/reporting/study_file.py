"""The TOML file that holds a whole analysis plan. docs/study-files.md describes it."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from riskfactors.data import bundled
from riskfactors.data.readers.decoding import decode
from riskfactors.messages.errors import RiskFactorsError, naming, suggestion
from riskfactors.messages.parts import excerpt
from riskfactors.model.analysis_plan import AnalysisPlan
from riskfactors.options import kinds
from riskfactors.options.table import FIT, READING, REPORT

MOST_BYTES = 1_000_000
MOST_MODELS = 20
MOST_DEPTH = 20
"""Of dots in a name, and of tables and lists inside one another. No key needs more than three."""
MOST_DIGITS = 1_000
# tomllib's time and memory grow with the square of a key's parts, so these are counted before it sees them.
_DOTTED = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MOST_DEPTH + 1}}}""")
_LONG_NUMBER = re.compile(rf"(?<!\w)\d[\da-fA-Fox_]{{{MOST_DIGITS}}}")

KEYS = {
    "data": kinds.TEXT,
    "formula": kinds.TEXT,
    "models": kinds.table_of(kinds.TEXT),
    **{entry.name: entry.kind for entry in (*READING, *FIT, *REPORT)},
}


def read_study(path: str | os.PathLike[str]) -> AnalysisPlan:
    file = Path(os.path.expanduser(path))
    with naming(file.name):
        found = _parse(file)
        _check(found)
    found |= {key: [value] for key, value in found.items() if KEYS[key] is kinds.NAMES and isinstance(value, str)}
    arguments, report = (
        {entry.name: found[entry.name] for entry in group if entry.name in found}
        for group in ((*READING, *FIT), REPORT)
    )
    data = file.parent / os.path.expanduser(found["data"])
    if found["data"] in bundled.names() and not os.path.isfile(data):
        data = Path(found["data"])
    models = found.get("models") or {"": found["formula"]}
    return AnalysisPlan(str(data), models, arguments, report)


def _parse(file: Path) -> dict[str, Any]:
    try:
        if not file.is_file() or file.stat().st_size > MOST_BYTES:
            raise RiskFactorsError(f"There is no such file, or it is over {MOST_BYTES:,} bytes. Check its name.")
        text = decode(file.read_bytes(), "The study file")[0]
    except OSError as error:
        raise RiskFactorsError(f"It cannot be read: {error.strerror}. Check the file.") from None
    if _DOTTED.search(text):
        raise RiskFactorsError(f"A key or a name has over {MOST_DEPTH} dots. Shorten it.")
    if _LONG_NUMBER.search(text):
        raise RiskFactorsError(f"A number has over {MOST_DIGITS:,} digits. Shorten it.")
    too_deep = RiskFactorsError(f"Lists or tables are nested over {MOST_DEPTH} deep. Write each key on its own line.")
    try:
        found = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        remedy = 'Write each line as key = "value", with plain quotes, and paths with forward slashes.'
        raise RiskFactorsError(f"{excerpt(str(error))}. {remedy}") from None
    if _is_deeper(found, MOST_DEPTH):
        raise too_deep
    return found


def _is_deeper(value: Any, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return depth < 0 or any(_is_deeper(each, depth - 1) for each in inner)


def _check(found: dict[str, Any]) -> None:
    for key, value in found.items():
        if key not in KEYS:
            raise RiskFactorsError(f"The key {excerpt(key)!r} is not known. {suggestion(key, KEYS)}")
        inner = value if isinstance(value, dict) else {}
        if key == "models" and (stray := [name for name in inner if name in KEYS and "~" not in str(inner[name])]):
            raise RiskFactorsError(f"The key {stray[0]!r} stands under [models]. Move it above the first [table].")
        if not KEYS[key].is_written(value):
            dotted = any(isinstance(each, dict) for each in inner.values())
            hint = ' Put a name that has a dot in quotes: "baked.ham".' if dotted else ""
            raise RiskFactorsError(f"The key {key!r} must be {KEYS[key].written}, not {str(value)[:80]!r}.{hint}")
    if not found.get("data"):
        raise RiskFactorsError("The key 'data' is missing. Add data = \"study.csv\" above the first [table].")
    if ("formula" in found) == bool(found.get("models")):
        raise RiskFactorsError('Give either formula = "case ~ ..." or a [models] table of formulas, and not both.')
    if len(found.get("models", ())) > MOST_MODELS:
        raise RiskFactorsError(f"[models] has over {MOST_MODELS} models, too many to stand side by side. Give fewer.")
