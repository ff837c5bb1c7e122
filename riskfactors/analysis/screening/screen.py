"""Exposure-wide screens: many exposures, each added alone to one adjustment model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from riskfactors.analysis.screening.exposures import Reader, as_names, asked_for, choose
from riskfactors.analysis.screening.fits import Batches, Finding, failure, fit_alone
from riskfactors.arrays import Floats
from riskfactors.data.missing_codes import Missing
from riskfactors.data.names import find_column
from riskfactors.data.request import Request
from riskfactors.design.building import Bound, bind_formula, build_design, data_notes, refuse_unused_options
from riskfactors.formula import terms as formulas
from riskfactors.formula.expressions import Scope, bind
from riskfactors.formula.syntax import quote
from riskfactors.inference.distributions import critical_value
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import listing
from riskfactors.model.analysis_plan import columns_needed
from riskfactors.model.fit import Fit, fit_design
from riskfactors.model.models import model_for
from riskfactors.model.options import Options
from riskfactors.model.refitting import callers_scope
from riskfactors.progress import progress
from riskfactors.study.declared_codes import with_codes
from riskfactors.study.measurements import check_codes
from riskfactors.study.plan import Source, open_source
from riskfactors.study.sample import Sample, draw_sample
from riskfactors.study.spelling import as_written

_MOST_REMARKS = 10
_MOST_EXPOSED = 200
"""Exposures with more people than this seldom share a table."""


def screen(
    formula: str,
    data: Any,
    exposures: str | Sequence[str],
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
    alpha: float = 0.05,
) -> pd.DataFrame:
    """Add each exposure alone to the formula's model, and give what `rf.fit` gives on that model's complete rows.

    exposures: a column's name, a shell pattern such as "snp_*", or a list of either.
    alpha: 1 minus the confidence level. The other arguments are those of `rf.fit`.

    There is a row for each numeric exposure, and for each level of a categorical one against its reference. Each row
    is one test, and `q_value` is the least false discovery rate at which it would be declared (Benjamini and Hochberg
    1995). Where the fit's own p-value overstates the evidence, as it can for a rare exposure, the row's limits and
    p-value come from the likelihood instead; `interval` says which it has. An exposure that cannot be fitted has a row
    with a `reason`.
    """
    given = {name: value for name, value in locals().items() if name not in ("formula", "data", "exposures", "alpha")}
    options = Options(**given)
    request = with_codes(Request(), options, [formulas.parse(formula)])
    return screen_data(formula, data, exposures, options, alpha, callers_scope(), request)


def screen_data(
    text: str, data: Any, exposures: Any, options: Options, alpha: float, scope: Scope, request: Request
) -> pd.DataFrame:
    critical_value(alpha)
    formula, given = formulas.parse(text), as_names(exposures)
    in_model, is_exposure = columns_needed([formula], options), asked_for(given)
    with progress("reading the data"):
        source = open_source(data, scope, replace(request, wanted=lambda name: is_exposure(name) or in_model(name)))
    source, options = as_written([formula], source, options)
    bound = bind_formula(formula, source, options, is_refit=True)
    names = choose(given, source.all_names, {*bound.outcome_columns, *bound.needed, *options.design_columns})
    if options.reference or options.levels:
        added = [bind(quote(name), (name,), scope) for name in names]
        refuse_unused_options(options, [*bound.factors.values(), *added], bound.outcomes)
    sample = draw_sample(source, options, bound.outcomes, bound.needed)
    notes = data_notes(source, sample, [*bound.outcome_columns, *bound.needed])
    try:
        base, fault = fit_design(build_design(formula, source, options, is_refit=True), options), None
    except RiskFactorsError as error:
        # A model with no term, or none that varies within sets, has nothing to estimate until an exposure joins it.
        varies = not all(_is_matching(source, sample, name) for each in bound.factors.values() for name in each.columns)
        if varies or (formula.intercept and not options.strata):
            raise
        base, fault = None, error
    findings, remarks = _findings(names, formula, bound, Reader(source), sample, base, options, alpha)
    if fault and all(found.reason for found in findings.values()):
        raise fault
    model = model_for(options, sample.outcome)
    table = _table({name: findings[name] for name in names}, model.scale.column, sample.outcome.kind == "nominal")
    table.attrs = {
        "formula": formula.text,
        "model": model.title,
        "outcome": sample.outcome.definition,
        "effect": model.scale.name,
        "is_ratio": model.scale.is_ratio,
        "alpha": alpha,
        "notes": [*map(str, base.notes if base else notes), *_notes(findings, options), *remarks],
    }
    return table


def _is_matching(source: Source, sample: Sample, name: str) -> bool:
    return sample.sets is not None and sample.sets.is_constant(sample.take(source.column(name)))


def _findings(
    names: list[str],
    formula: formulas.Formula,
    bound: Bound,
    reader: Reader,
    sample: Sample,
    base: Fit | None,
    options: Options,
    alpha: float,
) -> tuple[dict[str, Finding], list[str]]:
    """What was found for each exposure, and remarks on their values."""
    batches = Batches.of(base, alpha) if base else None
    roles = {name: "already in the model" for each in bound.factors.values() for name in each.columns}
    roles |= dict.fromkeys(bound.outcome_columns, "the outcome")
    findings: dict[str, Finding] = {}
    remarks: list[str] = []
    by_table: dict[bytes, Finding] = {}

    def alone(name: str, source: Source) -> Finding:
        table = None if formula.terms else _crude_table(name, source, sample, options)
        if table in by_table:
            return by_table[table]
        found = fit_alone(name, formula, source, options, alpha)
        if table is not None and not found.reason:
            by_table[table] = found
        return found

    def settle(finished: Mapping[str, Finding | None]) -> None:
        for name, found in finished.items():
            try:
                with reader.holding(name) as source:
                    findings[name] = found or alone(name, source)
            except RiskFactorsError as error:
                findings[name] = failure(str(error))
            task.done += 1

    with progress("screening", len(names)) as task:
        for name in names:
            if (used := find_column(name, roles)) is not None:
                settle({name: failure(f"'{name}' is {roles[used]}. Leave it out of the exposures.")})
                continue
            try:
                with reader.holding(name) as source:
                    remarks += _check_values(name, source, sample, options)
                    settle(batches.add(name, source) if batches else {name: None})
            except RiskFactorsError as error:
                settle({name: failure(str(error))})
        settle(batches.finish() if batches else {})
    if len(remarks) > _MOST_REMARKS:
        remarks[_MOST_REMARKS:] = ["More exposures have such codes or spellings. Check their values too."]
    return findings, remarks


def _crude_table(name: str, source: Source, sample: Sample, options: Options) -> bytes | None:
    """All that an unadjusted fit can depend on, for a rare numeric exposure: its values among cases and controls.

    Rare exposures are the slowest to fit, and many of them have the same table.
    """
    values = sample.take(source.column(name))
    is_plain = not (options.design_columns or options.offset or name in {*options.reference, *options.levels})
    if not (is_plain and sample.outcome.is_binary and sample.counts is None):
        return None
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f" or np.count_nonzero(values) > _MOST_EXPOSED:
        return None
    exposed = np.flatnonzero(values)
    pairs = np.column_stack([sample.y[exposed], values[exposed]])
    return pairs[np.lexsort(pairs.T)].tobytes()


def _check_values(name: str, source: Source, sample: Sample, options: Options) -> list[str]:
    """Refuse a blatant code for missing, as `rf.fit` does. Remark on a doubtful one, and on merged spellings."""
    source.column(name)
    merged = source.typed[name][1][:1]
    if name in {*options.reference, *options.levels}:
        return merged
    return [*map(str, check_codes(bind(quote(name), (name,), source.scope), source, sample)), *merged]


def q_values(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's (1995) adjustment, over the p-values that are not missing."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    scaled = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


def _table(findings: dict[str, Finding], effect: str, by_outcome: bool) -> pd.DataFrame:
    rows = [
        (name, level, each.nobs, each.method, interval, each.reason, each.is_unfitted_test)
        for name, each in findings.items()
        for level, interval in zip(each.levels, each.intervals)
    ]
    exposure, level, nobs, method, interval, reason, unfitted = zip(*rows)
    numbers = np.vstack([each.estimates for each in findings.values()])
    table = pd.DataFrame({"exposure": exposure, "level": level, "nobs": pd.array(nobs, "Int64")})
    table[[effect, "ci_low", "ci_high", "p_value"]] = numbers
    if by_outcome:
        table.insert(2, "outcome", [outcome for each in findings.values() for outcome in each.outcomes or [""]])
    adjusted = np.where(unfitted, np.nan, q_values(np.where(unfitted, 1, numbers[:, 3])))
    return table.assign(q_value=adjusted, method=method, interval=interval, reason=reason)


def _notes(findings: dict[str, Finding], options: Options) -> list[str]:
    texts = {
        "No estimate could be made for {}.": [name for name, each in findings.items() if each.reason],
        "The data are separated in the model with {}, so Firth's method was used.": [
            name for name, each in findings.items() if each.method == "firth" and options.method != "firth"
        ],
        "There is no interval or test for an effect of {} that rests on one cluster or one row.": [
            name for name, each in findings.items() if not each.reason and np.isnan(each.estimates[:, 3]).any()
        ],
        "The q-values count {} as tested, with no finding.": [
            name for name, each in findings.items() if each.is_unfitted_test
        ],
        "Wald's p-value cannot be trusted for {}, so the limits and p-value come from the likelihood.": [
            name for name, each in findings.items() if each.method == "ml" and set(each.intervals) != {"wald"}
        ],
    }
    return [text.format(listing(names)) for text, names in texts.items() if names]
