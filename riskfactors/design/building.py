"""The steps from a formula and a table to a Design. Partitioned data take the same steps, a pass at a time."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from riskfactors.data.values.columns import Column
from riskfactors.data.values.levels import Levels
from riskfactors.design.conditioning import checked_spreads, column_moments, ensure_rank, standardise
from riskfactors.design.design import Design
from riskfactors.design.matrix import build_matrix
from riskfactors.formula import limits
from riskfactors.formula.check_boxes import refuse_check_box
from riskfactors.formula.encoding import Encoding, encode
from riskfactors.formula.expressions import Expression, Scope, bind
from riskfactors.formula.factors import Factor, Values, learn_factor
from riskfactors.formula.terms import Formula
from riskfactors.messages.errors import RiskFactorsError, suggestion
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import listing
from riskfactors.study.plan import Plan, Source
from riskfactors.study.sample import Sample, draw_sample
from riskfactors.study.spelling import SourceT, as_written


@dataclass(frozen=True)
class Bound:
    """A formula's expressions, with their names resolved."""

    outcomes: list[Expression]
    factors: dict[str, Expression]
    offset: Expression | None
    declared: frozenset[str]
    """What `reference` and `levels` name."""

    @property
    def inputs(self) -> list[Expression]:
        return [*self.factors.values(), *([self.offset] if self.offset else [])]

    @cached_property
    def needed(self) -> list[str]:
        return list(dict.fromkeys(name for expression in self.inputs for name in expression.columns))

    @property
    def outcome_columns(self) -> list[str]:
        return [name for each in self.outcomes for name in each.columns]


def bind_formula(formula: Formula, source: Source, plan: Plan, is_refit: bool) -> Bound:
    names = source.all_names
    outcomes = [bind(code, names, source.scope) for code in formula.outcome]
    factors = {code: bind(code, names, source.scope) for code in formula.factors}
    refuse_outcome_as_predictor(outcomes, list(factors.values()))
    declared = frozenset([*plan.reference, *plan.levels])
    inherited = () if not is_refit else declared if source.declared is None else source.declared
    refuse_unused_options(plan, list(factors.values()), outcomes, inherited)
    return Bound(outcomes, factors, None if plan.offset is None else bind(plan.offset, names, source.scope), declared)


def build_design(formula: Formula, source: Source, plan: Plan, is_refit: bool = False) -> Design:
    source, plan = as_written([formula], source, plan)
    if (elsewhere := source.builder()) is not None:
        return elsewhere(formula, source, plan, is_refit)
    bound = bind_formula(formula, source, plan, is_refit)
    modelled = [*bound.factors.values(), *(bound.outcomes if len(bound.outcomes) == 1 else ())]
    for name in filter(None, (each.bare_column for each in modelled)):
        refuse_check_box(source.column(name), name)
    sample = draw_sample(source, plan, bound.outcomes, bound.needed)
    columns = {name: in_use(sample.take(source.column(name))) for name in bound.needed}
    factors, values = {}, {}
    for code, expression in bound.factors.items():
        factors[code], values[code] = learn_factor(
            expression, columns, sample.counts, plan.reference, plan.levels, sample.weights
        )
    offset, offsets = learn_factor(bound.offset, columns, sample.counts, {}, {}) if bound.offset else (None, None)
    candidates = [*columns.items(), *((factors[code].name, each) for code, each in values.items())]
    matching = [name for name, each in candidates if sample.sets and sample.sets.is_constant(each)]
    encoding = checked_encoding(formula, plan, sample, columns, factors, offset, matching)
    matrix = build_matrix(encoding, values, len(sample), store_all=sample.sets is not None)
    spreads = checked_spreads(column_moments(matrix, sample.mass)[2], encoding) if plan.is_penalised else None
    basis = standardise(matrix, encoding, sample.sets)
    return Design(
        source=for_refits(source, bound),
        formula=formula,
        sample=sample,
        encoding=encoding,
        basis=basis if plan.is_penalised else ensure_rank(matrix, basis, encoding),
        matrix=matrix,
        offset=None if offsets is None else np.array(offsets),
        notes=design_notes(formula, source, sample, bound, factors, encoding),
        derived=own_values(factors, values),
        is_refit=is_refit,
        spreads=spreads,
    )


def own_values(factors: Mapping[str, Factor], values: Mapping[str, Values]) -> dict[str, Values]:
    return {f.name: values[code] for code, f in factors.items() if f.width == 1 and not f.expression.bare_column}


def checked_encoding(
    formula: Formula,
    plan: Plan,
    sample: Sample,
    columns: Mapping[str, Column],
    factors: dict[str, Factor],
    offset: Factor | None,
    matching: list[str],
) -> Encoding:
    if offset and (offset.levels or offset.width > 1):
        raise RiskFactorsError(f"The offset '{offset.name}' must be one number a row, such as np.log(years).")
    encoding = encode(formula, columns, factors, offset, matching if plan.strata else None)
    _refuse_unfit(encoding, formula, sample, plan)
    return encoding


