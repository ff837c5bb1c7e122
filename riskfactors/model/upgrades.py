"""Brings a saved model's record up to the current format. It keeps the numbers that it was saved with."""

from typing import Any


def upgraded(record: dict[str, Any]) -> dict[str, Any]:
    return _from_version_1(record) if record["version"] == 1 else record


def _from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    """Its sandwich is the plain one, referred to the normal, and none of its variables counts as sparse."""
    options, sandwich = record["options"], None
    cause = next((name for name in ("sampling_weights", "cluster", "robust") if options[name]), None)
    if cause and record["method"] != "penalized":
        unit = "cluster" if options["cluster"] else "set" if options["strata"] else "person"
        sandwich = {"cause": cause, "unit": unit, "reference": "normal"}
    memo = record["memo"] | {"lone units": 0, "sparse terms": [0] * len(record["terms"])}
    return record | {"version": 2, "sandwich": sandwich, "memo": memo}
