"""The report's tables, one at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from riskfactors.document.disclosure import controlled_table
from riskfactors.document.printing import Printable
from riskfactors.document.table import Bullets, Table
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Option, listing
from riskfactors.model.effects.steps import Per
from riskfactors.model.fit import Fit
from riskfactors.model.origins import origin_of
from riskfactors.present.result_tables import result_table
from riskfactors.progress import progress
from riskfactors.reporting.context import Estimation, Fits, context_of
from riskfactors.reporting.registry import TABLES, chosen


def table(
    fit: Fits | Printable | pd.DataFrame,
    kind: str | None = None,
    *,
    exposures: str | Sequence[str] | None = None,
    labels: Mapping[str, Any] | None = None,
    per: Per | None = None,
    alpha: float = 0.05,
    interval: str | None = None,
    p_values: bool = False,
) -> Table:
    """One table of the report, to print, show in a notebook or save. The fit's notes are among its footnotes.

    fit: a Fit, several, or the result of any analysis, which takes only `labels`. A DataFrame that has been
        filtered or edited is laid out as it stands.
    kind: "table 1", "crude and adjusted" (the default for one fit), "adjusted", "models" (the default for several),
        "interaction", "dose-response", "confounding", "attributable fractions", "e-values", "participants",
        "missing values", "complete cases", "missing information", "chains", "diagnostics", "tests",
        "coefficients" or "comparison".
    The other arguments are those of `rf.report`.
    """
    if isinstance(fit, Printable | pd.DataFrame) and not isinstance(fit, Fit):
        options: dict[str, object] = {"kind": kind, "exposures": exposures, "per": per, "interval": interval}
        options |= {"p_values": p_values or None, "alpha": None if alpha == 0.05 else alpha}
        if unused := [Option(name) for name, given in options.items() if given is not None]:
            raise RiskFactorsError("A finished result takes no {}. Give that to the analysis.", listing(unused))
        return result_table(fit, labels)
    with progress("Table"):
        estimation = Estimation(per, alpha, interval)
        context = context_of(fit, exposures, labels, estimation, p_values)
        default = "Models" if len(context.models) > 1 else "Main table"
        entry = chosen("kind", default if kind is None else kind, TABLES, context)
        for option, given in (("exposures", context.exposures), ("per", per), ("p_values", p_values)):
            if given and option not in entry.options:
                kinds = listing(name for name, each in TABLES.items() if option in each.options)
                raise RiskFactorsError(
                    "{} applies to {}, not to '{}'. Leave it out.", Option(option), kinds, entry.name
                )
        assert entry.table is not None
        parts = list(entry.table(context))
    found = next((part for part in parts if isinstance(part, Table)), None)
    if found is None:
        raise RiskFactorsError("The table '{}' needs {}.", entry.name, entry.table_needs or entry.needs)
    notes = [note for part in parts if isinstance(part, Bullets) for note in part.items]
    found = replace(
        found, footnotes=(*found.footnotes, *notes, *context.notes), origin=origin_of(context.models.values())
    )
    return controlled_table(found, context.rule)
