"""Rubin's rules, and fits pooled over stacked or imputed copies. The data are simulated."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import riskfactors as rf
from riskfactors.analysis.refitting import variant
from riskfactors.cli import main
from riskfactors.inference.estimates import MEAN_DIFFERENCE
from riskfactors.inference.pooled import pool_estimate, pool_test

FORMULA, PEOPLE, COPIES = "y ~ x + z + g", 200, 5


def stacked():
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"x": rng.normal(size=PEOPLE), "z": rng.integers(0, 2, PEOPLE)})
    data = data.assign(g=rng.choice(list("abc"), PEOPLE), y=1 * (rng.logistic(size=PEOPLE) < data.x))
    data[".id"] = np.arange(PEOPLE)
    data.loc[:29, "x"], data.loc[20:49, "g"] = np.nan, None
    draws = ({"x": rng.normal(size=PEOPLE), "g": rng.choice(list("abc"), PEOPLE)} for _ in range(COPIES))
    copies = [data, *(data.fillna(pd.DataFrame(each)) for each in draws)]
    return pd.concat([each.assign(**{".imp": at}) for at, each in enumerate(copies)], ignore_index=True)


STACK = stacked()
OBSERVED = STACK[STACK[".imp"] == 0].drop(columns=".imp")


def pooled(data=STACK, formula=FORMULA, **declared):
    return rf.fit(formula, rf.Study(data, imputed=".imp", **declared))


def by_hand(formula=FORMULA, data=STACK):
    fits = [smf.logit(formula, data[data[".imp"] == at + 1]).fit(disp=0) for at in range(COPIES)]
    values = pd.DataFrame([each.params for each in fits])
    added = (1 + 1 / COPIES) * values.var()
    total = sum(each.bse**2 for each in fits) / COPIES + added
    share, complete = added / total, fits[0].df_resid
    df = 1 / (share**2 / (COPIES - 1) + (complete + 3) / ((complete + 1) * complete * (1 - share)))
    return values.mean(), total**0.5, df


@pytest.mark.parametrize("data", [STACK, STACK[STACK[".imp"] > 0], STACK.sample(frac=1, random_state=0)])
def test_rubins_rules(data):
    fit, (values, errors, df) = pooled(data), by_hand()
    assert fit.nobs == len(fit.study.data) == fit.study.flow.read.rows == PEOPLE
    np.testing.assert_allclose(fit.params[values.index], values, atol=1e-6)
    high = values + stats.t.ppf(0.975, df) * errors
    np.testing.assert_allclose(fit.conf_int().ci_high[values.index], high, atol=1e-5)


def test_copies_of_only_the_incomplete_rows():
    short = STACK[(STACK[".imp"] == 0) | (STACK[".id"] < 50)]
    np.testing.assert_allclose(pooled(short).bse, pooled().bse)


def test_derived_columns_and_exclusions_follow_the_copies():
    fit = pooled(formula="y ~ square + z", derive={"square": "x**2"}, exclude={"Late": "`.id` >= 180"})
    values = by_hand("y ~ square + z", STACK[STACK[".id"] < 180].assign(square=lambda d: d.x**2))[0]
    np.testing.assert_allclose(fit.params[values.index], values, atol=1e-6)
    assert fit.nobs == 180 and fit.imputed.counts == {"square": 30}


def test_refits_and_added_columns_are_pooled():
    fit = pooled()
    np.testing.assert_allclose(fit.refit("y ~ x").bse, by_hand("y ~ x")[1], atol=1e-6)
    added = variant(fit, [("double",)], lambda design: {"double": 2 * design.column("x")})
    np.testing.assert_allclose(added.bse * [1, 2], by_hand("y ~ x")[1], atol=1e-6)
    np.testing.assert_allclose(fit.refit(impute=None).bse, rf.fit(FORMULA, OBSERVED).bse)
    np.testing.assert_allclose(fit.predict(), np.mean([each.predict() for each in fit.copies], axis=0))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: rf.fit(FORMULA, STACK), "far too narrow"),
        (lambda: rf.fit(FORMULA, STACK.rename(columns={".imp": "copy"})), "far too narrow"),
        (lambda: pooled(STACK[STACK[".imp"] < 2]), "One copy alone"),
        (lambda: pooled(STACK.iloc[:-1]), "the same people"),
        (lambda: pooled(STACK.assign(x=STACK.x.mask(STACK.index == 2 * PEOPLE))), "different values missing"),
        (lambda: pooled(STACK.drop(columns=".id").sample(frac=1, random_state=0)), "different orders"),
        (lambda: pooled().conf_int(interval="profile"), "one likelihood"),
        (lambda: pooled().aic, "one likelihood"),
        (lambda: pooled().design.matrix, "differ between"),
        (lambda: pooled().refit(impute=5), "one or the other"),
        (lambda: rf.tabulate("y ~ z", rf.Study(STACK, imputed=".imp")), "cannot pool"),
        (lambda: rf.fit(FORMULA, OBSERVED, impute=True), "number of copies"),
        (lambda: rf.fit(FORMULA, OBSERVED, impute=5, l1=0.1), "to pool"),
        (lambda: rf.fit(FORMULA, OBSERVED, auxiliary="z"), "none is asked for"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(rf.RiskFactorsError, match=words):
        call()


@pytest.mark.parametrize("declared", [{}, {"cluster": "village"}])
def test_a_saved_fit_gives_the_same_tables(tmp_path, declared):
    fit = pooled(STACK.assign(village=STACK[".id"] % 12), **declared)
    fit.save(tmp_path / "model.json")
    loaded = rf.load(tmp_path / "model.json")
    for table in ("odds_ratios", "wald_tests", "conf_int"):
        pd.testing.assert_frame_equal(getattr(loaded, table)(), getattr(fit, table)())


def test_nothing_missing_gives_the_plain_fit():
    fit = rf.fit("y ~ z", OBSERVED, impute=5)
    assert fit.imputation is None and fit.copies == (fit,) and "none was imputed" in fit.notes[-1]
    np.testing.assert_allclose(fit.bse, smf.logit("y ~ z", OBSERVED).fit(disp=0).bse, atol=1e-6)


def test_a_refit_imputes_again_only_for_what_the_copies_never_saw():
    fit = rf.fit(FORMULA, OBSERVED).refit(impute=3)
    smaller, larger = fit.refit("y ~ x"), fit.refit("y ~ x * z")
    assert fit.nobs == smaller.nobs == larger.nobs == PEOPLE
    assert smaller.imputation.datasets[0].x.equals(fit.imputation.datasets[0].x)
    assert not larger.imputation.datasets[0].x.equals(fit.imputation.datasets[0].x)
    assert "g" in larger.imputed.predictors


def test_separation_in_one_copy_brings_firths_method_to_all():
    rare = (STACK[".id"] < 40) & ((STACK.y == 1) | ((STACK[".id"] < 20) & (STACK[".imp"] != 3)))
    data = STACK.assign(rare=(1 * rare).mask((STACK[".imp"] == 0) & (STACK[".id"] < 20)))
    assert {each.method for each in pooled(data, "y ~ rare").copies} == {"firth"}


def test_the_stored_format_opens():
    loaded, (values, errors, _) = rf.load(Path(__file__).parents[1] / "saved" / "version-2-pooled.json"), by_hand()
    np.testing.assert_allclose(loaded.bse[values.index], errors, atol=1e-6)
    assert loaded.imputation.copies == COPIES


def test_the_command_line(tmp_path, capsys):
    STACK.to_csv(tmp_path / "stack.csv", index=False)
    assert main(["fit", str(tmp_path / "stack.csv"), FORMULA, "--imputed", ".imp", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["imputation"]["imputed"] == {"x": 30, "g": 30}


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.floats(-3, 3), min_size=1, max_size=8), st.floats(0.1, 4), st.sampled_from([10, np.inf]))
def test_a_test_of_one_estimate_agrees_with_its_limits(values, variance, df):
    estimate = pool_estimate(values, [variance] * len(values), 0.05, MEAN_DIFFERENCE, df)
    test = pool_test(np.array(values)[:, None], [[[variance]]] * len(values), df)
    assert test.p_value == pytest.approx(estimate.p_value, rel=1e-6)
    assert estimate.ci_high - estimate.value >= 1.959 * variance**0.5
