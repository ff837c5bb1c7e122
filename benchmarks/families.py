"""Time each family beside statsmodels, from formula and DataFrame to standard errors. The target is 3x.

    python benchmarks/families.py [ROWS]

The data are simulated: five numeric columns and four factors.
"""

import sys
import warnings

import numpy as np
import statsmodels.api as sm
import statsmodels.formula.api as smf
from race import study, timed
from statsmodels.miscmodels.ordinal_model import OrderedModel

import riskfactors as rf

LINKS = sm.families.links


def glm(family):
    return lambda formula, data: smf.glm(formula, data, family=family).fit()


def discrete(model):
    return lambda formula, data: model(formula, data).fit(disp=0, method="newton")


def ordered(formula, data):
    return OrderedModel.from_formula(formula, data, distr="logit").fit(disp=0, method="lbfgs", maxiter=1000)


# name: (outcome, our options, statsmodels' fit)
FAMILIES = {
    "linear": ("z", {"family": "gaussian"}, lambda formula, data: smf.ols(formula, data).fit()),
    "log link": ("rare", {"link": "log"}, glm(sm.families.Binomial(LINKS.Log()))),
    "identity link": ("rare", {"link": "identity"}, glm(sm.families.Binomial(LINKS.Identity()))),
    "probit": ("y", {"link": "probit"}, discrete(smf.probit)),
    "cloglog": ("y", {"link": "cloglog"}, glm(sm.families.Binomial(LINKS.CLogLog()))),
    "Poisson": ("k", {"family": "poisson"}, discrete(smf.poisson)),
    "negative binomial": (
        "k",
        {"family": "negative_binomial"},
        lambda formula, data: smf.negativebinomial(formula, data).fit(disp=0, maxiter=500),
    ),
    "multinomial": ("grade", {"family": "multinomial"}, discrete(smf.mnlogit)),
    "ordinal": ("grade", {"family": "ordinal"}, ordered),
}


def simulate(rows):
    data, formula = study(rows, 5, [2, 3, 4, 5], "fit", seed=2)
    rng, signal = np.random.default_rng(3), (data.x0 - data.x1).to_numpy() / 30 + 0.1 * data.g1.cat.codes.to_numpy()
    outcomes = {
        "z": signal + rng.normal(size=rows),
        "k": rng.poisson(np.exp(signal) * rng.gamma(2, 0.5, rows)),
        "rare": (rng.random(rows) < 0.2 + 0.05 * signal).astype(int),
        "grade": np.digitize(signal + rng.logistic(size=rows), [-1, 0, 1]),
    }
    return data.assign(**outcomes), formula.removeprefix("y")


def race(name, data, terms):
    outcome, options, peer = FAMILIES[name]

    def finish(fit):
        assert np.isfinite(np.asarray(fit.bse)).all()
        return fit.llf

    ours, llf = timed(lambda d, formula, _: finish(rf.fit(formula, d, **options)), data, outcome + terms, None, 1)
    theirs, expected = timed(lambda d, formula, _: finish(peer(formula, d)), data, outcome + terms, None, 1)
    verdict = "" if llf > expected - 1e-4 and np.isclose(llf, expected, rtol=1e-5) else ", DIFFERENT ANSWER"
    print(f"{name}: {theirs / ours:.1f}x statsmodels{verdict}; ours {ours:.3g}s, statsmodels {theirs:.3g}s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    simulated = simulate(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
    for family in FAMILIES:
        race(family, *simulated)
