"""Logistic fits agree with statsmodels, on every bundled study and on generated designs."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import close, oracle, simulated

import riskfactors as rf
from riskfactors.data import bundled

STUDIES = {
    "arthritis": "I(1 * (improvement == 'Marked')) ~ treatment + sex + age",
    "biopsy": "I(1 * (diagnosis == 'malignant')) ~ thickness + adhesion + bare_nuclei + chromatin",
    "birthwt": "low ~ age * smoke + mother_weight + C(race) + hypertension",
    "contraception": "I(1 * (use == 'Y')) ~ age + urban + children",
    "doctors": "smoker ~ np.log(person_years)",
    "endometrial": "case ~ estrogen * gallbladder + obesity + duration",
    "esoph": "case ~ age + tobacco",
    "esoph_grouped": "cases + controls ~ age + tobacco",
    "flchain": "died ~ kappa + age + sex + creatinine",
    "flchain_nested": "case ~ kappa + creatinine",
    "gastric": "case ~ age + sex + h_pylori",
    "infert": "case ~ spontaneous + C(induced) + age + parity",
    "medpar": "died ~ hmo + age_80_plus * admission + np.log(days)",
    "nhanes": "high_cholesterol ~ age + sex + race",
    "oswego": "I(1 * (ill == 'Y')) ~ Q('vanilla.ice.cream') + Q('mashed.potato') + age",
    "uti": "case ~ age_24_plus + condom + lubricated_condom + spermicide",
    "wcgs": "chd ~ behaviour + bs(sbp, df=4) + cholesterol + arcus + standardize(height)",
}
FACTORS = ["u", "v", "d", "a", "b", "g", "np.log(v)", "C(a, Sum)", "C(n)", "C(b, Treatment('t'))", "I(u > 50)"]


def same_fit(fit, expected, rtol=1e-6):
    assert list(fit.params.index) == list(expected.params.index)
    close(fit.params, expected.params, rtol, atol=1e-8)
    close(fit.bse, expected.bse, rtol)
    close(fit.pvalues, expected.pvalues, 1e-4)
    close(fit.conf_int(), expected.conf_int(), 1e-5, atol=1e-6)


@pytest.mark.parametrize("name", bundled.names())
def test_bundled_study(name):
    data, formula = rf.dataset(name), STUDIES[name]
    complete = data.dropna(subset=[column for column in data if column in formula])
    same_fit(rf.fit(formula, data), oracle(formula, complete))


def column_of(factor):
    return next(name for name in "uvdabgn" if factor == name or f"({name}" in factor)


@st.composite
def formulas(draw):
    factors = draw(st.lists(st.sampled_from(FACTORS), min_size=1, max_size=5, unique_by=column_of))
    terms = st.lists(st.sampled_from(factors), min_size=1, max_size=2, unique=True)
    joined = [
        draw(st.sampled_from([":", "*", "/"])).join(term) for term in draw(st.lists(terms, min_size=1, max_size=4))
    ]
    return f"y ~ {draw(st.sampled_from(['', '', '', '0 + ']))}{' + '.join(joined)}"


@settings(max_examples=120)
@given(formulas(), st.integers(0, 1000), st.sampled_from([0.0, 0.05]))
def test_generated_design(formula, seed, missing):
    data = simulated(seed, 1500, missing)
    used = set(re.findall(r"\b[uvdab]\b", formula))
    expected = oracle(formula, data.dropna(subset=list(used)))
    if np.linalg.matrix_rank(expected.model.exog) < expected.model.exog.shape[1]:
        with pytest.raises(rf.RiskFactorsError, match="collinear"):
            rf.fit(formula, data)
        return
    fit = rf.fit(formula, data)
    same_fit(fit, expected)
    close([fit.llf, fit.nobs], [expected.llf, expected.nobs])
    close(fit.predict(data).dropna(), expected.fittedvalues)
    close(fit.predict().dropna(), expected.fittedvalues)


@pytest.mark.parametrize("formula", ["y ~ u + v + a * b + g + d", "y ~ a + b + g + d", "y ~ u * g"])
def test_large_study_takes_the_fast_paths_to_the_same_optimum(formula):
    data = simulated(1, 70_000).sort_values(["y", "g"])
    same_fit(rf.fit(formula, data), oracle(formula, data))


def test_many_factors_share_no_cells():
    rng = np.random.default_rng(0)
    data = simulated(2, 3000).assign(**{f"f{j}": rng.choice(list("ABCDEFG"), 3000) for j in range(25)})
    formula = "y ~ u + b + " + " + ".join(f"f{j}" for j in range(25))
    same_fit(rf.fit(formula, data), oracle(formula, data))


def test_offset_and_term_tests():
    data = simulated(3)
    fit = rf.fit("y ~ a * u + b", data, offset="np.log(v)")
    full = oracle("y ~ a * u + b", data, offset=np.log(data.v))
    same_fit(fit, full)
    for term, rest in {"a": "u + b", "u": "a + b", "b": "a * u", "a:u": "a + u + b"}.items():
        smaller = oracle(f"y ~ {rest}", data, offset=np.log(data.v))
        close(fit.lr_tests().loc[term][:2], [2 * (full.llf - smaller.llf), full.df_model - smaller.df_model])
    close(
        fit.wald_test("u = 0.01, b[T.t] = 0").statistic, full.wald_test("u = 0.01, b[T.t] = 0", scalar=True).statistic
    )


def test_coding_never_changes_a_term_test():
    data = simulated(4)
    expected = rf.fit("y ~ a * b + g", data)
    for other in (
        rf.fit("y ~ C(a, Sum) * b + g", data),
        rf.fit("y ~ 0 + a * b + g", data),
        expected.refit(reference={"a": "r"}),
    ):
        close(other.lr_tests(), expected.lr_tests())
        close(other.wald_tests(), expected.wald_tests())


def test_cr_spans_what_patsys_does():
    data = simulated(5)
    close(rf.fit("y ~ cr(u, df=4)", data).llf, oracle("y ~ cr(u, df=4, constraints='center')", data).llf)
    close(rf.fit("y ~ cc(u, df=4)", data).llf, oracle("y ~ cc(u, df=4, constraints='center')", data).llf)


def test_hundreds_of_centres():
    data = simulated(6, 9000).assign(centre=np.arange(9000) % 200)
    fit, expected = rf.fit("y ~ a + C(centre) + u", data), oracle("y ~ a + C(centre) + u", data)
    same_fit(fit, expected)
    close(fit.lr_tests().statistic["C(centre)"], 2 * (expected.llf - oracle("y ~ a + u", data).llf))
