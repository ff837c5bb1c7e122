"""Table 1 against pandas and closed forms, on simulated data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riskfactors as rf
from riskfactors.analysis.descriptive.differences import standardized_difference
from riskfactors.analysis.descriptive.records import GroupSummary


@pytest.fixture
def data():
    random, size = np.random.default_rng(3), 240
    return pd.DataFrame(
        {
            "case": np.tile([1, 0, 0], size // 3),
            "set": np.repeat(np.arange(size // 3), 3),
            "age": np.repeat(random.normal(60, 8, size // 3), 3),
            "x": np.where(np.arange(size) % 17, random.lognormal(size=size), np.nan),
            "smoking": random.choice(["never", "former", "current"], size),
            "town": random.choice(["Bath", "Ely", "York"], size),
            "w": random.uniform(1, 4, size),
            "person": np.arange(size),
            "name": [f"P{number}" for number in range(size)],
        }
    )


def test_any_term_by_an_exposure(data):
    table = rf.describe(rf.fit("case ~ 1", data), ["log(x)"], "town", overall=True, differences=True).set_index("group")
    groups = np.log(data.x).groupby(data.town)
    means, variances = groups.mean(), groups.var()
    assert table["mean"].to_dict() == pytest.approx({**means, "overall": np.log(data.x).mean()})
    assert table.missing["overall"] == data.x.isna().sum()
    pairs = [
        (means[a] - means[b]) / np.sqrt((variances[a] + variances[b]) / 2) for a in means.index for b in means.index
    ]
    assert table.standardized_difference.iloc[0] == pytest.approx(max(pairs))


def test_groups_by_an_exposure_are_weighted(data):
    table = rf.describe(rf.fit("case ~ 1", data, sampling_weights="w"), "age", by="town").set_index("group")
    ely = data[data.town == "Ely"]
    assert (table.n["Ely"], table["mean"]["Ely"]) == pytest.approx((len(ely), np.average(ely.age, weights=ely.w)))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 50), st.integers(1, 50)), min_size=2, max_size=6))
def test_a_difference_of_shares_is_mahalanobis_distance(counts):
    shares = (np.array(counts) / np.sum(counts, axis=0)).T
    covariance = sum(np.diag(p[1:]) - np.outer(p[1:], p[1:]) for p in shares) / 2
    gap = (shares[0] - shares[1])[1:]
    groups = [[GroupSummary(1, 0, percent=100 * share) for share in group] for group in shares]
    assert standardized_difference(groups, True) == pytest.approx(np.sqrt(gap @ np.linalg.solve(covariance, gap)))


def test_one_summary_a_variable_and_levels_as_in_the_table_of_effects(data):
    fit = rf.fit("case ~ town + x + age", data, reference={"town": "York"})
    rows = [row.texts[0] for row in rf.table(rf.describe(fit), labels={"x": "Dose"}).rows]
    assert rows == ["town, n (%)", "York", "Bath", "Ely", "Dose, median (Q1, Q3)", "Missing, n", "age, mean (SD)"]


def test_matching_variables_are_described_and_identifiers_are_not(data):
    fit = rf.fit("case ~ smoking", rf.Study(data, strata="set", matched_on=["age"], id="person"))
    assert list(rf.describe(fit).variable.unique()) == ["smoking", "age"]
    assert rf.describe(fit, "bands(age, [60])").n.sum() == len(data)
    for identifier in ("person", "set", "name"):
        with pytest.raises(rf.RiskFactorsError, match="identify people"):
            rf.describe(fit, identifier)


def test_the_report_describes_exposures_and_covariates_that_the_fit_lacks(data, tmp_path):
    fit, path = rf.fit("case ~ 1", data), tmp_path / "report.md"
    plan = {"exposures": ["bands(x, [1])"], "adjust": {"One": "town", "Two": "age"}, "sections": ["table 1"]}
    rf.report(fit, path, **plan)
    text = path.read_text("utf-8")
    assert "town, n (%)" in text and "age, mean (SD)" in text and "smoking" not in text
    assert f"| {((data.x < 1) & (data.case == 1)).sum()} (" in text
    rf.report(fit, path, table1=["smoking"], **plan)
    assert "smoking, n (%)" in path.read_text("utf-8") and "town, n" not in path.read_text("utf-8")


def test_an_edited_result_is_laid_out_as_it_stands(data):
    result = rf.describe(rf.fit("case ~ age + town", data))
    assert "town" not in repr(rf.table(result[result.variable == "age"]))
    result.loc[0, "mean"] = 777.0
    assert "777" in repr(rf.table(result))
    with pytest.raises(rf.RiskFactorsError, match="takes no alpha"):
        rf.table(result, alpha=0.1)
