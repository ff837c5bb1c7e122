"""Time each public function and command, at a usual size and at ten times it, beside a peer where there is one.

    python benchmarks/features.py [--rows N] [WORD ...]

The data are simulated. Rows are sorted by gap: the least lead over a peer first, then the steepest growth. A word picks
the cases whose names hold it.
"""

import argparse
import contextlib
import io
import tempfile
import time
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import riskfactors as rf
from riskfactors.cli import main

MODEL = "y ~ age + bmi + dose + smoker + region + job"


def simulate(rows):
    rng = np.random.default_rng(5)
    data = pd.DataFrame(
        {
            "age": rng.integers(30, 85, rows),
            "bmi": rng.normal(26, 4, rows).round(1),
            "dose": rng.gamma(2, 5, rows),
            "smoker": rng.integers(2, size=rows),
            "region": pd.Categorical.from_codes(rng.integers(7, size=rows), list("ABCDEFG")),
            "job": pd.Categorical.from_codes(rng.integers(3, size=rows), ["1 low", "2 mid", "3 high"], ordered=True),
            "set": np.arange(rows) // 4,
            "site": rng.integers(60, size=rows),
        }
    )
    risk = (data.age - 55) / 30 + data.dose / 20 + 0.5 * data.smoker + rng.logistic(size=rows)
    sharp = 40 * (data.bmi - 26) + rng.logistic(size=rows)
    outcomes = {"y": risk > 1.5, "rare": risk > 6, "sharp": sharp > 0, "case": risk.groupby(data.set).rank() == 4}
    return data.assign(**{name: each.astype(int) for name, each in outcomes.items()}, kind=np.digitize(risk, [0, 1.5]))


def logit(formula, data, **options):
    return smf.logit(formula, data).fit(disp=0, maxiter=100, **options)


def dropping_each(data):
    return [logit(MODEL + " - " + term, data).llf for term in MODEL[4:].split(" + ")]


def strata(data):
    return sm.stats.StratifiedTable.from_data("smoker", "y", "site", data[["smoker", "y", "site"]]).summary()


def one_against_rest(data):
    return OneVsRestClassifier(LogisticRegression(C=np.inf, solver="newton-cholesky")).fit(
        data[["age", "dose"]], data.kind
    )


def drawn(axes):
    axes.figure.canvas.draw()
    plt.close(axes.figure)


def command(*words):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert main(list(map(str, words))) == 0


