"""A fit's diagnostics, each with what it means for this study. No row or set is identified."""

from collections.abc import Callable, Mapping

import numpy as np

from riskfactors.analysis.diagnostics.checks import Diagnostics
from riskfactors.analysis.diagnostics.goodness_of_fit import Criterion
from riskfactors.document import numbers, printing
from riskfactors.document.table import Block, Bullets, Column, Row, Table
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Message, joined
from riskfactors.model.estimation.sparseness import FEW, find_sparse
from riskfactors.present import wording
from riskfactors.present.labels import Names, names_of
from riskfactors.present.wording import some

Finding = tuple[str, str]
"""The result, and what it means."""

_SIGNIFICANT = 0.05
_INFLATED = 5
"""The usual mark of a troublesome variance inflation factor."""
_ENOUGH_EVENTS = 10
"""For each parameter (Peduzzi and others 1996)."""
_MOST_NAMED = 5


def _sparse(checks: Diagnostics, labels: Names) -> Finding | None:
    if checks.fit.outcome.kind == "continuous":
        return None
    cells = find_sparse(checks.fit.design, checks.fit.variables)
    nouns = wording.nouns(checks.fit)
    who = {
        "binary": f"{nouns.cases} or {nouns.controls}",
        "count": "events",
        "nominal": f"{wording.unit(checks.fit)[1]} of some outcome",
        "ordinal": f"{wording.unit(checks.fit)[1]} outside the commonest outcome",
    }[checks.fit.outcome.kind]
    where = " in discordant sets" if checks.fit.options.strata else ""
    if not cells:
        return "None", f"No level has fewer than {FEW} {who}{where}."
    places: list[str] = [labels.reworded(cell.place) for cell in cells[:_MOST_NAMED]]
    if len(cells) > _MOST_NAMED:
        places.append(f"and {len(cells) - _MOST_NAMED:,} more")
    meaning = Message("Fewer than {} {}{}: {}. Estimates there are unstable.", FEW, who, where, joined(places, "; "))
    return numbers.counted(len(cells), "cell"), meaning


def _events(checks: Diagnostics, labels: Names) -> Finding:
    ratio = checks.events_per_parameter
    if ratio >= _ENOUGH_EVENTS:
        return numbers.fixed(ratio, 1), "At 10 or more, there are enough for a model of this size."
    if not checks.fit.inference.has_errors:
        return numbers.fixed(ratio, 1), "Below 10, estimates are imprecise. The penalty guards against overfitting."
    if not checks.fit.model.has_firth:
        return numbers.fixed(ratio, 1), "Below 10, estimates are imprecise. Consider fewer terms."
    if checks.fit.method == "firth":
        return numbers.fixed(ratio, 1), "Below 10, estimates are imprecise. Firth's method lessens their bias."
    return numbers.fixed(ratio, 1), "Below 10, effects tend to be overstated. Consider fewer terms, or Firth's method."


def _collinearity(checks: Diagnostics, labels: Names) -> Finding | None:
    if len(checks.fit.terms) < 2:
        return None
    scaled = {
        term.name: checks.inflation_factors[term.name] ** (1 / len(term.columns)) for term in checks.fit.encoding.terms
    }
    result = f"Largest {numbers.fixed(max(scaled.values()))}"
    if inflated := [labels.prose(name) for name, factor in scaled.items() if factor > _INFLATED]:
        shared = any(each.modifiers or len(each.factors) > 1 for each in checks.fit.variables.values())
        expected = " This is expected, and harmless, among a variable's own products and powers." if shared else ""
        return result, f"Overlap with other terms inflates the variance of {some(inflated)} over fivefold.{expected}"
    return result, "No term's variance is inflated more than fivefold by overlap with the others."


