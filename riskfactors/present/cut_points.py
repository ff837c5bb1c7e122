"""The bands of `bands()` as a reader sees them: one variable's cut points all have the same decimals."""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from riskfactors.formula.bands import Bands
from riskfactors.formula.transforms import band_labels
from riskfactors.model.effects.steps import rounded

_CUT_DIGITS = (4, 6, 12, 17)
"""The significant digits of a learnt cut point: the first of these that tells them apart."""
_LEVEL_DIGITS = 6
"""A level's name rounds its cut points to so many digits."""
_CUT = re.compile(r"\d+(?:\.\d+)?")


def band_texts(bands: Bands) -> dict[str, str]:
    """`2.35 to <3.00` and so on, by level."""
    cuts = shown = bands.cuts
    if bands.are_quantiles:
        shown = next(each for n in _CUT_DIGITS if len(set(each := [rounded(cut, n) for cut in cuts])) == len(cuts))
    decimals = _most_decimals(np.format_float_positional(cut, precision=12, fractional=False) for cut in shown)
    points = [f"{cut:.{decimals}f}" for cut in cuts]
    if len(set(points)) < len(cuts):
        return {level: level for level in band_labels(cuts)}
    texts = [f"<{points[0]}", *(f"{low} to <{high}" for low, high in pairwise(points)), f"≥{points[-1]}"]
    return dict(zip(band_labels(cuts), texts))


def padded_bands(levels: Iterable[str]) -> dict[str, str]:
    """The same for bands that are in no model, whose levels are all that is kept. A rounded point takes no zeros."""
    texts = {level: level for level in levels}
    points = [point for level in texts for point in _CUT.findall(level)]
    if any(len(point.replace(".", "").lstrip("0")) >= _LEVEL_DIGITS for point in points):
        return texts
    decimals = _most_decimals(points)
    return {level: _CUT.sub(lambda point: f"{float(point[0]):.{decimals}f}", level) for level in texts}


def _most_decimals(points: Iterable[str]) -> int:
    return max((len(point.partition(".")[2].rstrip("0")) for point in points), default=0)
