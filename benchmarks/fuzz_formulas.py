"""Fit mutated formulas to simulated data, as untrusted text, and list each that hangs or raises an unexpected error.

Run on Unix as `python benchmarks/fuzz_formulas.py [SECONDS] [SEED]`.
"""

import random
import resource
import signal
import sys
import time
import traceback
import warnings
from collections import Counter

import numpy as np
import pandas as pd

from riskfactors import RiskFactorsError
from riskfactors.formula.expressions import Scope
from riskfactors.formula.functions import CONTRASTS, FUNCTIONS, METHODS
from riskfactors.model.fitting import fit_data
from riskfactors.model.options import Options

MOST_MEMORY = 4 << 30
MOST_SECONDS = 10
"""Of processor time, for one formula."""
COLUMNS = ["x", "n", "g", "day", "`a b`", "é", "x.y"]
CONSTANTS = ["0", "1", "3", "-1", "0.5", "1e308", "10**9", "9" * 30, "1j", "'a'", "''", "b'a'", "None", "True", "..."]
OPERATORS = ["+", "-", "*", "/", "**", "//", "%", "==", "<", "&", "|", " and ", " in ", "@", "<<"]
KEYWORDS = ["df", "knots", "degree", "levels", "bins", "labels", "q", "right", "reference", "axis", "lower_bound"]
NOISE = [*"()[]{}\"'`\\~:,.#=^ \n\t\0\ud800²", "\\'", '\\"', "'''", "_rf0_", "f'{x}'", "lambda", "-1", "not ", "a."]


def expression(draw: random.Random, depth: int) -> str:
    if depth == 0 or draw.random() < 0.25:
        return draw.choice(draw.choice([COLUMNS, CONSTANTS, CONSTANTS, sorted(CONTRASTS)]))
    first = draw.choice([*COLUMNS, *[expression(draw, depth - 1)] * 3])
    rest = [expression(draw, depth - 1) for _ in range(draw.randrange(3))]
    named = [f"{draw.choice(KEYWORDS)}={expression(draw, depth - 1)}" for _ in range(draw.choice([0, 0, 1]))]
    call = f"{draw.choice(sorted(FUNCTIONS))}({', '.join([first, *rest, *named])})"
    method = f"{first}.{draw.choice(sorted(METHODS))}({', '.join([*rest, *named])})"
    operation = f"I({draw.choice(OPERATORS).join([first, *rest])})"
    return draw.choice([call, call, call, method, operation, f"[{', '.join(rest)}]"])


def formula(draw: random.Random) -> str:
    terms = [expression(draw, draw.randint(1, 3)) for _ in range(draw.choice([1, 1, 2]))]
    text = f"{draw.choice(['y'] * 9 + [expression(draw, 1)])} ~ {draw.choice('++*:/-').join(terms)}"
    for _ in range(draw.choice([0, 0, 1, 3])):
        start = draw.randrange(len(text))
        end = start + draw.randrange(6)
        piece = draw.choice([draw.choice(NOISE), text[start:end]])
        text = text[:start] + piece * draw.choice([1] * 20 + [2, 60, 400, 20_000]) + text[end:]
    return text


def simulated() -> pd.DataFrame:
    draw, rows = np.random.default_rng(0), 60
    numbers = {name: draw.uniform(1, 9, rows) for name in ("x", "a b", "é", "x.y")}
    others = {"y": draw.integers(2, size=rows), "n": draw.integers(4, size=rows), "g": draw.choice([*"abc"], rows)}
    return pd.DataFrame({**numbers, **others, "day": pd.date_range("2020-01-01", periods=rows)})


def main(seconds: int = 300, seed: int = 0) -> int:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    signal.signal(signal.SIGPROF, lambda *_: sys.exit("hung"))
    warnings.simplefilter("ignore")
    draw, data, end = random.Random(seed), simulated(), time.monotonic() + seconds
    outcomes: Counter[str] = Counter()
    while time.monotonic() < end:
        text = formula(draw)
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
        try:
            fit_data(text, data, Options(), Scope())
            outcomes["fitted"] += 1
        except RiskFactorsError:
            outcomes["refused"] += 1
        except (Exception, SystemExit) as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "riskfactors" in frame.filename]
            fault = f"{type(error).__name__} at {frames[-1].filename}:{frames[-1].lineno}"
            if fault not in outcomes:
                print(f"{fault}: {error!s:.100}\n    {text!a:.300} ({len(text):,} characters)", flush=True)
            outcomes[fault] += 1
    print(dict(outcomes))
    return int(bool(outcomes.keys() - {"fitted", "refused"}))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
