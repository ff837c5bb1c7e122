"""Fit simulated Parquet files on two local Dask workers that are limited to 2 GB each.

    python benchmarks/scale.py [MILLIONS_OF_ROWS ...]

Up to 10 million rows, the answer is compared with the fit in memory.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import riskfactors as rf

FORMULA = "y ~ x0 + x1 + x2 + g0 + g1 + g2"
ROWS_A_FILE = 1_000_000


def write(number, folder):
    rng = np.random.default_rng([1, number])
    numbers, codes = rng.normal(size=(3, ROWS_A_FILE)), [rng.integers(k, size=ROWS_A_FILE) for k in (2, 4, 20)]
    risk = np.array([0.5, -0.3, 0.1]) @ numbers + 0.4 * codes[0] + 0.1 * codes[1] - 0.02 * codes[2] - 2
    columns = {f"x{j}": (50 + 10 * z).round(1) for j, z in enumerate(numbers)}
    columns |= {
        f"g{j}": pd.Categorical.from_codes(c, [f"l{i:02}" for i in range(c.max() + 1)]) for j, c in enumerate(codes)
    }
    columns["y"] = (risk + rng.logistic(size=ROWS_A_FILE) > 0).astype("int8")
    pd.DataFrame(columns).to_parquet(Path(folder) / f"part{number:03}.parquet")


def peak_megabytes():
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def race(millions, client):
    with tempfile.TemporaryDirectory() as folder:
        client.gather(client.map(write, range(millions), folder=folder))
        start = time.perf_counter()
        fit = rf.fit(FORMULA, folder)
        fitted = time.perf_counter()
        fit.workings.likelihood.evaluate(fit.theta)
        line = f"{fit.nobs:,} rows: {fitted - start:.0f} s, one pass {time.perf_counter() - fitted:.1f} s"
        line += f", busiest worker's peak {max(client.run(peak_megabytes).values()):,.0f} MB"
        if millions <= 10:
            whole = rf.fit(FORMULA, pd.read_parquet(folder))
            gaps = np.abs(np.array([fit.params / whole.params, fit.bse / whole.bse]) - 1).max(axis=1)
            line += f"; differs from the fit in memory by {gaps[0]:.0e} (estimates) and {gaps[1]:.0e} (errors)"
        print(line)


if __name__ == "__main__":
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, memory_limit="2GB", host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        for millions in map(int, sys.argv[1:] or [10, 100]):
            race(millions, client)
