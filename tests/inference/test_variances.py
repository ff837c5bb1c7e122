"""The variance that a fit gets by default: clusters, weights, binary and overdispersed outcomes, sparse variables."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from support import MODELS, close, oracle, said, simulated, two_by_two, with_outcomes

import riskfactors as rf


def words(thing):
    return " ".join(str(thing).split())


def study(seed, rows=360):
    data = with_outcomes(simulated(seed, rows), seed)
    return data.assign(site=np.sqrt(data.set * 2).astype(int))


def by_definition(x, residuals, clusters, contrasts):
    """From whitened rows and the whole hat matrix: the corrected covariance, and its Wishart degrees of freedom."""
    bread = np.linalg.inv(x.T @ x)
    remainder = np.eye(len(x)) - x @ bread @ x.T
    standard = np.linalg.solve(np.linalg.cholesky(contrasts @ bread @ contrasts.T), contrasts)
    scores, weights = [], []
    for at in (clusters == each for each in np.unique(clusters)):
        values, vectors = np.linalg.eigh(remainder[np.ix_(at, at)])
        root = vectors * np.where(values > 1e-9, np.abs(values) + 1e-300, np.inf) ** -0.5 @ vectors.T
        scores.append(bread @ x[at].T @ root @ residuals[at])
        weights.append(remainder[:, at] @ root @ x[at] @ bread @ standard.T)
    pairs = [g.T @ h for g in weights for h in weights]
    spread = sum(np.trace(each @ each) + np.trace(each) ** 2 for each in pairs)
    return np.transpose(scores) @ scores, len(contrasts) * (len(contrasts) + 1) / spread


def test_clustered_linear_model_agrees_with_r():
    fit = rf.fit("days ~ hmo + age_80_plus + admission", "medpar", family="gaussian", cluster="hospital")
    names = ["Intercept", "hmo", "admission[T.emergency]"]  # estimatr::lm_robust
    close(fit.bse[names], [0.328744334363, 0.472875324151, 4.596723806737])
    close(fit.conf_int().ci_low[names], [8.420167521318, -1.732967929001, -2.068711837109])
    close(fit.pvalues[names[1:]], [0.142904259981, 0.0918189000365])


@pytest.mark.parametrize("outcome, family", [("y", "binomial"), ("k", "poisson")])
@settings(max_examples=5)
@given(seed=st.integers(0, 1000), rows=st.sampled_from([150, 700]))
def test_clusters_follow_the_definition(outcome, family, seed, rows):
    data = study(seed, rows).assign(site=lambda d: np.minimum(d.site, 11))
    formula = f"{outcome} ~ a + u"
    plain = oracle(formula, data, sm.families.Poisson() if family == "poisson" else None)
    x = plain.model.exog * np.sqrt(plain.family.variance(plain.mu))[:, None]
    whole = x, plain.resid_pearson.to_numpy(), data.site.to_numpy()
    fit = rf.fit(formula, data, family=family, cluster="site")
    covariance, df = by_definition(*whole, np.eye(4)[3:])
    close(fit.cov_params(), covariance, 1e-5)
    close(
        fit.conf_int().loc["u", "ci_high"], plain.params["u"] + stats.t.ppf(0.975, df) * covariance[3, 3] ** 0.5, 1e-5
    )
    df, levels = by_definition(*whole, np.eye(4)[1:3])[1], plain.params.to_numpy()[1:3]
    statistic = levels @ np.linalg.solve(covariance[1:3, 1:3], levels) * (df - 1) / (2 * df)
    close(fit.wald_tests().loc["a"], [statistic, 2, stats.f.sf(statistic, 2, df - 1)], 1e-5)


def test_equal_clusters_give_the_t_test_of_their_means():
    data = study(1).assign(site=lambda d: d.index // 40, x=lambda d: (d.index < 160) * 1)
    means = data.groupby("site").z.mean()
    found = rf.fit("z ~ x", data[data.site < 8], family="gaussian", cluster="site").effect("x", 1, 0)
    expected = stats.ttest_ind(means[:4], means[4:8])
    close(found[1:], [*expected.confidence_interval(), expected.pvalue])


def test_a_few_exposed_among_thousands_of_clusters_have_few_degrees_of_freedom():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"site": np.arange(6000) // 2, "z": rng.normal(size=6000)}).assign(x=lambda d: 1 * (d.site < 3))
    fit = rf.fit("z ~ x", data, family="gaussian", cluster="site")
    close(np.ptp(fit.conf_int().loc["x"]) / 2 / fit.bse["x"], stats.t.ppf(0.975, 2), 0.01)


@pytest.mark.parametrize("name", MODELS)
def test_every_likelihood_is_corrected_alike_in_memory_in_parts_and_saved(name, tmp_path):
    (outcome, options), data = MODELS[name], study(3)
    fit = rf.fit(f"{outcome} ~ u + a", data, cluster="site", **options)
    plain = rf.fit(f"{outcome} ~ u + a", data.assign(w=1), cluster="site", sampling_weights="w", **options)
    ratios = np.ravel(fit.bse / plain.bse)
    assert (ratios > 0.9).all() and (ratios < 1.2).all()
    fit.save(tmp_path / "m.json")
    others = [rf.load(tmp_path / "m.json")]
    if "strata" not in options:
        others.append(rf.fit(f"{outcome} ~ u + a", dd.from_pandas(data, 2), cluster="site", **options))
    for other in others:
        pd.testing.assert_frame_equal(other.effects(), fit.effects(), rtol=1e-5)
        pd.testing.assert_frame_equal(other.wald_tests(), fit.wald_tests(), rtol=1e-5)


@pytest.mark.parametrize("options", [{}, {"sampling_weights": "v"}, {"family": "gaussian"}])
def test_a_contrast_that_rests_on_one_cluster_has_no_interval(options, tmp_path):
    fit = rf.fit("y ~ d + g", study(2), cluster="g", **options)
    fit.save(tmp_path / "m.json")
    for each in (fit, rf.load(tmp_path / "m.json")):
        assert np.isnan(each.effect("g", "B", "C")[1:]).all() and np.isfinite(each.effect("d", 1, 0)).all()
        assert each.wald_tests().p_value.isna().to_dict() == {"d": False, "g": True}
        assert each.bse.isna().sum() == 6 and "'g' rest on a single cluster" in said(each)
        assert each.predict_interval(study(2)).ci_low.isna().all()


def test_a_level_of_one_person_has_no_robust_interval():
    data = study(4).assign(alone=lambda d: 1 * (d.index == 0))
    found = rf.fit("y ~ d + alone", data, family="gaussian")
    assert np.isnan(found.effect("alone", 1, 0).ci_low) and np.isfinite(found.effect("d", 1, 0)).all()


def test_sampling_weights_use_the_designs_degrees_of_freedom():
    data = study(5)
    fit, df = rf.fit("y ~ a + u", data, sampling_weights="v", cluster="site"), data.site.nunique() - 1
    close(fit.conf_int().ci_high, fit.params + stats.t.ppf(0.975, df) * fit.bse)
    levels = fit.params.to_numpy()[1:3]
    adjusted = levels @ np.linalg.solve(fit.cov_params().iloc[1:3, 1:3], levels) * (df - 1) / (2 * df)
    close(fit.wald_tests().loc["a", "p_value"], stats.f.sf(adjusted, 2, df - 1))


@pytest.mark.parametrize("options", [{"robust": True}, {"cluster": "site"}])
def test_counted_sets_have_the_variance_of_repeated_ones(options):
    data = study(6).assign(times=lambda d: 1 + d.set % 3)
    repeated = pd.concat(data[data.times > k].assign(set=lambda d, k=k: d.set + 1000 * k) for k in range(3))
    fits = [
        rf.fit("y ~ d + u", data, strata="set", set_counts="times", **options),
        rf.fit("y ~ d + u", repeated, strata="set", **options),
    ]
    close(*(fit.conf_int() for fit in fits))
    close(*(list(rf.attributable_fraction(fit, "d")) for fit in fits))


@pytest.mark.parametrize(
    "family, variance",
    [("gaussian", 0.3 * 0.7 / 100 + 0.03 * 0.97 / 900), ("poisson", 0.7 / 30 + 0.97 / 27)],
)
def test_a_risk_model_of_a_binary_outcome_takes_the_sandwich(family, variance):
    grouped = pd.DataFrame({"x": [1, 0], "ill": [30, 27], "well": [70, 873]})
    for fit in (
        rf.fit("case ~ x", two_by_two(30, 70, 27, 873), family=family),
        rf.fit("ill + well ~ x", grouped, family=family),
    ):
        close(fit.bse["x"] ** 2, variance * 1000 / 999)
        assert "wrong for a 0/1 outcome" in said(fit)


def test_a_level_with_no_cases_is_not_known_without_error():
    found = rf.fit("case ~ x", two_by_two(0, 20, 30, 170), family="gaussian")
    close(found.bse["x"] ** 2, 0.15 * 0.85 / 200 * 220 / 219 + (1 / 22) * (21 / 22) / 20)  # Agresti and Caffo


def test_a_few_exposed_people_get_welchs_interval():
    data = two_by_two(3, 3, 30, 170)
    expected = stats.ttest_ind(data.case[data.x == 1], data.case[data.x == 0], equal_var=False)
    found = rf.fit("case ~ x", data, family="gaussian").effect("x", 1, 0)
    close(np.ptp(found[1:3]), np.ptp(expected.confidence_interval()), 0.02)


def test_overdispersed_counts_take_the_sandwich_and_wald_tests():
    data = rf.dataset("medpar")
    model = smf.glm("days ~ hmo + admission", data, family=sm.families.Poisson())
    fit = rf.fit("days ~ hmo + admission", data, family="poisson")
    close(fit.bse, model.fit(cov_type="HC0", tol=1e-13).bse * np.sqrt(1495 / 1494))
    close(fit.refit(robust=False).bse, model.fit(tol=1e-13).bse)
    assert "Wald" in str(fit.lr_tests().attrs["notes"][0])
    close(fit.lr_tests().loc["hmo", "p_value"], fit.pvalues["hmo"])
    close(rf.compare(fit.refit(". ~ . - hmo"), fit).p_value.iloc[1], fit.pvalues["hmo"])
    with pytest.raises(rf.RiskFactorsError, match="robust=False"):
        fit.conf_int(interval="profile")


def test_a_crude_rate_keeps_the_whole_models_variance():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": np.arange(200) % 2, "age": rng.normal(size=200)})
    data["k"] = rng.poisson(np.exp(1 + data.age))
    found = rf.crude_and_adjusted(rf.fit("k ~ x + age", data, family="poisson")).iloc[0]
    close(np.log(found.crude_high / found.crude), stats.norm.ppf(0.975) * (1 / data.groupby("x").k.sum()).sum() ** 0.5)


def test_overdispersed_counts_with_an_empty_level_get_a_quasi_likelihood(tmp_path):
    data = study(7).assign(k=lambda d: d.k * 4 * (d.a != "q"))
    fit, own = (rf.fit("k ~ a + u", data, family="poisson", robust=robust) for robust in (None, False))
    means = np.exp(smf.ols("k ~ a + u", data).exog @ own.params)
    close(fit.dispersion, ((data.k - means) ** 2 / means).sum() / 356)
    close(fit.bse, own.bse * fit.dispersion**0.5)
    close(fit.lr_tests().statistic, own.lr_tests().statistic / fit.dispersion)
    close(fit.conf_int(), own.conf_int(2 * stats.norm.sf(stats.norm.ppf(0.975) * fit.dispersion**0.5)), 1e-4)
    fit.save(tmp_path / "m.json")
    pd.testing.assert_frame_equal(rf.load(tmp_path / "m.json").effects(), fit.effects())


def test_robust_grouped_counts_take_overdispersed_rows_as_clusters():
    rng = np.random.default_rng(0)
    ill = rng.binomial(50, rng.beta(2, 4, 40))
    data = pd.DataFrame({"ill": ill, "well": 50 - ill, "x": np.arange(40) % 2, "village": np.arange(40)})
    plain = rf.fit("ill + well ~ x", data)
    assert "village, use robust=True" in said(plain)
    close(plain.refit(robust=True).conf_int(), plain.refit(cluster="village").conf_int())


def profile_by_hand(data, family, level=0.95):
    """The limits and the likelihood-ratio p of x, with statsmodels' fits at each fixed value."""

    def deviance(slope):
        return oracle("y ~ u", data, family, offset=slope * data.x).deviance - best.deviance

    best = oracle("y ~ u + x", data, family)
    centre, cut = best.params["x"], stats.chi2.ppf(level, 1)
    ends = [optimize.brentq(lambda b: deviance(b) - cut, centre, centre + side) for side in (-8, 8)]
    return [*np.exp([centre, *ends]), stats.chi2.sf(deviance(0), 1)]


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_sparse_variable_gets_profile_limits_and_their_own_p(family, tmp_path):
    data = simulated(8, 200)
    data["x"] = data.index.isin([*data.index[data.y == 1][:2], *data.index[data.y == 0][:9]]) * 1
    if family == "poisson":
        data["y"] *= 1 + data.index % 2 * (1 - data.x)
    fit = rf.fit("y ~ u + x", data, family=family)
    reference = sm.families.Poisson() if family == "poisson" else None
    close(fit.effect("x", 1, 0), profile_by_hand(data, reference), 1e-4)
    plain = oracle("y ~ u + x", data, reference)
    close(fit.conf_int(), plain.conf_int().loc[fit.params.index])
    close(fit.pvalues, plain.pvalues[fit.params.index])
    close(fit.effect("u", 1, 0)[1:3], np.exp(plain.conf_int().loc["u"]))
    close(fit.effect("x", 1, 0, interval="wald")[1:], [*np.exp(plain.conf_int().loc["x"]), plain.pvalues["x"]])
    assert words(fit).count("†") == 2 and "† Profile-likelihood limits" in words(rf.table(fit))
    fit.save(tmp_path / "m.json")
    pd.testing.assert_frame_equal(rf.load(tmp_path / "m.json").effects(), fit.effects())
    with pytest.raises(rf.RiskFactorsError, match='interval="wald"'):
        rf.load(tmp_path / "m.json").effects(alpha=0.1)


def test_crude_limits_are_of_the_adjusted_ones_kind():
    data = pd.DataFrame({"x": [0, 1, 0, 1], "z": [0, 0, 1, 1], "ill": [5, 20, 0, 0], "well": [20, 15, 5, 6]})
    text = words(rf.table(rf.fit("ill + well ~ x + z", data)))
    assert f"{20.5 / 21.5 / (5.5 / 25.5):.2f} (" in text and "Wald" not in text  # Firth's adds a half to each cell
