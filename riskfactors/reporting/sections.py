"""What the report says. Every sentence is derived from the fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from riskfactors.plot.forest_plot import Forest
from riskfactors.reporting.document import Document, Figure, Section
from riskfactors.tables import numbers, wording
from riskfactors.tables.effects import Effects, Line, effects_table, level_of
from riskfactors.tables.standard import flow_table, term_tests_table
from riskfactors.tables.table import Block, Bullets, Paragraph, Table
from riskfactors.version import __version__

_MOST_IN_A_SENTENCE = 8
_LINES_A_PAGE = 48


def document(effects: Effects, title: str | None) -> Document:
    """The sections that apply to the fit, with their tables numbered."""
    fit = effects.fit
    sections = [_summary(effects), Section("Participants", (flow_table(fit),))]
    if effects.rows:
        sections.append(Section(wording.capitalised(wording.plural(fit.scale.name)), (effects_table(effects),)))
    if fit.variables:
        sections.append(Section("Tests of terms", (term_tests_table(fit, effects.labels),)))
    if effects.rows:
        sections.append(Section("Forest plot", tuple(_forest_figures(effects))))
    return Document(
        f"Factors associated with {_outcome(effects)}" if title is None else title,
        f"{fit.title}: {wording.formula(fit)}",
        _numbered(sections),
        f"Made with riskfactors {__version__}.",
    )


def _outcome(effects: Effects) -> str:
    outcome = effects.fit.outcome
    return effects.labels.get(outcome.name, "being a case" if outcome.is_binary else outcome.name)


def _numbered(sections: Sequence[Section]) -> tuple[Section, ...]:
    tables, figures = count(1), count(1)

    def number(block: Block | Figure) -> Block | Figure:
        if isinstance(block, Table):
            return replace(block, caption=f"Table {next(tables)}. {block.caption}")
        if isinstance(block, Figure):
            return replace(block, caption=f"Figure {next(figures)}. {block.caption}")
        return block

    return tuple(replace(section, blocks=tuple(map(number, section.blocks))) for section in sections)


def _summary(effects: Effects) -> Section:
    fit = effects.fit
    sentences = [f"{wording.model_name(fit)} was fitted to {wording.people_analysed(fit)}."]
    if excluded := wording.rows_excluded(fit):
        sentences.append(f"The analysis left out {excluded}.")
    sentences.append(f"{'Case definition:' if fit.outcome.is_binary else 'The outcome was'} {fit.outcome.definition}.")
    blocks: list[Block] = [Paragraph(" ".join(sentences))]
    if findings := (*_findings(effects), *effects.left_out):
        blocks.append(Bullets(findings))
    if effects.rows:
        blocks.append(Paragraph("These estimates describe associations. They do not by themselves show cause."))
    return Section("Summary", (*blocks, *wording.notes(fit)))


def _findings(effects: Effects) -> Iterator[str]:
    for label, strata in effects.by_variable():
        estimates = sum(row.kind != "reference" for rows in strata.values() for row in rows)
        if estimates > _MOST_IN_A_SENTENCE:
            yield f"{label}: the table gives {estimates:,} {wording.plural(effects.name)}."
            continue
        for given, rows in strata.items():
            yield f"{label}{f', where {given}' if given else ''}: {_finding(effects, rows)}."


def _finding(effects: Effects, rows: Sequence[Any]) -> str:
    prefix = f"{numbers.confidence(effects.alpha)} CI "
    if [row.kind for row in rows] == ["reference", "level"]:
        comparison = f"‘{rows[1].level}’ compared with ‘{rows[0].level}’"
        return f"the {effects.name} for {comparison} was {effects.estimate(rows[1], prefix)}"
    parts: list[str] = []
    for row in rows:
        if row.kind != "reference":
            place = {"level": f"for ‘{row.level}’", "contrast": f"for {row.level}"}.get(row.kind, level_of(row))
            parts.append(f"{effects.estimate(row, '' if parts else prefix)} {place}")
    baseline = "".join(f"compared with ‘{row.level}’, " for row in rows if row.kind == "reference")
    return f"{baseline}the {effects.name} was {wording.joined(parts)}"


def _forest_figures(effects: Effects) -> Iterator[Figure]:
    scale, pages = effects.fit.scale, _pages(effects.lines())
    subject = f"{wording.plural(effects.name)} with {numbers.confidence(effects.alpha)} confidence intervals"
    key = f"{', on a logarithmic axis' if scale.is_ratio else ''}. An arrow marks an interval that runs off the axis."
    if any(row.kind == "reference" for row in effects.rows):
        key += " Open squares are reference levels."

    def figure(lines: list[Line], part: str) -> Figure:
        names = dict.fromkeys(effects.label(line.effect.variable) for line in lines if line.effect)
        return Figure(
            f"{wording.capitalised(subject)}{part}{key}",
            f"Forest plot of {subject} for {wording.joined(list(names))}. "
            f"The table of {wording.plural(scale.name)} gives the same numbers.",
            lambda canvas, narrow: Forest.of(effects, lines, narrow).fill(canvas),
        )

    for number, lines in enumerate(pages, 1):
        yield figure(lines, f" (part {number} of {len(pages)})" if len(pages) > 1 else "")


def _pages(lines: Sequence[Line]) -> list[list[Line]]:
    """Break a long plot before headings, since a printer cannot break an image."""
    groups: list[list[Line]] = []
    for line in lines:
        if line.kind == "heading" and (not groups or groups[-1][-1].effect):
            groups.append([])
        groups[-1].append(line)
    pages: list[list[Line]] = [[]]
    for group in groups:
        if pages[-1] and len(pages[-1]) + len(group) > _LINES_A_PAGE:
            pages.append([])
        if not pages[-1] and group[0].depth:
            pages[-1].append([line for line in pages[-2] if line.depth == 0][-1])  # the variable's name again
        pages[-1] += group
    return pages
