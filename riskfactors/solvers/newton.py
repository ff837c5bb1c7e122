"""The one Newton loop. With expected information it is iteratively reweighted least squares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.errors import RiskFactorsError
from riskfactors.likelihood.base import Evaluation, Likelihood, Objective
from riskfactors.likelihood.penalties import Ridge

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


@dataclass(frozen=True)
class NewtonStep:
    """The step to the top of the quadratic approximation, leaving `pins @ theta` as it is."""

    pins: Floats | None = None

    def propose(self, theta: Floats, score: Floats, curvature: Floats) -> tuple[Floats, float]:
        """The step, and twice the gain that it promises."""
        if self.pins is None:
            step = np.linalg.solve(curvature, score)
            return step, float(score @ step)
        # Taking out the part of the score that the pins resist keeps the digits of the rest.
        free = score - self.pins.T @ (self.pins @ score)
        solved = np.linalg.solve(curvature, np.column_stack([free, self.pins.T]))
        step, along = solved[:, 0], solved[:, 1:]
        step = step - along @ np.linalg.solve(self.pins @ along, self.pins @ step)
        return step, float(free @ step)

    def cost(self, theta: Floats) -> float:
        """A penalty that the rule itself deals with, because it has no derivative."""
        return 0.0


def pinned(contrasts: Floats) -> NewtonStep:
    """The rule that holds some linear combinations of the parameters still."""
    return NewtonStep(np.linalg.qr(contrasts.T)[0].T)


def maximise(
    objective: Objective,
    start: Floats,
    rule: NewtonStep = NewtonStep(),
    *,
    tolerance: float | None = None,
    on_drift: Callable[[], None] | None = None,
) -> Optimum:
    """Climb until the score vanishes. A `tolerance` on the Newton decrement serves where the height alone matters.

    Under separation the decrement vanishes too, but the steps stay long: some row's linear predictor moves by at
    least 1. Short steps therefore prove that a maximum exists. At the first sign that they will not come,
    `on_drift` is called to decide the matter, and it raises if there is none.
    """
    theta, now = start, objective.evaluate(start)
    history: list[float] = []
    secants: list[tuple[Floats, Floats]] = []
    before = np.inf
    while np.isfinite(now.loglik) and len(history) < _ITERATIONS:
        history.append(now.loglik)
        step, decrement = _propose(rule, theta, now, secants)
        length = float(np.abs(step).max(initial=0))
        if on_drift and (len(history) == _PATIENCE or (decrement < 1e-4 and length > 0.05)):
            on_drift()
            on_drift = None
        if tolerance is None:
            at_noise = decrement < 1e-13 and decrement > before / 2
            done = (decrement < 1e-8 and length < _SETTLED * (1 if objective.exact else 0.1)) or at_noise
        else:
            done = decrement < tolerance
        if done:
            return Optimum(theta + step, now.loglik + float(now.score @ step) - decrement / 2, *now[1:], tuple(history))
        step = step * min(1.0, max(objective.reach, np.abs(theta).max()) / length)
        floor = now.loglik - rule.cost(theta) - 1e-12 * (1 + abs(now.loglik))
        for _ in range(_HALVINGS):
            then = objective.evaluate(theta + step)
            if then.loglik - rule.cost(theta + step) >= floor:
                break
            step = step / 2
        else:
            break
        slow = not objective.exact and decrement < 1 and (secants or decrement > before / 1000)
        secants = [*secants[-9:], (step, now.score - then.score)] if slow else []
        theta, now, before = theta + step, then, decrement
    if on_drift:
        on_drift()
    raise ConvergenceError(theta)


def _propose(
    rule: NewtonStep, theta: Floats, now: Evaluation, secants: list[tuple[Floats, Floats]]
) -> tuple[Floats, float]:
    """Where the information is only near the curvature, what recent steps saw corrects it (BFGS)."""
    curvature = now.information
    for step, fall in secants:
        pushed = curvature @ step
        if fall @ step > 1e-3 * (pushed @ step) > 0:
            curvature = curvature + np.outer(fall, fall / (fall @ step)) - np.outer(pushed, pushed / (pushed @ step))
    for damping in (0.0, *np.logspace(-12, 4, 9)):
        try:
            damped = curvature + damping * (1 + np.diag(curvature).max()) * np.eye(len(theta)) if damping else curvature
            step, decrement = rule.propose(theta, now.score, damped)
        except np.linalg.LinAlgError:
            continue
        if -1e-16 < decrement < np.inf:
            return step, max(decrement, 0.0)
    raise ConvergenceError(theta)


def warm_start(likelihood: Likelihood) -> Floats:
    """The fit to a part of a large study. A slight ridge keeps it finite where that part alone is separated."""
    pilot, start = likelihood.pilot(), likelihood.start()
    if pilot is None:
        return start
    try:
        return maximise(Ridge(pilot, np.where(start == 0, 0.25, 1e-3)), warm_start(pilot), tolerance=1.0).theta
    except ConvergenceError:
        return start
