"""The Design: a study's analysed rows, made ready for a likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from riskfactors.arrays import Floats, Integers
from riskfactors.design import limits
from riskfactors.design.columns import Column
from riskfactors.design.conditioning import column_spreads, ensure_rank, standardise
from riskfactors.design.encoding import Encoding, encode
from riskfactors.design.expressions import Expression, Scope, bind
from riskfactors.design.factors import Factor, Values, learn_factor
from riskfactors.design.formula import Formula
from riskfactors.design.levels import Levels, positions
from riskfactors.design.matrix import Matrix, build_matrix
from riskfactors.design.notes import Note
from riskfactors.design.plan import Plan, Source
from riskfactors.design.sample import Sample, draw_sample
from riskfactors.design.suspect_codes import code_note
from riskfactors.design.transforms import Distribution
from riskfactors.design.variables import Variable
from riskfactors.errors import RiskFactorsError, listing, suggestion


@dataclass(frozen=True, eq=False)
class Design:
    source: Source
    formula: Formula
    sample: Sample
    encoding: Encoding
    matrix: Matrix
    """XA, where X is the model matrix in the data's units and A is `basis`."""
    basis: Floats
    offset: Floats | None
    notes: tuple[Note, ...]
    derived: dict[str, Values]
    """The values of the factors that could be variables of their own, by name."""
    is_refit: bool = False
    spreads: Floats | None = None
    """Each column's population standard deviation, in the data's units, if a penalty needs it."""

    @cached_property
    def index(self) -> pd.Index:
        """The source's label for each analysed row."""
        return self.source.frame.index[self.sample.rows]

    def column(self, name: str) -> Column:
        """Any column of the source, on the analysed rows."""
        return self.sample.take(self.source.column(name))

    def values(self, variable: Variable) -> Values:
        """A variable on the analysed rows: levels if it is categorical or binary."""
        values = self.derived[variable.name] if variable.derived else self.column(variable.name)
        if not variable.levels:
            return values
        if isinstance(values, Levels):
            return values.relabel(positions(values.labels, variable.levels), variable.levels)
        order = np.argsort(variable.levels)
        return Levels(order[np.searchsorted(np.array(variable.levels, dtype=float)[order], values)], variable.levels)

    def distribution(self, variable: Variable) -> Distribution:
        values = self.values(variable)
        return Distribution(values.numbers() if isinstance(values, Levels) else values, self.sample.counts)

    def basis_for(self, size: int) -> Floats:
        """From all of a likelihood's parameters to the coefficients of each equation in turn."""
        equations = self.sample.outcome.equations
        basis = self.basis if equations == 1 else np.kron(np.eye(equations), self.basis)
        return basis if len(basis) == size else np.pad(basis, ((0, 0), (0, size - len(basis))))

    def code_notes(self) -> tuple[Note, ...]:
        """A note for each measurement that seems to hold an undeclared code for missing."""
        factors = self.encoding.factors.values()
        names = dict.fromkeys(
            name for f in factors if not (f.levels and f.expression.bare_column) for name in f.expression.columns
        )
        columns = {name: self.column(name) for name in names if name not in self.encoding.dates}
        if not self.sample.outcome.levels:
            columns[self.sample.outcome.name] = self.sample.y
        return tuple(note for name, x in columns.items() if isinstance(x, np.ndarray) for note in code_note(name, x))

    def cross_tabulate(
        self, variables: Sequence[Variable], discordant: bool = False, of: Floats | None = None
    ) -> Floats:
        """People by the levels of some variables, and last by outcome level (one, if the outcome has none).

        `discordant` leaves out matched sets whose members all agree on the variables. `of` is summed instead of people.
        """
        sample, outcomes = self.sample, len(self.sample.outcome.levels)
        cells: Integers = np.zeros(len(sample), np.intp)
        for variable in variables:
            values = self.values(variable)
            assert isinstance(values, Levels)
            cells = cells * len(variable.levels) + values.codes
        counts = sample.counts
        if discordant and (sets := sample.sets):
            counts = (sets.sums(cells != cells[sets.leaders]) > 0)[sets.codes] * (1.0 if counts is None else counts)
        if of is not None:
            counts = of if counts is None else of * counts
        if outcomes:
            cells = cells * outcomes + sample.y.astype(np.intp)
        shape = [*(len(variable.levels) for variable in variables), outcomes or 1]
        return np.bincount(cells, counts, int(np.prod(shape))).reshape(shape).astype(float)


