"""Prediction under a random intercept: for a row's own centre where the model knows it, or else over all centres."""

import numpy as np
import pandas as pd

from riskfactors.arrays import Floats, Integers
from riskfactors.data.names import match_column
from riskfactors.design.centres import centre_labels
from riskfactors.likelihood.random_intercept import normal_rule
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import Name
from riskfactors.model.centres.random_intercept import RandomIntercept
from riskfactors.model.fitted import Fitted
from riskfactors.study.source import Source

_NODES = 179
"""Enough for the mean of a risk to five decimals, up to a standard deviation of 5 on the logit scale."""


def find_centres(random: RandomIntercept, source: Source, rows: Integers) -> Integers:
    """Where each row's centre stands among the intercepts, or −1."""
    if (name := match_column(random.column, source.all_names)) is None:
        return np.full(len(rows), -1)
    places = {str(label): at for at, label in enumerate(random.by_centre.labels)}
    codes, values = pd.factorize(source.series(name).iloc[rows])
    return np.array([*(places.get(str(label), -1) for label in centre_labels(pd.Series(values))), -1])[codes]


def own_intercepts(random: RandomIntercept, centres: Integers) -> Floats:
    """Zero where the centre is not known."""
    return np.append(random.by_centre.values, 0.0)[centres]


def averaged(fit: Fitted, eta: Floats, sd: float) -> Floats:
    """The mean outcome over centres, which is not that of the average centre unless the model is linear."""
    mean = fit.model.mean
    assert mean is not None
    if fit.model.is_linear:
        return eta
    if fit.options.family == "poisson":
        return mean(eta + sd**2 / 2)
    return sum((weight * mean(eta + sd * node) for node, weight in zip(*normal_rule(_NODES))), np.zeros(len(eta)))


def spread_slopes(fit: Fitted, eta: Floats, sd: float) -> Floats:
    """The change in the predictor that moves the mean over centres as much as a unit of their spread does."""
    step = 1e-4
    in_sd = averaged(fit, eta, sd + step) - averaged(fit, eta, sd - step)
    in_eta = averaged(fit, eta + step, sd) - averaged(fit, eta - step, sd)
    return np.divide(in_sd, in_eta, out=np.zeros(len(eta)), where=in_eta > 0)


def prediction_note(random: RandomIntercept, centres: Integers) -> Note:
    if (centres >= 0).all():
        text = "Each prediction is for the row's own {}, with its estimated intercept."
    elif (centres < 0).all():
        text = "The predictions are averaged over {}, as the model has no intercept for these rows."
    else:
        text = "Predictions are for the row's own {} where the model has its intercept, and else averaged over all."
    return Note("centres", text, Name(random.column))
