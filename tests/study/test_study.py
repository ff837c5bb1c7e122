"""A Study is its arguments' longhand, owns its state, and never lets a declaration be ignored."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riskfactors as rf
from riskfactors.formula.expressions import Scope
from riskfactors.model.fitting import prepare
from riskfactors.study.study import study_of

RNG = np.random.default_rng(3)
ROWS = pd.DataFrame(
    {
        "status": np.tile([2, 1, 1], 100),
        "set": np.repeat(np.arange(100), 3),
        "centre": np.repeat(np.arange(50, 100), 6),
        "x": np.where(np.arange(300) % 29 == 5, 99, RNG.normal(size=300).round(2)),
        "diet": RNG.choice(["a", "b", "c"], 300),
        "dose": RNG.integers(0, 3, 300),
        "n": RNG.integers(1, 4, 300),
        "w": np.repeat(RNG.uniform(1, 3, 100), 3),
    }
)
ALWAYS = {"case": 2, "missing": [99]}
OPTIONAL = {
    "reference": {"diet": "b"},
    "levels": {"dose": [2, 1, 0]},
    "strata": "set",
    "freq_weights": "n",
    "sampling_weights": "w",
    "cluster": "centre",
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "rows.csv"
    ROWS.to_csv(path, index=False)
    return path


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sets(st.sampled_from(list(OPTIONAL))), st.sets(st.sampled_from([*ALWAYS, *OPTIONAL])), st.booleans())
def test_arguments_mean_the_same_in_either_place(file, used, in_study, from_file):
    """Set 99 and centre 99 must be spared the code, whichever place names them."""
    arguments, data = ALWAYS | {name: OPTIONAL[name] for name in used}, file if from_file else ROWS
    study = rf.Study(data, **{name: value for name, value in arguments.items() if name in in_study})
    rest = {name: value for name, value in arguments.items() if name not in in_study}
    found, expected = (rf.fit("status ~ x + diet + dose", d, **a) for d, a in ((study, rest), (data, arguments)))
    assert (found.options, found.flow) == (expected.options, expected.flow)
    pd.testing.assert_frame_equal(found.cov_params(), expected.cov_params())


@pytest.mark.parametrize(
    "clash", [{"strata": "centre"}, {"case": 1}, {"reference": {"DIET": "c"}}, {"missing": [98]}], ids=str
)
def test_what_both_places_state_must_agree(clash):
    study = rf.Study(ROWS, strata="set", reference={"diet": "b"}, **ALWAYS)
    with pytest.raises(rf.RiskFactorsError, match=f"The Study has {next(iter(clash))}="):
        rf.fit("status ~ diet", study, **clash)
    assert rf.fit("status ~ diet", study, strata=["SET"], reference={"diet": "b"}, **ALWAYS).flow.sets_analysed == 100


def test_a_declaration_waits_for_the_formula_that_uses_it():
    study = rf.Study(ROWS, case=2, reference={"Diet": "b"}, levels={"dose": [2, 1, 0]})
    fit = rf.fit("status ~ w", study)
    assert not fit.options.reference
    wider = fit.refit(". ~ . + DIET + dose")
    expected = rf.fit("status ~ w + DIET + dose", ROWS, case=2, reference={"diet": "b"}, levels={"dose": [2, 1, 0]})
    pd.testing.assert_series_equal(wider.params, expected.params)
    assert "dose" in wider.refit(levels=None).refit().params
    with pytest.raises(rf.RiskFactorsError, match="not a predictor"):
        rf.fit("status ~ w", study, reference={"n": 1})


@pytest.mark.parametrize(
    "wrong",
    [{"strata": "sett"}, {"reference": {"deit": "a"}}, {"missing": {"z": 9}}, {"sheet": 1}, {"cluster": 3}],
    ids=str,
)
def test_a_mistake_is_refused_when_the_study_is_made(wrong):
    with pytest.raises(rf.RiskFactorsError):
        rf.Study(ROWS, **wrong)


def test_an_analysis_refuses_a_design_that_it_does_not_take():
    with pytest.raises(rf.RiskFactorsError, match="cluster="):
        prepare("status ~ diet", rf.Study(ROWS, cluster="centre"), {"case": 2, "strata": None}, Scope())


def test_a_study_owns_its_state(tmp_path):
    rows, levels, path = ROWS.copy(), {"dose": [2, 1, 0]}, tmp_path / "rows.csv"
    path.write_text("A title\n" + ROWS.to_csv(index=False))
    studies = [rf.Study(rows, levels=levels, **ALWAYS), rf.Study(path, header=2, levels=levels, **ALWAYS)]
    expected = rf.fit("status ~ x + dose", ROWS, levels=levels, **ALWAYS).params
    rows.loc[:, "x"] = 0.0
    levels["dose"].reverse()
    path.unlink()
    for study in studies:
        table = study.data
        table.loc[:, "x"] = 1.0
        study.levels["dose"].clear()
        pd.testing.assert_series_equal(rf.fit("status ~ x + dose", pickle.loads(pickle.dumps(study))).params, expected)
        with pytest.raises(AttributeError):
            study.case = 1
    with pytest.raises(rf.RiskFactorsError, match="changed or gone"):
        rf.fit("status ~ x", studies[1], strata="set")


def test_the_table_and_the_flow():
    study = rf.Study(ROWS, strata="set", cluster="centre", freq_weights="n", **ALWAYS)
    pd.testing.assert_frame_equal(study.data, ROWS.assign(x=ROWS.x.mask(ROWS.x == 99)))
    assert (study.flow.read.rows, study.flow.analysed.people) == (300, ROWS.n.sum())


@pytest.mark.parametrize("kind", ["frame", "folder"])
def test_data_in_pieces(tmp_path, kind):
    dd = pytest.importorskip("dask.dataframe")
    for part in (0, 1):
        ROWS[part::2].to_csv(tmp_path / f"{part}.csv", index=False)
    study = rf.Study(dd.from_pandas(ROWS, 2) if kind == "frame" else tmp_path, freq_weights="n", **ALWAYS)
    whole = rf.Study(ROWS, freq_weights="n", **ALWAYS)
    assert study.flow == whole.flow
    assert study.data.compute().x.isna().sum() == (ROWS.x == 99).sum()
    np.testing.assert_allclose(rf.fit("status ~ x", study).params, rf.fit("status ~ x", whole).params)


def test_a_fit_gives_its_study_back():
    def study_back(fit):
        return study_of(fit.design.source, fit.options)

    study = rf.Study(ROWS, strata="set", reference={"diet": "b"}, levels={"dose": [2, 1, 0]}, **ALWAYS)
    fit = rf.fit("status ~ DIET", study)
    assert study_back(fit) is study and study_back(fit.refit(". ~ . + dose")) is study
    changed = study_back(fit.refit(strata=None, cluster="centre"))
    assert (changed.strata, changed.cluster, changed.levels) == (None, "centre", {"dose": [2, 1, 0]})
    shorthand = rf.fit("status ~ x", ROWS, strata="set", **ALWAYS)
    pd.testing.assert_series_equal(rf.fit("status ~ x", study_back(shorthand)).params, shorthand.params)


def test_a_study_goes_wherever_data_go(file):
    design = {"reference": {"diet": "b"}, "freq_weights": "n", **ALWAYS}
    study = rf.Study(file, **design)
    pd.testing.assert_frame_equal(rf.screen("status ~ x", study, "d*"), rf.screen("status ~ x", file, "d*", **design))
    assert str(rf.tabulate("status ~ diet", study)) == str(rf.tabulate("status ~ diet", file, **design))
    fit, new = rf.fit("status ~ x", study), ROWS.replace({"x": {99: -7}})
    pd.testing.assert_series_equal(fit.predict(rf.Study(new, missing={"x": -7})), fit.predict(ROWS))
    assert str(rf.evaluate(fit, study)) == str(rf.evaluate(fit, ROWS))
    with pytest.raises(rf.RiskFactorsError, match="case=1"):
        rf.evaluate(fit, rf.Study(ROWS, case=1))
