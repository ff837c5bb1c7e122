"""How often 95% intervals hold the truth, in simulated case-control studies drawn from a known population.

    OPENBLAS_NUM_THREADS=1 python benchmarks/interval_coverage.py

The population is a table of kinds of people, each with its share and its risk, so true values are exact sums.
RERI and attributable fractions are true on the scale of risks, not odds. Exits with 1 if a coverage misses its band.
"""

import argparse
import sys
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

import riskfactors as rf

BAND = (0.93, 0.97)
AGES = 10


def risk(people: pd.DataFrame) -> pd.Series:
    """A rare disease, which rises with age and with two exposures that more than multiply."""
    exposures = np.log(2.5) * people.a + np.log(2.0) * people.b + np.log(1.3) * people.a * people.b
    return expit(-9.5 + 0.2 * people.age + exposures)


def population() -> pd.DataFrame:
    """Age confounds both exposures, and they go together."""
    people = pd.DataFrame(product(range(AGES), (0, 1), (0, 1)), columns=["age", "a", "b"])
    has_a, has_b = expit(-1.4 + 0.12 * people.age), expit(-0.4 - 0.08 * people.age + 0.5 * people.a)
    share = np.where(people.a, has_a, 1 - has_a) * np.where(people.b, has_b, 1 - has_b) / AGES
    return people.assign(ill=share * risk(people), well=share * (1 - risk(people)))


def truths(people: pd.DataFrame) -> dict[str, float]:
    share = people.ill + people.well
    risks = {(a, b): share @ risk(people.assign(a=a, b=b)) for a, b in product((0, 1), repeat=2)}
    return {
        "Odds ratio of a, without b": 2.5,
        "Odds ratio of a, with b": 2.5 * 1.3,
        "RERI": (risks[1, 1] - risks[1, 0] - risks[0, 1]) / risks[0, 0] + 1,
        "Attributable fraction of a": 1 - share @ risk(people.assign(a=0)) / people.ill.sum(),
        "Attributable fraction of a and b": 1 - risks[0, 0] / people.ill.sum(),
    }


def draw(people: pd.DataFrame, rng: np.random.Generator, design: str, cases: int = 300) -> rf.Fit:
    """Cases from the ill, and twice as many controls from the well: at large, or of each case's age."""
    ill = rng.choice(len(people), cases, p=people.ill / people.ill.sum())
    if design == "Unmatched":
        well = rng.choice(len(people), 2 * cases, p=people.well / people.well.sum())
    else:
        by_age = people.well.to_numpy().reshape(AGES, -1)
        ages = np.tile(people.age.to_numpy()[ill], 2)
        steps = (by_age.cumsum(axis=1) / by_age.sum(axis=1, keepdims=True))[ages]
        well = ages * by_age.shape[1] + (rng.random((len(ages), 1)) > steps[:, :-1]).sum(axis=1)
    study = people.iloc[[*ill, *well]].assign(case=np.repeat([1, 0, 0], cases), set=np.tile(np.arange(cases), 3))
    if design == "Unmatched":
        return rf.fit("case ~ age + a * b", study)
    return rf.fit("case ~ a * b", study, strata="set" if design == "Matched 1:2" else "age")


def intervals(fit: rf.Fit) -> list[tuple[float, float]]:
    estimates = [
        fit.odds_ratio("a", 1, 0, at={"b": 0}),
        fit.odds_ratio("a", 1, 0, at={"b": 1}),
        rf.interaction(fit, "a", "b").reri,
        rf.attributable_fraction(fit, "a"),
        rf.attributable_fraction(fit, ["a", "b"]),
    ]
    return [(each.ci_low, each.ci_high) for each in estimates]


def main() -> int:
    parser = argparse.ArgumentParser(description="Coverage of 95% intervals in simulated case-control studies.")
    parser.add_argument("--draws", type=int, default=2000)
    draws, people = parser.parse_args().draws, population()
    true, missed = truths(people), False
    print("| Design | Quantity | True value | Covered | Interval too low | Interval too high |")
    print("|---|---|--:|--:|--:|--:|")
    for seed, design in enumerate(("Unmatched", "Matched 1:2", "Frequency-matched")):
        rng = np.random.default_rng(seed)
        found = np.array([intervals(draw(people, rng, design)) for _ in range(draws)])
        for (name, value), (low, high) in zip(true.items(), found.transpose(1, 2, 0)):
            covered = np.mean((low <= value) & (value <= high))
            missed |= not BAND[0] <= covered <= BAND[1]
            shares = " | ".join(f"{share:.1%}" for share in (covered, np.mean(high < value), np.mean(low > value)))
            print(f"| {design} | {name} | {value:.3f} | {shares} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
