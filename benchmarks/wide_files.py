#!/usr/bin/env python
"""A fit of 3 columns of a wide simulated CSV file, beside pandas' `usecols` with statsmodels.

    python wide_files.py [--rows N] [--columns K]

Exits 1 if the fit takes over twice the peer's time.
"""

import argparse
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

import riskfactors as rf

FORMULA = "case ~ x1 + x2"


def write_study(path, rows, columns):
    """The measurements repeat every 100 rows, since formatting them all would take longer than the race."""
    random = np.random.default_rng(0)
    lines = [",".join(map(str, row)) for row in random.normal(size=(100, columns - 1)).round(3)]
    with path.open("w") as file:
        print("case", *(f"x{at}" for at in range(1, columns)), sep=",", file=file)
        for row, case in enumerate(random.integers(2, size=rows)):
            print(case, lines[row % len(lines)], sep=",", file=file)


def ours(path):
    return rf.fit(FORMULA, path)


def peer(path):
    return smf.logit(FORMULA, pd.read_csv(path, usecols=["case", "x1", "x2"])).fit(disp=0)


def measure(call, path):
    """Print the time and the memory of a call, and return the seconds."""
    call(path)
    start, cpu_start = time.perf_counter(), time.process_time()
    call(path)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    tracemalloc.start()
    fit = call(path)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    print(
        f"{call.__name__}: {fit.nobs:,.0f} rows in {seconds:.2f} s, {cpu:.2f} s of CPU; "
        f"{peak / 1e6:.0f} MB at the peak, {kept / 1e6:.0f} MB kept"
    )
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--columns", type=int, default=3_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "wide.csv")
        write_study(path, given.rows, given.columns)
        print(f"{path.stat().st_size / 1e6:.0f} MB")
        sys.exit(0 if measure(ours, path) <= 2 * measure(peer, path) else 1)
