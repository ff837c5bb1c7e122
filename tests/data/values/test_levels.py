"""The order of levels, which of them a trend scores, and the quantiles that cut a number into them. Simulated data."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from support import close, oracle, simulated

import riskfactors as rf
from riskfactors.data.values.label_meanings import says_unknown
from riskfactors.data.values.outlying_codes import codes_apart
from riskfactors.formula.transforms import TRANSFORMS, Distribution

DATA = simulated(3)


def counted(levels, cases=None, controls=None):
    cases, controls = cases or range(20, 20 + len(levels)), controls or [30] * len(levels)
    rows = [(x, y) for x, *n in zip(levels, cases, controls) for y in (1, 0) for _ in range(n[1 - y])]
    return pd.DataFrame(rows, columns=["x", "y"])


def doses(levels):
    """The odds rise 2.5-fold with each of the first three levels."""
    return counted(levels, [20, 30, 50, 10, 15][: len(levels)], [50, 30, 20, 60, 45][: len(levels)])


def state_of(fit):
    return next(iter(fit.encoding.factors.values())).state["0"]


@pytest.mark.parametrize("storage", [object, "category"])
@pytest.mark.parametrize(
    "levels",
    [
        *("Unchecked|Checked", "Nein|Ja", "Non|Oui", "No|Sí", "Não|Sim", "Nie|Tak", "Нет|Да", "否|是", "いいえ|はい"),
        *("Not exposed|Exposed", "Unvaccinated|Vaccinated", "Non-diabetic|Diabetic", "2 - No|1 - Yes", "HIV-|HIV+"),
        *("Healthy|Unhealthy", "Hodgkin|Non-Hodgkin", "E|N|NE|S", "Normal|High|Low", "1 - Married|2 - Never wed"),
        *("low|medium|high", "None|Mild|Moderate|Severe", "Non-smoker|Ex-smoker|Smoker", "niedrig|mittel|hoch"),
        *("never|sometimes|often|always", "Very low risk|Low risk|High risk", "3 - Never|2 - Former|1 - Current"),
        *("Unvaccinated|Partially vaccinated|Fully vaccinated", "Low (<5)|Medium (5-9)|High (10+)|Missing"),
        *("Never smoker|Former smoker|Current smoker", "Low|Moderate|High|Other", "No|Yes|Don´t know"),
        *("Single|Widowed|Don't know", "No|Yes|N/A", "1 - White|2 - Black|-9 - Refused", "<5|5-9|10+|Inconnu"),
    ],
)
def test_default_order(levels, storage):
    data = counted(levels.split("|")).astype({"x": storage})
    assert "|".join(rf.fit("y ~ x", data).odds_ratios().level) == levels


@pytest.mark.parametrize(
    "label, unknown",
    [
        *((x, True) for x in ("9. DON’T KNOW", "I prefer not to say", "Refused/missing", "Weiß nicht", "Unknown (8)")),
        *((x, False) for x in ("Missing teeth", "Unknown primary", "Declined", "Other", "None", "No", "Not exposed")),
    ],
)
def test_what_says_unknown(label, unknown):
    assert says_unknown(label) == unknown


def test_a_declared_order_stands_but_for_the_unknown():
    order, data = ["Missing", "c", "a", "b"], doses(["c", "a", "b", "Missing"])
    ordered = data.assign(x=pd.Categorical(data.x, order, ordered=True))
    for fit in (rf.fit("y ~ x", data, levels={"x": order}), rf.fit("y ~ x", ordered)):
        assert list(fit.odds_ratios().level) == ["c", "a", "b", "Missing"]
        close(rf.trend(fit, "x").value, 2.5)
    chosen = rf.fit("y ~ x", ordered, reference={"x": "Missing"})
    close([chosen.params["x[T.c]"], rf.trend(chosen, "x").value], [np.log(0.4 * 6), 2.5])
    own = counted(["Ja", "Nein", "Egal"]).astype({"x": pd.CategoricalDtype(["Ja", "Nein", "Egal"])})
    assert rf.fit("y ~ x", own).odds_ratios().level[0] == "Ja"


def test_value_labels(tmp_path):
    data = doses([1, 2, 3, 0]).assign(ill=lambda d: 2 - d.y, pet=lambda d: 1 + d.index % 2)
    answers = {1: "Yes", 2: "No"}
    labels = {"x": {0: "Refused", 1: "Never", 2: "Light", 3: "Heavy"}, "ill": answers, "pet": answers}
    data.to_stata(tmp_path / "d.dta", value_labels=labels)
    close(rf.trend(rf.fit("ill ~ x", tmp_path / "d.dta"), "x").value, 2.5)
    assert list(rf.fit("ill ~ pet", tmp_path / "d.dta").odds_ratios().level) == ["No", "Yes"]
    for family in ("ordinal", "gaussian"):
        with pytest.raises(rf.RiskFactorsError, match=r"'Refused'.*missing="):
            rf.fit("x ~ pet", tmp_path / "d.dta", family=family)


@pytest.mark.parametrize("pair", ["Ja|Nein", "Да|Нет", "Checked|Unchecked", "1 - Yes|2 - No", "Infected|Not infected"])
def test_yes_is_the_case(pair):
    yes, no = pair.split("|")
    close(rf.fit("y ~ u", DATA.assign(y=np.where(DATA.y, yes, no))).params, oracle("y ~ u", DATA).params)


@pytest.mark.parametrize("pair", ["Healthy|Unhealthy", "Hodgkin|Non-Hodgkin", "Known|Unknown", "0 Insured|1 Uninsured"])
def test_a_doubtful_case_is_asked_for(pair):
    with pytest.raises(rf.RiskFactorsError, match="case="):
        rf.fit("y ~ u", DATA.assign(y=np.where(DATA.y, *pair.split("|"))))


def test_an_adjusted_trend_keeps_the_unknown_rows():
    data = DATA.assign(k=DATA.index % 5)
    data["x"] = np.array(["low", "medium", "high", "Refused", "Don't know"])[data.k]
    expected = smf.logit("y ~ I(k * (k < 3)) + I(k == 3) + I(k == 4) + u", data).fit(disp=0)
    found, name = rf.trend(rf.fit("y ~ x + u", data), "x"), "I(k * (k < 3))"
    close([found.value, found.p_value], [np.exp(expected.params[name]), expected.pvalues[name]], 1e-5)


def test_scores_and_the_unknown():
    fit = rf.fit("y ~ x", doses(["1 - Never", "2 - Light", "3 - Heavy", "9 - Don't know"]))
    for scores in ([0, 2, 4], [0, 2, 4, None], {"1 - Never": 0, "2 - Light": 2, "3 - Heavy": 4}):
        close(rf.trend(fit, "x", scores).value, 2.5**0.5)
    with pytest.raises(rf.RiskFactorsError, match="no dose"):
        rf.trend(fit, "x", [0, 1, 2, 3])
    with pytest.raises(rf.RiskFactorsError, match="Poly would score"):
        fit.refit("y ~ C(x, Poly)")


def test_a_table_tests_the_known_levels():
    data = doses(["low", "medium", "high", "Unknown"])
    known, table = data[data.x != "Unknown"], rf.tabulate("y ~ x", data)
    close(table.trend.statistic, len(known) * known.y.corr(known.x.map({"low": 0, "medium": 1, "high": 2})) ** 2)
    assert "leaves out ‘Unknown’" in repr(table)


@pytest.mark.parametrize("codes", [[9], [99], [-9], [8, 9], [-1]])
def test_a_code_apart_is_asked_about(codes):
    data = doses([1, 2, 3, *codes])
    fit = rf.fit("y ~ C(x)", data)
    assert "C(x)[T.1]" not in fit.params
    with pytest.raises(rf.RiskFactorsError, match=rf"{codes[-1]} stands apart.*scores=.*missing="):
        rf.trend(fit, "x")
    close(rf.trend(fit, "x", {1: 0, 2: 1, 3: 2} | dict.fromkeys(codes)).value, 2.5)
    with pytest.raises(rf.RiskFactorsError, match="stands apart"):
        rf.fit("x ~ y", data, family="ordinal")


@pytest.mark.parametrize("codes", [range(1, 10), range(-3, 3), [-2, -1, 1, 2], [0, 3, 6, 9], [0, 10, 50], [-1, 0, 1]])
def test_a_scale_has_no_code_apart(codes):
    assert codes_apart(list(codes)) == []


@pytest.mark.parametrize(
    "levels, graded",
    [
        ([1, 2, 3], False),
        (["01", "02", "03"], False),
        (["1 - White", "2 - Black", "3 - Asian"], False),
        (["1 Oslo", "2 Bergen", "3 Tromsø"], False),
        (["0", "1", "2+", "Unknown"], True),
        (["1 drink a day", "2 drinks a day", "3 or more drinks a day"], True),
        (["18 bis 29", "30 bis 44", "45 und älter"], True),
        (["1 - Mild", "2 - Moderate", "3 - Severe"], True),
    ],
)
def test_only_an_order_of_size_gets_a_trend_unasked(levels, graded, tmp_path):
    data = doses(levels)
    fit = rf.fit("y ~ C(x)", data)
    rf.report(fit, tmp_path / "r.md", sections=["Main table"])
    assert ("p for trend" in (tmp_path / "r.md").read_text(encoding="utf-8")) == graded
    assert ("Trend" in repr(rf.tabulate("y ~ C(x)", data))) == graded
    close(rf.trend(fit, "x").value, 2.5)


@pytest.mark.parametrize("values", [DATA.u.round(), DATA.n, DATA.d], ids=["many", "few", "two"])
@pytest.mark.parametrize("term", ["x", "np.log1p(x)", "I(x > 1)", "np.maximum(x, x)"])
def test_a_stray_word_on_an_excluded_row_is_shown(values, term):
    data = DATA.assign(x=values.astype(str).where(DATA.index > 0, "lost"), y=DATA.y.where(DATA.index > 0))
    with pytest.raises(rf.RiskFactorsError, match="'lost'"):
        rf.fit(f"y ~ {term}", data)


def test_a_stray_word_in_screens_partitions_and_filtered_files(tmp_path):
    data = pd.DataFrame({"x": DATA.n.astype(str).where(DATA.index > 0, "lost"), "y": DATA.y.where(DATA.index > 0)})
    assert "'lost'" in rf.screen("y ~ 1", data, "x").reason[0]
    with pytest.raises(rf.RiskFactorsError, match="'lost'"):
        rf.fit("y ~ x", dd.from_pandas(data, 2))
    close(rf.fit("y ~ C(x)", data).llf, oracle("y ~ C(n)", DATA[1:]).llf)
    data.to_csv(tmp_path / "d.csv", index=False)
    close(rf.fit("y ~ x", rf.read(tmp_path / "d.csv")[1:]).llf, oracle("y ~ n", DATA[1:]).llf)


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 5)), min_size=2, max_size=20), st.floats(1e-6, 1e6))
def test_weighted_quantiles_are_the_populations_on_any_scale(rows, scale):
    (values, weights), shares = np.array(rows, dtype=float).T, [0, 0.25, 0.5, 0.75, 1]
    expected = np.quantile(np.repeat(values, weights.astype(int)), shares, method="averaged_inverted_cdf")
    found = Distribution(values, None, weights * scale).quantiles(shares)
    close(found, expected if np.ptp(weights) else np.quantile(values, shares))


@pytest.mark.parametrize("parts", [0, 3])
def test_cut_points_and_knots_follow_sampling_weights(parts):
    data = DATA.assign(w=DATA.n / 7, hours=np.resize([4, 5, 6, 6, *[7] * 9, 8, 9], len(DATA)))
    data = dd.from_pandas(data, parts) if parts else data
    for term, shares in (("bands(u, 4)", [0.25, 0.5, 0.75]), ("rcs(u, 3)", [0.1, 0.5, 0.9])):
        (found,) = state_of(rf.fit(f"y ~ {term}", data, sampling_weights="w")).values()
        close(found, np.quantile(np.repeat(DATA.u, DATA.n), shares, method="averaged_inverted_cdf"))
    assert state_of(rf.fit("y ~ rcs(hours, 4)", data)) == {"knots": [4, 6, 7, 9]}


def test_a_median_in_a_formula_follows_sampling_weights():
    for code in ("u.median()", "np.quantile(u, 0.5)", "np.percentile(u, q=50)"):
        fit = rf.fit(f"y ~ I(u - {code})", DATA, sampling_weights="n")
        close(next(iter(fit.encoding.factors.values())).state["1"], np.repeat(DATA.u, DATA.n).median())


@settings(max_examples=100, derandomize=True)
@given(st.lists(st.integers(1, 200), min_size=7, max_size=10), st.integers(3, 7))
def test_knots_are_placed_whenever_there_are_values_enough(counts, k):
    hours = Distribution(np.arange(len(counts), dtype=float), np.array(counts, dtype=float) ** 2)
    knots = TRANSFORMS["rcs"].learn(hours, k)["knots"]
    assert len(knots) == k and (np.diff(knots) > 0).all()


def test_a_refusal_for_ties_gives_a_remedy_that_works():
    data = DATA.assign(x=np.resize([0, 0, 0, 1, 2], len(DATA)))
    with pytest.raises(rf.RiskFactorsError, match=r"has 3\. Ask for 3 knots"):
        rf.fit("y ~ rcs(x, 4)", data)
    with pytest.raises(rf.RiskFactorsError, match=r"60% of people have the value 0.*such as \[1\]"):
        rf.fit("y ~ bands(x, 4)", data)
    close(rf.fit("y ~ rcs(x, 3)", data).llf, oracle("y ~ C(x)", data).llf)
    close(rf.fit("y ~ bands(x, [1])", data).llf, oracle("y ~ I(x > 0)", data).llf)
