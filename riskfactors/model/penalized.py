"""Ridge, lasso and the elastic net, on glmnet's scale."""

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.design.encoding import Term
from riskfactors.design.study import Design
from riskfactors.design.variables import find_variables
from riskfactors.errors import RiskFactorsError, suggestion
from riskfactors.likelihood.base import Likelihood
from riskfactors.model.options import Options


def free_terms(design: Design, options: Options) -> list[Term]:
    """The terms that `unpenalized` names: by their own name, or as a variable's main effects."""
    if not options.unpenalized:
        return []
    encoding = design.encoding
    known: dict[str, list[Term]] = {name: [] for name in encoding.matching}
    for variables in (find_variables(encoding, as_columns=True), find_variables(encoding)):
        for name, variable in variables.items():
            known[name] = [term for term in variable.terms if set(term.factors) <= set(variable.factors)]
    known |= {term.name: [term, *known.get(term.name, [])] for term in encoding.terms}
    for name in options.unpenalized:
        if name not in known and not design.is_refit:
            raise RiskFactorsError(f"unpenalized= names '{name}', which is not in the model. {suggestion(name, known)}")
    return [term for name in options.unpenalized for term in known.get(name, [])]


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
