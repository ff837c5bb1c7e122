"""Each family agrees with statsmodels on generated data, and catches what has no estimate."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import gamma
from statsmodels.miscmodels.ordinal_model import OrderedModel
from support import close, oracle, said, simulated, two_by_two, with_outcomes

import riskfactors as rf

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.DomainWarning")
few, seeds = settings(max_examples=4), st.integers(0, 1000)
LINKS = sm.families.links
TERMS = "u + a * d"


def study(seed, rows=1500):
    return with_outcomes(simulated(seed, rows, 0.02), seed)


@pytest.mark.parametrize(
    "outcome, options, family, scale",
    [
        ("rare", {"link": "log"}, sm.families.Binomial(LINKS.Log()), "risk_ratio"),
        ("rare", {"link": "identity"}, sm.families.Binomial(LINKS.Identity()), "risk_difference"),
        ("y", {"link": "probit"}, sm.families.Binomial(LINKS.Probit()), "probit_difference"),
        ("y", {"link": "cloglog"}, sm.families.Binomial(LINKS.CLogLog()), "hazard_ratio"),
        ("k", {"family": "poisson", "robust": False}, sm.families.Poisson(), "rate_ratio"),
        ("y", {"family": "poisson", "robust": False}, sm.families.Poisson(), "risk_ratio"),
    ],
)
@few
@given(seed=seeds)
def test_generalised_linear(outcome, options, family, scale, seed):
    data = study(seed)
    fit, expected = rf.fit(f"{outcome} ~ {TERMS}", data, **options), oracle(f"{outcome} ~ {TERMS}", data, family)
    close(
        [*fit.params, *fit.bse, fit.llf, fit.aic],
        [*expected.params, *expected.bse, expected.llf, expected.aic],
        1e-5,
        1e-7,
    )
    close(
        fit.predict_interval(data).dropna(),
        expected.get_prediction().summary_frame().iloc[:, [0, 2, 3]].clip(lower=0),
        1e-5,
    )
    assert scale in fit.effects()


@few
@given(seeds, st.sampled_from([1e-9, 1, 1e9]))
def test_linear(seed, unit):
    data = study(seed, 80).assign(z=lambda d: d.z * unit)
    fit, expected = rf.fit(f"z ~ {TERMS}", data, family="gaussian"), smf.ols(f"z ~ {TERMS}", data).fit()
    close([*fit.params, *fit.bse, *fit.pvalues], [*expected.params, *expected.bse, *expected.pvalues], atol=0)
    close(
        [fit.llf, fit.aic, fit.bic, fit.dispersion], [expected.llf, expected.aic, expected.bic, expected.scale], atol=0
    )
    close(fit.conf_int(), expected.conf_int(), atol=0)
    statistic, p, df = expected.compare_f_test(smf.ols("z ~ u + d", data.dropna(subset="a")).fit())
    close(fit.lr_tests().loc["a"], [statistic, df, p])


@few
@given(seeds)
def test_negative_binomial(seed):
    data = study(seed).dropna()
    fit = rf.fit(f"k ~ {TERMS}", data, family="negative_binomial", offset="np.log(n)")
    start = [*oracle(f"k ~ {TERMS}", data, sm.families.Poisson(), offset=np.log(data.n)).params, 0.7]
    expected = smf.negativebinomial(f"k ~ {TERMS}", data, exposure=data.n).fit(start, method="newton", disp=0)
    close([*fit.params, fit.dispersion, fit.llf], [*expected.params, expected.llf], 1e-5, 1e-7)
    close(
        fit.bse,
        oracle(f"k ~ {TERMS}", data, sm.families.NegativeBinomial(alpha=fit.dispersion), offset=np.log(data.n)).bse,
        1e-5,
    )
    close(
        fit.workings.optimum.information[-1, -1],
        -expected.model.hessian(expected.params.to_numpy())[-1, -1] * fit.dispersion**2,
        1e-4,
    )


@few
@given(seeds)
def test_multinomial(seed):
    data = study(seed)
    fit, expected = (
        rf.fit(f"grade ~ {TERMS}", data, family="multinomial"),
        smf.mnlogit(f"grade ~ {TERMS}", data).fit(disp=0),
    )
    close(fit.params, expected.params, 1e-5)
    close(fit.bse, expected.bse, 1e-5)
    close(fit.predict(data).dropna(), expected.predict())
    close(np.log(fit.odds_ratio("u", 1, 0, outcome=2).value), expected.params.loc["u", 1], 1e-5)
    close(np.log(fit.odds_ratios().query("variable == 'u'").odds_ratio), expected.params.loc["u"], 1e-5)
    close(fit.classify().dropna(), expected.predict().argmax(axis=1))


@settings(max_examples=2)
@given(seeds)
def test_ordinal(seed):
    data = study(seed, 400).dropna()
    fit = rf.fit("grade ~ u + v + d", data, family="ordinal")
    expected = OrderedModel(data.grade, data[["u", "v", "d"]], distr="logit").fit(method="newton", disp=0)
    close(fit.params, expected.params[:3], 1e-4, 1e-6)
    close(fit.bse, expected.bse[:3], 1e-3)
    close(fit.thresholds, expected.model.transform_threshold_params(expected.params)[1:-1], 1e-4, 1e-5)
    close(fit.predict(data), expected.predict(), 1e-4)


def test_proportional_odds_check_is_the_test_against_separate_slopes():
    data = study(1).dropna()
    found = rf.diagnose(rf.fit("grade ~ d", data, family="ordinal")).proportional_odds
    # With one binary predictor, separate slopes saturate the table, so this test is asymptotically the deviance.
    deviance = 2 * (smf.mnlogit("grade ~ d", data).fit(disp=0).llf - rf.fit("grade ~ d", data, family="ordinal").llf)
    close(found.loc["overall"][:2], [deviance, 2], 0.05)
    bent = data.assign(grade=np.where((data.d == 1) & (data.grade == 2), 1, data.grade))
    bent.iloc[:30, bent.columns.get_loc("grade")] = 2
    assert rf.diagnose(rf.fit("grade ~ d + u", bent, family="ordinal")).proportional_odds.p_value["d"] < 1e-6


@pytest.mark.parametrize(
    "formula, options, has_firth",
    [
        ("I(k * (a != 'q')) ~ a + u", {"family": "poisson"}, True),
        ("I(k * (a != 'q')) ~ a + u", {"family": "negative_binomial"}, False),
        ("I(rare * (a != 'q')) ~ a + u", {"link": "log"}, False),
        ("I(y * (a != 'q')) ~ a + u", {"link": "probit"}, True),
        ("I(y * (a != 'q')) ~ a + u", {"link": "cloglog"}, True),
        ("I(grade * (a != 'q')) ~ a + u", {"family": "ordinal"}, False),
        ("I(grade * (a != 'q')) ~ a + u", {"family": "multinomial"}, True),
        ("I(y * (a != 'q')) ~ a + u", {"l2": 0.1, "unpenalized": "a"}, False),
    ],
)
def test_separation_in_every_family(formula, options, has_firth):
    data = study(2, 500)
    if has_firth:
        fit = rf.fit(formula, data, **options)
        assert fit.method == "firth" and "'a'" in said(fit) and np.isfinite(fit.conf_int()).all(axis=None)
    with pytest.raises(rf.SeparationError, match="'a'"):
        rf.fit(formula, data, **options, **{"method": "ml"} if has_firth else {})


@pytest.mark.parametrize("family", ["multinomial", "ordinal"])
def test_separation_by_a_measurement(family):
    data = study(3, 300).dropna().assign(band=lambda d: np.digitize(d.u, [45, 55]))
    with pytest.raises(rf.SeparationError, match="'u' predicts"):
        rf.fit("band ~ v + u", data, family=family, method="ml")


def test_boundaries():
    data = study(4).dropna()
    with pytest.raises(rf.RiskFactorsError, match=r"boundary.*poisson.*robust=True"):
        rf.fit("case ~ x", two_by_two(30, 0, 20, 40), link="log")
    with pytest.raises(rf.RiskFactorsError, match=r"boundary.*poisson.*robust=True"):
        rf.fit("I(u + v > 50) ~ u", data, link="log")
    with pytest.raises(rf.RiskFactorsError, match="boundary"):
        rf.fit("I(u + v > 50) ~ u", data, link="identity")
    with pytest.raises(rf.RiskFactorsError, match=r"boundary.*poisson"):
        rf.fit("n ~ u", data, family="negative_binomial")


def test_overdispersion_raises_a_note():
    data = study(5).dropna()
    ratio = oracle("k ~ u", data, sm.families.Poisson()).pearson_chi2 / (len(data) - 2)
    assert f"overdispersion: the counts vary {ratio:.3g} times" in said(rf.fit("k ~ u", data, family="poisson"))
    assert "overdispersion" not in said(rf.fit("n ~ u", data, family="poisson"))


def test_classify_gives_the_outcomes_own_values():
    fit = rf.fit("ill ~ x", two_by_two(30, 10, 10, 30).assign(ill=lambda d: d.case.map({1: "Yes", 0: "No"})))
    assert fit.classify(pd.DataFrame({"x": [1, 0, None]})).fillna("?").tolist() == ["Yes", "No", "?"]
    assert set(fit.classify(threshold=0.2)) == {"Yes"}


@pytest.mark.parametrize(
    "formula, options, cause",
    [
        ("kind ~ u", {"family": "ordinal"}, "levels="),
        ("kind ~ u", {"family": "gaussian"}, "not numbers"),
        ("z ~ u", {"family": "poisson"}, "whole number"),
        ("z ~ u", {"family": "multinomial"}, "limit"),
        ("k ~ u", {"family": "negative_binomial", "strata": "set"}, "strata="),
        ("k ~ u", {"family": "poisson", "link": "logit"}, "link="),
        ("y ~ u", {"l1": 0.1, "robust": True}, "no standard errors"),
        ("y ~ u", {"l1": 0.1, "unpenalized": ["v"]}, "not in the model"),
        ("y ~ u", {"l2": -1}, "0 or more"),
        ("I(2 * u + v) ~ u + v", {"family": "gaussian"}, "exactly"),
    ],
)
def test_refused(formula, options, cause):
    with pytest.raises(rf.RiskFactorsError, match=cause):
        rf.fit(formula, study(6, 200), **options)


def test_outcomes_whose_size_dwarfs_their_spread():
    data = study(7, 400).dropna()
    close(rf.fit("I(z + 1e11) ~ u", data, family="gaussian").bse, smf.ols("z ~ u", data).fit().bse, 1e-4)
    # Counts this large are their gamma means, so α is that of the gamma distribution fitted to them.
    shape = gamma.fit(data.v, floc=0)[0]
    close(rf.fit("np.round(1e6 * v) ~ 1", data, family="negative_binomial").dispersion, 1 / shape, 1e-4)
