"""What is said of Monte Carlo error, of degrees of freedom, and of gaps that are kept as a category."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

import riskfactors as rf
from riskfactors.inference.monte_carlo import steadiness, steadiness_of
from riskfactors.inference.pooled import pool_estimate

KEPT = {"smoking": {"from": "code", "Never": [1], "Ever": [2, 3], "Unknown": [""]}}


@pytest.fixture(scope="module")
def data():
    """Simulated. Half of x is missing, and a fifth of code."""
    rng = np.random.default_rng(0)
    x, code = pd.Series(rng.normal(size=300)), pd.Series(rng.integers(1, 4, 300))
    frame = pd.DataFrame({"ill": rng.binomial(1, expit(x)), "z": rng.normal(size=300), "ward": np.arange(300) // 10})
    return frame.assign(x=x.mask(rng.random(300) < 0.5), code=code.mask(rng.random(300) < 0.2), w=1 + frame.ward % 2)


@pytest.fixture(scope="module")
def pooled(data):
    return rf.fit("ill ~ x + z", data, impute=3)


def test_an_estimate_keeps_its_missing_share(pooled):
    # Between the copies the variance is 1, so the missing values add 4/3 to a variance of 2.
    estimate = pool_estimate([1, 2, 3], [2, 2, 2], 0.05, pooled.scale)
    for each in (estimate, estimate._replace(p_value=0.5), pickle.loads(pickle.dumps(estimate))):
        assert (each.copies, each.missing_share) == (3, pytest.approx(0.4))
    assert steadiness_of([estimate], 0.05).may_move.all()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(-3, 3), min_size=3, max_size=3), st.sampled_from([0.01, 0.05, 0.2]))
def test_an_estimate_is_as_steady_as_its_contrast(pooled, row, alpha):
    contrasts = np.array([row], float)
    one = steadiness(pooled.inference, contrasts, alpha)
    other = steadiness_of(pooled.inference.estimates(contrasts, alpha), alpha)
    assert (one.may_cross, one.may_move, one.copies_needed) == (other.may_cross, other.may_move, other.copies_needed)


def test_a_report_says_where_cut_points_came_from(data, pooled, tmp_path):
    for fit, is_said in ((rf.fit("ill ~ bands(x, 3) + z", data, impute=3), True), (pooled, False)):
        rf.report(fit, tmp_path / "report.md", sections=["Methods", "Main table"])
        text = (tmp_path / "report.md").read_text(encoding="utf-8")
        assert ("came from the observed values" in text) == is_said
        assert "another run of the imputation" in text


@pytest.mark.parametrize("design", [{"cluster": "ward"}, {"cluster": "ward", "sampling_weights": "w"}])
def test_a_designs_degrees_of_freedom_are_not_said_to_be_the_pooled_ones(data, design):
    fit = rf.fit("ill ~ x + z", data, impute=3, **design)
    assert (fit.imputation.information["df"] < 29).all()
    assert sum("Barnard and Rubin's degrees of freedom instead" in note for note in fit.notes) == 1


def test_gaps_kept_as_a_category_are_saved_and_never_imputed(data, tmp_path):
    study, risk = rf.Study(data, derive=KEPT), data.ill[data.code.isna()].mean()
    rf.fit("ill ~ smoking", study).save(tmp_path / "model.json")
    assert rf.load(tmp_path / "model.json").predict(pd.DataFrame({"code": [np.nan]})).item() == pytest.approx(risk)
    assert rf.fit("ill ~ smoking + x", study, impute=2).imputed.counts == {"x": data.x.isna().sum()}


def test_gaps_are_kept_as_a_category_in_partitions(data):
    frame = pytest.importorskip("dask.dataframe").from_pandas(data, npartitions=3)
    fit = rf.fit("ill ~ smoking", rf.Study(frame, derive=KEPT))
    expected = logit(data.ill[data.code.isna()].mean()) - logit(data.ill[data.code == 1].mean())
    assert fit.params["smoking[T.Unknown]"] == pytest.approx(expected)


@pytest.mark.parametrize("plan", [{"subtypes": "kind"}, {"subgroups": ["half"]}])
def test_subtypes_and_subgroups_from_a_product_say_when_copies_are_too_few(data, plan, tmp_path):
    frame = data.assign(kind=np.where(data.z > 0, "A", "B"), half=np.where(data.index % 2, "odd", "even"))
    fit = rf.fit("ill ~ x", frame.assign(kind=frame.kind.where(frame.ill == 1)), strata="ward", impute=2)
    if "subtypes" in plan:
        fit = fit.refit(strata=None)
    rf.report(fit, tmp_path / "report.md", exposures="x", **plan)
    text = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert "another run of the imputation" in text.split("## Sub")[1].split("# Supplement")[0]


def test_subgroups_take_an_exposure_however_it_is_spaced(data, tmp_path):
    plan = {"exposures": ["bands(z,3)"], "adjust": {"Crude": "1"}, "subgroups": ["w"]}
    rf.report(rf.fit("ill ~ 1", data), tmp_path / "report.md", **plan)
    assert "by subgroup" in (tmp_path / "report.md").read_text(encoding="utf-8")
