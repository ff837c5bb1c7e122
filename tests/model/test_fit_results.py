"""Effects, comparisons, predictions and saved models."""

import json

import numpy as np
import pandas as pd
import pytest
from support import close, oracle, simulated

import riskfactors as rf

DATA = simulated(7, missing=0.02)


def test_effects_under_an_interaction_are_those_within_strata():
    table = rf.fit("y ~ a * b", DATA).odds_ratios().query("variable == 'a' and given == 'b = t'")
    within = DATA.query("b == 't'").dropna(subset="a")
    expected = oracle("y ~ a", within)
    close(table.odds_ratio, [1, *np.exp(expected.params[1:])])
    close(table.p_value[1:], expected.pvalues[1:])
    close(table[["controls", "cases"]], pd.crosstab(within.a, within.y))


def test_each_kind_of_variable_has_its_rows():
    fit = rf.fit("y ~ d + I(u / 10) + np.log(v) + I(n > 1)", DATA)
    table, b = fit.odds_ratios(per={"u": 5}), oracle(fit.formula, DATA).params
    high, low = map(float, table.level[2].split(" vs "))
    assert list(table.variable) == ["d", "u", "v", "I(n > 1)", "I(n > 1)"]
    expected = [b["d"], b["I(u / 10)"] / 2, b["np.log(v)"] * np.log(high / low), 0, b["I(n > 1)[T.True]"]]
    close(np.log(table.odds_ratio), expected)
    close(np.log(fit.odds_ratio("n", 3, 1).value), expected[-1])


def test_refit_keeps_the_rows():
    smaller = rf.fit("y ~ u + a", DATA).refit("y ~ g")
    close(smaller.params, oracle("y ~ g", DATA.dropna(subset=["u", "a"])).params)


def test_flow_adds_up():
    flow = rf.fit("y ~ u + a", DATA).flow
    assert [(reason, count.rows) for reason, count in flow.excluded] == [
        ("missing u", DATA.u.isna().sum()),
        ("missing a", (DATA.a.isna() & DATA.u.notna()).sum()),
    ]
    assert flow.analysed.cases == DATA.dropna(subset=["u", "a"]).y.sum()


def test_compare_finds_shared_rows_and_nesting_by_span():
    rows = DATA.dropna(subset="u")
    table = rf.compare(rf.fit("y ~ n", DATA), rf.fit("y ~ C(n) + u", rows.iloc[::-1]))
    close(
        table.iloc[1][["nobs", "statistic", "df"]],
        [len(rows), 2 * (oracle("y ~ C(n) + u", rows).llf - oracle("y ~ n", rows).llf), 2],
    )


def test_compare_refuses_other_people():
    with pytest.raises(rf.RiskFactorsError, match="outcomes differ"):
        rf.compare(rf.fit("y ~ u", simulated(1)), rf.fit("y ~ u + v", simulated(2)))


def test_compare_of_firth_fits_is_the_penalised_test():
    uti = rf.dataset("uti")
    larger = rf.fit("case ~ condom + diaphragm", uti)
    close(rf.compare(rf.fit("case ~ condom", uti), larger).p_value.iloc[1], larger.pvalues["diaphragm"])


def test_prediction_is_indexed_like_the_data():
    fit, new = rf.fit("y ~ u + d", DATA), pd.DataFrame({"u": [50, None, 60], "d": [0.5, 1, 1]}, index=list("xyz"))
    pd.testing.assert_series_equal(fit.predict(new), oracle("y ~ u + d", DATA).predict(new), check_names=False)


@pytest.mark.parametrize("method", ["ml", "firth"])
def test_saved_model_gives_the_same_results(tmp_path, method):
    knots = [2, 4, 6]  # noqa: F841 (the formula reads it)
    fit = rf.fit("y ~ bs(u, df=4) + rcs(v, knots=knots) + C(a, Sum) * b + d", DATA, method=method, offset="I(n / 10)")
    fit.save(tmp_path / "model.json")
    loaded = rf.load(tmp_path / "model.json")
    assert repr(loaded) == repr(fit)
    pd.testing.assert_frame_equal(loaded.summary().coefficients, fit.summary().coefficients)
    pd.testing.assert_series_equal(loaded.predict(DATA.dropna()), fit.predict(DATA.dropna()))
    with pytest.raises(rf.RiskFactorsError, match="saved model"):
        loaded.lr_tests()


def test_saved_model_does_not_grow_with_the_rows(tmp_path):
    for rows in (200, 20_000):
        rf.fit("y ~ u + a", simulated(0, rows)).save(tmp_path / f"{rows}.json")
    assert (tmp_path / "20000.json").stat().st_size < 1.1 * (tmp_path / "200.json").stat().st_size


@pytest.mark.parametrize(
    "edit, cause",
    [
        (lambda text: text.replace("np.log(v)", "open(v)"), "listed functions"),
        (lambda text: text.replace('"version": 2', '"version": 99'), "Upgrade"),
        (lambda text: text[:300], "Cannot read"),
        (lambda text: json.dumps(json.loads(text) | {"theta": [1]}), "damaged"),
    ],
)
def test_edited_model_is_refused(tmp_path, edit, cause):
    path = tmp_path / "model.json"
    rf.fit("y ~ np.log(v)", DATA).save(path)
    path.write_text(edit(path.read_text()))
    with pytest.raises(rf.RiskFactorsError, match=cause):
        rf.load(path)


def test_failed_save_leaves_the_old_file(tmp_path):
    (tmp_path / "model.json").write_text("before")
    with pytest.raises(rf.RiskFactorsError, match="own Python"):
        rf.fit("y ~ np.cosh(v)", DATA).save(tmp_path / "model.json")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


def test_refit_keeps_its_own_constants_unless_the_formula_is_new():
    cut = 50
    fit = rf.fit("y ~ I(u > cut)", DATA)
    cut -= 5
    rows = DATA.dropna(subset="u")
    close(fit.refit(". ~ . + n").llf, oracle("y ~ I(u > 50) + n", rows).llf)
    close(fit.refit("y ~ I(u > cut)").llf, oracle("y ~ I(u > 45)", rows).llf)