def design_notes(
    formula: Formula, source: Source, sample: Sample, bound: Bound, factors: dict[str, Factor], encoding: Encoding
) -> tuple[Note, ...]:
    notes = data_notes(source, sample, [*bound.outcome_columns, *bound.needed])
    return notes + (_matching_notes(formula, factors, encoding, sample) if sample.flow.sets_analysed else ())


def _refuse_unfit(encoding: Encoding, formula: Formula, sample: Sample, plan: Plan) -> None:
    people = sample.flow.analysed.people
    if plan.strata and not encoding.width and formula.terms:
        raise RiskFactorsError(
            f"No term of '{formula.text}' varies within a matched set, so none has an effect to estimate. "
            "Add an exposure that differs between a set's members."
        )
    if not encoding.width and not plan.strata:
        raise RiskFactorsError(f"The formula '{formula.text}' has no term to estimate. Add one, or keep the intercept.")
    if sample.outcome.kind == "ordinal" and not formula.intercept:
        raise RiskFactorsError("An ordinal model's thresholds are its intercepts. Leave out the 0 or -1.")
    if encoding.width * sample.outcome.equations > limits.COEFFICIENTS:
        raise RiskFactorsError(f"The model has over {limits.COEFFICIENTS:,} coefficients. Merge levels of the outcome.")
    if encoding.width > people and not plan.is_penalised:
        raise RiskFactorsError(f"The model has {encoding.width:,} coefficients for {people:,} people. Fit fewer terms.")
    centred = [name for name in formula.factors if name.startswith(("cr(", "cc("))]
    if centred and not formula.intercept and not plan.strata:
        raise RiskFactorsError(f"'{centred[0]}' is centred, so it needs the intercept. Leave out the 0 or -1.")


def _matching_notes(
    formula: Formula, factors: dict[str, Factor], encoding: Encoding, sample: Sample
) -> tuple[Note, ...]:
    kept, notes = {term.factors for term in encoding.terms}, []
    if gone := [":".join(factors[code].name for code in term) for term in formula.terms if term not in kept]:
        verbs = ("does", "it was", "it") if len(gone) == 1 else ("do", "they were", "them")
        text = "{} {} not vary within any matched set, so {} left out. The matching itself adjusts for {}."
        notes.append(Note("matching", text.format(listing(gone), *verbs)))
    flow = sample.flow
    assert flow.sets_read and flow.sets_analysed
    if lost := flow.sets_read - flow.sets_analysed:
        text = f"{lost:,} of {flow.sets_read:,} matched sets had no case or no control to analyse"
        notes.append(Note("sets", f"{text}, and {'was' if lost == 1 else 'were'} left out."))
    return tuple(notes)


def in_use(column: Column) -> Column:
    """A column without the levels that its rows lack. It remembers them, as one may be a stray word among numbers."""
    if not isinstance(column, Levels) or (used := column.used()) is column:
        return column
    kept = set(used.labels)
    return replace(used, left_out=tuple(label for label in column.labels if label not in kept))


def for_refits(source: SourceT, bound: Bound) -> SourceT:
    """The source as a Fit keeps it: bound to these rows, and holding of the caller's names only those in use."""
    borrowed = {name: value for each in (*bound.outcomes, *bound.inputs) for name, value in each.borrowed.items()}
    complete_on = tuple(dict.fromkeys([*source.complete_on, *bound.needed]))
    return replace(
        source, scope=Scope(borrowed, source.scope.trusted), complete_on=complete_on, declared=bound.declared
    )


def refuse_outcome_as_predictor(outcomes: list[Expression], expressions: list[Expression]) -> None:
    modelled = {each.columns[0] for each in outcomes if len(each.columns) == 1}
    for name in modelled.intersection(name for each in expressions for name in each.columns):
        raise RiskFactorsError(f"'{name}' stands on both sides of ~. Leave the outcome out of the terms.")


def refuse_unused_options(
    plan: Plan, expressions: list[Expression], outcomes: Sequence[Expression] = (), inherited: Collection[str] = ()
) -> None:
    if not plan.reference and not plan.levels:
        return
    if plan.outcome_kind in ("nominal", "ordinal"):
        expressions = [*expressions, *outcomes]
    known = dict.fromkeys(name for each in expressions for name in (each.bare_column, each.name) if name)
    for option, given in (("reference", plan.reference), ("levels", plan.levels)):
        for name in given:
            if name not in known and name not in inherited:
                raise RiskFactorsError(
                    f"{option}= names {listing([name])}, which is not a predictor in the formula. "
                    f"{suggestion(name, known)}"
                )


def data_notes(source: Source, sample: Sample, names: list[str]) -> tuple[Note, ...]:
    notes = [Note("file", str(text)) for text in source.frame.attrs.get("notes", ())]
    notes += [Note("spelling", text) for name in names for text in source.typed[name][1][:5]]
    lost = [(reason, count) for reason, count in sample.flow.excluded if reason.startswith("missing")]
    if lost:
        total, read = sum(count.rows for _, count in lost), sample.flow.read.rows
        reasons = ", ".join(f"{reason.removeprefix('missing ')}: {count.rows:,}" for reason, count in lost)
        verb = "was" if total == 1 else "were"
        notes.append(Note("missing", f"{total:,} of {read:,} rows {verb} left out for a missing value ({reasons})."))
    return tuple(notes)