def _influence(checks: Diagnostics, labels: Names) -> Finding:
    distances, moves = checks.influence_measures.cooks_distance, checks.influence_measures.largest_move
    unit, units = ("matched set", "matched sets") if checks.fit.options.strata else wording.unit(checks.fit)
    result = f"Largest {numbers.significant(np.fmax.reduce(distances), 2)}"
    if strong := int((~(moves <= 1)).sum()):
        many = numbers.counted_people(strong, unit, units)
        return result, Message("{} could move an estimate by more than its standard error. Check those records.", many)
    if checks.fit.options.cluster:
        return result, f"No single {unit} moves any estimate by as much as one standard error."
    # No combination of estimates moves by more standard errors than this, and some combination moves by as many.
    joint_moves = np.sqrt(distances * len(checks.fit.theta))
    if strong := int((~(joint_moves <= 1)).sum()):
        many = numbers.counted_people(strong, unit, units)
        return result, Message(
            "{} could move some combination of the estimates by more than its standard error, "
            "though each estimate alone moves less. Check those records.",
            many,
        )
    return result, f"No single {unit} moves any estimate, or any combination of them, by as much as one standard error."


def _linearity(checks: Diagnostics, labels: Names) -> Finding | None:
    tests = checks.linearity_tests.tests
    untested = joined(map(labels.reworded, checks.linearity_tests.notes))
    if not tests:
        return ("Not tested", untested) if untested else None
    result = numbers.stated_p(np.fmin.reduce([test.p_value for test in tests.values()]))
    if len(tests) > 1:
        result += f" (least of {len(tests)})"
    if curved := [labels.prose(name) for name, test in tests.items() if test.p_value < _SIGNIFICANT]:
        return result, joined([f"A spline fits {some(curved)} better than a straight line.", untested])
    return result, joined([f"There is no sign of a curve in {some(list(map(labels.prose, tests)))}.", untested])


def _goodness(checks: Diagnostics, labels: Names) -> Finding:
    criterion, p = checks.goodness.criterion, checks.goodness.test.p_value
    if np.isnan(p):
        return "Not tested", f"{criterion}: too few independent units vary to give a test."
    verdict = "the model may lack a product or a curve" if p < _SIGNIFICANT else "there is no sign of misfit"
    if p < _SIGNIFICANT and criterion is Criterion.PEARSON_COUNTS:
        verdict += ", or the counts may be overdispersed"
    return numbers.stated_p(p), f"{criterion}: {verdict}."


def _parallel(checks: Diagnostics, labels: Names) -> Finding | None:
    if checks.fit.outcome.kind != "ordinal":
        return None
    tests = checks.brant_tests
    if np.isnan(tests.overall.p_value):
        return "Not tested", "Brant's test: too few independent units vary to give a test."
    result = numbers.stated_p(tests.overall.p_value)
    if tests.overall.p_value >= _SIGNIFICANT:
        return result, "Brant's test: there is no sign that the odds ratios differ between thresholds."
    names = [labels.prose(name) for name, test in tests.terms.items() if test.p_value < _SIGNIFICANT]
    where = f", above all for {some(names)}" if names else ""
    return result, f"Brant's test: the odds ratios differ between thresholds{where}. Try a multinomial model."


CHECKS: dict[str, Callable[[Diagnostics, Names], Finding | None]] = {
    "Sparse cells": _sparse,
    "Events per parameter": _events,
    "Collinearity (GVIF)": _collinearity,
    "Influence (Cook's distance)": _influence,
    "Linearity": _linearity,
    "Proportional odds": _parallel,
    "Goodness of fit": _goodness,
}


def diagnostics_table(checks: Diagnostics, labels: Names, skipped: Mapping[str, str] | None = None) -> Table:
    """A row for each check that applies. `skipped` gives the reason for each that is not to be made."""
    rows = []
    for name, check in CHECKS.items():
        try:
            finding = ("Not tested", skipped[name]) if skipped and name in skipped else check(checks, labels)
        except RiskFactorsError as error:
            finding = "Not tested", labels.reworded(error.message)
        if check is _events and checks.fit.outcome.kind == "continuous":
            name = "People per parameter"
        if finding:
            rows.append(Row((name, *finding)))
    columns = tuple(Column(header, "left") for header in ("Check", "Result", "What it means here"))
    footnote = "GVIF, generalised variance inflation factor, per degree of freedom."
    return Table("Diagnostics", columns, tuple(rows), (footnote,) if len(checks.fit.terms) > 1 else ())


@printing.blocks.register
def _blocks(checks: Diagnostics) -> list[Block]:
    table = diagnostics_table(checks, names_of(checks.fit))
    return [Bullets(tuple(Message("{}: {}. {}", *row.cells) for row in table.rows), table.caption)]
