"""The test of heterogeneity between subtypes that share controls, in simulated matched studies."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2, norm
from statsmodels.discrete.conditional_models import ConditionalLogit

import riskfactors as rf


def study(sets, kinds, seed=0):
    """Each set has a person for each letter: a case of subtype a or b, or a control."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"set": np.repeat(np.arange(sets), len(kinds)), "kind": list(kinds) * sets})
    data["case"] = (data.kind != "-").astype(int)
    data["x"] = rng.normal(size=len(data)) + data.kind.map({"a": 0.3, "b": 0.55, "-": 0}) + data.set % 3
    return data.assign(z=rng.normal(size=len(data)), dose=rng.choice(list("lmn"), len(data)))


def p_value(data, formula="case ~ x + z", exposure="x", **options):
    return rf.subtypes(rf.fit(formula, data, strata="set", **options), exposure, "kind").p_heterogeneity[0]


def test_small_sets_are_the_units():
    data, slopes, errors, influences = study(60, "ab--"), [], [], []
    for kind in "ab":
        own = data[data.kind.isin([kind, "-"])]
        model = ConditionalLogit(own.case, own[["x", "z"]], groups=own.set)
        found = model.fit(method="newton", disp=0)
        scores = np.array([model.score_grp(at, found.params.to_numpy()) for at in range(60)])
        slopes.append(found.params["x"])
        errors.append(found.bse["x"])
        influences.append(scores @ found.cov_params()["x"].to_numpy())
    variance = np.sum(np.square(errors)) - 2 * np.corrcoef(influences)[0, 1] * np.prod(errors)
    assert p_value(data) == pytest.approx(chi2.sf(np.diff(slopes)[0] ** 2 / variance, 1), rel=1e-4)


def test_a_few_large_strata_agree_with_logistic_models_that_share_their_controls():
    data, slopes, errors, influences = study(2, "a" * 80 + "b" * 80 + "-" * 160), [], [], {}
    for kind in "ab":
        own = data[data.kind.isin([kind, "-"])]
        found = sm.Logit(own.case, sm.add_constant(own[["x", "z", "set"]])).fit(disp=0)
        slopes.append(found.params["x"])
        errors.append(found.bse["x"])
        influences[kind] = pd.Series(found.model.score_obs(found.params) @ found.cov_params()["x"], own.index)
    variance = np.sum(np.square(errors)) - 2 * pd.DataFrame(influences).fillna(0).corr().a.b * np.prod(errors)
    assert norm.isf(p_value(data) / 2) == pytest.approx(abs(np.diff(slopes)[0]) / np.sqrt(variance), rel=0.01)


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.sampled_from([(40, "ab--"), (3, "aabb---" * 6)]))
def test_weights_row_order_and_the_reference_change_nothing(seed, shape):
    data = study(*shape, seed)
    data["n"] = np.random.default_rng(seed).integers(1, 3, len(data))
    repeated = data.loc[data.index.repeat(data.n)].sample(frac=1, random_state=seed)
    expected = p_value(repeated, "case ~ dose + x", "dose", reference={"dose": "n"})
    assert p_value(data, "case ~ dose + x", "dose", freq_weights="n", set_counts=False) == pytest.approx(expected)
