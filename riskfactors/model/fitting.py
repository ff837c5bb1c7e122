"""From a formula, data and options to a Fit."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Literal

from riskfactors.data.held import HeldData
from riskfactors.data.missing_codes import Missing
from riskfactors.data.readers.pieces import Pieces
from riskfactors.data.request import Request, Wanted, any_spelling
from riskfactors.formula.expressions import Scope, mentioned
from riskfactors.formula.terms import Formula, parse
from riskfactors.messages.disclosure import obey, rule_of
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Option
from riskfactors.model.declaring import clustered_on_people, columns_read, declared
from riskfactors.model.fit import Fit, fit_formula
from riskfactors.model.options import Options
from riskfactors.model.refitting import callers_scope
from riskfactors.options.table import BY_NAME, DECLARED, READING
from riskfactors.progress import progress
from riskfactors.study.declared_codes import with_codes
from riskfactors.study.plan import BY_VARIABLE
from riskfactors.study.source import DeclaredData, Source
from riskfactors.study.spelling import as_written, with_declarations
from riskfactors.study.stack import COPY_COLUMNS, LIKELY_COPY_COLUMNS
from riskfactors.study.study import Study, hold, joined_design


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
    cluster: str | Sequence[str] | None = None,
    robust: bool | None = None,
    family: str = "binomial",
    link: str | None = None,
    method: str = "auto",
    solver: str = "newton",
    l1: float = 0.0,
    l2: float = 0.0,
    unpenalized: Sequence[str] = (),
    impute: int | None = None,
    auxiliary: Sequence[str] = (),
    seed: int = 0,
) -> Fit:
    """Fit a regression model, by default logistic, to the rows that have every variable it needs, or imputing.

    formula: such as "case ~ age + smoking", or "cases + controls ~ ..." for grouped counts. "+ (1 | centre)" adds a
        random intercept.
    data: a pandas, polars, Arrow or Dask table; a file, or a folder or pattern of them; or a bundled dataset's name.
        Or an `rf.Study`, for which the design arguments here are shorthand. What both state must agree.
    case: the outcome value that means a case. 0/1, yes/no, case/control and the like need none.
    reference: the level that each variable's others are compared with, such as {"smoking": "never"}.
    levels: each variable's levels in order. Naming a numeric column here or in `reference` makes it categorical.
    missing: the study's own codes for missing, by column ({"age": 999}) or for all but sets, clusters and weights
        ([999, "refused"]). {"age": []} says that a column's odd-looking values are real. New rows are read alike.
    strata: the column or columns that identify matched sets, which are fitted by conditional likelihood.
    offset: an expression whose coefficient is fixed at 1, such as "log(person_years)".
    freq_weights: the column that says how many people a row stands for.
    set_counts: the column that says how many matched sets are like this one, as in a table of pair types. False says
        that `freq_weights` counts people within a stratum, although it is the same throughout each.
    sampling_weights: the column of inverse sampling probabilities. It brings sandwich standard errors.
    cluster: the column, or the columns that together identify correlated rows, for sandwich standard errors.
    robust: True for sandwich standard errors, with each person or matched set as a unit, and False for the model's
        own. By default they are used where the model's variance is known to be wrong.
    family: "binomial", "gaussian", "poisson", "negative_binomial", "multinomial" or "ordinal".
    link: for the binomial family, "logit", "log", "identity", "probit" or "cloglog".
    method: "ml", "firth", or "auto" for maximum likelihood where it exists and Firth's method where it does not.
        "exact" is exact conditional logistic regression, for small studies (Mehta and Patel 1995).
    solver: "newton", "gd", "sgd", "cg", "bfgs" or "lbfgs".
    l1, l2: lasso and ridge penalties, on glmnet's scale. `unpenalized` names the terms that they spare.
    impute: the number of copies, such as 20, in which to impute the model's missing values. The fit is pooled over
        them. `auxiliary` names other columns that help to predict those values, and `seed` makes other draws.
    """
    given = {name: value for name, value in locals().items() if name not in ("formula", "data")}
    return _fit(formula, data, given, callers_scope())


def fit_data(formula: str, data: Any, options: Options, scope: Scope) -> Fit:
    return _fit(formula, data, asdict(options), scope)


def _fit(text: str, data: Any, arguments: Mapping[str, Any], scope: Scope) -> Fit:
    with progress("fitting"):
        formula, source, options = prepare(text, data, arguments, scope, in_pieces=True)
        return fit_formula(formula, source, options)


def prepare(
    text: str,
    data: Any,
    arguments: Mapping[str, Any],
    scope: Scope,
    *,
    in_pieces: bool = False,
    exposures: Wanted | None = None,
) -> tuple[Formula, Source, Options]:
    """THE way from a public call's formula, data or Study, and keyword arguments to (formula, source, Options).

    It checks the arguments, joins them with a Study's, opens the data with their codes for missing, and spells the
    columns as the formula does. Every call that takes `data` starts here, and does none of that itself.

    arguments: each argument of `rf.fit` that the call takes, with None for one not given; and any of `sheet`,
        `encoding` and `header`. A Study that declares a design argument which is not among the keys is refused.
    in_pieces: the caller can work on partitioned data. Otherwise the source is one table, and a random intercept is
        refused, as only `rf.fit` takes either.
    exposures: tells the columns that the caller will add to the formula. A Study's `reference` and `levels` for them
        join the Options, and of a file only these and the model's columns are loaded.
    """
    if isinstance(text, str | os.PathLike) and isinstance(data, str) and "~" in data[1:] and "~" not in str(text):
        raise RiskFactorsError(f"The formula comes first, and then the data: rf.fit({data!r}, {str(text)!r}).")
    formula = parse(text)
    if formula.centre is not None and not in_pieces:
        raise RiskFactorsError(
            "This analysis cannot allow for the random intercept {}. Use rf.fit, or adjust for the centre as for any "
            "other categorical variable.",
            formula.random_term,
        )
    source, options = open_study([formula], data, arguments, scope, in_pieces=in_pieces, others=exposures)
    source, options = as_written([formula], source, options)
    if exposures is not None:
        source, options = with_declarations(source, options, exposures)
    return formula, source, options


def open_study(
    formulas: Collection[Formula],
    data: Any,
    arguments: Mapping[str, Any],
    scope: Scope,
    *,
    in_pieces: bool,
    others: Wanted | None,
) -> tuple[Source, Options]:
    """The first half of `prepare`, for any number of formulas. Given `others`, no other unused column is loaded."""
    options = Options(**{name: value for name, value in arguments.items() if BY_NAME.get(name) not in READING})
    unused = {}
    if isinstance(data, Study):
        for name in data.plan.stated:
            if name not in arguments and BY_NAME[name] not in DECLARED:
                raise RiskFactorsError(
                    "The Study has {}, which this analysis cannot allow for. Use rf.fit, or a Study without it.",
                    Option(name),
                )
        design = joined_design(data, options).stated
        unused = {name: design.pop(name) for name in BY_VARIABLE if name in design}
        options = replace(options, **design)
    if options.imputed and "impute" not in arguments:
        raise RiskFactorsError(
            "The Study has {}, and this analysis cannot pool over copies. Use rf.fit, or analyse the observed values "
            "(`study.data`).",
            Option("imputed"),
        )
    request = with_codes(Request(), options, formulas)
    if others is not None and not options.imputed:
        in_model = _columns_needed(formulas, options)
        request = replace(request, wanted=lambda name: others(name) or in_model(name))
    # Only `rf.fit` works in pieces. Other analyses may take the table whole, and so need all of it at once.
    is_sparing = in_pieces and others is None and not options.imputed and isinstance(data, str | os.PathLike)
    held = hold(data, arguments, request, in_pieces, _columns_needed(formulas, options) if is_sparing else None)
    if others is not None:  # a Fit keeps the study, and must not keep a function that cannot be pickled
        held = replace(held, request=replace(held.request, wanted=None))
    study = data if isinstance(data, Study) else DeclaredData(held, options, Scope(trusted=scope.trusted))
    source, options = declared(_source(held, scope, study, unused).with_missing(request), options, study.scope)
    obey(rule_of(options))  # a sample drawn from a cohort brings the cohort's
    return clustered_on_people(source, options, can_cluster="cluster" in arguments or in_pieces)


def _source(held: HeldData, scope: Scope, study: DeclaredData, unused: Mapping[str, Any]) -> Source:
    if not isinstance(held.table, Pieces):
        if held.is_partial:
            return Source(held.table.copy(deep=False), scope, study=study, unused_declarations=unused, rest=held)
        return Source(held.table, scope, study=study, unused_declarations=unused)
    from riskfactors.design.partitions.learning import PartitionedSource

    pieces = replace(held.table, totals={})
    return PartitionedSource(held.frame, scope, pieces=pieces, study=study, unused_declarations=unused)


def _columns_needed(models: Collection[Formula], options: Options) -> Wanted:
    """Tells whether some models could read a column."""
    codes = [code for formula in models for code in formula.codes]
    named = (*options.design_columns, *options.auxiliary, *COPY_COLUMNS, *LIKELY_COPY_COLUMNS)
    return any_spelling(columns_read(options).union(named, *map(mentioned, filter(None, [*codes, options.offset]))))
