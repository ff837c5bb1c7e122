"""Random intercepts, against lme4 and against what must hold of any fit."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import expit
from scipy.stats import chi2, norm
from support import close

import riskfactors as rf


def centres(seed, sizes, sd, level=-0.5):
    """Simulated centres, with a binary outcome y, a count k over years t, and a measurement z."""
    rng = np.random.default_rng(seed)
    centre = np.repeat(np.arange(len(sizes)), sizes)
    x, t = rng.normal(size=len(centre)), rng.uniform(1, 3, len(centre))
    g = centre % 2
    eta = level + 0.5 * x + 0.4 * g + rng.normal(0, sd, len(sizes))[centre]
    y = (eta + rng.logistic(size=len(x)) > 0).astype(int)
    k, z = rng.poisson(t * np.exp(eta)), 100 + 10 * (eta + rng.normal(size=len(x)))
    return pd.DataFrame({"centre": centre, "x": x, "g": g, "t": t, "y": y, "k": k, "z": z})


STUDIES = {
    "pairs": centres(1, [2] * 300, 3),
    "unequal": centres(2, [1, 2, 3, 5, 8, 20, 50, 200, 900, 4000] * 2, 0.8),
    "no cases": centres(3, [40] * 30, 2, level=-4),
}
MODELS = {
    "logit": ("y", {}),
    "probit": ("y", {"link": "probit"}),
    "cloglog": ("y", {"link": "cloglog"}),
    "poisson": ("k", {"family": "poisson", "offset": "log(t)"}),
    "linear": ("z", {"family": "gaussian"}),
}
SMALL = centres(4, [6, 15, 30] * 5, 0.9)
TERMS = "x + g + (1 | centre)"

# glmer (25 to 100 nodes) and lmer (REML = FALSE): the slopes, their errors, the spread and the log-likelihood.
# glmer leaves a constant out of a Poisson log-likelihood.
LME4 = {
    ("pairs", "logit"): [0.49343, 0.35519, 0.17786, 0.50034, 3.43752, -359.0911],
    ("pairs", "probit"): [0.28207, 0.20437, 0.10091, 0.2866, 1.97492, -359.0996],
    ("pairs", "cloglog"): [0.34685, 0.20141, 0.12502, 0.3487, 2.39547, -359.1261],
    ("pairs", "poisson"): [0.49481, 0.44871, 0.00422, 0.39504, 3.19398],
    ("pairs", "linear"): [5.02421, 6.49128, 0.58949, 3.80041, 32.09229, -2703.09],
    ("unequal", "linear"): [5.02999, 7.50415, 0.09774, 4.6395, 9.5395, -38670.41],
    ("no cases", "logit"): [0.35091, 1.02334, 0.13668, 0.78624, 1.79056, -235.6823],
    ("no cases", "poisson"): [0.4604, 0.60179, 0.05722, 0.77883, 1.93083],
}


def fitted(model, data, terms=TERMS, **more):
    outcome, options = MODELS[model]
    return rf.fit(f"{outcome} ~ {terms}", data, **options, **more)


def figures(fit):
    return [*fit.params.iloc[1:], *fit.bse.iloc[1:], fit.random.sd, fit.llf]


@pytest.mark.parametrize(("study", "model"), LME4)
def test_agrees_with_lme4(study, model):
    expected = LME4[study, model]
    close(figures(fitted(model, STUDIES[study]))[: len(expected)], expected, 1e-4, atol=2e-5)


def test_unequal_centres_and_their_intercepts_agree_with_glmer():
    fit = fitted("logit", STUDIES["unequal"])
    close([*fit.params.iloc[1:], fit.random.sd, fit.llf], [0.54004, 0.91484, 0.9381, -6091.335], 1e-4)
    close(fit.random.intercepts.iloc[:2].T, [[0.506492, 0.076527], [0.851066, 0.782676]], 1e-3)


def test_profile_limits_agree_with_lmer():
    fit = fitted("linear", STUDIES["no cases"])
    close(fit.random.conf_int().loc["sd"], [15.468198, 25.84227], 1e-4)
    close(fit.conf_int(interval="profile").loc["g"], [-7.007562, 22.0332], 1e-4)


def test_intraclass_limits_of_a_balanced_layout_have_a_closed_form():
    data = centres(5, [8] * 12, 1)
    means = data.groupby("centre").z.transform("mean")
    within, between = ((data.z - means) ** 2).sum(), ((means - data.z.mean()) ** 2).sum()
    fit = fitted("linear", data, "(1 | centre)")

    def deviance(icc):
        inflation = 1 + 8 * icc / (1 - icc)
        return 96 * np.log(within + between / inflation) + 12 * np.log(inflation)

    lost = deviance(fit.random.conf_int().loc["icc"]) - deviance(fit.random.icc)
    close(lost, [chi2.ppf(0.95, 1)] * 2, 1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_no_spread_is_the_plain_model(model):
    one = centres(6, [60], 0)
    data = pd.concat([one.assign(centre=at) for at in range(5)], ignore_index=True)
    fit, plain = fitted(model, data, "x + (1 | centre)"), fitted(model, data, "x", robust=False)
    assert fit.random.sd == 0 and fit.random.test.p_value == 1
    close([*fit.params, fit.llf], [*plain.params, plain.llf])
    close(fit.bse, plain.bse * (np.sqrt(298 / 300) if model == "linear" else 1), 1e-6)
    low, high = fit.random.conf_int().loc["sd"]
    assert low == 0 < high < np.inf


@pytest.mark.parametrize("model", ["logit", "poisson", "linear"])
def test_a_restricted_fit_finds_the_spread_that_the_whole_model_lacks(model):
    halves = [centres(7, [50], 0, level) for level in (-1, 1)]
    data = pd.concat([halves[at % 2].assign(centre=at, g=at % 2) for at in range(6)], ignore_index=True)
    fit, smaller = fitted(model, data), fitted(model, data, "x + (1 | centre)")
    assert fit.random.sd == 0 < smaller.random.sd
    close(fit.lr_tests().statistic["g"], 2 * (fit.llf - smaller.llf), 1e-4)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.sampled_from(sorted(MODELS)), st.floats(0, 2), st.integers(3, 12))
def test_row_order_and_names_of_centres_change_nothing(seed, model, sd, size):
    data = centres(seed, [size] * 25, sd)
    shuffled = data.sample(frac=1, random_state=seed).assign(centre=lambda rows: rows.centre.map("site {}".format))
    close(figures(fitted(model, shuffled)), figures(fitted(model, data)), 1e-4, atol=1e-5)


def test_grouped_counts_are_their_people():
    data = SMALL.assign(x=SMALL.x > 0)
    counts = data.groupby(["centre", "g", "x"], as_index=False).agg(ill=("y", "sum"), n=("y", "size"))
    grouped = rf.fit(f"ill + well ~ {TERMS}", counts.assign(well=counts.n - counts.ill))
    close(figures(grouped), figures(fitted("logit", data)), 1e-5)


@pytest.mark.parametrize("model", ["logit", "linear"])
def test_comparison_allows_for_the_boundary(model):
    fit = fitted(model, SMALL)
    plain, bare = fit.refit(". ~ . - (1|centre)"), fit.refit(". ~ g")
    assert plain.random is None
    alone, jointly = (2 * (fit.llf - each.llf) for each in (plain, bare))
    close([fit.random.test.p_value, rf.compare(plain, fit).p_value.iloc[1]], [chi2.sf(alone, 1) / 2] * 2)
    close(rf.compare(bare, fit).p_value.iloc[1], chi2.sf(jointly, [1, 2]).mean())
    assert np.isnan(rf.compare(fit.refit(". ~ (1 | centre)"), plain).p_value.iloc[1])


def test_a_subgroup_of_one_centre_drops_the_term():
    data = SMALL.assign(alone=SMALL.centre == 2)
    found = rf.subgroups(fitted("logit", data, "x + (1 | centre)"), "x", ["alone"])
    slopes = [fitted("logit", data[~data.alone], "x + (1 | centre)"), fitted("logit", data[data.alone], "x")]
    close(np.log(found.odds_ratio), [each.params["x"] for each in slopes], 1e-4)


def test_prediction_is_for_a_known_centre_and_else_averaged():
    fit = fitted("logit", SMALL)
    eta, rows = fit.params["Intercept"], pd.DataFrame({"x": 0.0, "g": 0, "centre": [3, 99, None]})
    average = quad(lambda z: expit(eta + fit.random.sd * z) * norm.pdf(z), -10, 10)[0]
    close(fit.predict(rows), [expit(eta + fit.random.intercepts.intercept[3]), average, average])
    close(fit.predict(rows.drop(columns="centre")), [average] * 3)
    close(fit.predict_interval(SMALL), fit.predict_interval())


def test_prediction_errors_are_those_of_the_mixed_model_equations():
    fit = fitted("linear", SMALL)
    both = np.column_stack([np.ones(len(SMALL)), SMALL.x, SMALL.g, pd.get_dummies(SMALL.centre)])
    precision = both.T @ both / fit.dispersion + np.diag([0] * 3 + [fit.random.sd**-2] * 15)
    errors = np.sqrt((both @ np.linalg.inv(precision) * both).sum(axis=1))
    found = fit.predict_interval()
    close(found.ci_high - found["mean"], norm.ppf(0.975) * errors)


def test_a_saved_model_keeps_no_small_centre(tmp_path):
    fit, path = fitted("logit", SMALL), tmp_path / "model.json"
    fit.save(path)
    loaded = rf.load(path)
    assert list(loaded.random.intercepts.index) == [at for at in range(15) if at % 3]
    assert repr(loaded.random) == repr(fit.random)
    fitted("logit", rf.Study(SMALL, id="centre")).save(path)
    assert json.loads(path.read_text())["random"]["intercepts"] == []


def test_a_persons_intercept_takes_the_place_of_their_cluster():
    fit = fitted("logit", rf.Study(SMALL, id="centre"))
    close(figures(fit), figures(fitted("logit", SMALL)))
    assert fit.refit(". ~ . - (1 | centre)").sandwich
    with pytest.raises(rf.RiskFactorsError, match="second level"):
        fitted("logit", rf.Study(SMALL.assign(person=SMALL.index // 3), id="person"))


@pytest.mark.parametrize("terms", ["(1|`the site`)+x", "x + ( 1 |`the site` )"])
def test_any_spacing(terms):
    fit = fitted("logit", SMALL.rename(columns={"centre": "the site"}), terms)
    assert fit.refit(". ~ . + g").formula == "y ~ x + g + (1 | `the site`)"


@pytest.mark.parametrize(
    ("terms", "options", "cause"),
    [
        ("(x | centre)", {}, "Random slopes"),
        ("(1 + x | centre)", {}, "Random slopes"),
        ("(0 + x | centre)", {}, "Random slopes"),
        ("(1 | g/centre)", {}, "second level"),
        ("(1 | g) + (1 | centre)", {}, "second level"),
        ("(1 | x)", {}, "No two people"),
        (TERMS, {"strata": "g"}, "strata"),
        (TERMS, {"sampling_weights": "t"}, "sampling_weights"),
        (TERMS, {"cluster": "centre"}, "cluster"),
        (TERMS, {"robust": True}, "robust"),
        (TERMS, {"method": "firth"}, "firth"),
        (TERMS, {"l2": 0.1}, "l2"),
        (TERMS, {"link": "log"}, "link"),
        (TERMS, {"family": "poisson"}, "0/1 outcome"),
        (TERMS, {"family": "ordinal"}, "family"),
    ],
)
def test_refusals(terms, options, cause):
    with pytest.raises(rf.RiskFactorsError, match=cause):
        rf.fit(f"y ~ {terms}", SMALL, **options)


def test_separation():
    with pytest.raises(rf.SeparationError, match="never varies within"):
        fitted("logit", SMALL.assign(y=SMALL.centre % 3 == 0))
    with pytest.raises(rf.SeparationError, match="no cases where 'g' is 1"):
        fitted("logit", SMALL.assign(y=SMALL.y * (1 - SMALL.g)))


@pytest.mark.parametrize(
    "analysis",
    [
        lambda fit: rf.standardized_risks(fit, "g"),
        lambda fit: rf.attributable_fraction(fit, "g"),
        lambda fit: rf.diagnose(fit).influence,
        lambda fit: rf.diagnose(fit).goodness_of_fit,
        lambda fit: rf.screen(fit.formula, SMALL, ["t"]),
        rf.evaluate,
    ],
)
def test_analyses_of_independent_people_are_refused(analysis):
    with pytest.raises(rf.RiskFactorsError, match="random intercept"):
        analysis(fitted("logit", rf.Study(SMALL, design="cohort")))


def test_disclosure_control_withholds_the_intercepts():
    fit = fitted("logit", rf.Study(SMALL, min_count=5))
    with pytest.raises(rf.RiskFactorsError, match="min_count"):
        fit.random.intercepts  # noqa: B018


def test_table_2_has_the_intercept_where_it_is_written():
    fit = fitted("logit", SMALL)
    adjust = {"Plain": "g", "Centres": "g + (1|centre)"}
    found = rf.exposure_table(fit, ["x"], adjust=adjust)
    close(np.log(found.odds_ratio), [fitted("logit", SMALL, "x + g").params["x"], fit.params["x"]], 1e-5)


def test_the_report_states_the_variation(tmp_path):
    fit = fitted("logit", SMALL)
    rf.report(fit, tmp_path / "report.md")
    text = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert f"| Median odds ratio | {fit.random.median_odds_ratio:.2f} (" in text
    assert "conditional on centre" in text
