"""The doses at which a curve is drawn and tabulated. They go into reports, so none is one person's extreme."""

from dataclasses import dataclass

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.design.matrix import codes_of
from riskfactors.formula.transforms import Distribution
from riskfactors.formula.variables import Variable
from riskfactors.model.fit import Fit

_CROWD = 5
"""At least so many people lie at or beyond each end of a curve."""
_END_CENTILES = (0.01, 0.99)
_TABULATED_CENTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_BINS = 30
_HALVINGS = 100
"""Enough for a bisection to reach the precision of a float."""


@dataclass(frozen=True)
class Bin:
    low: float
    high: float
    people: float


def curve_ends(doses: Distribution) -> tuple[float, float]:
    """The 1st and 99th centiles, or in a small study the 5th lowest and the 5th highest dose, rounded inwards."""
    low, high = doses.quantiles(_END_CENTILES).tolist()
    people = round(doses.people())
    rank = min(_CROWD - 1, (people - 1) // 2)
    least, most = doses.ranked(np.array([rank, people - 1 - rank])).tolist()
    if least < most:
        digits = _digits(most - least)
        low = low if low >= least else _rounded_up(least, digits)
        high = high if high <= most else _rounded_down(most, digits)
        if low < high and people >= 2 * _CROWD:
            return low, high
    # Nearly everyone has one dose. The curve runs from it to the middle of the few others, told only roughly.
    distinct = np.unique(doses.values)
    lower, upper = np.quantile(distinct, [0.25, 0.75]).tolist()
    digits = _digits(upper - lower) - 1
    ends = [_rounded_up(lower, digits), _rounded_down(upper, digits)]
    if least == most and people >= _CROWD:
        ends.append(least)
    return min(ends), max(ends)


def tabulated_doses(doses: Distribution, low: float, high: float) -> Floats:
    """Five centiles, rounded for reading, within the ends of the curve. If they coincide, those ends."""
    centiles = doses.quantiles(_TABULATED_CENTILES).clip(low, high)
    if centiles[0] == centiles[-1]:
        centiles = np.array([low, centiles[0], high])
    return np.round(centiles, _digits(centiles[-1] - centiles[0])).clip(low, high)


def one_in_each_level(fit: Fit, dose: Variable, steps: Variable, tabulated: Floats) -> Floats:
    """The tabulated doses, with one more for each band that they miss.

    That is the band's middle dose or, if this is among the most extreme, the band's inner edge.
    """
    factor, doses = fit.encoding.factors[steps.factors[0]], fit.design.distribution(dose)
    codes, (low, high) = codes_of(factor.values({dose.name: doses.values})), curve_ends(doses)

    def band_of(value: float) -> int:
        return int(codes_of(factor.values({dose.name: np.array([value])}))[0])

    added, digits = [], _digits(high - low)
    for band in sorted(set(range(len(steps.levels))) - set(map(band_of, tabulated))):
        inside = float(np.quantile(doses.values[codes == band], 0.5, method="lower"))
        if not low <= inside <= high:
            outside = float(tabulated[np.abs(tabulated - inside).argmin()])
            for _ in range(_HALVINGS):
                middle = (inside + outside) / 2
                inside, outside = (middle, outside) if band_of(middle) == band else (inside, middle)
        nearby = (round(inside + step * 10.0**-digits, digits) for step in (0, 1, -1))
        added.append(next((each for each in nearby if band_of(each) == band), inside))
    return np.union1d(tabulated, added)


def histogram(doses: Distribution, low: float, high: float) -> list[Bin]:
    """Whole numbers get bins of whole width, or some bins would hold more possible values than others."""
    if (doses.values != doses.values.round()).any() or np.floor(high) < low:
        edges = np.linspace(low, high, _BINS + 1)
    else:
        width = max(np.ceil((high - low) / _BINS), 1)
        edges = np.arange(np.ceil(low) - 0.5, np.floor(high) + width, width)
    people, _ = np.histogram(doses.values, edges, weights=doses.weights)
    return list(map(Bin, edges.tolist(), edges[1:].tolist(), people.tolist()))


def _digits(span: float) -> int:
    """The decimals that show three digits of a span."""
    return 2 - int(np.floor(np.log10(span or 1)))


def _rounded_down(value: float, digits: int) -> float:
    return 0.0 - _rounded_up(-value, digits)  # a bare minus would make 0 into -0


def _rounded_up(value: float, digits: int) -> float:
    nearest = round(value, digits)
    return nearest if nearest >= value else round(nearest + 10.0**-digits, digits)