def build_design(formula: Formula, source: Source, plan: Plan, is_refit: bool = False) -> Design:
    names = source.all_names
    outcomes = [bind(code, names, source.scope) for code in formula.outcome]
    expressions = {code: bind(code, names, source.scope) for code in formula.factors}
    offset = None if plan.offset is None else bind(plan.offset, names, source.scope)
    inputs = [*expressions.values(), *([offset] if offset else [])]
    refuse_outcome_as_predictor(outcomes, list(expressions.values()))
    if not is_refit:
        refuse_unused_options(plan, list(expressions.values()), outcomes)
    needed = list(dict.fromkeys(name for expression in inputs for name in expression.columns))
    sample = draw_sample(source, plan, outcomes, needed)
    columns = {name: _in_use(sample.take(source.column(name))) for name in needed}
    factors, values = {}, {}
    for code, expression in expressions.items():
        factors[code], values[code] = learn_factor(expression, columns, sample.counts, plan.reference, plan.levels)
    offset_factor, offset_values = _learn_offset(offset, columns, sample) if offset else (None, None)
    candidates = [*columns.items(), *((factors[code].name, each) for code, each in values.items())]
    matching = [name for name, each in candidates if sample.sets and sample.sets.is_constant(each)]
    encoding = encode(formula, columns, factors, offset_factor, matching if sample.sets else None)
    _refuse_unfit(encoding, formula, sample, plan)
    matrix = build_matrix(encoding, values, len(sample), store_all=sample.sets is not None)
    spreads = column_spreads(matrix, encoding, sample.mass) if plan.is_penalised else None
    basis = standardise(matrix, encoding, sample.sets)
    if not plan.is_penalised:
        ensure_rank(matrix, basis, encoding)
    derived = {f.name: values[code] for code, f in factors.items() if f.width == 1 and not f.expression.bare_column}
    kept = _for_refits(source, [*outcomes, *inputs], needed)
    notes = data_notes(source, sample, [*(name for each in outcomes for name in each.columns), *needed])
    if sample.sets:
        notes += _matching_notes(formula, factors, encoding, sample)
    return Design(kept, formula, sample, encoding, matrix, basis, offset_values, notes, derived, is_refit, spreads)


def _refuse_unfit(encoding: Encoding, formula: Formula, sample: Sample, plan: Plan) -> None:
    people = sample.flow.analysed.people
    if sample.sets and not encoding.width and formula.terms:
        raise RiskFactorsError(
            f"No term of '{formula.text}' varies within a matched set, so none has an effect to estimate. "
            "Add an exposure that differs between a set's members."
        )
    if not encoding.width and not sample.sets:
        raise RiskFactorsError(f"The formula '{formula.text}' has no term to estimate. Add one, or keep the intercept.")
    if sample.outcome.kind == "ordinal" and not formula.intercept:
        raise RiskFactorsError("An ordinal model's thresholds are its intercepts. Leave out the 0 or -1.")
    if encoding.width * sample.outcome.equations > limits.COEFFICIENTS:
        raise RiskFactorsError(f"The model has over {limits.COEFFICIENTS:,} coefficients. Merge levels of the outcome.")
    if encoding.width > people and not plan.is_penalised:
        raise RiskFactorsError(f"The model has {encoding.width:,} coefficients for {people:,} people. Fit fewer terms.")
    centred = [name for name in formula.factors if name.startswith(("cr(", "cc("))]
    if centred and not formula.intercept and not sample.sets:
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


def _in_use(column: Column) -> Column:
    return column.used() if isinstance(column, Levels) else column


def _for_refits(source: Source, expressions: list[Expression], needed: list[str]) -> Source:
    """The source as a Fit keeps it: bound to these rows, and holding of the caller's names only those in use."""
    borrowed = {name: value for expression in expressions for name, value in expression.borrowed.items()}
    complete_on = tuple(dict.fromkeys([*source.complete_on, *needed]))
    return replace(source, scope=Scope(borrowed, source.scope.trusted), complete_on=complete_on)


def refuse_outcome_as_predictor(outcomes: list[Expression], expressions: list[Expression]) -> None:
    modelled = {each.columns[0] for each in outcomes if len(each.columns) == 1}
    for name in modelled.intersection(name for each in expressions for name in each.columns):
        raise RiskFactorsError(f"'{name}' stands on both sides of ~. Leave the outcome out of the terms.")


def refuse_unused_options(plan: Plan, expressions: list[Expression], outcomes: Sequence[Expression] = ()) -> None:
    if not plan.reference and not plan.levels:
        return
    if plan.outcome_kind in ("nominal", "ordinal"):
        expressions = [*expressions, *outcomes]
    known = dict.fromkeys(name for each in expressions for name in (each.bare_column, each.name) if name)
    for option, given in (("reference", plan.reference), ("levels", plan.levels)):
        for name in given:
            if name not in known:
                raise RiskFactorsError(
                    f"{option}= names {listing([name])}, which is not a predictor in the formula. "
                    f"{suggestion(name, known)}"
                )


def _learn_offset(expression: Expression, columns: dict[str, Column], sample: Sample) -> tuple[Factor, Floats]:
    factor, values = learn_factor(expression, columns, sample.counts, {}, {})
    if isinstance(values, Levels) or values.ndim > 1:
        raise RiskFactorsError(f"The offset '{expression.name}' must be one number a row, such as np.log(years).")
    return factor, values.copy()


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
