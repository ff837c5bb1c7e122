"""The TOML file that holds a whole analysis plan. docs/study-files.md describes it."""

import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from riskfactors.data import bundled
from riskfactors.data.readers.decoding import decode
from riskfactors.messages.errors import RiskFactorsError, naming, suggestion
from riskfactors.messages.parts import excerpt
from riskfactors.model.analysis_plan import Study

MOST_BYTES = 1_000_000
MOST_MODELS = 20
MOST_DEPTH = 20
"""Of dots in a name, and of tables and lists inside one another. No key needs more than three."""
MOST_DIGITS = 1_000
# tomllib's time and memory grow with the square of a key's parts, so these are counted before it sees them.
_DOTTED = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MOST_DEPTH + 1}}}""")
_LONG_NUMBER = re.compile(rf"(?<!\w)\d[\da-fA-Fox_]{{{MOST_DIGITS}}}")

Kind = tuple[str, Callable[[Any], bool]]
"""How a value must be written, and whether one is."""


def _either(first: Kind, second: Kind) -> Kind:
    return f"{first[0]}, or {second[0]}", lambda value: first[1](value) or second[1](value)


def _list_of(kind: Kind) -> Kind:
    return f"a [list] of {kind[0]}", lambda value: isinstance(value, list) and all(map(kind[1], value))


def _table_of(kind: Kind) -> Kind:
    return f"a table of name = {kind[0]}", lambda value: isinstance(value, dict) and all(map(kind[1], value.values()))


_TEXT: Kind = '"text in quotes"', lambda value: isinstance(value, str) and "\0" not in value
_NUMBER: Kind = "a number", lambda value: type(value) is float or (type(value) is int and abs(value) < 2**63)
_SWITCH: Kind = "true or false", lambda value: isinstance(value, bool)
_VALUE: Kind = '"text" or a number', lambda value: any(kind[1](value) for kind in (_TEXT, _NUMBER, _SWITCH))
_NAMES = _either(_TEXT, _list_of(_TEXT))
_CODES = _either(_VALUE, _list_of(_VALUE))

KEYS: dict[str, dict[str, Kind]] = {
    "study": {"data": _TEXT, "formula": _TEXT, "models": _table_of(_TEXT)},
    "reading": {"sheet": _VALUE, "encoding": _TEXT, "header": _NUMBER},
    "design": {
        "case": _VALUE,
        "reference": _table_of(_VALUE),
        "levels": _table_of(_list_of(_VALUE)),
        "missing": _either(_CODES, _table_of(_CODES)),
        "strata": _NAMES,
        "offset": _TEXT,
        "freq_weights": _TEXT,
        "set_counts": _either(_TEXT, ("false", lambda value: value is False)),
        "sampling_weights": _TEXT,
        "cluster": _TEXT,
        "robust": _SWITCH,
        "family": _TEXT,
        "link": _TEXT,
        "method": _TEXT,
        "solver": _TEXT,
        "l1": _NUMBER,
        "l2": _NUMBER,
        "unpenalized": _NAMES,
    },
    "report": {
        "title": _TEXT,
        "exposures": _NAMES,
        "labels": _table_of(_either(_TEXT, _table_of(_TEXT))),
        "per": _table_of(_NUMBER),
        "sections": _NAMES,
        "alpha": _NUMBER,
        "interval": _TEXT,
        "p_values": _SWITCH,
    },
}
_KINDS = {key: kind for group in KEYS.values() for key, kind in group.items()}


def read_study(path: str | os.PathLike[str]) -> Study:
    file = Path(os.path.expanduser(path))
    with naming(file.name):
        found = _parse(file)
        _check(found)
    groups = {group: {key: found[key] for key in keys if key in found} for group, keys in KEYS.items()}
    for key in ("exposures", "sections"):
        if isinstance(found.get(key), str):
            groups["report"][key] = [found[key]]
    data = file.parent / os.path.expanduser(found["data"])
    if found["data"] in bundled.names() and not os.path.isfile(data):
        data = Path(found["data"])
    models = found.get("models") or {"": found["formula"]}
    return Study(str(data), models, groups["design"], groups["reading"], groups["report"])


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
        if key not in _KINDS:
            raise RiskFactorsError(f"The key {excerpt(key)!r} is not known. {suggestion(key, _KINDS)}")
        inner = value if isinstance(value, dict) else {}
        if key == "models" and (stray := [name for name in inner if name in _KINDS and "~" not in str(inner[name])]):
            raise RiskFactorsError(f"The key {stray[0]!r} stands under [models]. Move it above the first [table].")
        if not _KINDS[key][1](value):
            dotted = any(isinstance(each, dict) for each in inner.values())
            hint = ' Put a name that has a dot in quotes: "baked.ham".' if dotted else ""
            raise RiskFactorsError(f"The key {key!r} must be {_KINDS[key][0]}, not {str(value)[:80]!r}.{hint}")
    if not found.get("data"):
        raise RiskFactorsError("The key 'data' is missing. Add data = \"study.csv\" above the first [table].")
    if ("formula" in found) == bool(found.get("models")):
        raise RiskFactorsError('Give either formula = "case ~ ..." or a [models] table of formulas, and not both.')
    if len(found.get("models", ())) > MOST_MODELS:
        raise RiskFactorsError(f"[models] has over {MOST_MODELS} models, too many to stand side by side. Give fewer.")
