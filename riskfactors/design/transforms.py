"""Transforms that learn from the analysed rows: means, knots and cut points.

Each is a pair. `learn` sees the distribution of a variable and returns plain data; `apply` needs only those data,
so a saved model treats new rows as it treated its own.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import patsy

from riskfactors.arrays import Floats
from riskfactors.design import limits
from riskfactors.errors import RiskFactorsError

State = dict[str, Any]

# The outermost quantile for 3 to 7 knots; the others are evenly spaced between (Harrell 2015, section 2.4.6).
_OUTER_QUANTILE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}


@dataclass(frozen=True)
class Distribution:
    """A variable's values, each standing for as many people as its weight."""

    values: Floats
    weights: Floats | None = None

    def people(self) -> float:
        return len(self.values) if self.weights is None else float(self.weights.sum())

    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))

    def variance(self) -> float:
        return float(np.average((self.values - self.mean()) ** 2, weights=self.weights))

    def deviation(self, ddof: float = 0) -> float:
        people = self.people()
        return float(np.sqrt(self.variance() * people / (people - ddof))) if people > ddof else np.nan

    def bounds(self) -> tuple[float, float]:
        return float(self.values.min()), float(self.values.max())

    def quantiles(self, shares: Sequence[float] | Floats) -> Floats:
        """Interpolated as R's default does, on the rows that the weights stand for."""
        return np.quantile(self.values, shares) if self.weights is None else self.interpolated(shares)

    def interpolated(self, shares: Sequence[float] | Floats) -> Floats:
        at = np.asarray(shares) * (self.people() - 1)
        low, high = self.ranked(np.concatenate([np.floor(at), np.ceil(at)])).reshape(2, -1)
        return low + (high - low) * (at - np.floor(at))

    def ranked(self, ranks: Floats) -> Floats:
        """The values of the people at some ranks, counted from 0."""
        assert self.weights is not None
        order = np.argsort(self.values)
        return self.values[order][np.searchsorted(np.cumsum(self.weights[order]), ranks, side="right")]

    def where(self, keep: Any) -> "Distribution":
        return Distribution(self.values[keep], None if self.weights is None else self.weights[keep])

    def above(self, floor: float) -> "Distribution":
        return self.where(self.values > floor)


@dataclass(frozen=True)
class Transform:
    learn: Callable[..., State]
    apply: Callable[[Floats, State], Any]

    def usage(self, name: str) -> str:
        parameters = inspect.signature(self.learn).parameters.values()
        return f"{name}({', '.join(str(p.replace(annotation=p.empty)) for p in parameters)})"


def _count(value: Any, what: str, least: int, most: int = limits.SPLINE_COLUMNS) -> int:
    if not isinstance(value, int | float) or not least <= value <= most or value != int(value):
        raise RiskFactorsError(f"{what} must be a whole number from {least} to {most}, not {value!r}.")
    return int(value)


def _points(given: Any, what: str, least: int) -> list[float]:
    points = sorted(float(point) for point in given)
    _count(len(points), f"The number of {what}", least)
    if len(set(points)) < len(points) or not np.isfinite(points).all():
        raise RiskFactorsError(f"The {what} {points} must be finite, and no two the same.")
    return points


def _learn_center(x: Distribution) -> State:
    return {"centre": x.mean(), "scale": 1.0}


def _learn_standardize(x: Distribution, center: bool = True, rescale: bool = True, ddof: int = 0) -> State:
    return {"centre": x.mean() if center else 0.0, "scale": (x.deviation(ddof) if rescale else 0) or 1.0}


def _shift(x: Floats, state: State) -> Floats:
    return (x - state["centre"]) / state["scale"]


def _learn_rcs(x: Distribution, k: Any = None, knots: Any = None) -> State:
    if k is not None and knots is not None:
        raise RiskFactorsError("Give the number of knots or their places, not both.")
    if knots is not None or isinstance(k, list):
        return {"knots": _points(k if knots is None else knots, "knots", 3)}
    count = _count(4 if k is None else k, "The number of knots", 3, 7)
    shares = np.linspace(_OUTER_QUANTILE[count], 1 - _OUTER_QUANTILE[count], count)
    placed = x.quantiles(shares)
    if len(set(placed)) < count and placed[0] == placed[1] == x.bounds()[0] < x.bounds()[1]:
        # A spike at the lowest value, such as the never-smokers' zero: place the knots among the exposed.
        placed = x.above(placed[0]).quantiles(shares)
    if len(set(placed)) < count:
        raise RiskFactorsError(
            f"Too many values are tied to place {count} knots. Ask for fewer, place them with knots=[...], "
            "or treat the variable as categorical with C()."
        )
    return {"knots": placed.tolist()}


