"""Exact conditional distributions, against full enumeration and closed forms."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riskfactors.exact.distributions import Rows, TooMuchWorkError, check_work, conditional_distribution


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
