"""Cases and controls by the levels of one exposure: the classical analysis, with no model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from riskfactors.analysis.contingency import stratified
from riskfactors.analysis.contingency.exact import exact_common_estimate, exact_estimate
from riskfactors.analysis.contingency.stratum_tables import StratumRow, StratumTables
from riskfactors.analysis.effects.trends import Scores, level_scores
from riskfactors.arrays import Floats, Integers
from riskfactors.data.missing_codes import Missing
from riskfactors.data.values.columns import as_levels
from riskfactors.data.values.levels import Label, Levels, format_value
from riskfactors.design.building import data_notes, refuse_outcome_as_predictor, refuse_unused_options
from riskfactors.document.printing import Printable
from riskfactors.formula.expressions import Expression, bind
from riskfactors.formula.factors import Factor, learn_factor
from riskfactors.inference.distributions import check_alpha
from riskfactors.inference.estimates import ODDS_RATIO, Estimate, Scale, Test
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import Level, Name, Option, People, listing
from riskfactors.model.estimation.sampling import require_design_sets
from riskfactors.model.fitting import prepare
from riskfactors.model.frames import with_notes
from riskfactors.model.frequency_matching import refuse_matched_columns
from riskfactors.model.models import scale_in
from riskfactors.model.options import Options
from riskfactors.model.refitting import callers_scope
from riskfactors.study.flow import Flow
from riskfactors.study.measurements import check_all_codes, computed_from
from riskfactors.study.outcome import Outcome
from riskfactors.study.plan import Source
from riskfactors.study.sample import Sample, draw_sample
from riskfactors.study.set_counts import require_sets

MOST_LEVELS = 100
MOST_PEOPLE = 10**10
_ESTIMATE = ["odds_ratio", "ci_low", "ci_high", "p_value"]
_Result = TypeVar("_Result", Estimate, Test)


@dataclass(frozen=True)
class Cells:
    """The people in each occupied combination of stratum, level and outcome."""

    strata: Integers
    levels: Integers
    y: Floats
    people: Floats
    repeats: Floats
    """For each stratum, how many are like it. `people` are those of one."""

    @classmethod
    def of(cls, sample: Sample, levels: Integers) -> "Cells":
        strata = 0 if sample.sets is None else sample.sets.codes.astype(np.int64)
        codes, keys = pd.factorize((strata * MOST_LEVELS + levels.astype(np.int64)) * 2 + sample.y.astype(np.int64))
        counts, repeats = sample.counts, np.ones(1)
        if sets := sample.sets:
            counts = sample.counts_within_set
            repeats = np.ones(sets.count) if sample.set_counts is None else sample.set_counts[sets.first]
        people = np.bincount(codes, counts).astype(float)
        return cls(keys // (2 * MOST_LEVELS), keys // 2 % MOST_LEVELS, keys % 2 * 1.0, people, repeats)

    def tables(self, level: int, reference: int) -> Floats:
        """A level against the reference: rows a to d, and a column for each stratum."""
        size, used = int(self.strata.max()) + 1, (self.levels == level) | (self.levels == reference)
        cell = 2 * (self.levels[used] == reference) + (self.y[used] == 0)
        return np.bincount(cell * size + self.strata[used], self.people[used], 4 * size).reshape(4, size)


@dataclass(frozen=True)
class LevelCount:
    level: Label
    cases: int
    controls: int


@dataclass(frozen=True, repr=False, eq=False)
class Contingency(Printable):
    """The result of `rf.tabulate`.

    With two levels each member is an Estimate or a Test. With more it is a table, with a row for each level
    against the reference; `trend` is always one Test.
    """

    layout = "contingency"

    outcome: Outcome
    scale: Scale
    """The odds ratio, with the design's nouns."""
    exposure: Factor
    stratified_by: tuple[str, ...]
    flow: Flow
    alpha: float
    scores: Floats | None
    overall: Cells
    within: Cells | None
    stratum_tables: StratumTables | None
    data_notes: tuple[Note, ...]
    """What reading the data raised. `notes` adds what the counts do."""
    labels: Mapping[str, str]

    @property
    def name(self) -> str:
        return self.exposure.expression.bare_column or self.exposure.name

    @property
    def compared(self) -> list[int]:
        """The positions of the levels other than the reference."""
        return [i for i in range(len(self.exposure.levels)) if i != self.exposure.reference]

    @property
    def counts(self) -> pd.DataFrame:
        """Cases and controls at each level, over all strata."""
        rows, index = [(each.cases, each.controls) for each in self.level_counts], pd.Index(self.exposure.levels)
        return with_notes(pd.DataFrame(rows, index.rename(self.name), ["cases", "controls"]), self.notes)

    @property
    def odds_ratio(self) -> Estimate | pd.DataFrame:
        """The crude odds ratio with Woolf's limits. With a zero cell it is 0 or ∞, with exact limits."""
        return self._tidy(self.crude_estimates, _ESTIMATE)

    @property
    def exact(self) -> Estimate | pd.DataFrame:
        """The conditional estimate, even if infinite, its exact limits and two-sided p: within any strata."""
        return self._tidy(self.exact_common_estimates if self.within else self.exact_estimates, _ESTIMATE)

    @property
    def strata(self) -> pd.DataFrame:
        """Each stratum's cases and controls at each level, with its own odds ratios, found as the crude ones are."""
        levels, found = list(map(format_value, self.exposure.levels)), self.stratum_rows
        rows = [(row.stratum, levels[row.level], row.cases, row.controls, *row.estimate) for row in found]
        table = pd.DataFrame(rows, columns=["stratum", "level", "cases", "controls", *_ESTIMATE])
        if any(row.sets > 1 for row in found):
            table["sets"] = [row.sets for row in found]
        return with_notes(table, self.notes)

    @property
    def mantel_haenszel(self) -> Estimate | pd.DataFrame:
        """The odds ratio common to the strata. On matched pairs, its p-value is McNemar's."""
        return self._tidy(self.common_estimates, _ESTIMATE)

    @property
    def homogeneity(self) -> Test | pd.DataFrame:
        """The Breslow-Day-Tarone test that the strata share an odds ratio. NaN, with a note, where it is not valid."""
        return self._tidy(self.homogeneity_tests, Test._fields)

    @property
    def trend(self) -> Test:
        """The Cochran-Armitage test over the levels, or Mantel's extension of it within strata."""
        cells = self.within or self.overall
        strata = cells.strata if self.within else None
        return stratified.trend_test(self.trend_scores[cells.levels], cells.y, cells.people, strata, cells.repeats)

    @property
    def trend_scores(self) -> Floats:
        """NaN for a level that the test leaves out."""
        return level_scores(self.name, self.exposure, None) if self.scores is None else self.scores

    @cached_property
    def level_counts(self) -> list[LevelCount]:
        cells, levels = self.overall, self.exposure.levels
        cases, controls = (np.bincount(cells.levels, cells.people * y, len(levels)) for y in (cells.y, 1 - cells.y))
        return list(map(LevelCount, levels, map(int, cases), map(int, controls)))

    @cached_property
    def stratum_rows(self) -> list[StratumRow]:
        if self.stratum_tables is None:
            raise _no_strata()
        return self.stratum_tables.rows(len(self.exposure.levels), self.exposure.reference, self.alpha)

    # Each of these five has an item for each level in `compared`.

    @cached_property
    def crude_estimates(self) -> list[Estimate]:
        return [stratified.woolf(table, self.alpha) for table in self._crude]

    @cached_property
    def exact_estimates(self) -> list[Estimate]:
        return [exact_estimate(table, self.alpha) for table in self._crude]

    @cached_property
    def exact_common_estimates(self) -> list[Estimate]:
        return [exact_common_estimate(*each, self.alpha) for each in self._informative]

    @cached_property
    def common_estimates(self) -> list[Estimate]:
        return [stratified.mantel_haenszel(each, self.alpha) for each in self._informative]

    @cached_property
    def homogeneity_tests(self) -> list[Test]:
        return [stratified.homogeneity(each)[0] for each in self._informative]

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        notes = list(self.data_notes)
        if empty := [self._level(each.level) for each in self.level_counts if not (each.cases and each.controls)]:
            template = (
                "{} has no {}s or no {}s at {}. Nothing is added to a zero cell: "
                "an odds ratio that rests on one is 0 or infinite, and has exact limits."
            )
            notes.append(Note("zero", template, Name(self.name), self.scale.case, self.scale.control, listing(empty)))
        concerned: dict[Note, list[Level]] = {}
        for i, strata in zip(self.compared, self._informative if self.within else ()):
            for caution in _cautions(strata):
                concerned.setdefault(caution, []).append(self._level(self.exposure.levels[i]))
        for caution, levels in concerned.items():
            if len(levels) < len(self.compared):
                caution = Note(caution.topic, "{} This concerns {}.", caution, listing(levels))
            notes.append(caution)
        return tuple(notes)

    def _level(self, level: Label) -> Level:
        return Level(self.name, format_value(level))

    @property
    def _crude(self) -> list[Floats]:
        return [self.overall.tables(i, self.exposure.reference)[:, 0] for i in self.compared]

    @cached_property
    def _informative(self) -> list[stratified.Strata]:
        if self.within is None:
            raise _no_strata()
        tables = (self.within.tables(i, self.exposure.reference) for i in self.compared)
        return [stratified.informative(stratified.Strata(each, self.within.repeats)) for each in tables]

    def _tidy(self, results: Sequence[_Result], columns: Sequence[str]) -> _Result | pd.DataFrame:
        if len(results) == 1:
            return results[0]
        table = pd.DataFrame(map(tuple, results), columns=list(columns))
        table.insert(0, "level", [format_value(self.exposure.levels[i]) for i in self.compared])
        return with_notes(table, self.notes)


