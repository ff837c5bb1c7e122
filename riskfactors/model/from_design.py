"""From a Design to a Fit: its checks, its estimates and their variance."""

import numpy as np

from riskfactors.design.notes import Note
from riskfactors.design.study import Design
from riskfactors.errors import RiskFactorsError
from riskfactors.likelihood.base import Likelihood
from riskfactors.model.dispersion import linear_scale
from riskfactors.model.estimation import estimate
from riskfactors.model.fitted import Fit, Workings
from riskfactors.model.guards import check_design
from riskfactors.model.models import Model, model_for
from riskfactors.model.options import Options
from riskfactors.model.sandwich import meat, sandwich

_FEW_UNITS = 30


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
    theta, covariance, notes = found.optimum.theta, found.covariance, [*design.notes, *doubts, *found.notes]
    is_linear, dispersion = options.family == "gaussian", None
    llf = found.optimum.loglik if found.method == "ml" and not is_linear else likelihood.evaluate(theta, False).loglik
    if options.family == "negative_binomial":
        dispersion = float(np.exp(theta[-1]))
    if is_linear:
        dispersion, llf = linear_scale(design, llf, found.parameters)
    if options.sandwich and not options.is_penalised:
        notes.append(_sandwich_note(options, sample.unit_count))
        fillings = design.each(lambda part: meat(model.likelihood(part).row_scores(theta), part.sample))
        covariance = sandwich(covariance, np.sum(fillings, axis=0), sample.unit_count)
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
        basis=design.basis_for(len(theta)),
        llf=np.nan if options.sampling_weights else float(llf),
        units=sample.unit_count,
        parameters=found.parameters,
        dispersion=dispersion,
        raised=tuple(notes),
        labels={str(k): str(v) for k, v in design.source.frame.attrs.get("labels", {}).items()},
        kept=Workings(design, by_row, found.objective, found.optimum),
    )


def _sandwich_note(options: Options, units: int) -> Note:
    kind = f"clusters of '{options.cluster}'" if options.cluster else "matched sets" if options.strata else "people"
    if units < 2:
        raise RiskFactorsError(f"Robust standard errors need two or more {kind}, and there is one.")
    weighted = f"Estimates are weighted by '{options.sampling_weights}'. " if options.sampling_weights else ""
    few = " With so few, the intervals may be too narrow." if units < _FEW_UNITS else ""
    text = f"Standard errors are robust (sandwich), over {units:,} {kind}, so all tests and intervals are Wald's."
    return Note("sandwich", weighted + text + few)
