"""From a fit to a report on disk."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from riskfactors.errors import RiskFactorsError, listing
from riskfactors.model.fitted import Fit
from riskfactors.output import write_whole
from riskfactors.reporting import sections, web_page
from riskfactors.reporting.document import Document
from riskfactors.tables.effects import effects_of

_RENDERERS: dict[str, Callable[[Document], bytes]] = {".html": web_page.render, ".htm": web_page.render}


def report(
    fit: Fit,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    labels: Mapping[str, str] | None = None,
    per: Mapping[str, float] | None = None,
    alpha: float = 0.05,
    interval: str | None = None,
) -> None:
    """Write the fit's summary, notes, tables and forest plot, in the format that the path's suffix names.

    `labels` gives the text to show for a variable, a term or the outcome; `per`, `alpha` and `interval` are those
    of `Fit.odds_ratios`. The report holds no subject's row, and a failure leaves an existing file as it was.
    """
    if not isinstance(fit, Fit):
        raise RiskFactorsError(f"A report is made from the result of rf.fit, not from a {type(fit).__name__}.")
    if title is not None and not isinstance(title, str):
        raise RiskFactorsError(f"title={title!r} is not text. Put it in quotes.")
    render = renderer_for(path)
    write_whole(path, render(sections.document(effects_of(fit, alpha, interval, per, labels), title)))


def renderer_for(path: str | os.PathLike[str]) -> Callable[[Document], bytes]:
    """The renderer that a file's suffix asks for."""
    suffix = Path(path).suffix.lower() if isinstance(path, str | os.PathLike) else ""
    if suffix not in _RENDERERS:
        raise RiskFactorsError(
            f"Cannot write a report to '{path}': the end of the file's name chooses the format. "
            f"End it with {listing(_RENDERERS, last='or')}."
        )
    return _RENDERERS[suffix]
