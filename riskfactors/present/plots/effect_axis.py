"""The axis on which effects are read: logarithmic with plain ticks for ratios, linear for differences."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axis import Axis

_WIDEST_RATIO = math.log(1e4)
_POINTS_A_DIGIT = 6


def limits(estimates: Sequence[float], ends: Sequence[float], is_ratio: bool) -> tuple[float, float]:
    """A range that holds no effect and the estimates, and the intervals' ends unless they would squash the rest."""

    def placed(values: Sequence[float]) -> list[float]:
        finite = [value for value in values if math.isfinite(value)]
        if not is_ratio:
            return finite
        return [min(max(math.log(value), -_WIDEST_RATIO), _WIDEST_RATIO) for value in finite if value > 0]

    points = [0.0, *placed(estimates)]
    everything = [*points, *placed(ends)]
    reach = math.log(5) if is_ratio else 2 * (max(points) - min(points)) or math.inf
    low, high = max(min(everything), min(points) - reach), min(max(everything), max(points) + reach)
    margin = 0.06 * (high - low) or 0.5
    return (math.exp(low - margin), math.exp(high + margin)) if is_ratio else (low - margin, high + margin)


def plain_ticks(axis: Axis, low: float, high: float, is_ratio: bool, length: float) -> None:
    """Put the most round numbers that fit on an axis `length` points long."""
    import numpy as np
    from matplotlib.ticker import MaxNLocator, NullLocator

    def label(tick: float) -> str:
        return np.format_float_positional(round(tick, 14) + 0.0, 12, fractional=False, trim="-").replace("-", "−")

    def fits(ticks: list[float]) -> bool:
        place = math.log if is_ratio else float
        unit = length / (place(high) - place(low))
        return all(
            (place(b) - place(a)) * unit >= _POINTS_A_DIGIT * (len(label(a) + label(b)) / 2 + 1)
            for a, b in pairwise(ticks)
        )

    choices: list[list[float]]
    if is_ratio and high / low > 4:
        steps: list[tuple[float, ...]] = [(1, 2, 5), (1, 3)]
        if high / low < 10:
            steps.insert(0, (1, 1.5, 2, 3, 5, 7))
        choices = [[first * 10.0**power for power in range(-5, 6) for first in firsts] for firsts in steps]
        choices += [[10.0 ** (power * step) for power in range(-5, 6)] for step in (1, 2, 4)]
    else:
        locators = (MaxNLocator(bins, steps=[1, 2, 5, 10]) for bins in range(7, 0, -1))
        choices = [list(map(float, locator.tick_values(low, high))) for locator in locators]
    choices = [[tick for tick in ticks if low <= tick <= high] for ticks in choices]
    ticks = next(filter(fits, choices), [float(is_ratio)])
    axis.set_ticks(ticks, [label(tick) for tick in ticks])
    axis.set_minor_locator(NullLocator())
