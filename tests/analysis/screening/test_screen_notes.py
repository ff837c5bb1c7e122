"""A screen's notes count each exposure's own sets and clusters, in a simulated study."""

import numpy as np
import pandas as pd

import riskfactors as rf

DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=["age", "whole", "part"])
DATA = DATA.assign(set=DATA.index // 3, case=(DATA.index % 3 == 0).astype(int), part=DATA.part.where(DATA.index >= 30))


def notes(exposures, **design):
    return " ".join(rf.screen("case ~ age", DATA, exposures, **design).attrs["notes"])


def test_clusters_are_each_exposures_own():
    both, alone = notes(["whole", "part"], cluster="set"), notes("part", cluster="set")
    assert "With 'whole': Standard errors are robust (sandwich), over 40 clusters" in both
    assert "With 'part': Standard errors are robust (sandwich), over 30 clusters" in both
    assert "30 clusters" in alone and "40 clusters" not in alone


def test_lost_sets_are_each_exposures_own():
    assert "With 'part': 10 of 40 matched sets" in notes(["whole", "part"], strata="set")
