"""A dose-response curve in a sentence: its shape, its ends and its tests."""

import math
from collections.abc import Sequence
from itertools import pairwise

from riskfactors.analysis.effects.dose_response import DoseResponse, Point
from riskfactors.data.values.levels import format_value
from riskfactors.document import numbers
from riskfactors.present.layouts.effects import Effects
from riskfactors.present.wording import joined

_LEAST_BEND = 0.1
"""A reversal by less than this share of the curve's height is a ripple, which no reader would call a turn."""


def turns(heights: Sequence[float]) -> list[int]:
    """The places of a curve's extremes, in order: where it starts to move, each turn, and where it stops."""
    least = _LEAST_BEND * (max(heights) - min(heights))
    found: list[int] = []
    low = high = 0
    is_rising: bool | None = None
    for at, height in enumerate(heights):
        low, high = at if height < heights[low] else low, at if height > heights[high] else high
        if is_rising is not True and height - heights[low] > least:
            found, is_rising, high = [*found, low], True, at
        elif is_rising is not False and heights[high] - height > least:
            found, is_rising, low = [*found, high], False, at
    return [*found, high if is_rising else low]


def curve_in_words(result: DoseResponse, effects: Effects) -> str:
    names, name = effects.names, result.variable
    is_ratio = result.fit.scale.is_ratio

    def dose(value: float) -> str:
        return names.value(name, value) if value >= 0 else f"{format_value(value)} {names.unit(name)}".strip()

    points = [each for each in result.drawn if not (result.spike and each.dose == 0)]
    values = [each.estimate.value for each in points]
    heights = [math.log(min(max(value, 1e-300), 1e300)) for value in values] if is_ratio else values
    places = turns(heights)
    moves = ["rose" if heights[a] < heights[b] else "fell" for a, b in pairwise(places)]
    bends = [dose(float(f"{points[at].dose:.3g}")) for at in places[1:-1]]
    if moves == ["fell", "rose"]:
        shape = f"was U-shaped, and lowest near {bends[0]}"
    elif moves == ["rose", "fell"]:
        shape = f"rose to a peak near {bends[0]}, and then fell"
    elif bends:
        shape = f"{', then '.join(moves)}, with turns near {joined(bends)}"
    else:
        shape = f"{moves[0]} at higher values" if moves else "was flat"
    text = f"the fitted curve{' among the exposed' if result.spike else ''} {shape}"
    tests = (("an association", result.overall), ("non-linearity", result.nonlinearity))
    if stated := [f"{numbers.stated_p(test.p_value)} for {what}" for what, test in tests if test.df]:
        text += f" ({'; '.join(stated)})"

    def at(point: Point, prefix: str) -> str:
        value, low, high, _ = point.estimate
        return f"{numbers.estimate(value, low, high, is_ratio, prefix)} at {dose(point.dose)}"

    others = [each for each in result.tabulated if each.dose != result.baseline]
    ends = others[:1] + others[1:][-1:]
    if ends:
        shown = joined(list(map(at, ends, (f"{numbers.confidence(result.alpha)} CI ", ""))))
        text += f". Compared with {dose(result.baseline)}, the {effects.name} was {shown}"
    return text
