"""A column derived from a frequency-matched one alone has no effect to show."""

import numpy as np
import pandas as pd
import pytest

import riskfactors as rf

OLD_FROM = 55


@pytest.mark.parametrize("rule", ["age > 55", "age > OLD_FROM", "bands(age, [55])", "age.between(55, 90)"])
def test_however_it_is_derived_and_after_a_refit(rule):
    random = np.random.default_rng(0)
    simulated = pd.DataFrame({"ill": [1, 0] * 100, "x": random.normal(size=200), "age": random.integers(30, 80, 200)})
    fit = rf.fit("ill ~ x + old", rf.Study(simulated, design="case-control", matched_on="age", derive={"old": rule}))
    for model in (fit, fit.refit(derive={"old": rule})):
        assert list(model.odds_ratios()["variable"]) == ["x"]
