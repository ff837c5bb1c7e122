"""The table of models: for each, its names and how its likelihood is made from a design."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.design.design import Design
from riskfactors.inference.estimates import (
    HAZARD_RATIO,
    MEAN_DIFFERENCE,
    ODDS_RATIO,
    PROBIT_DIFFERENCE,
    RATE_RATIO,
    RISK_DIFFERENCE,
    RISK_RATIO,
    Scale,
)
from riskfactors.likelihood import links, multinomial, ordinal
from riskfactors.likelihood.base import Likelihood
from riskfactors.likelihood.conditional import Conditional
from riskfactors.likelihood.conditional_poisson import ConditionalPoisson
from riskfactors.likelihood.families import Family, Gaussian, Logit, Poisson
from riskfactors.likelihood.glm import GLM
from riskfactors.likelihood.negative_binomial import NegativeBinomial
from riskfactors.likelihood.summed import Summed
from riskfactors.model.options import Options
from riskfactors.options.designs import StudyDesign
from riskfactors.study.outcome import Outcome


def _none(outcome: Outcome) -> int:
    return 0


@dataclass(frozen=True)
class Model:
    title: str
    scale: Scale
    likelihood: Callable[[Design], Likelihood]
    mean: Callable[[Floats], Floats] | None = None
    """From the linear predictor to the expected outcome, where the model has one."""
    chances: Callable[[Floats, Floats], Floats] | None = None
    """For an outcome with several levels: from the linear predictors and the other parameters to each one's chance."""
    has_firth: bool = False
    is_linear: bool = False
    """Fitted by least squares, with a variance that is estimated from the residuals."""
    extra_parameters: Callable[[Outcome], int] = _none
    """How many follow the coefficients, such as an ordinal model's thresholds."""
    dispersion: Callable[[Floats], float] | None = None
    """From the parameters to the dispersion, if that is one of them."""


def _glm(design: Design, family: Family) -> GLM:
    sample = design.sample
    return GLM(design.matrix, sample.y, family, sample.mass, design.offset, design.encoding.intercept)


def _with_family(title: str, scale: Scale, family: Family, has_firth: bool = True) -> Model:
    return Model(title, scale, lambda design: _glm(design, family), family.mean, has_firth=has_firth)


def _within_sets(kind: type[Conditional | ConditionalPoisson], design: Design) -> Likelihood:
    sample = design.sample
    assert sample.sets is not None
    return kind(design.matrix, sample.y, sample.sets, sample.counts_within_set, sample.set_weights, design.offset)


def _linear(design: Design) -> Likelihood:
    return _glm(design, Gaussian(design.sample.outcome.variance))


def _multinomial(design: Design) -> Likelihood:
    sample = design.sample
    y, levels = sample.y.astype(np.intp), len(sample.outcome.levels)
    return multinomial.Multinomial(design.matrix, y, levels, sample.mass, design.encoding.intercept)


def _ordinal(design: Design) -> Likelihood:
    sample = design.sample
    y, levels = sample.y.astype(np.intp), len(sample.outcome.levels)
    return ordinal.Ordinal(design.matrix, y, levels, sample.mass, design.offset)


CONDITIONAL = Model("Conditional logistic regression", ODDS_RATIO, partial(_within_sets, Conditional), has_firth=True)
CONDITIONAL_POISSON = Model(
    "Conditional Poisson regression", RATE_RATIO, partial(_within_sets, ConditionalPoisson), has_firth=True
)
MODELS = {
    ("binomial", "logit"): _with_family("Logistic regression", ODDS_RATIO, Logit()),
    ("binomial", "log"): _with_family("Log-binomial regression", RISK_RATIO, links.LogBinomial(), has_firth=False),
    ("binomial", "identity"): _with_family(
        "Linear binomial regression", RISK_DIFFERENCE, links.IdentityBinomial(), has_firth=False
    ),
    ("binomial", "probit"): _with_family("Probit regression", PROBIT_DIFFERENCE, links.Probit()),
    ("binomial", "cloglog"): _with_family(
        "Complementary log-log regression", HAZARD_RATIO, links.ComplementaryLogLog()
    ),
    ("gaussian", "identity"): Model("Linear regression", MEAN_DIFFERENCE, _linear, Gaussian().mean, is_linear=True),
    ("poisson", "log"): _with_family("Poisson regression", RATE_RATIO, Poisson()),
    ("negative_binomial", "log"): Model(
        "Negative binomial regression",
        RATE_RATIO,
        lambda design: NegativeBinomial(_glm(design, Poisson())),
        np.exp,
        extra_parameters=lambda _: 1,
        dispersion=lambda theta: float(np.exp(theta[-1])),
    ),
    ("multinomial", "logit"): Model(
        "Multinomial logistic regression",
        ODDS_RATIO,
        _multinomial,
        chances=lambda predictors, _: np.exp(multinomial.log_chances(predictors)),
        has_firth=True,
    ),
    ("ordinal", "logit"): Model(
        "Ordinal logistic regression",
        ODDS_RATIO,
        _ordinal,
        chances=lambda predictors, cuts: ordinal.chances(predictors[0], cuts),
        extra_parameters=lambda outcome: len(outcome.levels) - 2,
    ),
}
# The mean of a 0/1 outcome is a risk, so these models of one give effects by other names.
_OF_RISKS = {
    "poisson": replace(MODELS["poisson", "log"], scale=RISK_RATIO),
    "gaussian": replace(MODELS["gaussian", "identity"], scale=RISK_DIFFERENCE),
}


_OF_PREVALENCE = {
    ODDS_RATIO: ("prevalence odds ratio", "POR"),
    RISK_RATIO: ("prevalence ratio", "PR"),
    RISK_DIFFERENCE: ("prevalence difference", "PD"),
}


def scale_in(design: StudyDesign | None, scale: Scale) -> Scale:
    """A scale of a binary outcome, in the words of a design."""
    if design is None:
        return scale
    if design.measures_prevalence and scale in _OF_PREVALENCE:
        name, abbreviation = _OF_PREVALENCE[scale]
        scale = replace(scale, alias=name, abbreviation=abbreviation)
    return replace(scale, case=design.case, control=design.control, of_population=not design.samples_on_outcome)


def model_for(options: Options, outcome: Outcome) -> Model:
    model = _model_for(options, outcome)
    if options.design is None and options.sampling_weights is None:
        return model
    design = options.study_design
    is_population = options.sampling_weights is not None or (design is not None and not design.samples_on_outcome)
    return _in_design(design if outcome.is_binary else None, is_population, model)


@cache
def _in_design(design: StudyDesign | None, is_population: bool, model: Model) -> Model:
    """Made once, so that fits of one kind have the very same model."""
    return replace(model, scale=replace(scale_in(design, model.scale), of_population=is_population))


def _model_for(options: Options, outcome: Outcome) -> Model:
    if options.strata:
        return CONDITIONAL_POISSON if options.is_conditional_poisson else CONDITIONAL
    if outcome.is_binary and options.family in _OF_RISKS and options.offset is None:
        return _OF_RISKS[options.family]
    return MODELS[options.family, options.link_name]


def likelihood_of(design: Design, model: Model) -> Likelihood:
    if design.parts is None:
        return model.likelihood(design)
    return Summed.over(design.parts, model.likelihood)
