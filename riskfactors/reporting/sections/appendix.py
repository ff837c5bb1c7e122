"""What a reviewer needs to check the analysis, and what the authors still owe."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from importlib import import_module
from typing import Any

from riskfactors.analysis.effects.nested_models import compare_models
from riskfactors.document.table import Code, Column, Paragraph, Row, Table
from riskfactors.present.layouts.comparison import comparison_table
from riskfactors.present.layouts.listed_effects import MOST_LEVELS
from riskfactors.present.layouts.standard import coefficients_table
from riskfactors.present.wording import joined
from riskfactors.reporting.context import Context
from riskfactors.reporting.fingerprint import fingerprint
from riskfactors.reporting.sections.across_models import together
from riskfactors.reporting.sections.parts import Parts, attempt
from riskfactors.reporting.sections.reproduction import reproduction
from riskfactors.version import __version__


class Strobe(Enum):
    """The items of the STROBE checklist that a section can help with."""

    METHODS = auto()
    FLOW = auto()
    DESCRIPTION = auto()
    RESULTS = auto()
    OTHER_ANALYSES = auto()


# Each item of the checklist, what helps with it, and what no program can supply.
_CHECKLIST = [
    ("1–3. Title, abstract and aims", None, "The design, the background and the hypotheses."),
    (
        "4–6. Design, setting and participants",
        None,
        "Places, dates, eligibility, how people were chosen, and any matching criteria.",
    ),
    ("7–8. Variables and measurement", None, "Definitions, diagnostic criteria and sources."),
    ("9–10. Bias and study size", None, "What was done against bias, and how the size was decided."),
    ("11. Quantitative variables", Strobe.METHODS, "Why the groupings were chosen."),
    ("12. Statistical methods", Strobe.METHODS, "Why these confounders were chosen, and what was planned beforehand."),
    ("13. Numbers at each stage", Strobe.FLOW, "Those who were eligible or invited but are not in the data."),
    ("14–15. Descriptive and outcome data", Strobe.DESCRIPTION, "Characteristics that are not in the model."),
    ("16. Main results", Strobe.RESULTS, "Absolute risks, where they have a meaning."),
    ("17. Other analyses", Strobe.OTHER_ANALYSES, "Any analysis made elsewhere."),
    ("18–22. Discussion and funding", None, "Key results, limitations, interpretation, generalisability and funders."),
]


def appendix(context: Context, covering: Sequence[tuple[Strobe, str]], asked: Mapping[str, Any]) -> Parts:
    """`covering` has the headings of the report's sections, each after the item that it helps with."""
    yield from attempt(context, "The coefficients", together(coefficients, headed=True)(context))
    if context.shares_rows:
        yield from attempt(context, "The comparison of models", comparison(context))
    yield from reproduction(context, asked)
    versions = [f"{name} {import_module(name.lower()).__version__}" for name in ("NumPy", "SciPy", "pandas")]
    yield Paragraph(f"Software: riskfactors {__version__}, Python {platform.python_version()}, {joined(versions)}.")
    yield from _fingerprints(context)
    rows = tuple(
        Row((text, ", ".join(heading for covered, heading in covering if covered is item) or "–", left))
        for text, item, left in _CHECKLIST
    )
    columns = tuple(Column(header, "left") for header in ("Item", "Covered by", "Left to the authors"))
    yield Table("The STROBE checklist (von Elm and others 2007)", columns, rows)


def coefficients(context: Context) -> Parts:
    fit = context.fit
    wide = [term for term in fit.encoding.terms if len(term.columns) > MOST_LEVELS]
    summary = fit.summary(context.alpha, None if wide and context.interval == "profile" else context.interval)
    hidden = [fit.encoding.names[column] for term in wide for column in term.columns]
    listed = ~summary.coefficients.index.get_level_values(-1).isin(hidden)
    table = coefficients_table(replace(summary, coefficients=summary.coefficients[listed]))
    footnotes = [
        f"The {len(term.columns):,} coefficients of {context.names.prose(term.name)} are not listed." for term in wide
    ]
    if table.rows:
        yield replace(table, footnotes=(*table.footnotes, *footnotes))


def comparison(context: Context) -> Parts:
    if len(context.models) > 1:
        yield comparison_table(compare_models(context.models))


def _fingerprints(context: Context) -> Parts:
    """One for models of the same rows, and otherwise one for each."""
    models = context.models
    if context.alone:
        models = {context.names[view.exposures[0]]: view.fit for view in context.by_model}
    fits = models.values()
    if all(fit.has_data and not fit.design.is_partitioned for fit in fits):
        yield Paragraph("SHA-256 of the analysed values:")
        if context.shares_rows and not context.alone:
            yield Code(fingerprint(fits))
        else:
            yield Code("\n".join(f"{name}: {fingerprint([fit])}" for name, fit in models.items()))
