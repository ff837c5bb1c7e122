"""Imputed copies under a random intercept, on simulated centres."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from support import close

import riskfactors as rf

FORMULA = "y ~ x + z + (1 | centre)"


def study(is_linear=False):
    """The whole data, and the same with gaps in x that bias the complete cases' effect of z."""
    rng, centre = np.random.default_rng(1), np.repeat(np.arange(30), 50)
    z = rng.normal(size=1500)
    x = 0.5 * z + 0.8 * rng.normal(size=30)[centre] + rng.normal(size=1500)
    eta = 0.8 * x + 0.5 * z + 1.5 * rng.normal(size=30)[centre]
    y = eta + rng.normal(size=1500) if is_linear else 1 * (rng.random(1500) < expit(eta))
    whole = pd.DataFrame({"y": y, "x": x, "z": z, "centre": centre})
    return whole, whole.assign(x=whole.x.mask(rng.random(1500) < expit(-1.2 + (y > 0.5) * (1.2 + 1.5 * z))))


@pytest.mark.parametrize("family", ["binomial", "gaussian"])
def test_imputation_recovers_the_whole_datas_estimates(family):
    whole, gappy = study(family == "gaussian")
    truth, fit = rf.fit(FORMULA, whole, family=family), rf.fit(FORMULA, gappy, family=family, impute=5)
    assert (abs(fit.params - truth.params) < 2 * truth.bse).all()
    assert abs(rf.fit(FORMULA, gappy, family=family).params["z"] - truth.params["z"]) > 2 * truth.bse["z"]
    assert fit.random.sd == pytest.approx(truth.random.sd, rel=0.1)


def test_stacked_copies_are_pooled_by_rubins_rules():
    whole, gappy = study()
    copies = [gappy.assign(x=gappy.x.fillna(whole.x + shift)) for shift in (-0.5, 0, 0.5)]
    stack = pd.concat([each.assign(copy=at) for at, each in enumerate([gappy, *copies])])
    fit, own = rf.fit(FORMULA, rf.Study(stack, imputed="copy")), [rf.fit(FORMULA, each) for each in copies]
    values, errors = np.array([each.params for each in own]), np.array([each.bse for each in own])
    close(fit.params, values.mean(axis=0), 1e-4)
    close(fit.bse, np.sqrt((errors**2).mean(axis=0) + 4 / 3 * values.var(axis=0, ddof=1)), 1e-4)
    close(fit.random.sd, np.mean([each.random.sd for each in own]), 1e-4)
    limits = np.mean([each.random.conf_int().loc["sd"] for each in own], axis=0)
    low, high = fit.random.conf_int().loc["sd"]
    assert limits[0] - 0.05 < low < limits[0] < limits[1] < high < limits[1] + 0.05
    close(fit.predict(whole), expit(np.mean([logit(each.predict(whole)) for each in own], axis=0)), 1e-4)
    compared = rf.compare(fit.refit(". ~ . - z"), fit)
    close(compared.statistic.iloc[1], (fit.params["z"] / fit.bse["z"]) ** 2, 1e-6)


def test_a_gap_that_whole_centres_share_is_refused():
    whole, _ = study()
    whole["z"] = (whole.centre % 7).mask(whole.centre < 4)
    with pytest.raises(rf.RiskFactorsError, match="whole groups lack it"):
        rf.fit(FORMULA, whole, impute=3)
