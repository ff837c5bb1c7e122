"""Measures of prediction, against their definitions, scikit-learn and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.special import logit
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint
from support import close, oracle, simulated, two_by_two

import riskfactors as rf
from riskfactors.analysis.prediction.folds import held_out
from riskfactors.analysis.prediction.metrics import PredictionMetrics


@settings(derandomize=True, max_examples=40, deadline=None)
@given(*[st.lists(st.integers(0, 6), min_size=2, max_size=12)] * 2)
def test_auc_and_its_variance_are_delongs(cases, controls):
    wins = (np.sign(np.subtract.outer(cases, controls)) + 1) / 2
    error = np.sqrt(wins.mean(1).var(ddof=1) / len(cases) + wins.mean(0).var(ddof=1) / len(controls))
    y = np.repeat([1.0, 0.0], wins.shape)
    found = PredictionMetrics(np.array(cases + controls) / 6, y, np.ones(len(y))).auc(0.05)
    close(found[:3], np.clip(wins.mean() + 1.959964 * error * np.array([0, -1, 1]), 0, 1), atol=1e-6)


def test_new_data_with_missing_values_and_a_loaded_model(tmp_path):
    old, new = (simulated(seed, missing=0.05).assign(y=lambda d: d.y.map({1: "ill", 0: "well"})) for seed in (1, 2))
    fit = rf.fit("y ~ rcs(u, 3) + a", old, case="ill")
    fit.save(tmp_path / "m.json")
    found = rf.evaluate(rf.load(tmp_path / "m.json"), new, 0.4)
    known = new.assign(y=(new.y == "ill") * 1, p=fit.predict(new)).dropna(subset="p").assign(x=lambda d: logit(d.p))
    close(found.auc.value, metrics.roc_auc_score(known.y, known.p))
    close(found.average_precision, metrics.average_precision_score(known.y, known.p))
    close(found.brier, metrics.brier_score_loss(known.y, known.p))
    close(found.calibration_slope, oracle("y ~ x", known).params.x)
    close(found.calibration_intercept, oracle("y ~ 1", known, offset=known.x).params.Intercept)
    hits = known.y[known.p >= 0.4]
    close(found.measures.loc["ppv"], [hits.mean(), *proportion_confint(hits.sum(), len(hits), method="wilson")])
    assert "left out" in repr(found) and "pparent" not in repr(found)
    with pytest.raises(rf.RiskFactorsError, match="same way"):
        rf.evaluate(fit, new.replace({"well": "dead"}))


def test_counts_are_repeated_rows_and_sampling_weights_are_honoured():
    data = simulated(3)
    whole = rf.evaluate(rf.fit("y ~ u + a", data.loc[data.index.repeat(data.n)]), threshold="youden")
    counted = rf.evaluate(rf.fit("y ~ u + a", data, freq_weights="n"), threshold="youden")
    close(counted.measures, whole.measures, atol=1e-7)
    close(counted.calibration, whole.calibration)
    close(counted.sensitivity + counted.specificity, (whole.roc.sensitivity + whole.roc.specificity).max())
    weighted = rf.evaluate(rf.fit("y ~ u + a", data, sampling_weights="n"), threshold="youden")
    close(weighted.measures.value, whole.measures.value, atol=1e-7)
    assert weighted.auc.ci_low < whole.auc.ci_low and "apparent" in repr(whole)


def test_grouped_counts():
    formula = "~ age + alcohol + tobacco"
    grouped = rf.fit(f"cases + controls {formula}", "esoph_grouped")
    expected = rf.evaluate(rf.fit(f"case {formula}", "esoph")).measures
    close(rf.evaluate(grouped).measures, expected, atol=1e-6)
    close(rf.evaluate(grouped, "esoph_grouped").measures, expected, atol=1e-6)
    assert 0 < rf.evaluate(grouped, optimism="cv").measures.optimism.auc < 0.05


def test_predictive_values_follow_bayes_rule():
    found = rf.evaluate(rf.fit("case ~ x", two_by_two(80, 10, 20, 90)), costs=(1, 99), prevalence=0.01)
    close([found.threshold, found.sensitivity, found.specificity], [0.01, 0.8, 0.9])
    close(found.ppv, 0.008 / (0.008 + 0.099))
    close(found.calibration.predicted, found.calibration.observed)


@pytest.mark.parametrize("options", [{"optimism": "cv"}, {"optimism": "bootstrap", "resamples": 20}])
def test_correction_sees_through_noise_and_keeps_clusters_whole(options):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(120, 10)), columns=list("abcdefghij")).assign(y=rng.integers(2, size=120))
    copies = data.loc[data.index.repeat(8)].reset_index()
    fit = rf.fit("y ~ " + "+".join("abcdefghij"), copies, cluster="index")
    found = rf.evaluate(fit, **options)
    assert found.measures.optimism.auc > 0.06 and found.calibration_slope < 0.7
    assert found.auc[:3] == rf.evaluate(fit, **options).auc[:3] and "Corrected" in repr(found)


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 2},
        {"threshold": 0.5, "costs": (1, 2)},
        {"costs": (0, 1)},
        {"folds": 5},
        {"optimism": "cv", "data": "esoph"},
        {"prevalence": 5},
    ],
)
def test_mistakes_are_refused(options):
    with pytest.raises(rf.RiskFactorsError):
        rf.evaluate(rf.fit("case ~ age", "esoph"), **options)


def test_fits_without_risks_are_refused():
    with pytest.raises(rf.RiskFactorsError, match="matched"):
        rf.evaluate(rf.fit("case ~ estrogen", "endometrial", strata="set"))
    with pytest.raises(rf.RiskFactorsError, match="not binomial"):
        rf.evaluate(rf.fit("u ~ v", simulated(1), family="gaussian"))


def test_a_large_studys_curve_is_thinned_but_keeps_its_area():
    found = rf.evaluate(rf.fit("y ~ u", simulated(1, 20_000)))
    x, y = rf.plot.roc(found, ax=Figure().add_subplot()).lines[1].get_data()
    assert len(x) < 2_100
    close(np.trapezoid(y, x), found.auc.value, atol=1e-3)
    close(rf.plot.calibration(found, ax=Figure().add_subplot()).lines[1].get_ydata(), found.calibration.observed)


@pytest.mark.parametrize(
    "formula, data, sections, shown",
    [
        ("diagnosis ~ thickness", "biopsy", None, True),
        ("low ~ age", "birthwt", None, False),
        ("low ~ age", "birthwt", ["usual", "prediction"], True),
    ],
)
def test_the_reports_section(tmp_path, formula, data, sections, shown):
    rf.report(rf.fit(formula, data), tmp_path / "r.html", sections=sections)
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert ("10-fold cross-validation" in text) == shown
    assert "Diagnostics" in text and "does not apply" not in text


def test_leaving_one_cluster_out_relearns_the_knots():
    data, formula = simulated(4), "y ~ rcs(u, 4) + a"
    risks = pd.concat(rf.fit(formula, data[data.g != g]).predict(held) for g, held in data.groupby("g"))
    found = rf.evaluate(rf.fit(formula, data, cluster="g"), optimism="cv", folds=6)
    close(found.brier, ((data.y - risks) ** 2).mean())


def test_new_data_test_the_prevalence_and_reweighted_people_cannot():
    rng, case = np.random.default_rng(1), np.repeat([1, 0], [50, 1950])
    study, later = (pd.DataFrame({"case": case, "marker": rng.normal(1.5 * case)}) for _ in range(2))
    fit = rf.fit("case ~ marker", study.head(300))
    risks, found = fit.predict(later, 0.3), rf.evaluate(fit, later, prevalence=0.3)
    close(found.calibration_intercept, oracle("case ~ 1", later, offset=logit(risks)).params.Intercept)
    close([found.brier, found.ppv], [((case - risks) ** 2).mean(), case[risks >= 0.5].mean()])
    for weighted in (rf.evaluate(fit, prevalence=0.3), rf.evaluate(fit, later, prevalence=0.3, case_control=True)):
        assert np.isnan(weighted.calibration_intercept) and "Calibration intercept" not in repr(weighted)
        true, false = 0.3 * weighted.sensitivity, 0.7 * (1 - weighted.specificity)
        close(weighted.ppv, true / (true + false))


def noise(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(150, 12))).add_prefix("x")
    return "y ~ " + " + ".join(data), data.assign(y=rng.integers(2, size=150), g=np.arange(150) % 5)


@pytest.mark.parametrize("options, criterion", [({}, "aic"), ({"method": "firth"}, "lr")])
def test_each_fold_chooses_its_own_terms(options, criterion):
    formula, data = noise(0)
    data = data.assign(y=data.y | (data.x0 > 1))
    chosen = rf.select(rf.fit(formula, data, **options), criterion, "forward", "x1")
    folds = held_out(chosen.design.sample, 3, 0)
    risks = pd.concat(
        rf.select(rf.fit(formula, data[held == 0], **options), criterion, "forward", "x1").predict(data[held > 0])
        for held in folds
    )
    close(rf.evaluate(chosen, optimism="cv", folds=3).brier, ((data.y - risks) ** 2).mean())


@pytest.mark.parametrize("which", ["best", "sparsest"])
def test_each_fold_chooses_its_own_penalty(which):
    formula, data = noise(1)
    data = data.assign(y=data.y | (data.x0 > 0.5))

    def chosen(rows):  # with a fold for each cluster, nothing is left to chance
        return getattr(rf.penalty_path(formula, rows, folds=4, penalties=[0.2, 0.06, 0.02], cluster="g"), which)

    risks = pd.concat(chosen(data[data.g != g]).predict(held) for g, held in data.groupby("g"))
    close(rf.evaluate(chosen(data), optimism="cv", folds=5).brier, ((data.y - risks) ** 2).mean(), 1e-5)


def test_terms_chosen_from_noise_do_not_seem_to_predict():
    chosen = [rf.select(rf.fit(*noise(seed))) for seed in range(6)]
    found = pd.DataFrame(rf.evaluate(fit, optimism="bootstrap", resamples=10).measures.loc["auc"] for fit in chosen)
    assert found.apparent.mean() > 0.6 and found.value.mean() < 0.56


def test_predictions_over_few_clusters_have_the_limits_of_their_coefficients():
    data = simulated(0)
    fit = rf.fit("y ~ 0 + b", data, cluster="g")
    for rows in (None, data):
        close(logit(fit.predict_interval(rows).iloc[:, 1:]), fit.conf_int().iloc[(data.b == "t") * 1])
    alone = rf.fit("y ~ 0 + g", data, cluster="g").predict_interval()
    assert alone.ci_low.isna().all() and alone.risk.notna().all()


def test_a_refit_keeps_the_choice_or_refuses_a_correction():
    chosen = rf.select(rf.fit(*noise(0)))
    expected = rf.evaluate(chosen, optimism="cv", folds=3).brier
    close(rf.evaluate(chosen.refit(robust=True), optimism="cv", folds=3).brier, expected)
    with pytest.raises(rf.RiskFactorsError, match="cannot repeat the choice"):
        rf.evaluate(chosen.refit(". ~ . + g"), optimism="cv")