def _rcs(x: Floats, state: State) -> Floats:
    """Harrell's restricted cubic basis: x itself, then a column for each knot but the last two."""
    knots = state["knots"]
    *inner, before, last = knots

    def cube(knot: float) -> Floats:
        past = np.maximum(x - knot, 0)
        return past * past * past / (last - knots[0]) ** 2

    tail, end = cube(before) / (last - before), cube(last) / (last - before)
    return np.array([x, *(cube(knot) - tail * (last - knot) + end * (before - knot) for knot in inner)]).T


def _bounds(x: Distribution, lower: float | None, upper: float | None) -> list[float]:
    return [float(own if given is None else given) for own, given in zip(x.bounds(), (lower, upper))]


def _learn_bs(
    x: Distribution,
    df: Any = None,
    knots: Any = None,
    degree: int = 3,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> State:
    degree = _count(degree, "degree", 0, 10)
    if knots is None:
        inner = _count(df, "df", degree + bool(include_intercept)) - degree - bool(include_intercept)
        knots = x.quantiles(np.linspace(0, 1, inner + 2)[1:-1]).tolist()
    else:
        knots = _points(knots, "knots", 0)
    bounds = _bounds(x, lower_bound, upper_bound)
    return {"knots": knots, "degree": degree, "intercept": bool(include_intercept), "bounds": bounds}


def _bs(x: Floats, state: State) -> Floats:
    low, high = state["bounds"]
    if len(outside := x[(x < low) | (x > high)]):
        raise RiskFactorsError(
            f"{outside[0]:g} lies outside the spline's range, {low:g} to {high:g}. "
            "Widen it with lower_bound= and upper_bound=, or use rcs(), which goes on as a straight line."
        )
    degree, knots = _count(state["degree"], "degree", 0, 10), state["knots"]
    return patsy.bs(x, None, knots, degree, state["intercept"], low, high)


def _cubic(cyclic: bool) -> Transform:
    """patsy's cr or cc. Their full basis sums to one, so it is centred to stand beside an intercept."""
    spline = patsy.cc if cyclic else patsy.cr

    def basis(x: Floats, state: State) -> Floats:
        low, high = state["bounds"]
        centring = None if state["centring"] is None else np.array([state["centring"]])
        return spline(x, knots=state["knots"], lower_bound=low, upper_bound=high, constraints=centring)

    def learn(
        x: Distribution,
        df: Any = None,
        knots: Any = None,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        constraints: str = "center",
    ) -> State:
        if constraints != "center":
            raise RiskFactorsError("The spline is always centred. Leave out constraints=.")
        low, high = _bounds(x, lower_bound, upper_bound)
        if knots is None:
            shares = np.linspace(0, 1, _count(df, "df", 2) + 1 + cyclic)[1:-1]
            knots = np.quantile(np.unique(x.values[(x.values >= low) & (x.values <= high)]), shares)
        state: State = {"knots": _points(knots, "knots", 1), "bounds": [low, high], "centring": None}
        return state | {"centring": np.average(basis(x.values, state), axis=0, weights=x.weights).tolist()}

    return Transform(learn, basis)


def _learn_bands(x: Distribution, cuts: Any = 4) -> State:
    if isinstance(cuts, list):
        return {"cuts": _points(cuts, "cut points", 1)}
    placed = x.quantiles(np.linspace(0, 1, _count(cuts, "The number of bands", 2) + 1)[1:-1])
    if len(set(placed)) < len(placed) or placed[0] == x.bounds()[0]:
        raise RiskFactorsError(f"Too many values are tied to make {cuts} equal bands. List the cut points instead.")
    return {"cuts": placed.tolist()}


def _bands(x: Floats, state: State) -> pd.Categorical:
    cuts = state["cuts"]
    shown = next(s for n in (6, 12, 17) if len(set(s := [f"{cut:.{n}g}" for cut in cuts])) == len(cuts))
    shown = [np.format_float_positional(float(text), trim="-") for text in shown]
    labels = [f"<{shown[0]}", *(f"{low} to <{high}" for low, high in pairwise(shown)), f"≥{shown[-1]}"]
    return pd.Categorical.from_codes(np.searchsorted(cuts, x, side="right"), labels, ordered=True)


TRANSFORMS = {
    "center": Transform(_learn_center, _shift),
    "standardize": Transform(_learn_standardize, _shift),
    "scale": Transform(_learn_standardize, _shift),
    "rcs": Transform(_learn_rcs, _rcs),
    "bs": Transform(_learn_bs, _bs),
    "cr": _cubic(cyclic=False),
    "cc": _cubic(cyclic=True),
    "bands": Transform(_learn_bands, _bands),
}
