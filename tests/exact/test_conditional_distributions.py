"""Exact conditional distributions, against full enumeration and closed forms."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from scipy.stats import hypergeom

from riskfactors.exact.distributions import Rows, TooMuchWorkError, check_work, conditional_distribution
from riskfactors.exact.inversion import Inversion
from riskfactors.exact.network import Network
from riskfactors.exact.polynomials import on_grid, product_of


def enumerated(rows, tested, others):
    """The number of outcomes for each value, from every way of choosing cases among the people."""
    sets = np.zeros(len(tested), int) if rows.sets is None else rows.sets
    columns = np.rint(10 * np.column_stack([tested, others])).astype(int)
    choices, observed = [], 0
    for code in np.unique(sets):
        inside = sets == code
        people = np.repeat(columns[inside], rows.people[inside], axis=0)
        chosen = itertools.combinations(range(len(people)), rows.cases[inside].sum())
        copies = 1 if rows.set_counts is None else rows.set_counts[code]
        choices += [[people[list(each)].sum(axis=0) for each in chosen]] * copies
        observed = observed + copies * rows.cases[inside] @ columns[inside]
    k = tested.shape[1]
    totals = (sum(each) for each in itertools.product(*choices))
    return Counter(tuple(each[:k]) for each in totals if (each[k:] == observed[k:]).all()), tuple(observed[:k])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.booleans(), st.integers(1, 2), st.integers(0, 3))
def test_the_distribution_is_that_of_full_enumeration(seed, matched, k, q):
    rng = np.random.default_rng(seed)
    n = 7 if matched else 10
    people = rng.integers(1, 3, n)
    sets = (np.arange(n) % 3, np.array([1, 2, 1])) if matched else (None, None)
    rows = Rows(rng.binomial(people, 0.5), people, *sets)
    grids = [[0, 1], [0, 1], [-1, 0, 2], [0.1, 0.3, 0.4], [2.5, 5]]
    columns = np.column_stack([rng.choice(grids[rng.integers(5)], n) for _ in range(k + q)]).astype(float)
    expected, observed = enumerated(rows, columns[:, :k], columns[:, k:])
    found = conditional_distribution(rows, columns[:, :k], columns[:, k:])
    values = [tuple(each) for each in np.rint(10 * found.values).astype(int)]
    assert values == sorted(expected)
    assert values[found.observed] == observed
    logs = np.log([expected[each] for each in values])
    np.testing.assert_allclose(found.log_counts, logs - logs.max(), atol=1e-10)


def unmatched(cases):
    return Rows(np.asarray(cases, int), np.ones(len(cases), int), None, None)


@pytest.mark.parametrize("decimals", [0, 15])
def test_continuous_covariates_on_thousands_are_refused(decimals):
    rng = np.random.default_rng(0)
    columns = rng.normal(100, 15, (3000, 5)).round(decimals)
    with pytest.raises(TooMuchWorkError, match="firth"):
        check_work(unmatched(rng.random(3000) < 0.1), columns[:, :1], columns[:, 1:])


def simulated(people, covariates, log_ratio, matched=False):
    """A simulated study of binary variables, the exposure first."""
    rng = np.random.default_rng(people)
    cases = np.arange(people) % 3 == 0
    columns = rng.integers(2, size=(people, 1 + covariates)).astype(float)
    columns[:, 0] = rng.random(people) < expit(log_ratio * (cases - 0.5) + columns[:, 1] - 0.5)
    rows = unmatched(cases)
    return rows._replace(sets=np.arange(people) // 3) if matched else rows, columns[:, :1], columns[:, 1:]


@pytest.mark.parametrize("matched", [False, True])
@pytest.mark.parametrize("log_ratio", [0, 1, -4, 50])
def test_inversion_gives_the_tails_that_counting_does(matched, log_ratio):
    rows, tested, others = simulated(300, 2, log_ratio, matched)
    product = product_of(rows, on_grid(tested)[0], on_grid(others)[0])
    observed = product.observed[-1]
    tails = []
    for method in (Network, Inversion):
        values, logs = method(product).log_counts_by_value()
        distances = values[:, 0] - observed
        if method is Network:  # the null, and an odds ratio near the estimate
            near = np.argsort(np.abs(distances))[:2]
            slope = -np.diff(logs[near])[0] / np.diff(distances[near])[0]
        chances = [softmax(logs + tilt * distances) for tilt in (0, slope)]
        tails.append([each[side].sum() for each in chances for side in (distances <= 0, distances >= 0)])
        tails[-1] += [distances.min() == 0, distances.max() == 0]
    np.testing.assert_allclose(tails[1], tails[0], rtol=1e-5)


def test_crossed_factors_give_a_product_of_hypergeometrics():
    rows, tested, others = simulated(3000, 2, 1.2)
    strata = others @ [1, 2]
    chances = np.ones(1)
    for inside in (strata == code for code in range(4)):
        exposed = int(tested[inside].sum())
        each = hypergeom.pmf(np.arange(exposed + 1), inside.sum(), exposed, rows.cases[inside].sum())
        chances = np.convolve(chances, each)
    found = conditional_distribution(rows, tested, np.column_stack([others, others.prod(axis=1)]))
    expected = chances[int(rows.cases @ tested[:, 0]) :].sum()
    assert expected < 1e-30
    np.testing.assert_allclose(softmax(found.log_counts)[found.observed :].sum(), expected, rtol=1e-8)


def test_a_small_study_with_age_in_years_is_accepted_for_every_column():
    rows, tested, others = simulated(60, 3, 1)
    columns = np.column_stack([tested, others, np.random.default_rng(0).integers(20, 80, 60)])
    for place in range(5):
        found = conditional_distribution(rows, columns[:, [place]], np.delete(columns, place, axis=1))
        assert found.values[found.observed] == rows.cases @ columns[:, place]
        assert len(found.values) > 1


@pytest.mark.parametrize("column", range(3))
def test_a_crossed_factors_own_effect_beside_an_exposure(column):
    a, b, exposure = np.array(list(itertools.product([0.0, 1.0], repeat=3))).T
    rows = Rows(np.array([1, 1, 0, 2, 1, 1, 1, 0]), np.array([2, 2, 1, 2, 2, 2, 2, 1]), None, None)
    columns = np.column_stack([a, b, a * b, exposure])
    tested, others = columns[:, [column]], np.delete(columns, column, axis=1)
    expected = enumerated(rows, tested, others)[0]
    logs = np.log([expected[value] for value in sorted(expected)])
    np.testing.assert_allclose(conditional_distribution(rows, tested, others).log_counts, logs - logs.max(), atol=1e-10)
