"""Dose-response curves, their tests and their figure."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from support import close, oracle, simulated

import riskfactors as rf

DATA = simulated(1).assign(x=lambda d: d.v * (d.n > 1), year=lambda d: 1950 + d.u)


@pytest.mark.parametrize("term", ["bs(u, df=5)", "cr(u, df=4)", "u + I(u**2)", "rcs(u, 5)", "u + np.log(u)"])
@pytest.mark.parametrize("options", [{}, {"strata": "g"}, {"method": "firth"}])
def test_tests_are_those_of_nested_models(term, options):
    fit = rf.fit(f"y ~ d + {term}", DATA, **options)
    result = rf.dose_response(fit, "u")
    for test, smaller in ((result.overall, "y ~ d"), (result.nonlinearity, "y ~ d + u")):
        close(test, rf.compare(fit.refit(smaller), fit).iloc[1][["statistic", "df", "p_value"]], 1e-4)


def test_calendar_year_cubed():
    result = rf.dose_response(rf.fit("y ~ year + I(year**2) + I(year**3)", DATA), "year")
    close(result.nonlinearity[:2], [2 * (oracle("y ~ bs(u, df=3)", DATA).llf - oracle("y ~ u", DATA).llf), 2], 1e-4)


@pytest.mark.parametrize(("term", "reason"), [("np.log(u)", "not among"), ("u", "straight")])
def test_no_test_without_a_nested_line(term, reason):
    result = rf.dose_response(rf.fit(f"y ~ {term}", DATA), "u", 50)
    shape = np.log if "log" in term else np.asarray
    slope = oracle(f"y ~ {term}", DATA).params.iloc[1]
    close(result.curve.odds_ratio, np.exp(slope * (shape(result.curve.value) - shape(50))))
    assert np.isnan(result.nonlinearity.p_value)
    assert reason in result.notes[0]


@pytest.mark.parametrize("indicator", ["I(x > 0)", "I(x == 0)"])
def test_spike(indicator):
    result = rf.dose_response(rf.fit(f"y ~ {indicator} + x + I(x**2)", DATA), "x")
    whole, straight, flat = (oracle(f"y ~ {t}", DATA).llf for t in ("I(x > 0) + x + I(x**2)", "I(x > 0) + x", "1"))
    assert result.spike and result.baseline == 0
    close([*result.nonlinearity[:2], *result.overall[:2]], [2 * (whole - straight), 1, 2 * (whole - flat), 3], 1e-5)
    close(result.curve.iloc[0], [0, 1, 1, 1])
    assert result.spread.people[0] == (DATA.x == 0).sum()


def test_sandwich_gives_wald():
    fit = rf.fit("y ~ u + I(u**2)", DATA, cluster="g")
    close(rf.dose_response(fit, "u").nonlinearity.p_value, fit.pvalues.iloc[2])


def test_firth_band_is_near_the_profile():
    fit = rf.fit("y ~ rcs(u, 4)", DATA.head(60), method="firth")
    for value, *band in rf.dose_response(fit, "u", 50).curve.iloc[7::30].itertuples(index=False):
        close(band, fit.odds_ratio("u", value, 50)[:3], 0.02)


def test_counts_are_repeated_rows():
    weighted = rf.dose_response(rf.fit("y ~ rcs(u, 4)", DATA, freq_weights="n"), "u")
    expanded = rf.dose_response(rf.fit("y ~ rcs(u, 4)", DATA.loc[DATA.index.repeat(DATA.n)]), "u")
    pd.testing.assert_frame_equal(weighted.curve, expanded.curve)
    close(weighted.spread, expanded.spread)


def test_modifier():
    fit = rf.fit("y ~ b * (u + I(u**2))", DATA)
    with pytest.raises(rf.RiskFactorsError, match="depends on 'b'"):
        rf.dose_response(fit, "u")
    with pytest.raises(rf.RiskFactorsError, match="has levels"):
        rf.dose_response(fit, "b")
    whole, straight = (oracle(f, DATA[DATA.b == "t"]).llf for f in ("y ~ u + I(u**2)", "y ~ u"))
    close(rf.dose_response(fit, "u", at={"b": "t"}).nonlinearity[:2], [2 * (whole - straight), 1], 1e-5)


def test_figure():
    result = rf.dose_response(rf.fit("y ~ I(x > 0) + rcs(x, 4)", DATA), "x")
    ax = Figure().subplots()
    assert rf.plot.dose_response(result, ax=ax, labels={"x": r"Cost $\a$"}) is ax
    ax.figure.draw_without_rendering()
    assert ax.get_yscale() == "log" and "Non-linearity" in ax.get_title("left")
    close(ax.lines[1].get_ydata(), result.curve.odds_ratio[1:])
    with pytest.raises(rf.RiskFactorsError, match="already"):
        rf.plot.dose_response(result, ax=ax, baseline=2)


def test_every_band_is_tabulated():
    data = simulated(3)
    data["band"] = np.digitize(data.u, [45, 46, 47, 55])
    points = rf.dose_response(rf.fit("y ~ bands(u, [45, 46, 47, 55])", data), "u", baseline=40).points
    expected = np.exp([0, *oracle("y ~ C(band)", data).params.iloc[1:]])
    bands = np.digitize(points.value, [45, 46, 47, 55])
    assert set(bands) == {0, 1, 2, 3, 4}
    close(points.odds_ratio, expected[bands])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.sampled_from(["np.sqrt(x)", "I(x > 0) + np.sqrt(x)", "bands(x, [5, 200])"]),
    st.sampled_from([2, 3, 9, 12, 40]),
    st.sampled_from([20, 400]),
    st.booleans(),
)
def test_no_extreme_dose_is_shown(term, exposed, unexposed, is_whole):
    doses = np.r_[np.zeros(unexposed), 7.3 + 3.1 * np.arange(exposed - 1), 731.25]
    data = pd.DataFrame({"x": doses.round() if is_whole else doses, "y": np.arange(len(doses)) % 2})
    result = rf.dose_response(rf.fit(f"y ~ {term}", data), "x", interval="wald")
    assert max(result.curve.value.max(), result.spread.high.max()) < 600
    assert len(result.points) > 1 and np.isfinite(result.curve.odds_ratio).all()
    if exposed >= 12 and "bands" not in term:
        assert result.curve.value.max() <= np.sort(data.x)[-5]


def test_a_large_study_is_drawn_from_the_1st_to_the_99th_centile():
    data = simulated(4, 1000)
    result = rf.dose_response(rf.fit("y ~ rcs(u, 3)", data, method="firth"), "u")
    close(result.curve.value.iloc[[0, -1]], data.u.quantile([0.01, 0.99]))
    assert {point.estimate.method for point in result.drawn} == {"penalised profile-likelihood"}
    assert result.points.attrs["notes"][0].topic == "interval"


def test_a_handful_of_skewed_doses_stay_within_their_logarithms_reach():
    data = pd.DataFrame({"x": [0.001, 0.002, 0.003, 0.1, 5, 100, 200, 900], "y": [0, 1, 0, 0, 1, 0, 1, 1]})
    curve = rf.dose_response(rf.fit("y ~ np.log(x)", data), "x").curve
    assert curve.value.between(0.002, 200).all() and np.isfinite(curve.ci_high).all()
