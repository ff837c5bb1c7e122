"""A fit's diagnostics, each with what it means for this study. No row or set is identified."""

from collections.abc import Callable, Mapping

import numpy as np

from riskfactors.analysis.diagnostics.checks import Diagnostics
from riskfactors.document import numbers
from riskfactors.document.table import Block, Bullets, Column, Row, Table
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model.estimation.sparseness import FEW
from riskfactors.present import wording
from riskfactors.present.labels import Names, names_of
from riskfactors.present.layouts import fits as display
from riskfactors.present.wording import some

Finding = tuple[str, str]
"""The result, and what it means."""

_SIGNIFICANT = 0.05
_INFLATED = 5


def _sparse(checks: Diagnostics, labels: Names) -> Finding | None:
    if checks.fit.outcome.kind == "continuous":
        return None
    cells = checks.sparse_cells
    who = {
        "binary": f"cases or {checks.fit.scale.control}s",
        "count": "events",
        "nominal": "people of some outcome",
        "ordinal": "people outside the commonest outcome",
    }[checks.fit.outcome.kind]
    where = " in discordant sets" if checks.fit.options.strata else ""
    if cells.empty:
        return "None", f"No level has fewer than {FEW} {who}{where}."
    names = "; ".join(map(labels.reworded, cells.cell[:5])) + (
        f"; and {len(cells) - 5:,} more" if len(cells) > 5 else ""
    )
    return numbers.counted(len(cells), "cell"), f"Fewer than {FEW} {who}{where}: {names}. Estimates there are unstable."


def _events(checks: Diagnostics, labels: Names) -> Finding:
    ratio = checks.events_per_parameter
    if ratio >= 10:
        return numbers.fixed(ratio, 1), "At 10 or more, there are enough for a model of this size."
    if checks.fit.options.is_penalised:
        return numbers.fixed(ratio, 1), "Below 10, estimates are imprecise. The penalty guards against overfitting."
    if not checks.fit.model.has_firth:
        return numbers.fixed(ratio, 1), "Below 10, estimates are imprecise. Consider fewer terms."
    if checks.fit.method == "firth":
        return numbers.fixed(ratio, 1), "Below 10, estimates are imprecise. Firth's method lessens their bias."
    return numbers.fixed(ratio, 1), "Below 10, effects tend to be overstated. Consider fewer terms, or Firth's method."


def _collinearity(checks: Diagnostics, labels: Names) -> Finding | None:
    if len(checks.fit.terms) < 2:
        return None
    widths = [len(term.columns) for term in checks.fit.encoding.terms]
    scaled = checks.gvif ** (1 / np.array(widths))
    result = f"Largest {numbers.fixed(scaled.max())}"
    if inflated := [labels.prose(name) for name in scaled.index[scaled > _INFLATED]]:
        shared = any(each.modifiers or len(each.factors) > 1 for each in checks.fit.variables.values())
        expected = " This is expected, and harmless, among a variable's own products and powers." if shared else ""
        return result, f"Overlap with other terms inflates the variance of {some(inflated)} over fivefold.{expected}"
    return result, "No term's variance is inflated more than fivefold by overlap with the others."


def _influence(checks: Diagnostics, labels: Names) -> Finding:
    distances = checks.influence.cooks_distance
    unit, units = ("matched set", "matched sets") if checks.fit.options.strata else wording.unit(checks.fit)
    result = f"Largest {numbers.significant(distances.max(), 2)}"
    moves = checks.influence.largest_move
    if strong := int((~(moves <= 1)).sum()):
        many = numbers.counted(strong, unit, units)
        return result, f"{many} could move an estimate by more than its standard error. Check those records."
    if checks.fit.options.cluster:
        return result, f"No single {unit} moves any estimate by as much as one standard error."
    # No combination of estimates moves by more standard errors than this, and some combination moves by as many.
    joint_moves = np.sqrt(distances * len(checks.fit.theta))
    if strong := int((~(joint_moves <= 1)).sum()):
        many = numbers.counted(strong, unit, units)
        return result, (
            f"{many} could move some combination of the estimates by more than its standard error, "
            "though each estimate alone moves less. Check those records."
        )
    return result, f"No single {unit} moves any estimate, or any combination of them, by as much as one standard error."


def _linearity(checks: Diagnostics, labels: Names) -> Finding | None:
    tests = checks.linearity
    untested = " ".join(map(labels.reworded, tests.attrs["notes"]))
    if tests.empty:
        return ("Not tested", untested) if untested else None
    result = numbers.stated_p(tests.p_value.min()) + (f" (least of {len(tests)})" if len(tests) > 1 else "")
    if curved := [labels.prose(name) for name in tests.index[tests.p_value < _SIGNIFICANT]]:
        return result, f"A spline fits {some(curved)} better than a straight line. {untested}".strip()
    names = some([labels.prose(name) for name in tests.index])
    return result, f"There is no sign of a curve in {names}. {untested}".strip()


def _goodness(checks: Diagnostics, labels: Names) -> Finding:
    p = checks.goodness_of_fit.p_value
    verdict = "the model may lack a product or a curve" if p < _SIGNIFICANT else "there is no sign of misfit"
    if p < _SIGNIFICANT and checks.goodness_test == "Pearson's test":
        verdict += ", or the counts may be overdispersed"
    return numbers.stated_p(p), f"{checks.goodness_test}: {verdict}."


def _parallel(checks: Diagnostics, labels: Names) -> Finding | None:
    if checks.fit.outcome.kind != "ordinal":
        return None
    overall, *each = checks.proportional_odds.p_value
    result = numbers.stated_p(overall)
    if overall >= _SIGNIFICANT:
        return result, "Brant's test: there is no sign that the odds ratios differ between thresholds."
    names = [labels.prose(name) for name, p in zip(checks.fit.terms, each) if p < _SIGNIFICANT]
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
            finding = "Not tested", labels.reworded(str(error))
        if check is _events and checks.fit.outcome.kind == "continuous":
            name = "People per parameter"
        if finding:
            rows.append(Row((name, *finding)))
    columns = tuple(Column(header, "left") for header in ("Check", "Result", "What it means here"))
    footnote = "GVIF, generalised variance inflation factor, per degree of freedom."
    return Table("Diagnostics", columns, tuple(rows), (footnote,) * (len(checks.fit.terms) > 1))


@display.blocks.register
def _blocks(checks: Diagnostics) -> list[Block]:
    table = diagnostics_table(checks, names_of(checks.fit))
    return [Bullets(tuple("{}: {}. {}".format(*row.cells) for row in table.rows), table.caption)]
