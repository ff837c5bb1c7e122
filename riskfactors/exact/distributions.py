"""The exact distribution of some columns' sufficient statistics in logistic regression, given those of the others."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.exact.inversion import Inversion
from riskfactors.exact.network import Network
from riskfactors.exact.polynomials import Product, Rows, copies_of_rows, on_grid, product_of
from riskfactors.exact.work import MOST_SECONDS, TooMuchWorkError, too_much_work

__all__ = ["Distribution", "Rows", "TooMuchWorkError", "check_work", "conditional_distribution"]

_QUICK = 0.5
"""Seconds."""


class Distribution(NamedTuple):
    """The values that the tested columns' statistics can take, a row each and in rising order."""

    values: Floats
    log_counts: Floats
    """The log of the number of outcomes that give each, up to a constant."""
    observed: int
    """The place of the observed one."""


def _method(product: Product) -> Network | Inversion:
    """The network, which drops nothing, unless it is slow and inversion is faster."""
    network = Network(product)
    seconds = network.seconds()
    if seconds > _QUICK and len(product.observed) == product.fixed + 1:
        inversion = Inversion(product)
        with suppress(TooMuchWorkError):
            if inversion.seconds() < min(seconds, MOST_SECONDS):
                return inversion
    if seconds > MOST_SECONDS:
        raise too_much_work()
    return network


def check_work(rows: Rows, tested: Floats, others: Floats) -> None:
    """Raise TooMuchWorkError if `conditional_distribution` is estimated to need over a minute or 2 GB."""
    product = product_of(rows, on_grid(tested)[0], on_grid(others)[0])
    if product.polynomials:
        _method(product)


def conditional_distribution(rows: Rows, tested: Floats, others: Floats) -> Distribution:
    """The distribution of the cases' totals of `tested`, given their totals of `others` and their number in each set.

    The columns are in the data's units, with no intercept. A distribution of one value is returned like any other.
    In a large study, values too far out to matter at the null or at the confidence limits may be left out; the observed
    value is the first or the last only if it is an end of the support.
    """
    whole, steps = on_grid(tested)
    product = product_of(rows, whole, on_grid(others)[0])
    observed = (rows.cases * copies_of_rows(rows)) @ np.asarray(tested, float)
    if not product.polynomials:
        return Distribution(observed[None], np.zeros(1), 0)
    values, log_counts = _method(product).log_counts_by_value()
    distances = values - product.observed[product.fixed :]
    place = int(np.flatnonzero(~distances.any(axis=1))[0])
    return Distribution(observed + distances * steps, log_counts - log_counts.max(), place)
