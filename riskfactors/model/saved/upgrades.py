"""Brings a saved model's record up to the current format. It keeps the numbers that it was saved with."""

import ast
from typing import Any

from riskfactors.study.flow import ReasonKind

Record = dict[str, Any]
_PROFILED_COLUMNS = 100
"""Version 1 gave Wald limits to a Firth fit's wider terms."""


def upgraded(record: Record) -> Record:
    return _from_version_1(record) if record["version"] == 1 else record


def _from_version_1(record: Record) -> Record:
    """Its `memo` held everything that had been worked out, under keys such as `profile 0.05 3:1 4:-1`."""
    memo: dict[str, list[tuple[str, Any]]] = {}
    for key, value in record["memo"].items():
        kind, _, rest = key.partition(" ")
        memo.setdefault(kind, []).append((rest, value))
    summaries = {
        **{name: [[ast.literal_eval(key), table] for key, table in memo.get(name, ())] for name in ("counts", "rates")},
        "landmarks": dict(memo.get("landmarks", ())),
        "case_odds": record["memo"].get("case odds"),
        "intercept_shift": None,
    }
    kept = {key: value for key, value in record.items() if key not in ("memo", "units")}
    return kept | {
        "version": 2,
        "flow": record["flow"] | {"excluded": [_exclusion(*each) for each in record["flow"]["excluded"]]},
        "notes": [{"topic": note["topic"], "pieces": [note["text"]]} for note in record["notes"]],
        "inference": _inference(record, memo),
        "summaries": summaries,
    }


def _exclusion(words: str, count: Record) -> Record:
    """Version 1 held only a reason's words."""
    if words.startswith("missing "):
        return {"kind": "missing", "column": words.removeprefix("missing "), "count": count}
    return {"kind": ReasonKind(words).name.lower(), "column": None, "count": count}


def _inference(record: Record, memo: dict[str, list[tuple[str, Any]]]) -> Record:
    """Its sandwich is the plain one, and none of its variables counts as sparse."""
    options, units = record["options"], record["units"]
    if record["method"] == "penalized":
        return {"kind": "shrunken"}
    residual_df = None
    if options["family"] == "gaussian":
        residual_df = units - 1 if options["cluster"] else record["flow"]["analysed"]["people"] - len(record["theta"])
    if cause := next((name for name in ("sampling_weights", "cluster", "robust") if options[name]), None):
        unit = "cluster" if options["cluster"] else "set" if options["strata"] else "person"
        sandwich = {"cause": cause, "unit": unit, "reference": "model", "units": units, "df": residual_df}
        return {"kind": "sandwich", "sandwich": sandwich, "has_lone_units": False, "degrees_of_freedom": []}
    if residual_df is not None:
        return {"kind": "least squares", "residual_df": residual_df}
    return {
        "kind": "likelihood",
        "is_firth": record["method"] == "firth",
        "sparse": [],
        "nuisance": _wide_columns(record),
        "inflation": 1.0,
        "limits": [[float(key.split()[0]), _pairs(key.split()[1:]), *ends] for key, ends in memo.get("profile", ())],
        "statistics": [[_pairs(key.split()), root**2] for key, root in memo.get("root", ())],
    }


def _pairs(words: list[str]) -> list[tuple[int, float]]:
    return [(int(at), float(weight)) for at, weight in (word.split(":") for word in words)]


def _wide_columns(record: Record) -> list[int]:
    width, outcome = len(record["names"]), record["outcome"]
    equations = len(outcome["levels"]) - 1 if outcome["kind"] == "nominal" else 1
    terms = ([at for b in term["blocks"] for at in range(width)[b["start"] : b["stop"]]] for term in record["terms"])
    wide = [at for columns in terms if len(columns) > _PROFILED_COLUMNS for at in columns]
    return [equation * width + at for equation in range(equations) for at in wide]
