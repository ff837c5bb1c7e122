"""From a fit to a report on disk."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from riskfactors.design.identifiers import find_identifiers, refusal
from riskfactors.document.formats import require_format, write_document
from riskfactors.document.separate_files import remove_superseded, write_figures
from riskfactors.messages.errors import RiskFactorsError, require_choice
from riskfactors.messages.parts import Option
from riskfactors.model.effects.steps import Per
from riskfactors.model.fit import Fit
from riskfactors.model.origins import origin_of
from riskfactors.progress import progress
from riskfactors.reporting.contents import document, wanted_sections
from riskfactors.reporting.context import Estimation, Fits, context_of
from riskfactors.reporting.paper import as_list, paper_of

FIGURE_FORMATS = ("pdf", "svg", "tiff")


def report(
    fit: Fits,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    exposures: str | Sequence[str] | None = None,
    labels: Mapping[str, Any] | None = None,
    per: Per | None = None,
    sections: str | Sequence[str] | None = None,
    alpha: float = 0.05,
    interval: str | None = None,
    p_values: bool = False,
    table1: str | Sequence[str] | None = None,
    adjust: Mapping[str, str] | None = None,
    scores: Any = None,
    subgroups: str | Sequence[str] | None = None,
    subtypes: str | None = None,
    centres: str | None = None,
    sensitivity: Mapping[str, Mapping[str, Any]] | None = None,
    figures: str | None = None,
) -> None:
    """Write a paper's tables, figures and methods, in the format that the path's suffix names.

    fit: a Fit, or a list or dict of several, to show side by side. The last is the main one. Those that differ
        only in their missing values are refitted on the rows they share.
    exposures: the variables of interest, which get the summary, confounding and attributable fractions.
    labels: the text for a column, a term or the outcome. A dict labels levels too, and may give the label's form in
        mid-sentence: {"label": "Sex", "phrase": "sex", 1: "Male"}.
    sections: the names of the sections to write, in order. By default, all that apply, with "prediction" only for a
        penalised fit or a diagnosis. "usual" stands for that default: ["usual", "prediction"] adds to it.
    p_values: add tests to Table 1. Without them, a study of rates gets its events, time at risk and crude rates.
    table1: the variables of Table 1, in the model or not.
    adjust: the models of Table 2, as {"Model 1": "age + sex", ...}. Each exposure, which may then be any column or
        term, goes alone into each, and the other sections take it under the last.
    scores: "median" tests a trend on each band's median, as in `rf.exposure_table`.
    subgroups, subtypes, centres, sensitivity: the last argument of `rf.subgroups`, `rf.subtypes`, `rf.meta_analysis`
        and `rf.sensitivity`, each of which is run for every exposure.
    figures: "pdf", "svg" or "tiff" also writes each figure as a file of its own, and each table as xlsx, in a
        folder beside the report: paper-separate, for paper.docx. Unedited files of an earlier run are removed.
    `per`, `alpha` and `interval` are those of `Fit.odds_ratios`. The report holds no subject's row, and a failure
    leaves an existing file as it was.
    """
    paper = paper_of(locals())
    if not isinstance(path, str | os.PathLike):
        raise RiskFactorsError("The fit comes first, and then the file's name: rf.report(fit, 'report.docx').")
    require_format(path)
    if figures is not None:
        require_choice("figures", figures, FIGURE_FORMATS)
    if title is not None and not isinstance(title, str):
        raise RiskFactorsError("{} is not text. Put it in quotes.", Option("title", title))
    with progress("Report") as task:
        context = context_of(fit, exposures, labels, Estimation(per, alpha, interval), p_values, paper)
        origin_of(context.models.values()).protect_from(path)
        _refuse_identifiers([*context.models.values(), *context.alone.values()])
        wanted = None if sections is None else wanted_sections(context, as_list("sections", sections))
        if wanted == []:
            raise RiskFactorsError("{} is empty. Name a section, or leave it out to have them all.", Option("sections"))
        made = document(context, title, wanted, task)
        task.label = "Report: drawing and writing"
        write_document(made, path)
        folder = Path(path).with_name(f"{Path(path).stem}-separate")
        written = write_figures(made, folder, figures, origin_of(context.models.values())) if figures else []
        remove_superseded(folder, Path(path).name, written)


def _refuse_identifiers(fits: Iterable[Fit]) -> None:
    """A term's name and levels would stand in every table, and in the appendix's call."""
    for fit in fits:
        for found in find_identifiers(fit.design, fit.options) if fit.has_data else ():
            if found.is_shown:
                raise refusal(found, "A report")
