#!/usr/bin/env python
"""Draw controls from a simulated registry, with late entry and a caliper, and show the time and the peak memory.

    python risk_sets.py [--people N] [--cases N] [--years MEAN_FOLLOW_UP]

Exits 1 if the whole process, with its cohort, took over 2 GB.
"""

import argparse
import resource
import sys
import time

import numpy as np
import pandas as pd

import riskfactors as rf

MOST_BYTES = 2e9


def registry(people, cases, years):
    rng = np.random.default_rng(0)
    entry, died = rng.uniform(0, 20, people), np.zeros(people, np.int8)
    died[rng.choice(people, cases, replace=False)] = 1
    columns = {"entry": entry, "exit": entry + rng.exponential(years, people), "died": died}
    columns |= {"sex": rng.integers(2, size=people), "born": rng.uniform(1920, 2000, people)}
    return pd.DataFrame(columns, copy=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--people", type=int, default=5_000_000)
    parser.add_argument("--cases", type=int, default=50_000)
    parser.add_argument("--years", type=float, default=5, help="a short follow-up makes thin risk sets")
    given = parser.parse_args()
    cohort = registry(given.people, given.cases, given.years)
    start = time.process_time()
    drawn = rf.sample_controls(cohort, entry="entry", exit="exit", event="died", match={"sex": 0, "born": 2})
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{len(drawn):,} rows in {time.process_time() - start:.1f} s of processor time; peak {peak / 1e9:.2f} GB")
    sys.exit(0 if peak <= MOST_BYTES else 1)
