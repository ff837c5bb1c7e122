#!/usr/bin/env python
"""Bias and coverage of multiple imputation in simulated studies, beside complete cases.

    python imputation.py [DESIGN ...] [--studies N] [--copies M]

Values are missing at random, given the outcome and a complete covariate. Bias is in standard errors: the standard
deviation of that method's estimates over the studies. Exits 1 if imputation has a bias over a quarter of one, or a
coverage outside 93% to 97%.
"""

import argparse
import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import riskfactors as rf

PEOPLE = 900


def covariates(rng):
    z = rng.binomial(1, 0.5, PEOPLE)
    return rng.normal(0.5 * z), z


def with_gaps(rng, x, z, y, **others):
    """About a third of x is missing, most of all in cases with z."""
    return pd.DataFrame(
        {"x": np.where(rng.random(len(x)) < 0.2 + 0.1 * y + 0.3 * y * z, np.nan, x), "z": z, "y": y, **others}
    )


def plain(rng):
    x, z = covariates(rng)
    y = rng.binomial(1, expit(-1 + 0.5 * x + 0.5 * z))
    return "y ~ x + z", with_gaps(rng, x, z, y), {}, {"x": 0.5, "z": 0.5}


def product(rng):
    x, z = covariates(rng)
    y = rng.binomial(1, expit(-1 + 0.2 * x + 0.3 * z + 0.6 * x * z))
    return "y ~ x * z", with_gaps(rng, x, z, y), {}, {"z": 0.3, "x:z": 0.6}


def spline(rng):
    """A U-shaped restricted cubic spline, in Harrell's basis."""
    x, z = covariates(rng)
    a, b, c = (np.maximum(x - knot, 0) ** 3 for knot in (-1, 0, 1))
    y = rng.binomial(1, expit(-1.2 - 0.4 * x + 0.7 * (a - 2 * b + c) / 4 + 0.5 * z))
    term = "rcs(x, knots=[-1, 0, 1])"
    return f"y ~ {term} + z", with_gaps(rng, x, z, y), {}, {f"{term}[0]": -0.4, f"{term}[1]": 0.7, "z": 0.5}


def matched(rng):
    """A case and two controls, who share a level of x."""
    sets = np.arange(PEOPLE) // 3
    level = rng.normal(0, 1.5, PEOPLE // 3)[sets]
    x = rng.normal(level)
    z = rng.binomial(1, expit(x - level))
    liability = (0.6 * x + 0.7 * z + rng.gumbel(size=PEOPLE)).reshape(-1, 3)
    y = (liability == liability.max(axis=1, keepdims=True)).ravel().astype(int)
    return "y ~ x + z", with_gaps(rng, x, z, y, set=sets), {"strata": "set"}, {"x": 0.6, "z": 0.7}


def skewed(rng):
    """Cigarettes a day: none for about half, and a long tail."""
    latent, z = covariates(rng)
    x = np.where(latent > 0.25, np.ceil(6 * np.expm1(0.8 * (latent - 0.25))), 0)
    y = rng.binomial(1, expit(-1 + 0.08 * x + 0.5 * z))
    return "y ~ x + z", with_gaps(rng, x, z, y), {"missing": {"x": []}}, {"x": 0.08, "z": 0.5}


DESIGNS = {design.__name__: design for design in (plain, product, spline, matched, skewed)}


def simulate(name, studies, copies):
    """For each coefficient, its bias and coverage with imputation and with complete cases."""
    errors, covered = [], []
    for study in range(studies):
        formula, data, options, truth = DESIGNS[name](np.random.default_rng([list(DESIGNS).index(name), study]))
        fits = rf.fit(formula, data, impute=copies, seed=study, **options), rf.fit(formula, data, **options)
        true = pd.Series(truth)
        errors.append([fit.params[true.index] - true for fit in fits])
        limits = [fit.conf_int().loc[true.index].to_numpy().T for fit in fits]
        covered.append([(low < true) & (true < high) for low, high in limits])
    bias, coverage = np.mean(errors, axis=0) / np.std(errors, axis=0, ddof=1), np.mean(covered, axis=0)
    return zip(truth, bias[0], coverage[0], bias[1], coverage[1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--copies", type=int, default=5)
    given, met = parser.parse_args(), True
    print(
        "| design | coefficient | bias, imputed | coverage, imputed | bias, complete cases | coverage, complete cases |"
    )
    print("|---|---|--:|--:|--:|--:|")
    for name in given.designs:
        for term, bias, coverage, plain_bias, plain_coverage in simulate(name, given.studies, given.copies):
            print(
                f"| {name} | `{term}` | {bias:.2f} | {coverage:.1%} | {plain_bias:.2f} | {plain_coverage:.1%} |",
                flush=True,
            )
            met &= abs(bias) < 0.25 and 0.93 <= coverage <= 0.97
    sys.exit(0 if met else 1)
