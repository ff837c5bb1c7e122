"""Write each study file's report again, and the README's forest plot: python reports/regenerate.py"""

from pathlib import Path

import matplotlib

import riskfactors as rf
from riskfactors.cli import main

HERE = Path(__file__).parent

if __name__ == "__main__":
    for study in sorted(HERE.glob("*.toml")):
        if status := main(["report", str(study), "-o", str(study.with_suffix(".html"))]):
            raise SystemExit(status)
    matplotlib.use("agg")
    plot = rf.plot.forest(rf.fit("case ~ alcohol + tobacco + age", "esoph"), variables=["alcohol", "tobacco"])
    plot.figure.savefig(HERE / "esoph-forest.png", dpi=130, metadata={"Software": None})
