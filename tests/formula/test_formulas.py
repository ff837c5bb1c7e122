"""A formula means what was typed, or is refused with the reason."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import close, oracle, said, simulated

import riskfactors as rf
from riskfactors.formula.expressions import Scope
from riskfactors.model.fitting import fit_data
from riskfactors.model.options import Options

DATA = simulated(0)


@pytest.mark.parametrize(
    "typed, meant",
    [
        ("I((u > 50) + (v > 4))", "I(1 * (u > 50) + 1 * (v > 4))"),
        ("I(40 < u < 60)", "I((40 < u) & (u < 60))"),
        ("I(u > 50 and not d)", "I((u > 50) & (d == 0))"),
        ("log(v, 10)", "np.log10(v)"),
        ("factor(n)", "C(n)"),
        ("C(n, Treatment(2))", "C(n, Treatment(2))"),
        ("I(a in ['p', 'r'])", "a.isin(['p', 'r'])"),
        ("(a + b + d)**2 - a:b", "a + b + d + a:d + b:d"),
        ("u +\n v - 1", "0 + u + v"),
        ("I(n**40)", "I(n**40.0)"),
        ("bands(u, [45, 55])", "C(np.digitize(u, [45, 55]))"),
    ],
)
def test_meaning(typed, meant):
    close(rf.fit(f"y ~ {typed}", DATA).llf, oracle(f"y ~ {meant}".replace("40.0)", "40.0 / 3**40)"), DATA).llf)


@pytest.mark.parametrize(
    "formula, cause",
    [
        ("y ~ u**2", r"I\(u\*\*2\)"),
        ("y ~ I(u^2)", r"I\(u\*\*2\)"),
        ("y ~ (a + b)^2", r"\*\*2"),
        ("y ~ a##b", r"a\*b"),
        ("y ~ i.a", r"C\(a\)"),
        ("y ~ .", "Name each"),
        ("y ~ u - v", r"I\(a - b\)"),
        ("y ~ u / 10", "arithmetic"),
        ("y ~ u + strata(g)", "strata="),
        ("cbind(y, n) ~ u", r"cases \+ controls"),
        ("y ~ I(u > 50 & d == 1)", "brackets"),
        ("y ~ I(a == 'z')", "no level 'z'"),
        ("y ~ I(a > 'p')", "no size"),
        ("y ~ np.log(a)", "needs numbers"),
        ("y ~ np.log(d)", "d = 0"),
        ("y ~ (u", "Cannot read"),
        ("y ~ u v", "backticks"),
        ("u + v", "no outcome"),
        ("y ~ u + y", "both sides"),
        ("y ~ 0", "no term"),
        ("y ~ u + (u | n)", "Random slopes"),
        ("Surv(u, y) ~ v", "survival"),
        ("y ~ 0 + cr(u, df=4)", "intercept"),
        ("y ~ bs(u, df=1000000)", "whole number"),
        ("y ~ C(u)", "identifier"),
        ("y ~ (" + " + ".join(f"x{i}" for i in range(30)) + ")**20", "terms"),
        ("y ~ " + "I(" * 400 + "u" + ")" * 400, "operations|Cannot read"),
    ],
)
def test_refused(formula, cause):
    with pytest.raises(rf.RiskFactorsError, match=cause):
        rf.fit(formula, DATA)


@pytest.mark.parametrize(
    "change, options, cause",
    [
        (lambda d: d.head(0), {}, "no rows"),
        (lambda d: d.assign(y=1), {}, "no controls"),
        (lambda d: d.assign(u=d.u.where(d.y == 0)), {}, "no cases.*missing u"),
        (lambda d: d.assign(u=0.1), {}, "'u' is constant"),
        (lambda d: d.assign(a="p"), {}, "'a' is constant"),
        (lambda d: d.assign(u=d.u.where(d.index != 3, np.inf)), {}, "'u' is infinite"),
        (lambda d: d.assign(v=(d.u / 2.2).astype("float32")), {}, "'v' is collinear with 'u'"),
        (lambda d: d.assign(v=1.0 * (d.a == "q")), {}, "'v' is collinear with 'a'"),
        (lambda d: d.assign(u=d.u.astype(str).where(d.index != 3, "<0.5")), {}, "<0.5"),
        (lambda d: d.assign(u=pd.Timestamp("2020-01-01") + pd.to_timedelta(d.u, "D")), {}, r"year\(u\)"),
        (lambda d: d.assign(n=-d.n), {"freq_weights": "n"}, "negative"),
        (lambda d: d.assign(n=d.n / 2), {"freq_weights": "n"}, "whole number"),
        (lambda d: d.assign(y=d.y + 1), {}, "case=1 or case=2"),
        (lambda d: d, {"reference": {"a": "z"}}, "no level 'z'"),
        (lambda d: d, {"reference": {"g": "A"}}, "not a predictor"),
        (lambda d: d, {"levels": {"a": ["p", "q"]}}, "also holds 'r'"),
        (lambda d: d, {"method": "frith"}, "firth"),
        (lambda d: pd.concat([d, d.u], axis=1), {}, "more than one column"),
    ],
)
def test_bad_input(change, options, cause):
    with pytest.raises(rf.RiskFactorsError, match=cause):
        rf.fit("y ~ u + v + a", change(DATA), **options)


@settings(max_examples=60)
@given(st.text(min_size=1, max_size=12).filter(lambda name: name not in DATA))
def test_any_column_name_is_only_a_name(name):
    fit = rf.fit(f"y ~ Q({name!r})", DATA.rename(columns={"u": name}))
    close(fit.odds_ratio(name, 1, 0).value, np.exp(oracle("y ~ u", DATA).params["u"]))


@pytest.mark.parametrize("name", ["dose.µg", "age.in.years", "day.1", "lambda", "np", "center", "weight..kg."])
def test_names_that_need_no_quoting(name):
    data = DATA.rename(columns={"v": name})
    close(rf.fit(f"y ~ {name} + np.log({name})", data).params, oracle("y ~ v + np.log(v)", DATA).params)


def test_a_thousand_terms():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 1000))).add_prefix("x").assign(y=[0, 1, 0, 1, 1])
    with pytest.raises(rf.RiskFactorsError, match="coefficients"):
        rf.fit("y ~ " + " + ".join(wide.columns[:-1]), wide)


def test_callers_names_and_functions():
    cutoff = 50

    def halve(x):
        return x / 2

    def rank(x):
        return x.rank()

    fit, expected = rf.fit("y ~ halve(v) + I(u > cutoff)", DATA), oracle(f"y ~ I(v / 2) + I(u > {cutoff})", DATA)
    close(fit.predict(DATA.head(3)), expected.fittedvalues[:3])
    with pytest.raises(rf.RiskFactorsError, match="all the rows"):
        rf.fit("y ~ rank(u)", DATA).predict(DATA.head(3))


def test_summaries_in_a_formula_are_learnt_once():
    formula = "y ~ I(u - u.mean()) + I(v > np.median(v))"
    close(rf.fit(formula, DATA).predict(DATA.head(2)), oracle(formula, DATA).fittedvalues[:2])


@pytest.mark.parametrize(
    "term", ["open('x')", "u.to_csv('x')", "u.__class__", "np.load('x')", "I(u[0])", "(lambda: u)()"]
)
def test_untrusted_formula_runs_only_listed_functions(term):
    with pytest.raises(rf.RiskFactorsError):
        fit_data(f"y ~ {term}", DATA, Options(), Scope())


@pytest.mark.parametrize(
    "levels",
    [
        ["<25", "25-29.9", "30+"],
        ["under 50", "50-59", "60 and over"],
        ["≤5", "5.1-10", ">10"],
        ["None", "1-9", "10+"],
        ["Never smoked", "Former", "Current"],
        ["stage 1", "stage 2", "stage 10"],
        ["<1,000", "1,000-9,999", "10,000+"],
        ["AA", "Aa", "aa"],
    ],
)
def test_level_order(levels):
    data = DATA.assign(x=DATA.n.map(dict(enumerate(levels, 1))))
    assert list(rf.fit("y ~ x", data).odds_ratios().level) == levels


def test_spellings_merge_with_a_note():
    data = DATA.assign(x=np.where(DATA.d == 1, np.resize(["Yes", "yes ", "YES", "Yes"], len(DATA)), "No"))
    fit = rf.fit("y ~ x", data)
    close(fit.params["x[T.Yes]"], oracle("y ~ d", DATA).params["d"])
    assert "'YES'" in said(fit)


def test_dates_become_numbers():
    born = pd.Timestamp("1950-01-01")
    data = DATA.assign(born=born, seen=born + pd.to_timedelta(DATA.u * 365.25, "D"))
    close(
        rf.fit("y ~ years_between(born, seen)", data).odds_ratios().odds_ratio,
        np.exp(oracle("y ~ u", DATA).params["u"]),
    )
