"""A file written by an earlier release opens whole. Never write these files again: add one for each new version."""

from pathlib import Path

import pandas as pd
import pytest

import riskfactors as rf


@pytest.mark.parametrize("path", sorted((Path(__file__).parent / "saved").glob("*.json")), ids=lambda path: path.stem)
def test_saved_model_gives_what_a_fresh_fit_gives(path, births):
    loaded = rf.load(path)
    fresh = rf.fit(loaded.formula, births, reference={"race": 1}, method="firth")
    pd.testing.assert_frame_equal(loaded.odds_ratios(), fresh.odds_ratios(), rtol=1e-5)
    pd.testing.assert_frame_equal(loaded.summary().coefficients, fresh.summary().coefficients, rtol=1e-5)
    pd.testing.assert_series_equal(loaded.predict(births, prevalence=0.1), fresh.predict(births, prevalence=0.1))
    assert loaded.flow == fresh.flow and loaded.labels.items() <= fresh.labels.items()
