"""From a formula, data and options to a Fit."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from riskfactors.data.missing_codes import Missing
from riskfactors.data.protection import Origin
from riskfactors.data.readers.pieces import as_pieces
from riskfactors.data.request import Request
from riskfactors.design.building import build_design
from riskfactors.formula import terms as formulas
from riskfactors.formula.expressions import Scope
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model.fit import Fit, fit_design
from riskfactors.model.options import Options
from riskfactors.model.refitting import callers_scope
from riskfactors.progress import progress
from riskfactors.study.declared_codes import with_codes
from riskfactors.study.plan import Source, open_source
from riskfactors.study.spelling import as_written


def fit(
    formula: str,
    data: Any,
    *,
    case: Any = None,
    reference: Mapping[str, Any] | None = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    missing: Missing | None = None,
    strata: str | Sequence[str] | None = None,
    offset: str | None = None,
    freq_weights: str | None = None,
    set_counts: str | Literal[False] | None = None,
    sampling_weights: str | None = None,
    cluster: str | None = None,
    robust: bool | None = None,
    family: str = "binomial",
    link: str | None = None,
    method: str = "auto",
    solver: str = "newton",
    l1: float = 0.0,
    l2: float = 0.0,
    unpenalized: Sequence[str] = (),
) -> Fit:
    """Fit a regression model, by default logistic, to the rows that have every variable it needs.

    formula: such as "case ~ age + smoking", or "cases + controls ~ ..." for grouped counts.
    data: a pandas, polars, Arrow or Dask table; a file, or a folder or pattern of them; or a bundled dataset's name.
    case: the outcome value that means a case. 0/1, yes/no, case/control and the like need none.
    reference: the level that each variable's others are compared with, such as {"smoking": "never"}.
    levels: each variable's levels in order. Naming a numeric column here or in `reference` makes it categorical.
    missing: the study's own codes for missing, by column ({"age": 999}) or for all but sets, clusters and weights
        ([999, "refused"]). {"age": []} says that a column's odd-looking values are real. New rows are read alike.
    strata: the column or columns that identify matched sets, which are fitted by exact conditional likelihood.
    offset: an expression whose coefficient is fixed at 1, such as "log(person_years)".
    freq_weights: the column that says how many people a row stands for.
    set_counts: the column that says how many matched sets are like this one, as in a table of pair types. False says
        that `freq_weights` counts people within a stratum, although it is the same throughout each.
    sampling_weights: the column of inverse sampling probabilities. It brings sandwich standard errors.
    cluster: the column that identifies correlated rows, for sandwich standard errors.
    robust: True for sandwich standard errors, with each person or matched set as a unit, and False for the model's
        own. By default they are used where the model's variance is known to be wrong.
    family: "binomial", "gaussian", "poisson", "negative_binomial", "multinomial" or "ordinal".
    link: for the binomial family, "logit", "log", "identity", "probit" or "cloglog".
    method: "ml", "firth", or "auto" for maximum likelihood where it exists and Firth's method where it does not.
    solver: "newton", "gd", "sgd", "cg", "bfgs" or "lbfgs".
    l1, l2: lasso and ridge penalties, on glmnet's scale. `unpenalized` names the terms that they spare.
    """
    given = {name: value for name, value in locals().items() if name not in ("formula", "data")}
    return fit_data(formula, data, Options(**given), callers_scope())


def open_table(data: Any, scope: Scope, request: Request | None = None) -> Source:
    """One table, which remembers any folder or pattern that it came from."""
    source = open_source(data, scope, request)
    if patterns := Origin.named(data).patterns:
        source.frame.attrs["patterns"] = patterns
    return source


def open_data(data: Any, scope: Scope, request: Request | None = None) -> Source:
    """One table, or data in pieces."""
    if isinstance(data, pd.DataFrame) or (pieces := as_pieces(data, request)) is None:
        return open_table(data, scope, request)
    from riskfactors.design.partitions.learning import PartitionedSource

    pieces.header.attrs["patterns"] = Origin.named(data).patterns
    return PartitionedSource(pieces.header, scope, pieces=pieces).with_missing(request or Request())


def fit_data(formula: str, data: Any, options: Options, scope: Scope) -> Fit:
    if isinstance(formula, str | os.PathLike) and isinstance(data, str) and "~" in data[1:] and "~" not in str(formula):
        raise RiskFactorsError(f"The formula comes first, and then the data: rf.fit({data!r}, {str(formula)!r}).")
    parsed = formulas.parse(formula)
    with progress("fitting"):
        source = open_data(data, scope, with_codes(Request(), options, [parsed]))
        source, options = as_written([parsed], source, options)
        return fit_design(build_design(parsed, source, options), options)