def cases(data, folder):
    """Name: our call, and the peer's or None."""
    fit, peer = rf.fit(MODEL, data), logit(MODEL, data)
    spline, matched = fit.refit(MODEL + " - dose + rcs(dose, 4)"), rf.fit("case" + MODEL[1:], data, strata="set")
    csv, model = folder / "study.csv", folder / "model.json"
    data.to_csv(csv, index=False)
    data.to_parquet(folder / "study.parquet")
    data.to_stata(folder / "study.dta")
    fit.save(model)
    text = {"region": "str", "job": "str"}
    fits = {
        "fit": (MODEL, data),
        "fit, Arrow text": (MODEL, data.astype(text)),
        "fit, object text": (MODEL, data.astype(dict.fromkeys(text, object))),
        "fit, missing values": (
            MODEL,
            data.assign(bmi=data.bmi.where(data.index % 9 > 0), job=data.job.where(data.index % 13 > 0)),
        ),
        "fit, interactions": (MODEL + " + region:job + age:region", data),
        "fit, splines": (MODEL + " - age + bs(age, df=5)", data),
        "fit, sorted rows": (MODEL, data.sort_values(["y", "region"])),
        "fit, rare outcome": ("rare" + MODEL[1:], data),
        "fit, near separation": ("sharp" + MODEL[1:], data),
        "fit, 60 sites": (MODEL + " + C(site)", data),
    }
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": data.site}}
    return {
        name: (lambda each=each: rf.fit(*each).bse, lambda each=each: logit(*each).bse) for name, each in fits.items()
    } | {
        "fit, clustered": (
            lambda: rf.fit(MODEL, data, cluster="site").bse,
            lambda: logit(MODEL, data, **clustered).bse,
        ),
        "fit, matched": (lambda: rf.fit(matched.formula, data, strata="set").bse, None),
        "fit, lasso": (lambda: rf.fit(MODEL, data, l1=0.005), None),
        "fit and print": (lambda: repr(rf.fit(MODEL, data)), lambda: str(logit(MODEL, data).summary())),
        "odds_ratios": (fit.odds_ratios, None),
        "profile limits": (lambda: rf.fit(MODEL, data).conf_int(interval="profile"), None),
        "wald_tests": (fit.wald_tests, lambda: peer.wald_test_terms(scalar=True)),
        "lr_tests": (fit.lr_tests, lambda: dropping_each(data)),
        "compare": (lambda: rf.compare(fit, spline), None),
        "predict": (lambda: fit.predict(data), lambda: peer.predict(data)),
        "predict_interval": (lambda: fit.predict_interval(data), lambda: peer.get_prediction(data).summary_frame()),
        "save and load": (lambda: (fit.save(model), rf.load(model)), None),
        "describe": (lambda: rf.describe(fit), None),
        "crude_and_adjusted": (
            lambda: rf.crude_and_adjusted(fit),
            lambda: [logit(f"y ~ {x}", data) for x in fit.terms],
        ),
        "tabulate": (lambda: repr(rf.tabulate("y ~ smoker", data, strata="site")), lambda: strata(data)),
        "trend": (lambda: rf.trend(fit, "job"), lambda: logit(MODEL, data.assign(job=data.job.cat.codes))),
        "interaction": (lambda: repr(rf.interaction(fit, "smoker", "job")), None),
        "dose_response": (lambda: repr(rf.dose_response(spline, "dose")), None),
        "attributable_fraction": (lambda: rf.attributable_fraction(fit, "smoker"), None),
        "confounding": (lambda: rf.confounding(fit, "smoker"), None),
        "diagnose": (lambda: repr(rf.diagnose(fit)), None),
        "diagnose, matched": (lambda: repr(rf.diagnose(matched)), None),
        "influence": (lambda: rf.diagnose(fit).influence, lambda: peer.get_influence().cooks_distance),
        "evaluate": (lambda: rf.evaluate(fit).auc, lambda: metrics.roc_auc_score(data.y, peer.predict())),
        "select": (lambda: rf.select(fit), None),
        "penalty_path": (lambda: rf.penalty_path(MODEL, data), None),
        "multiclass": (lambda: rf.multiclass("kind ~ age + dose", data), lambda: one_against_rest(data)),
        "screen": (lambda: rf.screen("y ~ age", data, ["bmi", "dose", "smoker", "region", "job"]), None),
        "read CSV": (lambda: rf.read(csv), lambda: pd.read_csv(csv)),
        "read Parquet": (lambda: rf.read(folder / "study.parquet"), lambda: pd.read_parquet(folder / "study.parquet")),
        "read Stata": (lambda: rf.read(folder / "study.dta"), lambda: pd.read_stata(folder / "study.dta")),
        "plot forest": (lambda: drawn(rf.plot.forest(fit)), None),
        "plot dose_response": (lambda: drawn(rf.plot.dose_response(spline, "dose")), None),
        "plot influence": (lambda: drawn(rf.plot.influence(fit)), None),
        "plot roc": (lambda: drawn(rf.plot.roc(fit)), None),
        "plot calibration": (lambda: drawn(rf.plot.calibration(fit)), None),
        "report Word": (lambda: rf.report(fit, folder / "report.docx"), None),
        "command fit": (lambda: command("fit", csv, MODEL), lambda: str(logit(MODEL, pd.read_csv(csv)).summary())),
        "command report": (lambda: command("report", csv, MODEL, "-o", folder / "report.html"), None),
        "command predict": (lambda: command("predict", model, csv), None),
        "command screen": (lambda: command("screen", csv, "y ~ age", "--exposures", "bmi,dose,region"), None),
        "command columns": (lambda: command("columns", csv), None),
    }


def best(call):
    times = []
    while sum(times) < 0.3 and len(times) < 10:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--rows", type=int, default=20_000)
    given, found = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    for size, rows in (("usual", given.rows), ("tenfold", 10 * given.rows)):
        with tempfile.TemporaryDirectory() as folder:
            for name, (ours, peer) in cases(simulate(rows), Path(folder)).items():
                if not given.words or any(word in name for word in given.words):
                    row = found.setdefault(name, {})
                    row[f"{size} ms"] = 1000 * best(ours)
                    row[f"{size} lead"] = 1000 * best(peer) / row[f"{size} ms"] if peer else np.nan
    table = pd.DataFrame(found).T.assign(growth=lambda t: t["tenfold ms"] / t["usual ms"])
    table["gap"] = table[["usual lead", "tenfold lead"]].min(axis=1)
    print(
        table.sort_values(["gap", "growth"], ascending=[True, False]).drop(columns="gap").round(1).to_string(na_rep="")
    )
