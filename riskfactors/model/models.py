"""The table of models: for each, its names and how its likelihood is made from a design."""

from collections.abc import Callable
from dataclasses import dataclass

from riskfactors.arrays import Floats
from riskfactors.design.study import Design
from riskfactors.likelihood.base import Likelihood
from riskfactors.likelihood.conditional import Conditional
from riskfactors.likelihood.families import Logit
from riskfactors.likelihood.glm import GLM
from riskfactors.model.options import Options
from riskfactors.model.results import Scale

ODDS_RATIO = Scale("odds ratio", "OR", is_ratio=True)


@dataclass(frozen=True)
class Model:
    title: str
    scale: Scale
    likelihood: Callable[[Design], Likelihood]
    mean: Callable[[Floats], Floats] | None
    """From the linear predictor to the expected outcome; None if the model gives none."""


def _logistic(design: Design) -> Likelihood:
    sample = design.sample
    return GLM(design.matrix, sample.y, Logit(), sample.mass, design.offset, design.encoding.intercept)


def _conditional(design: Design) -> Likelihood:
    sample = design.sample
    assert sample.sets is not None
    return Conditional(design.matrix, sample.y, sample.sets, sample.counts, sample.weights, design.offset)


LOGISTIC = Model("Logistic regression", ODDS_RATIO, _logistic, Logit().mean)
CONDITIONAL = Model("Conditional logistic regression", ODDS_RATIO, _conditional, None)


def model_for(options: Options) -> Model:
    return CONDITIONAL if options.strata else LOGISTIC
