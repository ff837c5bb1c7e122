#!/usr/bin/env python
"""Peak memory and time of multiple imputation in a large simulated study: race.py's, with 4 of 10 variables incomplete.

    python imputation_memory.py [--rows N] [--copies M]

Runs on Linux and macOS. Exits 1 if the whole process ever held 1 GB.
"""

import argparse
import resource
import sys
import time

from race import WORKLOADS, study

import riskfactors as rf

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--copies", type=int, default=20)
    given = parser.parse_args()
    data, formula = study(given.rows, *WORKLOADS["impute"][1:4], seed=0)
    start = time.perf_counter()
    rf.fit(formula, data, impute=given.copies).conf_int()
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{given.rows:,} rows: {seconds:.1f} s, {usage.ru_utime:.1f} s of CPU, {peak / 1e6:.0f} MB")
    sys.exit(0 if peak < 1e9 else 1)
