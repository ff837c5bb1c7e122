"""Published studies give what R gives. reference/reference.R writes the stored values."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import close

import riskfactors as rf

CASES = json.loads((Path(__file__).parent / "reference" / "reference.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_agrees_with_r(case):
    scope = {"rf": rf, "np": np, "data": rf.dataset(case["data"])}
    exec(case["setup"], scope)
    got, expected = eval(case["expr"], scope), case["expect"]
    if isinstance(expected, dict):
        got, expected = [got[name] for name in expected], list(expected.values())
    close(list(got) if isinstance(expected, list) else got, expected, case["rtol"], atol=0)
