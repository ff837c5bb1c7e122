"""Time `riskfactors fit` as a whole command, beside a script that uses pandas.read_csv and statsmodels.

    python benchmarks/commands.py [ROWS ...]

The data are simulated, with text factors and two columns that the model does not use. Bytecode caching is on.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from race import study

SCRIPT = """import sys, pandas, statsmodels.formula.api as smf
print(smf.logit(sys.argv[2], pandas.read_csv(sys.argv[1])).fit(disp=0).summary())"""
PEER_ROWS = 2_000_000
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def measured(command, repeats, cache):
    """The best time in seconds, and the peak memory in MB."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
    # A small parent measures the memory, because a child starts with its parent's peak.
    peak = int(subprocess.check_output([sys.executable, "-c", MEASURE, *command], env=environment)) / 1024
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
        times.append(time.perf_counter() - start)
    return min(times), peak


def race(rows, folder):
    data, formula = study(rows, 3, [2, 3, 4, 5, 8], "fit", seed=1)
    path = str(Path(folder) / "study.csv")
    data.round(2).assign(id=data.index + 1, site=data.g4).to_csv(path, index=False)
    repeats = 5 if rows < 100_000 else 2
    ours, memory = measured([sys.executable, "-m", "riskfactors", "fit", path, formula], repeats, folder)
    line = f"{rows:>12,} rows: {ours:.2f} s, {memory:,.0f} MB"
    if rows <= PEER_ROWS:
        theirs, memory = measured([sys.executable, "-c", SCRIPT, path, formula], repeats, folder)
        line += f"; the script {theirs:.2f} s, {memory:,.0f} MB; {theirs / ours:.1f}x"
    print(line)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for rows in map(int, sys.argv[1:] or [1_000, 1_000_000, 10_000_000]):
            race(rows, folder)
