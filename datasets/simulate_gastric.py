"""Simulate gastric.csv, a case-control study of gastric cancer. No real person is in it.

A source population is drawn, and disease follows a logistic model with the odds ratios below. Cases and controls are
then sampled from it separately, without regard to exposure, which changes the intercept and no odds ratio (Prentice
and Pyke, 1979). Infection is commoner with age and smoking among men, and smokers eat more salted food, so the crude
odds ratios are confounded.

    python datasets/simulate_gastric.py datasets/gastric.csv
"""

import sys

import numpy as np
import pandas as pd

# (variable, value, baseline): the true odds ratio, with the other variables held fixed.
TRUE_ODDS_RATIOS = {
    ("age", 70, 60): 1.6,
    ("sex", "male", "female"): 1.8,
    ("diet", "mixed", "fresh"): 1.4,
    ("diet", "salted", "fresh"): 2.2,
    ("smoking", "former", "never"): 1.3,
    ("smoking", "current", "never"): 1.9,
    ("h_pylori", "positive", "negative"): 3.0,
}
BASELINE_ODDS = 0.003  # at 60, with every other variable at its baseline
PEOPLE_PER_CASE = 100  # enough that the population holds more cases than are sampled
SEED = 1


def population(size: int, random: np.random.RandomState) -> pd.DataFrame:
    """People aged 40 to 84, with their exposures and whether they have the disease."""

    def pick(levels: list[str], first: np.ndarray, second: float = 1.0) -> np.ndarray:
        chance = random.random_sample(size)
        return np.array(levels, dtype=object)[(chance > first).astype(int) + (chance > first + second)]

    age = random.triangular(40, 55, 85, size).astype(int)
    sex = pick(["female", "male"], np.full(size, 0.51))
    smoking = pick(["never", "former", "current"], np.where(sex == "male", 0.35, 0.60), 0.25)
    diet = pick(["fresh", "mixed", "salted"], np.where(smoking == "current", 0.20, 0.38), 0.42)
    h_pylori = pick(["negative", "positive"], 0.60 - 0.008 * (age - 60) - 0.12 * (diet == "salted"))
    people = pd.DataFrame({"age": age, "sex": sex, "diet": diet, "smoking": smoking, "h_pylori": h_pylori})

    odds = np.full(size, BASELINE_ODDS)
    for (variable, value, baseline), ratio in TRUE_ODDS_RATIOS.items():
        steps = (age - baseline) / (value - baseline) if variable == "age" else (people[variable] == value).to_numpy()
        odds *= ratio**steps
    people.insert(0, "case", (random.random_sample(size) < odds / (1 + odds)).astype(int))
    return people


def simulate(cases: int = 400, controls: int = 800, seed: int = SEED) -> pd.DataFrame:
    """A case-control sample, in random order."""
    random = np.random.RandomState(seed)  # NumPy keeps this generator's stream the same in every version
    people = population(PEOPLE_PER_CASE * cases + controls, random)
    ill = people["case"].to_numpy() == 1
    rows = [random.choice(np.flatnonzero(group), n, replace=False) for group, n in ((ill, cases), (~ill, controls))]
    return people.iloc[random.permutation(np.concatenate(rows))].reset_index(drop=True)


if __name__ == "__main__":
    simulate().to_csv(sys.argv[1] if len(sys.argv) > 1 else sys.stdout, index=False, lineterminator="\n")
