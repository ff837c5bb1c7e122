#!/usr/bin/env python
"""Time exact inference on every coefficient in two simulated studies, and show the peak memory.

    python exact.py

Exits 1 if a study took over 5 s of processor time, or the process over 1 GB.
"""

import resource
import sys
import time

import numpy as np
import pandas as pd

import riskfactors as rf

MOST_SECONDS, MOST_BYTES = 5, 1e9


def study(cases, sets, covariates, rng):
    """Balanced binary covariates, and an exposure with an odds ratio of 2.25."""
    exposed = rng.random(len(cases)) < np.where(cases, 0.6, 0.4)
    columns = np.column_stack([exposed, rng.integers(2, size=(len(cases), covariates))]).astype(float)
    frame = pd.DataFrame(columns).add_prefix("x")
    return f"case ~ {' + '.join(frame)}", frame.assign(case=cases, set=sets), None if sets is None else "set"


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    sets = np.repeat(np.arange(1000), rng.integers(2, 6, 1000))
    studies = {
        "300 people, four covariates": study(np.arange(300) % 2, None, 4, rng),
        "1,000 matched sets, two covariates": study(np.diff(sets, prepend=-1), sets, 2, rng),
    }
    slowest = 0
    for name, (formula, frame, strata) in studies.items():
        start = time.process_time()
        rf.fit(formula, frame, strata=strata, method="exact").odds_ratios()
        seconds = time.process_time() - start
        slowest = max(slowest, seconds)
        print(f"{name}: {seconds:.1f} s")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"Peak memory: {peak / 1e6:.0f} MB")
    sys.exit(int(slowest > MOST_SECONDS or peak > MOST_BYTES))