def _no_strata() -> RiskFactorsError:
    return RiskFactorsError("This compares people within strata, and the table has none. Give {}.", Option("strata"))


def _cautions(strata: stratified.Strata) -> Iterator[Note]:
    """What must be said of one level's estimate and test within strata."""
    if not strata.tables.size:
        yield Note("strata", "No stratum compares the level with the reference, so it has no Mantel-Haenszel estimate.")
        return
    if not all(each.any() for each in strata.odds()):
        yield Note("zero", "The Mantel-Haenszel estimate is 0 or infinite, and has exact limits.")
    if caution := stratified.homogeneity(strata)[1]:
        yield caution


def tabulate(
    formula: str,
    data: Any,
    strata: str | Sequence[str] | None = None,
    freq_weights: str | None = None,
    *,
    set_counts: str | Literal[False] | None = None,
    case: Any = None,
    reference: Mapping[str, Any] | None = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    missing: Missing | None = None,
    scores: Scores | None = None,
    alpha: float = 0.05,
) -> Contingency:
    """Cross-tabulate "case ~ exposure", with crude, exact and Mantel-Haenszel odds ratios and tests.

    `scores` spaces the levels for the test of trend. The other arguments are those of `rf.fit`, and `data` may be an
    `rf.Study`. The classical limits allow for neither sampling weights nor clusters, so a Study with those is refused.
    """
    arguments = {name: value for name, value in locals().items() if name not in ("formula", "data", "scores", "alpha")}
    check_alpha(alpha)
    if isinstance(scores, str):
        raise RiskFactorsError(
            "A table has only the levels, so it cannot follow {}. Give each one's score, as in {}, or use rf.trend.",
            Option("scores", scores),
            Option("scores", [0, 1, 3]),
        )
    parsed, source, plan = prepare(formula, data, arguments, callers_scope())
    require_sets(plan)
    require_design_sets(plan)
    if len(parsed.factors) != 1:
        raise RiskFactorsError(
            "A table takes one exposure, as in 'case ~ smoking', and '{}' has {}. "
            "Pass the variables to adjust for as {}, or use rf.fit.",
            parsed.text,
            len(parsed.factors),
            Option("strata"),
        )
    *outcomes, expression = (bind(code, source.names, source.scope) for code in (*parsed.outcome, *parsed.factors))
    refuse_outcome_as_predictor(outcomes, [expression])
    refuse_unused_options(plan, [expression])
    refuse_matched_columns(expression.name, expression.columns, plan)
    # A stratum with no case or no control stays in the crude table; a person with no stratum does not.
    gaps = [name for name in plan.set_columns if (source.groups(name) < 0).any()]
    sample = draw_sample(source, replace(plan, strata=None), outcomes, [*gaps, *expression.columns])
    if sample.flow.analysed.people > MOST_PEOPLE:
        raise RiskFactorsError(f"The counts add up to over {MOST_PEOPLE:,} people. Check the column that holds them.")
    factor, values = _exposure(expression, source, sample, plan)
    read = [name for each in (*outcomes, expression) for name in each.columns]
    notes, within, own = list(data_notes(source, sample, read)), None, None
    # A column that stands alone has each of its values as a level.
    computed = [each for each in (*outcomes, expression) if not each.bare_column]
    notes += check_all_codes([*computed_from(source.derivations, read, source), *computed], source, sample)
    scale = scale_in(plan.study_design, ODDS_RATIO)
    if plan.strata:
        matched = draw_sample(source, plan, outcomes, expression.columns)
        codes = np.zeros(len(source.frame), np.intp)
        codes[sample.rows] = values.codes
        within = Cells.of(matched, codes[matched.rows])
        own = StratumTables.of(source, sample, plan.set_columns, values.codes)
        if lost := sample.flow.analysed.people - matched.flow.analysed.people:
            template = "Strata with no {} or no {} hold {} of the people, who count only as crude."
            notes.append(Note("strata", template, scale.case, scale.control, People(lost)))
    spacing = None if scores is None else level_scores(expression.name, factor, scores)
    overall, names = Cells.of(sample, values.codes), tuple(plan.set_columns)
    labels = source.frame.attrs.get("labels", {})
    return Contingency(
        sample.outcome, scale, factor, names, sample.flow, alpha, spacing, overall, within, own, tuple(notes), labels
    )


def _exposure(expression: Expression, source: Source, sample: Sample, plan: Options) -> tuple[Factor, Levels]:
    columns = {name: sample.take(source.column(name)) for name in expression.columns}
    factor, values = learn_factor(expression, columns, sample.counts, plan.reference, plan.levels)
    if factor.width > 1:
        raise RiskFactorsError(
            "{} has several columns, so it has no levels to tabulate. Use rf.fit.", Name(factor.name)
        )
    values = as_levels(values)
    if len(values.labels) == 1:
        raise RiskFactorsError(
            "{} is {} on every row. Choose one that varies.", Name(factor.name), Level(factor.name, values.labels[0])
        )
    if len(values.labels) > MOST_LEVELS:
        raise RiskFactorsError(
            "{} has {:,} values, and a table may have {}. Merge levels, or cut a number into groups with bands({}, 4).",
            Name(factor.name),
            len(values.labels),
            MOST_LEVELS,
            expression.code,
        )
    return replace(factor, levels=values.labels, ordered=values.ordered), values
