"""Surveys, against R's survey package with `survey.lonely.psu = "adjust"`, and Stata's degrees of freedom."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riskfactors as rf
from riskfactors.analysis.prediction.metrics import PredictionMetrics
from riskfactors.inference.influence_values import Units
from riskfactors.study.groups import Groups
from riskfactors.study.survey import Survey

DATA = rf.dataset("nhanes").assign(u=lambda d: d.index % 17 + d.stratum / 10)
DESIGN = {"sampling_weights": "weight", "sampling_strata": "stratum", "cluster": "psu"}
ADULTS = rf.Study(DATA, **DESIGN, exclude={"Children": "age == '0-19'"})
BY_SEX = "high_cholesterol ~ sex"
FEW = (DATA.age == "60+") & (DATA.race == "Other")
NOT_FEW = {"Others": "age != '60+' or race != 'Other'"}


def close(found, expected, tolerance=1e-5):
    np.testing.assert_allclose(np.asarray(found, float), expected, rtol=tolerance)


@pytest.fixture(scope="module")
def fit():
    return rf.fit("high_cholesterol ~ age + sex + race", ADULTS)


def test_estimates_and_adjusted_wald_tests(fit):
    close(fit.odds_ratio("sex", "Male", "Female")[:4], [0.8048158, 0.6761576, 0.9579548, 0.01773209])
    close(fit.wald_tests().loc["race", "p_value"], 0.0652323452)
    groups = rf.subgroups(fit, "sex", ["age"])
    close(groups.p_interaction.dropna().iloc[0], 0.00041937855, 1e-4)
    close(groups.ci_low.dropna().iloc[-3:], [1.005241, 0.6300777, 0.2952449])


@pytest.mark.parametrize(
    "design, errors",
    [
        (DESIGN, [0.48455286, 0.614246747]),
        ({"sampling_weights": "weight", "cluster": ["stratum", "psu"]}, [0.642555195, 0.779161731]),
    ],
)
def test_every_way_of_leaving_people_out_makes_a_subpopulation(design, errors):
    studies = [
        rf.Study(DATA, **design, exclude=NOT_FEW),
        rf.Study(DATA.assign(sex=DATA.sex.where(FEW)), **design),
        rf.Study(DATA.assign(weight=DATA.weight * FEW), **design),
    ]
    fits = [rf.fit(BY_SEX, each) for each in studies]
    for each in [*fits, rf.fit(BY_SEX, rf.Study(DATA, **design)).refit(exclude=NOT_FEW)]:
        close(each.bse, errors)
        assert each.inference.df == (15 if "sampling_strata" in design else 30)  # one stratum has none of them


def test_people_are_the_units_without_clusters():
    study = rf.Study(DATA, sampling_weights="weight", sampling_strata="stratum", exclude={"Young": "age != '60+'"})
    found = rf.fit(BY_SEX, study)
    close(found.bse, [0.099846462, 0.172602273])
    assert found.inference.df == 8591 - 15


def test_counted_people_are_repeated_rows():
    data = DATA.iloc[:900].assign(n=lambda d: 1 + d.index % 3)
    design = {"sampling_weights": "weight", "sampling_strata": "stratum", "exclude": {"Young": "age == '0-19'"}}
    repeated = rf.fit(BY_SEX, rf.Study(data.loc[data.index.repeat(data.n)], **design))
    close(rf.fit(BY_SEX, rf.Study(data, freq_weights="n", **design)).conf_int(), repeated.conf_int())


def test_a_lone_unit_is_named_and_centred_on_the_grand_mean():
    found = rf.fit(BY_SEX, rf.Study(DATA.query("stratum != 80 or psu != 2"), **DESIGN))
    close(found.bse, [0.0708670453, 0.0908675886])
    assert ["stratum 80" in note for note in found.notes if note.topic == "strata"] == [True]


def test_a_level_in_one_unit_has_no_error():
    data = DATA.assign(rare=1 * ((DATA.stratum == 80) & (DATA.psu == 1)))
    errors = rf.fit(f"{BY_SEX} + rare", rf.Study(data, **DESIGN)).bse
    assert errors.isna().tolist() == [False, False, True]


def test_table_one(fit):
    table = rf.describe(fit, ["sex", "u", "race"], p_values=True).set_index(["variable", "level", "group"]).sort_index()
    close(table.loc[("sex", "Male", "cases"), ["n", "percent", "se"]], [353, 43.8052, 1.556102])
    close(table.loc[("u", "", "cases"), ["mean", "se"]], [15.9065731, 0.2158767125])
    close(table.loc["race"].p_value, 0.110558252)
    assert "353 (43.8; 1.6)" in str(rf.table(rf.describe(fit)))


def test_standardised_risks_of_a_saturated_model_are_the_weighted_shares():
    risks = rf.standardized_risks(rf.fit(BY_SEX, ADULTS), "sex")
    shares, errors = np.array([0.148258597, 0.123291056]), np.array([0.00740705777, 0.00864818774])
    low = np.log(shares / (1 - shares)) - 2.1199053 * errors / (shares * (1 - shares))
    close(risks.risks.ci_low, 1 / (1 + np.exp(-low)))


def test_a_screen_and_a_saved_model_keep_the_design(fit, tmp_path):
    close(rf.screen("high_cholesterol ~ age + race", ADULTS, ["sex"]).ci_low, 0.6761576)
    fit.save(tmp_path / "model.json")
    close(rf.load(tmp_path / "model.json").wald_tests().loc["race", "p_value"], 0.0652323452)


def test_identical_copies_keep_the_designs_errors():
    stack = pd.concat(DATA.assign(copy=at) for at in (1, 2))
    found = rf.fit(BY_SEX, rf.Study(stack, **DESIGN, imputed="copy", exclude=NOT_FEW))
    close(found.bse, [0.48455286, 0.614246747])
    assert found.inference.df == 15


@pytest.mark.parametrize(
    "data, design, words",
    [
        (DATA, {"sampling_weights": "weight", "cluster": "psu"}, "only 3 clusters.*sampling_strata"),
        (DATA, {"sampling_weights": "weight", "strata": "stratum"}, "sampling_strata"),
        (DATA, {"sampling_strata": "stratum"}, "sampling_weights"),
        (DATA.assign(psu=1), DESIGN, "single sampling unit"),
        (dd.from_pandas(DATA, 2), DESIGN, "partitioned"),
    ],
)
def test_refusals(data, design, words):
    with pytest.raises(rf.RiskFactorsError, match=words):
        rf.fit(BY_SEX, rf.Study(data, **design))


def test_a_bundled_survey_says_when_it_is_unweighted(fit):
    assert "survey" in {note.topic for note in rf.fit(BY_SEX, "nhanes").notes} - {note.topic for note in fit.notes}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.booleans())
def test_variance_is_the_sum_of_each_stratums(seed, is_clustered):
    rng = np.random.default_rng(seed)
    groups = Groups.of(rng.integers(12, size=30) if is_clustered else rng.permutation(30))
    strata = Groups.of(rng.integers(6, size=groups.count))
    sizes = strata.sums() + rng.integers(2, size=strata.count)
    values, weights, expected = rng.normal(size=30), rng.uniform(1, 5, 30), 0.0
    for at, size in enumerate(sizes):
        own = groups.sums(values * weights)[strata.codes == at]
        expected += own[0] ** 2 if size == 1 else size * np.pad(own, (0, size - len(own))).var(ddof=1)
    survey = Survey(Groups(strata.codes[groups.codes], strata.count), sizes.astype(float))
    close(Units(groups, weights, np.ones(groups.count), survey).variance(values), expected)


def test_a_measure_of_prediction_has_the_designs_variance():
    """With one binary predictor, sensitivity is the weighted share of the cases who are women."""
    model = rf.fit(BY_SEX, ADULTS)
    sample = model.design.sample
    is_woman = (ADULTS.data.sex == "Female").to_numpy()[sample.rows]
    share, size, df = PredictionMetrics.of(sample, is_woman / 2, None).share_and_size(is_woman, sample.y == 1)
    close([share, np.sqrt(share * (1 - share) / size), df], [0.561948, 0.01556102, 16])


def test_a_partition_with_nobody_analysed_keeps_its_clusters():
    data = DATA.assign(unit=DATA.stratum * 10 + DATA.psu, sex=DATA.sex.where(FEW))
    found = rf.fit(BY_SEX, dd.from_pandas(data, 12), sampling_weights="weight", cluster="unit")
    close(found.bse, [0.642555195, 0.779161731])
