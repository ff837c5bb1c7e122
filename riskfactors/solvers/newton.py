"""The one Newton loop. With expected information it is iteratively reweighted least squares."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from riskfactors.algebra import Symmetric
from riskfactors.arrays import Floats
from riskfactors.likelihood.base import Evaluation, Likelihood, Objective
from riskfactors.likelihood.penalties import Ridge
from riskfactors.messages.errors import RiskFactorsError

_ITERATIONS = 200
_HALVINGS = 50
_PATIENCE = 12
_SETTLED = 1e-7
"""A last step this small leaves standard errors right to seven digits, and estimates to about fourteen."""


class ConvergenceError(RiskFactorsError):
    """No maximum was reached. `theta` is where the search stopped."""

    def __init__(self, theta: Floats | None = None) -> None:
        super().__init__(
            "The fit did not converge, so it has no estimates to give. "
            "Look for extreme values and sparse levels, or fit fewer terms."
        )
        self.theta = theta


class Optimum(NamedTuple):
    theta: Floats
    loglik: float
    score: Floats
    """At the last point evaluated. Under pins it is not zero."""
    information: Floats
    history: tuple[float, ...]
    """The log-likelihood at each iteration."""
    loose: tuple[Floats, ...] = ()
    """Under Firth's penalty, the rows of the model matrix that could make other maxima."""
    rivals: tuple[Floats, ...] = ()
    """The lower maxima that were found."""


class NewtonStep:
    """The step to the top of the quadratic approximation. Subclasses are other rules for the same loop."""

    def propose(self, theta: Floats, score: Floats, curvature: Floats) -> tuple[Floats, float]:
        """The step, and twice the gain that it promises."""
        step = Symmetric(curvature).solve(score)
        return step, float(score @ step)

    def cost(self, theta: Floats) -> float:
        """A penalty that the rule itself deals with, because it has no derivative."""
        return 0.0


class PinnedStep(NewtonStep):
    """The step that leaves some linear combinations of the parameters as they are."""

    def __init__(self, contrasts: Floats) -> None:
        self.moving: Any = slice(None)
        involved = contrasts.any(axis=0)
        if involved.sum() == len(contrasts):  # whole parameters are pinned, so they can simply be left out
            self.moving, contrasts = np.flatnonzero(~involved), contrasts[:0, ~involved]
        self.pins = np.linalg.qr(contrasts.T).Q.T

    def propose(self, theta: Floats, score: Floats, curvature: Floats) -> tuple[Floats, float]:
        moving, pins, step = self.moving, self.pins, np.zeros(len(theta))
        # Taking out the part of the score that the pins resist keeps the digits of the rest.
        free = score[moving] - pins.T @ (pins @ score[moving])
        solved = Symmetric(curvature[moving][:, moving]).solve(np.column_stack([free, pins.T]))
        unpinned, along = solved[:, 0], solved[:, 1:]
        step[moving] = unpinned - along @ np.linalg.solve(pins @ along, pins @ unpinned)
        return step, float(free @ step[moving])


_FREE = NewtonStep()


