#!/usr/bin/env python
"""Time whole reports, each in a fresh process, and measure their peak memory.

    python report.py [WORKLOAD ...]

The large studies are simulated, and the time includes simulating and fitting them. Exits 1 if a target is missed.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# name: (rows, numeric variables, levels of each factor), and the targets in seconds and GB
STUDIES = {
    "esoph": (None, 3, 2),
    "million": ((1_000_000, 5, [2, 3, 4, 5, 8]), 30, 2),
    "forty": ((50_000, 20, [2, 3, 4, 2] * 5), 30, 2),
    "centres": ((200_000, 3, [2, 4, 2000]), 60, 2),
}


def write(name, path):
    import numpy as np
    import pandas as pd

    import riskfactors as rf

    if name == "esoph":
        return rf.report(rf.fit("case ~ age + alcohol + tobacco", "esoph"), path, exposures=["alcohol", "tobacco"])
    rows, numeric, factors = STUDIES[name][0]
    random = np.random.default_rng(0)
    data = pd.DataFrame({f"x{i}": random.normal(size=rows) for i in range(numeric)})
    risk = 0.2 * data.sum(axis=1) - 1
    for i, size in enumerate(factors):
        codes = random.integers(size, size=rows)
        data[f"f{i}"] = pd.Categorical.from_codes(codes, [f"level {j}" for j in range(size)], ordered=size < 10)
        risk += 0.4 * (codes / (size - 1) - 0.5)
    formula = "case ~ " + " + ".join(data)
    data["case"] = random.random(rows) < 1 / (1 + np.exp(-risk))
    data.loc[::100, "x1"] = np.nan
    return rf.report(rf.fit(formula, data), path, exposures=["f0", "f1"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(STUDIES))
    parser.add_argument("--write", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(STUDIES):
        parser.error(f"unknown workload: {', '.join(sorted(unknown))}")
    if arguments.write:
        write(arguments.workloads[0], arguments.write)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)
        return 0
    missed = False
    for name in arguments.workloads or STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            memory = float(subprocess.check_output([sys.executable, __file__, name, "--write", Path(folder, "r.html")]))
            seconds = time.perf_counter() - start
        _, most_seconds, most_memory = STUDIES[name]
        met = seconds < most_seconds and memory < most_memory
        missed |= not met
        targets = f"target {most_seconds} s and {most_memory} GB: {'met' if met else 'MISSED'}"
        print(f"{name:8} {seconds:5.1f} s {memory:5.2f} GB  {targets}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
