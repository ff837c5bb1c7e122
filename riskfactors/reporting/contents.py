"""The sections of a report, put together and numbered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from riskfactors.document.parts import Document, Figure, Section
from riskfactors.document.table import Block, Paragraph, Table
from riskfactors.present import wording
from riskfactors.progress import Task
from riskfactors.reporting.context import Context
from riskfactors.reporting.registry import APPENDIX, METHODS, SECTIONS, SUMMARY, Entry, chosen
from riskfactors.reporting.sections import summary
from riskfactors.reporting.sections.appendix import appendix
from riskfactors.reporting.sections.methods import methods
from riskfactors.reporting.sections.parts import Method, Part, attempt
from riskfactors.version import __version__

USUAL = Entry("Usual")
"""Stands, in `sections=`, for all that the report would have by default."""
_NOTES = Entry("Notes")


def wanted_sections(context: Context, given: Sequence[str]) -> list[Entry]:
    choices = SECTIONS | {USUAL.name: USUAL}
    return list(dict.fromkeys(chosen("sections", name, choices, context) for name in given))


def document(context: Context, title: str | None, wanted: Sequence[Entry] | None, task: Task) -> Document:
    """The sections that apply, or the `wanted` ones in their order. The fit's notes appear in any case."""
    order = wanted = wanted or [USUAL]
    if USUAL in wanted:
        order = [entry for entry in SECTIONS.values() if entry in wanted or entry.is_usual(context)]
    parts: dict[Entry, list[Part]] = {}
    for entry in SECTIONS.values():
        if entry in order and entry.section:
            task.label = f"Report: {entry.name.lower()}"
            parts[entry] = list(attempt(context, "This section", entry.section(context)))
            if entry in wanted and not parts[entry]:
                parts[entry] = [Paragraph(f"This section does not apply: it needs {entry.needs}.")]
    if METHODS in order:
        sentences = dict.fromkeys(part.text for own in parts.values() for part in own if isinstance(part, Method))
        parts[METHODS] = list(methods(context, list(sentences)))
    if APPENDIX in order:
        covering = [
            (entry.strobe, entry.title(context))
            for entry, own in parts.items()
            if entry.strobe and (entry is METHODS or any(isinstance(part, Table) for part in own))
        ]
        parts[APPENDIX] = list(appendix(context, covering))
    if SUMMARY not in order:
        order, parts[_NOTES] = [*order, _NOTES], list(summary.notes(context))
    return Document(
        f"Factors associated with {summary.outcome_phrase(context)}" if title is None else title,
        f"{context.fit.title} of {wording.people_analysed(context.fit)}",
        tuple(_numbered(context, {entry: parts[entry] for entry in order if parts[entry]})),
        f"Made with riskfactors {__version__}.",
    )


def _numbered(context: Context, parts: Mapping[Entry, Sequence[Part]]) -> Iterator[Section]:
    tables, appended, figures = count(1), count(1), count(1)

    def number(block: Block | Figure, entry: Entry) -> Block | Figure:
        if isinstance(block, Table) and entry.is_numbered:
            place = f"A{next(appended)}" if entry is APPENDIX else next(tables)
            return replace(block, caption=f"Table {place}. {block.caption}")
        if isinstance(block, Figure):
            return replace(block, caption=f"Figure {next(figures)}. {block.caption}")
        return block

    for entry, own in parts.items():
        yield Section(entry.title(context), tuple(number(part, entry) for part in own if not isinstance(part, Method)))
