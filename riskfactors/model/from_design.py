"""From a Design to a Fit: its checks, its estimates and their variance."""

import numpy as np

from riskfactors.design.study import Design
from riskfactors.likelihood.base import Likelihood
from riskfactors.model.dispersion import linear_scale
from riskfactors.model.estimation import estimate
from riskfactors.model.fitted import Fit, Workings
from riskfactors.model.guards import check_design
from riskfactors.model.models import Model, model_for
from riskfactors.model.options import Options
from riskfactors.model.sandwich import count_units, sandwich_covariance
from riskfactors.model.sparse_risks import unseen_meat
from riskfactors.model.variance import choose_variance


def likelihood_of(design: Design, model: Model) -> Likelihood:
    if not design.is_partitioned:
        return model.likelihood(design)
    from riskfactors.partitions.summed import Summed

    return Summed.over(vars(design)["parts"], model.likelihood)


def fit_design(design: Design, options: Options) -> Fit:
    sample, model = design.sample, model_for(options, design.sample.outcome)
    doubts = check_design(design, options)
    by_row = likelihood_of(design, model)
    likelihood = by_row if options.solver == "sgd" else by_row.compact()
    found = estimate(design, options, model, likelihood)
    theta, covariance, support = found.optimum.theta, found.covariance, None
    is_linear, dispersion = options.family == "gaussian", None
    llf = found.optimum.loglik if found.method == "ml" and not is_linear else likelihood.evaluate(theta, False).loglik
    if options.family == "negative_binomial":
        dispersion = float(np.exp(theta[-1]))
    if is_linear:
        dispersion, llf = linear_scale(design, llf, found.parameters)
    variance = choose_variance(design, options, model, likelihood, found)
    if sandwich := variance.sandwich:
        bread = found.covariance
        covariance, support = sandwich_covariance(design, model, theta, bread, sandwich)
        if variance.sparse_cells:
            covariance += bread @ unseen_meat(design, variance.sparse_cells) @ bread
    elif variance.inflation:
        covariance, dispersion = covariance * variance.inflation, variance.inflation
    elif dispersion and is_linear:
        covariance = covariance * (dispersion / sample.outcome.variance)
    return Fit(
        formula=design.formula.text,
        options=options,
        outcome=sample.outcome,
        encoding=design.encoding,
        flow=sample.flow,
        method=found.method,
        theta=theta,
        covariance=covariance,
        sandwich=sandwich,
        basis=design.basis_for(len(theta)),
        llf=np.nan if options.sampling_weights else float(llf),
        units=count_units(design, sandwich.unit) if sandwich else sample.unit_count,
        parameters=found.parameters,
        dispersion=dispersion,
        raised=(*design.notes, *doubts, *found.notes, *filter(None, [variance.note])),
        labels={str(k): str(v) for k, v in design.source.frame.attrs.get("labels", {}).items()},
        kept=Workings(design, by_row, found.objective, found.optimum, support=support),
    )
