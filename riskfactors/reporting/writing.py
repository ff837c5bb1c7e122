"""From a fit to a report on disk."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from riskfactors.errors import RiskFactorsError
from riskfactors.model.fitted import Fit
from riskfactors.reporting.formats import require_format, write_document
from riskfactors.reporting.sections import document
from riskfactors.tables.effects import effects_of


def report(
    fit: Fit | Sequence[Fit] | Mapping[str, Fit],
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    exposures: str | Sequence[str] | None = None,
    labels: Mapping[str, Any] | None = None,
    per: Mapping[str, float] | None = None,
    sections: str | Sequence[str] | None = None,
    alpha: float = 0.05,
    interval: str | None = None,
    p_values: bool = False,
) -> None:
    """Write a paper's tables, figures and methods, in the format that the path's suffix names."""
    require_format(path)
    if title is not None and not isinstance(title, str):
        raise RiskFactorsError(f"title={title!r} is not text. Put it in quotes.")
    *_, main = fit.values() if isinstance(fit, Mapping) else fit if isinstance(fit, Sequence) else [fit]
    write_document(document(effects_of(main, alpha, interval, per, labels), title), path)
