"""Every solver reaches Newton's maximum."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from support import close, oracle, simulated

import riskfactors as rf
from riskfactors.solvers.first_order import SGD_TOLERANCE

SOLVERS = ["gd", "sgd", "cg", "bfgs", "lbfgs"]
DATA = simulated(0).assign(
    set=np.arange(600) // 6,
    z=lambda t: t.u + t.v / 100,
    k=np.random.default_rng(0).negative_binomial(2, 0.4, 600),
)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ I(u * 1e6) + I(u**2) + a * b + g", {}),
        ("y ~ a + b", {"freq_weights": "n"}),
        ("y ~ u + a", {"strata": "set"}),
        ("y ~ u + a", {"l2": 0.1}),
        ("y ~ d + a + v", {"link": "log"}),
        ("y ~ d + a + v", {"link": "identity"}),
        ("I(z * 1e9) ~ u + a", {"family": "gaussian"}),
        ("I(z / 1e9) ~ u + a", {"family": "gaussian"}),
        ("k ~ u + a", {"family": "poisson", "offset": "np.log(v)"}),
        ("k ~ u + a", {"family": "negative_binomial"}),
        ("a ~ u + y", {"family": "multinomial"}),
        ("n ~ u + y", {"family": "ordinal"}),
    ],
)
def test_newtons_maximum_is_reached(solver, formula, options):
    newton, other = (rf.fit(formula, DATA, solver=each, **options) for each in ("newton", solver))
    errors = np.sqrt(np.diag(np.linalg.inv(newton.workings.optimum.information)))
    assert (np.abs(other.theta - newton.theta) / errors).max() < (SGD_TOLERANCE if solver == "sgd" else 1e-5)
    assert np.diff(other.history).min() > -1e-9 * abs(other.history[-1])


@pytest.mark.parametrize("solver", SOLVERS)
def test_standard_errors_agree_with_statsmodels(solver):
    fit = rf.fit("y ~ u + a", DATA, solver=solver)
    close(fit.bse, oracle("y ~ u + a", DATA).bse[fit.bse.index], 1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_maximum_on_the_edge_is_named(solver):
    with pytest.raises(rf.RiskFactorsError, match="boundary"):
        rf.fit("I((v < 4) | (y * d > 0)) ~ w", DATA.assign(w=DATA.v), link="log", solver=solver)


def test_shuffling_is_seeded():
    assert rf.fit("y ~ u", DATA, solver="sgd").history == rf.fit("y ~ u", DATA, solver="sgd").history


def test_the_figure_has_a_line_for_each_fit():
    fits = [rf.fit("y ~ u + a", DATA, solver=solver) for solver in ("newton", "gd")]
    ax = rf.plot.convergence(fits, ax=Figure().add_subplot())
    assert [line.get_label() for line in ax.lines] == ["Newton", "Gradient descent"]
    close(ax.lines[1].get_ydata()[0], oracle("y ~ u + a", DATA).llf - oracle("y ~ 1", DATA).llf, 1e-4)
