"""Factors that have one value in part of a study, as smoking has among never smokers, and the model without them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from riskfactors.arrays import Floats, Integers
from riskfactors.data.values.levels import Levels
from riskfactors.formula.factors import Values
from riskfactors.formula.terms import Product
from riskfactors.model.fit import Fit

_FIRST_ROWS = 32
"""So many rows nearly always show that a factor varies."""


class Reduced(NamedTuple):
    terms: list[Product]
    dropped: list[str]
    """The codes of the constant factors."""


def _array(values: Values) -> Floats | Integers:
    return values.codes if isinstance(values, Levels) else values


def is_constant(values: Values, rows: Integers) -> bool:
    array = _array(values)
    first = array[rows[0]]
    return not np.count_nonzero(array[rows[:_FIRST_ROWS]] != first) and bool((array[rows] == first).all())


def drop_constant(fit: Fit, values: Mapping[str, Values], rows: Integers) -> Reduced:
    """The fit's terms, less those of some factors that are constant on some rows. A product with a zero goes whole."""
    constant = [code for code, each in values.items() if is_constant(each, rows)]
    zero = {
        code for code in constant if not fit.encoding.factors[code].levels and not _array(values[code])[rows[:1]].any()
    }
    reduced = (
        tuple(code for code in term.factors if code not in constant)
        for term in fit.encoding.terms
        if zero.isdisjoint(term.factors)
    )
    return Reduced([term for term in reduced if term], constant)
