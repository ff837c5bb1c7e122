"""The sections of a report, put together and numbered."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import count

from riskfactors.document.parts import Document, Figure, Section
from riskfactors.document.table import Block, Paragraph, Table
from riskfactors.messages.errors import RiskFactorsError, suggestion
from riskfactors.present import wording
from riskfactors.progress import Task
from riskfactors.reporting.context import Context
from riskfactors.reporting.sections import (
    checks,
    estimates,
    exposures,
    forest,
    interactions,
    participants,
    prediction,
    sensitivity,
    summary,
)
from riskfactors.reporting.sections import dose_response as curves
from riskfactors.reporting.sections.appendix import appendix
from riskfactors.reporting.sections.methods import methods
from riskfactors.reporting.sections.parts import Method, Part, Parts, attempt
from riskfactors.version import __version__

_A_VARIABLE = "a variable with an effect to show"
# Each section that stands by itself, with what it needs in order to apply.
BODY: dict[str, tuple[Callable[[Context], Parts], str]] = {
    "Summary": (summary.summary, ""),
    "Participants": (participants.participants, ""),
    "Table 1": (participants.characteristics, "a variable"),
    "Main table": (estimates.crude_and_adjusted, _A_VARIABLE),
    "Models": (estimates.models, "two or more models"),
    "Forest plot": (forest.forest, _A_VARIABLE),
    "Dose-response": (curves.curves, "a variable that enters as a curve, such as rcs(age, 4)"),
    "Interaction": (interactions.interactions, "a product term, such as alcohol * tobacco"),
    "Confounding": (exposures.confounding, "exposures=, and a covariate beside them"),
    "Attributable fractions": (
        exposures.attributable_fractions,
        "exposures=, and unpenalised ratios for cases or events",
    ),
    "Sensitivity": (sensitivity.sensitivity, _A_VARIABLE),
    "Prediction": (prediction.prediction, "an unmatched study of cases and controls"),
    "Diagnostics": (checks.diagnostics, "a variable"),
}
SECTIONS = ("Summary", "Methods", *list(BODY)[1:], "Appendix")
USUAL = "Usual"
"""Stands, in `sections=`, for all that the report would have by default."""
ALIASES = {"Characteristics": "Table 1", "Crude and adjusted": "Main table", "Forest": "Forest plot"}


def chosen(option: str, name: object, choices: Collection[str], aliases: Mapping[str, str]) -> str:
    """One of the choices, whatever the case, spaces, hyphens and plural."""

    def folded(text: str) -> str:
        return re.sub(r"[\W_]", "", text).casefold().removesuffix("s")

    known = {folded(text): choice for text, choice in {**aliases, **{each: each for each in choices}}.items()}
    if not isinstance(name, str) or folded(name) not in known:
        raise RiskFactorsError(f"{option} names {name!r}, which is not known. {suggestion(name, choices)}")
    return known[folded(name)]


def section_names(context: Context, given: Sequence[str]) -> list[str]:
    aliases = {**ALIASES, _headings(context)["Main table"]: "Main table"}
    return list(dict.fromkeys(chosen("sections=", name, (*SECTIONS, USUAL), aliases) for name in given))


def document(context: Context, title: str | None, wanted: Sequence[str] | None, task: Task) -> Document:
    """The sections that apply, or the `wanted` ones in their order. The fit's notes appear in any case."""
    order = wanted = wanted or [USUAL]
    if USUAL in wanted:
        order = [
            name for name in SECTIONS if name != "Prediction" or name in wanted or prediction.is_usual(context.fit)
        ]
    parts: dict[str, list[Part]] = {}
    for name in filter(order.__contains__, BODY):
        task.label = f"Report: {name.lower()}"
        parts[name] = list(attempt(context, "This section", BODY[name][0](context)))
        if name in wanted and not parts[name]:
            parts[name] = [Paragraph(f"This section does not apply: it needs {BODY[name][1]}.")]
    if "Methods" in order:
        sentences = dict.fromkeys(part.text for own in parts.values() for part in own if isinstance(part, Method))
        parts["Methods"] = list(methods(context, list(sentences)))
    if "Appendix" in order:
        shown = [name for name, own in parts.items() if name == "Methods" or any(isinstance(p, Table) for p in own)]
        parts["Appendix"] = list(appendix(context, shown))
    if "Summary" not in order:
        order, parts["Notes"] = [*order, "Notes"], list(summary.notes(context))
    headings = _headings(context)
    sections = [
        Section(headings.get(name, name), tuple(part for part in parts[name] if not isinstance(part, Method)))
        for name in order
        if parts[name]
    ]
    return Document(
        f"Factors associated with {summary.outcome_phrase(context)}" if title is None else title,
        f"{context.fit.title} of {wording.people_analysed(context.fit)}",
        _numbered(sections),
        f"Made with riskfactors {__version__}.",
    )


def _headings(context: Context) -> dict[str, str]:
    return {"Table 1": "Characteristics", "Main table": wording.capitalised(wording.plural(context.fit.scale.name))}


def _numbered(sections: Sequence[Section]) -> tuple[Section, ...]:
    """The flow of participants has no number, so that the characteristics are Table 1, as in a paper."""
    tables, appended, figures = count(1), count(1), count(1)

    def number(block: Block | Figure, section: str) -> Block | Figure:
        if isinstance(block, Table) and section != "Participants":
            place = f"A{next(appended)}" if section == "Appendix" else next(tables)
            return replace(block, caption=f"Table {place}. {block.caption}")
        if isinstance(block, Figure):
            return replace(block, caption=f"Figure {next(figures)}. {block.caption}")
        return block

    return tuple(replace(each, blocks=tuple(number(block, each.title) for block in each.blocks)) for each in sections)
