"""A refit starts from its parent, and looks for sparse cells only where it is asked. Neither may change a number."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import riskfactors as rf
from riskfactors.analysis.refitting import variant
from riskfactors.model.estimation.sparseness import SparseColumns


def simulated(seed, slope_in_b=0.5, rows=1200):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=rows), "z": rng.normal(size=rows), "t": rng.uniform(1, 3, rows)})
    data["g"] = rng.choice(["a", "b"], rows, p=[0.7, 0.3])
    eta = np.where(data.g == "b", slope_in_b, 0.5) * data.x + 0.4 * data.z
    data["y"] = (eta + rng.logistic(size=rows) > 0).astype(int)
    data["events"] = rng.poisson(data.t * np.exp(eta / 2))
    return data


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(-4, 4), st.booleans())
def test_a_refit_reaches_its_own_maximum_however_unlike_its_parent(seed, slope_in_b, is_count):
    data = simulated(seed, slope_in_b)
    part = data[data.g == "b"]
    if is_count:
        fit = rf.fit("events ~ x + z", data, family="poisson", offset="np.log(t)")
        expected = smf.glm("events ~ x + z", part, family=sm.families.Poisson(), exposure=part.t).fit(tol=1e-12)
    else:
        fit, expected = rf.fit("y ~ x + z", data), smf.logit("y ~ x + z", part).fit(disp=0)
    within = variant(fit, list(fit.design.formula.terms), within=(data.g == "b").to_numpy())
    assert within.params.to_numpy() == pytest.approx(expected.params.to_numpy(), abs=1e-7)


def test_sparse_coefficients_are_found_whichever_are_asked_first():
    data = simulated(0)
    data["rare"] = np.where(np.arange(len(data)) < 8, "yes", "no")  # eight people cannot be five of each outcome
    fit = rf.fit("y ~ x * rare + z + g", data)
    names = list(fit.params.index)
    expected = [at for at, name in enumerate(names) if "rare" in name or name == "x"]
    for at in range(len(names)):
        sparse = SparseColumns(fit.design)
        assert sparse.among([at]) == ([at] if at in expected else [])
        assert sparse.all() == expected


def test_a_matched_cohort_has_no_controls_in_its_note_on_sets():
    data = simulated(1).assign(pair=np.arange(1200) // 2)
    notes = rf.fit("y ~ x", rf.Study(data, design="cohort", strata="pair")).notes
    assert any("had no case or no non-case" in note for note in notes)
