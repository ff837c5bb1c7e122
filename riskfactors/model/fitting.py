"""From a formula, data and options to a Fit."""

import sys
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from riskfactors.algebra import Symmetric
from riskfactors.design import formula as formulas
from riskfactors.design.expressions import Scope
from riskfactors.design.notes import Note
from riskfactors.design.plan import Source, open_source
from riskfactors.design.study import Design, build_design
from riskfactors.errors import RiskFactorsError, SeparationError
from riskfactors.likelihood.base import Likelihood, Objective
from riskfactors.likelihood.penalties import Firth
from riskfactors.model.existence import Separated, check_existence, check_flatness, check_levels
from riskfactors.model.fitted import Fit, Workings
from riskfactors.model.inference import MANY_COLUMNS
from riskfactors.model.models import model_for
from riskfactors.model.options import Options
from riskfactors.model.sandwich import meat, sandwich
from riskfactors.progress import progress
from riskfactors.solvers.newton import Optimum, maximise, warm_start

_FEW_UNITS = 30


def fit(
    formula: str,
    data: Any,
    *,
    case: Any = None,
    reference: Mapping[str, Any] | None = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    strata: str | Sequence[str] | None = None,
    offset: str | None = None,
    freq_weights: str | None = None,
    sampling_weights: str | None = None,
    cluster: str | None = None,
    robust: bool = False,
    method: str = "auto",
) -> Fit:
    """Fit a regression model, by default logistic, to the rows that have every variable it needs.

    formula: such as "case ~ age + smoking", or "cases + controls ~ ..." for grouped counts.
    data: a pandas, polars or Arrow table, a file's path, or a bundled dataset's name.
    case: the outcome value that means a case. 0/1, yes/no, case/control and the like need none.
    reference: the level that each variable's others are compared with, such as {"smoking": "never"}.
    levels: each variable's levels in order. Naming a numeric column here or in `reference` makes it categorical.
    strata: the column or columns that identify matched sets, which are fitted by exact conditional likelihood.
    offset: an expression whose coefficient is fixed at 1.
    freq_weights: the column that says how many people a row stands for.
    sampling_weights: the column of inverse sampling probabilities. It brings sandwich standard errors.
    cluster: the column that identifies correlated rows, for sandwich standard errors.
    robust: sandwich standard errors, with each person or matched set as a unit.
    method: "ml", "firth", or "auto" for maximum likelihood where it exists and Firth's method where it does not.
    """
    given = {name: value for name, value in locals().items() if name not in ("formula", "data")}
    return fit_data(formula, data, Options(**given), callers_scope())


def callers_scope() -> Scope:
    """The names visible to whoever called the function that calls this."""
    frame = sys._getframe(2)
    return Scope(ChainMap(frame.f_locals, frame.f_globals), trusted=True)


def fit_data(formula: str, data: Any, options: Options, scope: Scope) -> Fit:
    parsed = formulas.parse(formula)
    with progress("fitting"):
        return fit_design(build_design(parsed, open_source(data, scope), options), options)


def refit(fit: Fit, formula: formulas.Formula, options: Options | None = None, source: Source | None = None) -> Fit:
    """Another model with a fit's design, on its rows or on those of another source."""
    options = options or fit.options
    design = build_design(formula, source or fit.design.source, options, is_refit=True)
    return replace(fit_design(design, options), labels=fit.labels)


def fit_design(design: Design, options: Options) -> Fit:
    by_row = model_for(options).likelihood(design)
    likelihood = by_row.compact()
    objective: Objective = likelihood
    notes, method = list(design.notes), "firth" if options.method == "firth" else "ml"
    if method == "ml":
        try:
            optimum = _maximum_likelihood(design, likelihood)
            covariance = Symmetric(optimum.information).inverse()
            check_flatness(design, optimum.theta, covariance)
        except Separated as cause:
            found = f"The data are separated: {cause}. A maximum-likelihood estimate would be infinite"
            if options.sandwich:
                remedy = f"Firth's method cannot be used with {options.sandwich}=, so merge levels or leave a term out"
                raise SeparationError(f"{found}. {remedy}.") from None
            if options.method == "ml":
                raise SeparationError(f'{found}. Use method="firth", merge levels, or leave a term out.') from None
            notes.append(Note("separation", f"{found}, so Firth's penalised likelihood was used instead."))
            method = "firth"
    if method == "firth":
        objective = Firth(likelihood)
        optimum = maximise(objective, warm_start(likelihood)[0])
        covariance = Symmetric(optimum.information).inverse()
        if wide := [term.name for term in design.encoding.terms if len(term.columns) > MANY_COLUMNS]:
            text = f"The many levels of '{wide[0]}' have Wald limits and p-values, unless profile limits are asked for."
            notes.append(Note("interval", text))
    sample = design.sample
    llf = optimum.loglik if objective is likelihood else likelihood.evaluate(optimum.theta, False).loglik
    if options.sandwich:
        notes.append(_sandwich_note(options, sample.unit_count))
        covariance = sandwich(covariance, meat(by_row.row_scores(optimum.theta), sample), sample.unit_count)
    return Fit(
        formula=design.formula.text,
        options=options,
        outcome=design.sample.outcome,
        encoding=design.encoding,
        flow=design.sample.flow,
        method=method,
        theta=optimum.theta,
        covariance=covariance,
        basis=design.basis,
        llf=np.nan if options.sampling_weights else float(llf),
        units=sample.unit_count,
        raised=tuple(notes),
        labels={str(k): str(v) for k, v in design.source.frame.attrs.get("labels", {}).items()},
        kept=Workings(design, by_row, objective, optimum),
    )


def _sandwich_note(options: Options, units: int) -> Note:
    kind = f"clusters of '{options.cluster}'" if options.cluster else "matched sets" if options.strata else "people"
    if units < 2:
        raise RiskFactorsError(f"Robust standard errors need two or more {kind}, and there is one.")
    weighted = f"Estimates are weighted by '{options.sampling_weights}'. " if options.sampling_weights else ""
    few = " With so few, the intervals may be too narrow." if units < _FEW_UNITS else ""
    text = f"Standard errors are robust (sandwich), over {units:,} {kind}, so all tests and intervals are Wald's."
    return Note("sandwich", weighted + text + few)


def _maximum_likelihood(design: Design, likelihood: Likelihood) -> Optimum:
    if any(len(term.columns) > MANY_COLUMNS for term in design.encoding.terms):
        check_levels(design)  # far cheaper than the wide iterations that would lead to it
    start, curvature = warm_start(likelihood)
    return maximise(likelihood, start, curvature=curvature, on_drift=lambda: check_existence(design, likelihood))
