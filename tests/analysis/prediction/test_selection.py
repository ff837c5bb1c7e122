"""Stepwise selection, against the same search made with statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import close, oracle, said, simulated

import riskfactors as rf
from riskfactors.analysis.prediction.hierarchy import underlying_terms

TERMS = ["u", "v", "d", "a", "b"]


def by_statsmodels(data, price, direction):
    def cost(terms):
        fit = oracle("y ~ " + " + ".join(["1", *sorted(terms)]), data)
        return price * len(fit.params) - 2 * fit.llf

    now = set() if direction == "forward" else set(TERMS)
    while True:
        moves = [now ^ {t} for t in TERMS if direction == "both" or (t in now) == (direction == "backward")]
        if (best := min([now, *moves], key=cost)) == now:
            return now, cost(now)
        now = best


@pytest.mark.parametrize("direction", ["backward", "forward", "both"])
@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_the_search_matches_statsmodels_on_the_whole_models_rows(criterion, direction):
    data = simulated(1, missing=0.04)
    chosen, rows = rf.select(rf.fit("y ~ " + " + ".join(TERMS), data), criterion, direction), data.dropna()
    terms, cost = by_statsmodels(rows, 2 if criterion == "aic" else np.log(len(rows)), direction)
    assert set(chosen.terms) == terms
    close(getattr(chosen, criterion), cost)
    assert "ignore this selection" in said(chosen)


@pytest.mark.parametrize("direction", ["backward", "forward", "both"])
@pytest.mark.parametrize("options", [{}, {"method": "firth"}, {"strata": "set"}, {"family": "gaussian"}])
def test_tests_leave_only_significant_terms(options, direction):
    data = simulated(2).assign(set=np.arange(600) // 6)
    chosen = rf.select(rf.fit("y ~ u + v + b + g", data, **options), "lr", direction, alpha=0.01)
    assert chosen.terms == ["u"]
    assert chosen.lr_tests().p_value.max() < 0.01


@pytest.mark.parametrize("options", [{}, {"strata": "set"}])
def test_every_term_may_go(options):
    data = simulated(2).assign(set=np.arange(600) // 6)
    chosen = rf.select(rf.fit("y ~ v + b + set", data, **options), "bic")
    assert chosen.terms == []
    assert "left out" in str(chosen)


@pytest.mark.parametrize("square", ["I(v**2)", "I(v * v)", "np.power(v, 2)", "I((v - 4)**2)", "I(center(v)**2)", "v:u"])
def test_a_term_rests_on_those_that_divide_it(square):
    fit = rf.fit(f"y ~ v + np.log(v) + d + {square}", simulated(0))
    assert underlying_terms(fit.encoding) == [set(), set(), set(), {0}]


@pytest.mark.parametrize("direction", ["backward", "forward"])
def test_kept_terms_bring_those_beneath_them(direction):
    fit = rf.fit("y ~ u + v + I(v**2) + b * g", simulated(3))
    assert set(rf.select(fit, "bic", direction, keep=["I(v**2)", "g:b"]).terms) == set(fit.terms)
    assert set(rf.select(fit, "bic", direction, keep="b").terms) == {"u", "b"}


def test_counts_are_the_expanded_rows():
    data = simulated(4)
    counted = rf.select(rf.fit("y ~ u + v + a + d", data, freq_weights="n"), "bic")
    close(counted.params, rf.select(rf.fit("y ~ u + v + a + d", data.loc[data.index.repeat(data.n)]), "bic").params)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"method": "firth"}, {}, 'criterion="lr"'),
        ({"robust": True}, {}, "true likelihood"),
        ({"l2": 0.1}, {}, "penalised"),
        ({}, {"keep": "w"}, "not in the model"),
        ({}, {"alpha": 0.2}, "level of a test"),
        ({}, {"direction": "backwards"}, "Did you mean"),
    ],
)
def test_refusals(options, arguments, message):
    with pytest.raises(rf.RiskFactorsError, match=message):
        rf.select(rf.fit("y ~ u + v", simulated(0), **options), **arguments)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("criterion, price", [("aic", 2), ("bic", np.log(600)), ("lr", 3.841459)])
def test_an_automatic_sandwich_is_searched_by_wald_tests(family, criterion, price):
    data, terms = simulated(5), ["u", "v", "d", "n"]
    chosen = rf.select(rf.fit("y ~ u + v + d + n", data, family=family), criterion)
    kind = {"gaussian": sm.families.Gaussian, "poisson": sm.families.Poisson}[family]()
    while terms:
        z = smf.glm("y ~ " + "+".join(terms), data, family=kind).fit(cov_type="HC0").tvalues[terms] ** 2
        if z.min() >= price:
            break
        terms.remove(z.idxmin())
    assert chosen.terms == terms and "robust Wald tests" in said(chosen)
