"""Cases and controls by the levels of one exposure: the classical analysis, with no model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from riskfactors.analysis.contingency.results import MOST_LEVELS, Cells
from riskfactors.analysis.contingency.results import Contingency as Contingency
from riskfactors.analysis.contingency.stratum_tables import StratumTables
from riskfactors.analysis.effects.trends import Scores, level_scores
from riskfactors.data.missing_codes import Missing
from riskfactors.data.values.columns import as_levels
from riskfactors.data.values.levels import Levels
from riskfactors.design.building import data_notes, refuse_outcome_as_predictor, refuse_unused_options
from riskfactors.formula.expressions import Expression, bind
from riskfactors.formula.factors import Factor, learn_factor
from riskfactors.inference.distributions import check_alpha
from riskfactors.inference.estimates import ODDS_RATIO
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import Level, Name, Option, People
from riskfactors.model.estimation.sampling import require_design_sets
from riskfactors.model.fitting import prepare
from riskfactors.model.frequency_matching import refuse_matched_columns
from riskfactors.model.models import scale_in
from riskfactors.model.options import Options
from riskfactors.model.refitting import callers_scope
from riskfactors.study.measurements import check_all_codes, computed_from
from riskfactors.study.sample import Sample, draw_sample
from riskfactors.study.set_counts import require_sets
from riskfactors.study.source import Source

MOST_PEOPLE = 10**10
_OWN = ("formula", "data", "scores", "alpha", "impute", "imputed")
"""The arguments that do not describe the study."""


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
    impute: int | None = None,
    imputed: str | None = None,
    scores: Scores | None = None,
    alpha: float = 0.05,
) -> Contingency:
    """Cross-tabulate "case ~ exposure", with crude, exact and Mantel-Haenszel odds ratios and tests.

    `scores` spaces the levels for the test of trend. The other arguments are those of `rf.fit`, and `data` may be an
    `rf.Study`. The classical limits allow for neither sampling weights nor clusters, so a Study with those is refused.
    So are `impute` and `imputed`.
    """
    if impute or imputed:
        raise RiskFactorsError(
            "A table counts observed people, and its exact limits cannot be pooled over imputed copies. "
            "Tabulate the observed values, or give {} to rf.fit for a pooled odds ratio.",
            Option("impute" if impute else "imputed"),
        )
    arguments = {name: value for name, value in locals().items() if name not in _OWN}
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
    labels = source.metadata.get("labels", {})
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
