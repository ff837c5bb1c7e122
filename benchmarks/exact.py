#!/usr/bin/env python
"""Time the exact distribution of every coefficient in two simulated studies, and show the peak memory.

    python exact.py

Exits 1 if a study took over 5 s of processor time, or the process over 1 GB.
"""

import resource
import sys
import time

import numpy as np

from riskfactors.exact.distributions import Rows, conditional_distribution

MOST_SECONDS, MOST_BYTES = 5, 1e9


def study(cases, sets, covariates, rng):
    """Balanced binary covariates, and an exposure with an odds ratio of 2.25."""
    exposed = rng.random(len(cases)) < np.where(cases, 0.6, 0.4)
    columns = np.column_stack([exposed, rng.integers(2, size=(len(cases), covariates))]).astype(float)
    return Rows(cases, np.ones_like(cases), sets, None), columns


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    sets = np.repeat(np.arange(1000), rng.integers(2, 6, 1000))
    studies = {
        "300 people, four covariates": study(np.arange(300) % 2, None, 4, rng),
        "1,000 matched sets, two covariates": study(np.diff(sets, prepend=-1), sets, 2, rng),
    }
    slowest = 0
    for name, (rows, columns) in studies.items():
        start = time.process_time()
        for place in range(columns.shape[1]):
            conditional_distribution(rows, columns[:, [place]], np.delete(columns, place, axis=1))
        seconds = time.process_time() - start
        slowest = max(slowest, seconds)
        print(f"{name}: {seconds:.1f} s")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"Peak memory: {peak / 1e6:.0f} MB")
    sys.exit(int(slowest > MOST_SECONDS or peak > MOST_BYTES))
