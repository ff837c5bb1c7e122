"""The tables of a fit beside its effects: tests of terms, the flow of rows, and coefficients."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from riskfactors.document import numbers
from riskfactors.document.table import Column, Row, Table
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.present.labels import Labels, names_of
from riskfactors.present.wording import capitalised, unit

if TYPE_CHECKING:
    from riskfactors.model.fit import Fit, Summary


def term_tests_table(fit: Fit, labels: Labels = None) -> Table:
    """Each term tested as a whole: by likelihood ratio where the fit allows it, and otherwise by Wald's test."""
    tests, footnotes = None, ["df, degrees of freedom. Each test asks whether the term adds to the rest of the model."]
    kind = "Penalised likelihood-ratio" if fit.method == "firth" else "Likelihood-ratio"
    if any(variable.modifiers for variable in fit.variables.values()):
        footnotes.append("A term is tested together with the interactions that contain it.")
    if fit.inference.has_likelihood and fit.has_data:
        try:
            tests = fit.lr_tests()
        except RiskFactorsError as error:
            footnotes.append(f"{kind} tests could not be computed. {error}")
    names = names_of(fit, labels)
    if tests is None:
        kind, tests = "Wald", fit.wald_tests()
    if fit.sandwich and fit.sandwich.df:
        kind = "Wald F"
    elif fit.model.is_linear:
        kind = "F"
    rows = tuple(
        Row((names[term], numbers.statistic(statistic), numbers.count(df), numbers.p_value(p)))
        for term, statistic, df, p in tests[["statistic", "df", "p_value"]].itertuples()
    )
    columns = (Column("Term", "left"), Column("Statistic"), Column("df"), Column("p"))
    return Table(f"{kind} tests of each term", columns, rows, tuple(footnotes))


def flow_table(fit: Fit, labels: Labels = None) -> Table:
    """Rows read, excluded by reason, and analysed."""
    flow, names = fit.flow, names_of(fit, labels)
    fields = ["rows"]
    if flow.read.people != flow.read.rows or flow.analysed.people != flow.analysed.rows:
        fields.append("people")
    if fit.outcome.is_binary:
        fields += ["cases", "controls"]
    steps = [
        ("Read", flow.read, 0),
        *((f"Excluded: {names.reason(reason)}", lost, 1) for reason, lost in flow.excluded),
        ("Analysed", flow.analysed, 0),
    ]
    rows = tuple(
        Row((name, *(numbers.count(getattr(size, field)) for field in fields)), "level" if depth else "heading", depth)
        for name, size, depth in steps
    )
    headers = {"people": unit(fit)[1], "controls": f"{fit.scale.control}s"}
    columns = (Column("Stage", "left"), *(Column(capitalised(headers.get(field, field))) for field in fields))
    footnotes = ["A row is counted under the first reason that applies to it."] * (len(flow.excluded) > 1)
    if flow.sets_read and flow.sets_analysed:
        lost = flow.sets_read - flow.sets_analysed
        footnotes.append(
            f"Matched sets: {flow.sets_read:,} read, "
            f"{numbers.count(lost) if lost else 'none'} lost and {flow.sets_analysed:,} analysed."
        )
    return Table("Rows read, excluded and analysed", columns, rows, tuple(footnotes))


def _coefficient_row(row: Any) -> Row:
    """Four decimals, so that the columns line up, and more only where a variable's units would leave no digits."""
    decimals = max(numbers.decimals_for(row.std_error if row.std_error > 0 else abs(row.coefficient)), 4)
    value, error, low, high = (
        numbers.fixed(n, decimals) for n in (row.coefficient, row.std_error, row.ci_low, row.ci_high)
    )
    name = ": ".join(map(str, row.Index)) if isinstance(row.Index, tuple) else str(row.Index)
    tested = numbers.statistic(row.statistic), numbers.p_value(row.p_value)
    return Row((name, value if row.coefficient or row.std_error > 0 else "0", error, *tested, low, high))


def coefficients_table(summary: Summary) -> Table:
    """The model's own parameters."""
    fit, rows = summary.fit, tuple(map(_coefficient_row, summary.coefficients.itertuples()))
    kind = "Wald" if summary.interval == "wald" else "profile"
    if fit.model.is_linear or (fit.sandwich and fit.sandwich.df):
        kind = "t"
    span = f"{numbers.confidence(summary.alpha)} {kind} CI"
    limits = (Column(side, span=span) for side in ("Low", "High"))
    columns = (Column("Coefficient", "left"), *map(Column, ("Estimate", "SE", "Statistic", "p")), *limits)
    footnotes = []
    if fit.method == "firth":
        footnotes.append("The statistic is Wald's; p comes from the penalised likelihood-ratio test.")
    elif kind == "profile":
        footnotes.append("The statistic and p are Wald's.")
    if fit.outcome.kind == "ordinal":
        cuts = "; ".join(f"{name} {numbers.significant(cut, 4)}" for name, cut in fit.thresholds.items())
        footnotes.append(f"Thresholds: {cuts}. The log odds of a level or lower is its threshold minus the predictor.")
    if fit.options.is_penalised:
        return Table("Coefficients", columns[:2], tuple(Row(row.cells[:2]) for row in rows), tuple(footnotes))
    return Table("Coefficients", columns, rows, tuple(footnotes))
