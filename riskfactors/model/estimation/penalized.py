"""Ridge, lasso and the elastic net, on glmnet's scale."""

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.design.design import Design
from riskfactors.formula.encoding import Term
from riskfactors.likelihood.base import Likelihood
from riskfactors.model.options import Options
from riskfactors.model.term_names import terms_named


def free_terms(design: Design, options: Options) -> list[Term]:
    """The terms that `unpenalized` names: by their own name, or as a variable's main effects."""
    if not options.unpenalized:
        return []
    return terms_named(design.encoding, "unpenalized", options.unpenalized, may_lack=design.is_refit)


def penalty_weights(design: Design, options: Options, likelihood: Likelihood) -> tuple[Floats, Floats]:
    """The weight on each of the solver's parameters, for l1 = 1 and for l2 = 1."""
    assert design.spreads is not None
    spreads = design.spreads * np.diag(design.basis)
    spreads[: design.encoding.intercept] = 0
    spreads[[column for term in free_terms(design, options) for column in term.columns]] = 0
    spreads = np.tile(spreads, design.sample.outcome.equations)
    spreads = np.pad(spreads, (0, likelihood.size - len(spreads)))
    scale = design.sample.flow.analysed.people / design.sample.outcome.variance
    return scale * spreads, scale * spreads**2
