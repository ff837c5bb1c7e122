import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from support import close, oracle, said, simulated, two_by_two, with_outcomes

import riskfactors as rf
from riskfactors.present.plots.influence import influence

DATA = simulated(11)


def test_influence_agrees_with_statsmodels():
    found, expected = rf.diagnose(rf.fit("y ~ u + a", DATA)).influence, oracle("y ~ u + a", DATA)
    close(found.leverage, expected.get_influence().hat_matrix_diag)
    close(found.cooks_distance, expected.get_influence().cooks_distance[0])
    close(found.pearson_residual, expected.resid_pearson)


def test_most_influential_set_moves_the_estimate_most():
    data = rf.dataset("endometrial")
    fit = rf.fit("case ~ duration", data, strata="set")
    distances = rf.diagnose(fit).influence.cooks_distance
    moves = {s: rf.fit("case ~ duration", data[data.set != s], strata="set").params.iloc[0] for s in distances.index}
    assert (pd.Series(moves) - fit.params.iloc[0]).abs().idxmax() == distances.idxmax()
    assert not influence(fit, ax=Figure().add_subplot()).texts
    [label] = influence(fit, ax=Figure().add_subplot(), labelled=1).texts
    assert label.get_text() == str(distances.idxmax())


def test_gvif_of_two_variables_is_a_closed_form():
    data = DATA.assign(v=DATA.v + DATA.u / 5)
    covariance = oracle("y ~ u + v", data).cov_params()
    squared = covariance.u.v**2 / covariance.u.u / covariance.v.v
    close(rf.diagnose(rf.fit("y ~ u + v", data)).gvif, [1 / (1 - squared)] * 2)


def test_linearity_is_the_test_against_a_natural_spline():
    low, *inner, high = np.quantile(DATA.u, [0.05, 0.35, 0.65, 0.95]).tolist()
    spline = oracle(f"y ~ 0 + cr(u, knots={inner}, lower_bound={low}, upper_bound={high}) + d", DATA)
    found = rf.diagnose(rf.fit("y ~ u + d", DATA)).linearity
    close(found.loc["u"][:2], [2 * (spline.llf - oracle("y ~ u + d", DATA).llf), 2])


def test_hosmer_lemeshow():
    risks = oracle("y ~ u + v", DATA).fittedvalues
    groups = pd.DataFrame({"y": DATA.y, "p": risks, "n": 1}).groupby(pd.qcut(risks, 10)).sum()
    expected = ((groups.y - groups.p) ** 2 / (groups.p * (1 - groups.p / groups.n))).sum()
    close(rf.diagnose(rf.fit("y ~ u + v", DATA)).goodness_of_fit[:2], [expected, 8])


def test_few_patterns_get_pearsons_test():
    counts = (
        DATA.groupby(["a", "b"]).y.agg(cases="sum", n="size").reset_index().assign(controls=lambda d: d.n - d.cases)
    )
    expected = oracle("cases + controls ~ a + b", counts)
    close(rf.diagnose(rf.fit("y ~ a + b", DATA)).goodness_of_fit[:2], [expected.pearson_chi2, 2])


def test_sparse_cell_is_named_and_a_saturated_model_is_not_tested():
    fit = rf.fit("case ~ x", two_by_two(2, 30, 50, 60))
    assert "only 2 cases where x = 1" in said(fit)
    assert rf.diagnose(fit).events_per_parameter == 52
    with pytest.raises(rf.RiskFactorsError, match="no lack of fit to test"):
        _ = rf.diagnose(fit).goodness_of_fit


@pytest.mark.parametrize(
    "options",
    [{"strata": "g"}, {"sampling_weights": "v"}, {"method": "firth"}, {"freq_weights": "n"}, {"cluster": "g"}],
)
def test_every_design_gets_every_check(options):
    shown = repr(rf.diagnose(rf.fit("y ~ u + a * b", DATA, **options)))
    assert "Linearity: p" in shown and "Goodness of fit: p" in shown and "Not tested" not in shown