def maximise(
    objective: Objective,
    start: Floats,
    rule: NewtonStep = _FREE,
    *,
    curvature: Floats | None = None,
    tolerance: float | None = None,
    on_drift: Callable[[], None] | None = None,
) -> Optimum:
    """Climb until the score vanishes. A `tolerance` on the Newton decrement serves where the height alone matters.

    `curvature` is the information near the start. Given it, the loop works out the information anew only while
    steps shrink slowly, and at the end.

    Under separation the decrement vanishes too, but the steps stay long: some row's linear predictor moves by at
    least 1. Short steps therefore prove that a maximum exists. At the first sign that they will not come,
    `on_drift` is called to decide the matter, and it raises if there is none.
    """
    thrifty = curvature is not None and curvature.size > 0
    theta, now = start, objective.evaluate(start, not thrifty)
    history: list[float] = []
    secants: list[tuple[Floats, Floats]] = []
    before, last_length = np.inf, 0.0
    while np.isfinite(now.loglik) and len(history) < _ITERATIONS:
        history.append(now.loglik)
        fresh = len(now.information) == len(theta)
        curvature = now.information if fresh else curvature
        assert curvature is not None
        corrected = _corrected(curvature, secants)
        step, decrement, used = _propose(rule, theta, now.score, corrected)
        length = float(np.abs(step).max(initial=0))
        if on_drift and (len(history) == _PATIENCE or used is not corrected or (decrement < 1e-4 and length > 0.05)):
            on_drift()
            on_drift = None
        if tolerance is None:
            settled = decrement < 1e-8 and length < _SETTLED * (1 if objective.exact else 0.1)
            # Least squares takes one step, so there all that follows is rounding, in the outcome's own units.
            only_rounding_left = before / 2 < decrement < (1e-13 if np.isfinite(objective.reach) else 1e-3)
            done = fresh and used is corrected and (settled or only_rounding_left)
        else:
            done = decrement < tolerance
        if done:
            height = now.loglik + float(now.score @ step) - decrement / 2
            return Optimum(theta + step, height, now.score, curvature if used is corrected else used, tuple(history))
        shrinkage = length if fresh else length / last_length if last_length else np.inf
        reuse = thrifty and shrinkage < 0.05 and (tolerance is not None or length * shrinkage > _SETTLED)
        step = step * min(1.0, max(objective.reach, np.abs(theta).max()) / (length or 1))
        for _ in range(_HALVINGS):
            then = objective.evaluate(theta + step, not reuse)
            if _gain(now, then, step, decrement) >= rule.cost(theta + step) - rule.cost(theta):
                break
            step = step / 2
        else:
            break
        slow = not objective.exact and decrement < 1 and (secants or decrement > before / 1000)
        secants = [*secants[-9:], (step, now.score - then.score)] if slow else []
        theta, now, before, last_length = theta + step, then, decrement, length
    if on_drift:
        on_drift()
    raise ConvergenceError(theta)


def _gain(now: Evaluation, then: Evaluation, step: Floats, decrement: float) -> float:
    """How far a step climbed. Near the top, rounding can hide that in the heights, while the slopes still show it."""
    rise = then.loglik - now.loglik + 1e-12 * (1 + abs(now.loglik))
    if decrement < 1e-2 and -1e-2 < rise < 0:
        return max(rise, float((now.score + then.score) @ step) / 2)
    return rise


def _corrected(curvature: Floats, secants: list[tuple[Floats, Floats]]) -> Floats:
    """Where the information is only near the curvature, what recent steps saw corrects it (BFGS)."""
    for step, fall in secants:
        pushed = curvature @ step
        if fall @ step > 1e-3 * (pushed @ step) > 0:
            curvature = curvature + np.outer(fall, fall / (fall @ step)) - np.outer(pushed, pushed / (pushed @ step))
    return curvature


def _propose(rule: NewtonStep, theta: Floats, score: Floats, curvature: Floats) -> tuple[Floats, float, Floats]:
    """The rule's step and decrement, and the curvature used: damped, if it was singular or of the wrong sign."""
    for damping in (0, 1e-12, 1e-9, 1e-6, 1e-4, 1e-2, 1, 100):
        try:
            damped = curvature + damping * (1 + np.abs(curvature).max()) * np.eye(len(theta)) if damping else curvature
            with np.errstate(all="ignore"):
                step, decrement = rule.propose(theta, score, damped)
        except np.linalg.LinAlgError:
            continue
        if -1e-16 < decrement < np.inf:
            return step, max(decrement, 0.0), damped
    raise ConvergenceError(theta)


def warm_start(likelihood: Likelihood) -> tuple[Floats, Floats | None]:
    """A start and the curvature there, from the fit to a tenth of a large study.

    A slight ridge keeps that fit finite where the tenth alone is separated.
    """
    pilot, start = likelihood.pilot(), likelihood.start()
    if pilot is None:
        return start, None
    try:
        # A tenth's own sampling error is a decrement of about the number of parameters, so more care is wasted.
        ridge = Ridge(pilot, np.where(start == 0, 0.25, 1e-3))
        found = maximise(ridge, warm_start(pilot)[0], tolerance=min(8.0 * len(start), 200))
    except ConvergenceError:
        return start, None
    return found.theta, 10 * found.information
