"""How far outcomes scatter about their fitted means, where the model estimates that or assumes it."""

import numpy as np

from riskfactors.design.notes import Note
from riskfactors.design.study import Design
from riskfactors.errors import RiskFactorsError
from riskfactors.model.tails import chi_square

_EXCESS = 1.25


def linear_scale(design: Design, loglik: float, parameters: float) -> tuple[float, float]:
    """From a least-squares fit: the residual variance, and the log-likelihood with the variance at its maximum."""
    people, outcome = design.sample.flow.analysed.people, design.sample.outcome
    squares = -2 * loglik * outcome.variance
    if people <= parameters or squares <= 1e-20 * people * outcome.variance:
        raise RiskFactorsError(
            f"The model fits '{outcome.name}' exactly, so nothing is left to estimate errors from. "
            "Leave out any term that is computed from the outcome."
        )
    return squares / (people - parameters), -people / 2 * (float(np.log(2 * np.pi * squares / people)) + 1)


def poisson_note(design: Design, pearson: float, parameters: int) -> tuple[Note, ...]:
    """Says when the Poisson variance, on which the intervals rest, is wrong."""
    if design.sample.outcome.is_binary and design.encoding.offset is None:
        text = "A Poisson model overstates the variance of a 0/1 outcome, so the intervals are too wide."
        return (Note("dispersion", f"{text} Use robust=True."),)
    df = design.sample.flow.analysed.people - parameters
    if design.sample.outcome.is_binary or df < 1 or pearson < _EXCESS * df or chi_square(pearson, df).p_value > 0.05:
        return ()
    text = (
        f"There is overdispersion: the counts vary {pearson / df:.3g} times as much as a Poisson model allows, so the "
        'intervals are too narrow. Use family="negative_binomial" or robust=True.'
    )
    return (Note("dispersion", text),)
