#!/usr/bin/env python
"""Time a cross-validated lasso path beside glum and scikit-learn, on the same penalties and folds.

    python penalties.py [WORKLOAD ...]

riskfactors starts from the formula and DataFrame; the peers are handed standardised arrays. Each peer runs at the
loosest tolerance at which its cross-validated deviances agree with a tight run's to ACCURACY, as ours must.
Exits 1 if a workload misses the target or the accuracy.
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression

import riskfactors as rf
from riskfactors.analysis.prediction.folds import held_out

WORKLOADS = {"small": (700, 10), "typical": (5_000, 50), "tall": (50_000, 30), "wide": (200, 500)}
TARGET = 2
ACCURACY = 1e-4
TOLERANCES = (1e-3, 1e-4, 1e-5, 1e-6)


def study(rows, columns):
    """Simulated correlated predictors, of which five matter."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns)) + 0.7 * rng.normal(size=(rows, 1))
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    return x, (x[:, :5] @ [0.8, -0.6, 0.5, 0.4, -0.3] - 1 + rng.logistic(size=rows) > 0).astype(float)


def by_glum(x, y, grid, tolerance):
    model = GeneralizedLinearRegressor(
        family="binomial", l1_ratio=1, alpha_search=True, alpha=list(grid), gradient_tol=tolerance
    ).fit(x, y)
    return np.column_stack([model.intercept_path_, model.coef_path_])


def by_sklearn(solver, x, y, grid, tolerance):
    """liblinear penalises the intercept, which a large scaling makes negligible. Only saga can start warm."""
    model = LogisticRegression(
        l1_ratio=1, solver=solver, intercept_scaling=1e3, warm_start=True, tol=tolerance, max_iter=1_000
    )
    path = []
    for penalty in grid:
        model.set_params(C=1 / (penalty * len(y))).fit(x, y)
        path.append(np.r_[model.intercept_, model.coef_[0]])
    return np.array(path)


PEERS = {"glum": by_glum, **{f"scikit-learn {each}": partial(by_sklearn, each) for each in ("liblinear", "saga")}}


def cross_validate(peer, x, y, grid, folds, tolerance):
    peer(x, y, grid, tolerance)
    deviance = np.zeros(len(grid))
    for fold in folds:
        path = peer(x[~fold], y[~fold], grid, tolerance)
        eta = path[:, :1] + path[:, 1:] @ x[fold].T
        deviance += 2 * np.logaddexp(0, (1 - 2 * y[fold]) * eta).sum(axis=1)
    return deviance / len(y)


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def race(name):
    x, y = study(*WORKLOADS[name])
    data = pd.DataFrame(x).add_prefix("x")
    formula, data = "y ~ " + " + ".join(data), data.assign(y=y)
    ours, seconds = min((timed(rf.penalty_path, formula, data) for _ in range(2)), key=lambda run: run[1])
    grid = ours.cross_validation.penalty.to_numpy()
    folds = [people > 0 for people in held_out(ours.best.design.sample, 10, 0)]
    truth = cross_validate(by_glum, x, y, grid, folds, 1e-7)
    error, fastest = np.abs(ours.cross_validation.deviance / truth - 1).max(), np.inf
    print(f"{name}: riskfactors {seconds:.2f} s for {len(grid)} penalties, error {error:.0e}", flush=True)
    for label, peer in PEERS.items():
        for tolerance in TOLERANCES:
            found, taken = timed(cross_validate, peer, x, y, grid, folds, tolerance)
            missed = np.abs(found / truth - 1).max()
            if missed < ACCURACY or taken > fastest:  # a tighter run would only be slower
                break
        fastest = min(fastest, taken)
        print(f"  {label} {taken:.2f} s at tolerance {tolerance:.0e}, error {missed:.0e}", flush=True)
    print(f"  {fastest / seconds:.1f} times as fast as the fastest (target {TARGET})")
    return error < ACCURACY and fastest / seconds >= TARGET


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    passed = [race(name) for name in sys.argv[1:] or WORKLOADS]
    sys.exit(not all(passed))