def test_the_link_test_leaves_out_the_time_at_risk():
    rng = np.random.default_rng(2)
    died = rng.exponential(30 * np.exp((50 - DATA.u) / 25 - 0.5 * DATA.d))
    data = DATA.assign(event=1 * (died < 8), years=np.minimum(died, 8))
    model = {"family": sm.families.Poisson(), "offset": np.log(data.years)}
    small = oracle("event ~ u + d", data, **model)
    large = oracle("event ~ u + d + I(eta**2)", data.assign(eta=small.model.exog @ small.params), **model)
    found = rf.diagnose(rf.fit("event ~ u + d", data, family="poisson", offset="log(years)")).goodness_of_fit
    close(found[:2], [2 * (large.llf - small.llf), 1], 1e-5)


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        ("y", {"sampling_weights": "weight"}),
        ("y", {"sampling_weights": "weight", "cluster": "set"}),
        ("z", {"family": "gaussian", "robust": True}),
        ("grade", {"family": "ordinal", "sampling_weights": "weight"}),
    ],
)
def test_influence_is_the_move_on_deletion_in_the_reported_errors(outcome, options):
    data = with_outcomes(simulated(12, 200)).assign(weight=100.0)
    data.loc[0, ["u", "y", "z", "grade", "weight"]] = [130, 0, -20, 0, 2000]
    fit, without = (rf.fit(f"{outcome} ~ u + d", rows, **options) for rows in (data, data.iloc[1:]))
    checks = rf.diagnose(fit)
    close(checks.influence.largest_move[0], ((without.params - fit.params) / fit.bse).abs().max(), 1e-3)
    assert "1 person could move an estimate" in repr(checks)


def test_few_clusters_do_not_make_everyone_influential():
    fit = rf.fit("y ~ u + v + a + b + d + n", DATA, cluster="g")
    assert rf.diagnose(fit).influence.cooks_distance.max() < 1


def test_counted_sets_are_checked_as_if_written_out():
    data = with_outcomes(simulated(13, 120)).assign(alike=lambda t: 1 + t.set % 3)
    written = pd.concat(data[data.alike > copy].assign(set=lambda t: t.set + 100 * copy) for copy in range(3))  # noqa: B023
    counted = rf.diagnose(rf.fit("y ~ u + v", data, strata="set", set_counts="alike"))
    expected = rf.diagnose(rf.fit("y ~ u + v", written, strata="set"))
    close(counted.goodness_of_fit, expected.goodness_of_fit, 1e-5)
    found, expected = counted.influence, expected.influence.loc[counted.influence.index]
    close(found[["people", "cooks_distance"]], expected[["people", "cooks_distance"]], 1e-5)
    close(found.largest_move.max(), expected.largest_move.max(), 1e-3)


def test_checks_of_a_separated_fit_keep_its_method():
    data = DATA.assign(rare=1 * ((DATA.y == 1) & (DATA.index < 20)))
    automatic, asked = (rf.diagnose(rf.fit("y ~ u + rare", data, method=method)) for method in ("auto", "firth"))
    close(automatic.linearity, asked.linearity)
    assert automatic.linearity_tests.tests["u"].method == "penalised likelihood-ratio test"
    for frame in (automatic.linearity, automatic.influence, automatic.sparse_cells, automatic.gvif):
        assert "separation" in [note.topic for note in frame.attrs["notes"]]


def test_a_line_is_tested_beside_the_fits_own_spline():
    curve = "bs(v, df=4)"
    low, *inner, high = np.quantile(DATA.u, [0.05, 0.35, 0.65, 0.95]).tolist()
    spline = oracle(f"y ~ 0 + cr(u, knots={inner}, lower_bound={low}, upper_bound={high}) + {curve}", DATA)
    found = rf.diagnose(rf.fit(f"y ~ u + {curve}", DATA)).linearity
    close(found.loc["u"][:2], [2 * (spline.llf - oracle(f"y ~ u + {curve}", DATA).llf), 2], 1e-5)
