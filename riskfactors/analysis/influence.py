"""How far the estimates would move without one person, or one matched set (Pregibon 1981, 1984)."""

import numpy as np
import pandas as pd

from riskfactors.algebra import Symmetric
from riskfactors.likelihood.glm import GLM
from riskfactors.model.fitted import Fit


def influence(fit: Fit) -> pd.DataFrame:
    """Cook's distance is the one-step move in the metric of the information, per parameter.

    A row that counts several people gives the value for one of them.
    """
    fit.require_errors("Measures of influence")
    design, likelihood = fit.design, fit.workings.likelihood
    sample, covariance = design.sample, Symmetric(fit.workings.optimum.information).inverse()
    scores, size = likelihood.row_scores(fit.theta), len(fit.theta) or 1
    if sets := sample.sets:
        sums = scores.by_group(sets, np.ones(len(sample)) if sample.mass is None else sample.mass)
        names = design.source.frame[list(fit.options.set_columns)].iloc[sample.rows].iloc[sets.first]
        return pd.DataFrame(
            {
                "people": sets.sums(sample.counts).astype(int),
                "cooks_distance": ((sums @ covariance) * sums).sum(axis=1) / size,
            },
            names.set_index(list(names)).index,
        )
    weights = 1.0 if sample.weights is None else sample.weights
    columns = {"cooks_distance": scores.quadratic(covariance) * weights**2 / size}
    if isinstance(likelihood, GLM):
        _, slope, curvature = likelihood.family.rows(sample.y, likelihood.predictor(fit.theta), None)
        leverage = design.matrix.quadratic(covariance) * curvature * weights
        with np.errstate(all="ignore"):
            columns["cooks_distance"] /= np.where(leverage < 1 - 1e-9, (1 - leverage) ** 2, np.nan)
            columns = {"leverage": leverage, "pearson_residual": slope / np.sqrt(curvature), **columns}
    if fit.df_resid and fit.dispersion:  # the likelihood's variance is the outcome's, not the residuals'
        inflation = fit.outcome.variance / fit.dispersion
        columns["cooks_distance"] *= inflation
        columns["pearson_residual"] *= np.sqrt(inflation)
    if fit.outcome.grouped:
        columns = {"case": sample.y.astype(int), **columns}
    return pd.DataFrame(columns, design.index)
