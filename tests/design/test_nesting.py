"""A smaller model takes its columns from the larger one's, and is still the model that statsmodels fits afresh."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import riskfactors as rf
from riskfactors.formula.terms import parse
from riskfactors.model.refitting import refit

TERMS = ["x", "I(x ** 2)", "year", "I(year ** 2)", "g", "h", "smokes", "x:h"]


def simulated(rows, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(5, 2, rows), "year": rng.uniform(40, 60, rows), "t": rng.uniform(1, 2, rows)})
    data = data.assign(g=rng.choice(list("abcd"), rows), h=rng.choice(list("uv"), rows))
    return data.assign(smokes=rng.integers(2, size=rows), y=rng.poisson(data.t * np.exp(data.x / 20)))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    kept=st.lists(st.sampled_from(TERMS), unique=True, max_size=6),
    rows=st.sampled_from([300, 4000]),
    condition=st.sampled_from(["x > -99", "x > 5", "g != 'b'"]),
)
def test_any_terms_on_any_rows_are_fitted_as_from_scratch(kept, rows, condition):
    data, formula = simulated(rows, len(kept)), f"y ~ {' + '.join(kept) or 1}"
    whole = rf.fit(f"y ~ {' + '.join(TERMS)}", data, family="poisson", offset="log(t)", robust=False)
    part = data.query(condition)
    expected = smf.glm(formula, part, family=sm.families.Poisson(), offset=np.log(part.t)).fit(tol=1e-12)
    smaller = refit(whole, parse(formula), subset=data.eval(condition).to_numpy())
    for found in (smaller, refit(smaller, options=smaller.options)):  # the second builds its matrix anew
        np.testing.assert_allclose(found.params, expected.params[found.params.index], rtol=1e-6, atol=1e-9)
        np.testing.assert_allclose(found.bse, expected.bse[found.params.index], rtol=1e-5)
        assert (found.nobs, len(found.params)) == (len(part), len(expected.params))
