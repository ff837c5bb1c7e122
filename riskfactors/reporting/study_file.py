"""The TOML file that holds a whole analysis plan. docs/study-files.md describes it."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from riskfactors.data import bundled
from riskfactors.data.names import folded
from riskfactors.data.readers.decoding import decode
from riskfactors.formula.terms import parse as parse_formula
from riskfactors.messages.errors import RiskFactorsError, naming, suggestion
from riskfactors.messages.parts import excerpt
from riskfactors.model.analysis_plan import AnalysisPlan
from riskfactors.model.plan_keys import astray, concerning
from riskfactors.options import kinds
from riskfactors.options.table import DECLARED, FIT, LABELS, OUTCOME, PAPER, READING, REPORT
from riskfactors.options.toml import as_toml
from riskfactors.reporting.study_lines import locating, unreadable_key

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
    **{entry.name: entry.kind for entry in (*READING, *FIT, *DECLARED, *REPORT, OUTCOME)},
}
_LISTS = ("exposures", "sections", "table1", "subgroups")
_SINCE_0_1 = {entry.name for entry in (*DECLARED, *PAPER, OUTCOME)} - {"labels"}


def read_study(path: str | os.PathLike[str]) -> AnalysisPlan:
    file = Path(os.path.expanduser(path))
    with naming(file.name):
        text = _text(file)
    with locating(file.name, text):
        found = _parse(text)
        _check(found)
    found |= {key: [found[key]] for key in _LISTS if isinstance(found.get(key), str)}
    arguments, report = (
        {entry.name: found[entry.name] for entry in group if entry.name in found and entry is not LABELS}
        for group in ((*READING, *FIT, *DECLARED), REPORT)
    )
    for group, labels in zip((arguments, report), _split_labels(found)):
        if labels:
            group["labels"] = labels
    data = file.parent / os.path.expanduser(found["data"])
    if found["data"] in bundled.names() and not os.path.isfile(data):
        data = Path(found["data"])
    models = {"": found["formula"]} if "formula" in found else found.get("models", {})
    return AnalysisPlan(str(data), models, arguments, report, found.get("outcome"), file_text=text)


def _text(file: Path) -> str:
    try:
        if not file.is_file() or file.stat().st_size > MOST_BYTES:
            raise RiskFactorsError(f"There is no such file, or it is over {MOST_BYTES:,} bytes. Check its name.")
        return decode(file.read_bytes(), "The study file")[0]
    except OSError as error:
        raise RiskFactorsError(f"It cannot be read: {error.strerror}. Check the file.") from None


def _parse(text: str) -> dict[str, Any]:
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
        raise RiskFactorsError(f"{unreadable_key(text)}{excerpt(str(error))}. {remedy}") from None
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
        with concerning(key):
            if key not in KEYS:
                raise RiskFactorsError(f"The key {excerpt(key)!r} is not known. {suggestion(key, KEYS)}")
            if not (KEYS[key].is_dict and isinstance(value, dict)):
                _check_kind(key, value)
                continue
        for name, entry in value.items():
            with concerning(key, name):
                if name in KEYS and _is_astray(key, name, entry):
                    raise astray(key, name)
                _check_kind(key, {name: entry})
    if not found.get("data"):
        _refuse_absent("data", found)
        raise RiskFactorsError("The key 'data' is missing. Add data = \"study.csv\" above the first [table].")
    if sum(("formula" in found, bool(found.get("models")), "outcome" in found)) != 1:
        if not found.keys() & {"formula", "models", "outcome"}:
            _refuse_absent("formula", found)
            _refuse_absent("outcome", found)
        raise RiskFactorsError(
            'Give either formula = "case ~ ..." or a [models] table of formulas, and not both. '
            'With an [adjust] table, outcome = "case" may stand in their place.'
        )
    for key in ("models", "adjust"):
        if len(found.get(key, ())) > MOST_MODELS:
            with concerning(key):
                raise RiskFactorsError(f"[{key}] has over {MOST_MODELS} models, too many for a page. Give fewer.")


def _check_kind(key: str, value: Any) -> None:
    if not KEYS[key].is_written(value):
        dotted = isinstance(value, dict) and any(isinstance(each, dict) for each in value.values())
        hint = ' Put a name that has a dot in quotes: "baked.ham".' if dotted else ""
        raise RiskFactorsError(f"The key {key!r} must be {KEYS[key].written}, not {excerpt(as_toml(value), 80)}.{hint}")


def _is_astray(table: str, name: str, entry: Any) -> bool:
    """Whether an entry that has a key's name is that key. In a table of columns, it may be a column's name too."""
    if not KEYS[table].is_written({name: entry}):
        return KEYS[name].is_written(entry)
    if table == "models":
        return "~" not in entry
    if table == "exclude":
        return not re.search(r"[<>=]|\.\w+\(", entry)
    return table == "adjust"


def _refuse_absent(key: str, found: dict[str, Any]) -> None:
    for table, entries in found.items():
        if isinstance(entries, dict) and key in entries:
            with concerning(table, key):
                raise astray(table, key)


def _split_labels(found: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The labels that are the Study's, and those that are only shown.

    A Study makes labelled codes its levels, and may then take another reference. In a file that has only the keys of
    0.1.0 no estimate may move, so the Study gets just those labels that had no meaning there: the ones for the values
    of a column that would be fitted per unit.
    """
    labels = found.get("labels", {})
    if found.keys() & _SINCE_0_1:
        return labels, {}
    formulas = [*found.get("models", {}).values(), *filter(None, [found.get("formula")])]
    try:
        bare = {folded(code.strip("`")) for text in formulas for code in parse_formula(text).factors}
    except RiskFactorsError:  # it is refused when it is fitted
        return {}, labels
    bare -= {folded(name) for key in ("reference", "levels") for name in found.get(key, ())}
    coded = {name: entry for name, entry in labels.items() if folded(name) in bare and _names_codes(entry)}
    return coded, {name: entry for name, entry in labels.items() if name not in coded}


def _names_codes(label: str | dict[str, str]) -> bool:
    values = set() if isinstance(label, str) else label.keys() - {"label", "phrase"}
    return all(re.fullmatch(r"-?[\d.]+", value) for value in values) and not values <= {"0", "1"}
