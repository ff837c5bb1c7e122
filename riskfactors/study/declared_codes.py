"""How a plan's `missing=` reaches the data. A code for all columns spares those that identify or count people."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from riskfactors.data.missing_codes import Code, by_column, codes_of
from riskfactors.data.names import by_matching_column
from riskfactors.data.request import Request
from riskfactors.formula.expressions import mentioned
from riskfactors.formula.terms import Formula
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Name, Option, listing
from riskfactors.study.plan import Plan
from riskfactors.study.source import Source


def with_codes(request: Request, plan: Plan, formulas: Iterable[Formula] = ()) -> Request:
    """A request for the data that has the plan's codes."""
    if plan.missing is None:
        return request
    counts = [name for each in formulas if len(each.outcome) == 2 for code in each.outcome for name in mentioned(code)]
    counts += [name for each in formulas if each.centre for name in mentioned(each.centre)]
    derived = plan.derive or {}
    codes = by_matching_column(by_column(plan.missing), derived)
    stored = {name: each for name, each in codes.items() if name not in derived} if derived else plan.missing
    return replace(request, missing=stored or None, spared=frozenset([*plan.design_columns, *counts, *derived]))


def joined_codes(old: Plan, new: Plan) -> dict[str, list[Code]]:
    """The codes of a refit, which keeps to its fit's rows, and so can add codes but not take them back."""
    before, added = by_column(old.missing), by_column(new.missing)
    if not added or any(not codes and codes_of(name, before) for name, codes in added.items()):
        raise RiskFactorsError(
            "A refit can add codes to {}, but cannot take any back. Fit the data again.", Option("missing")
        )
    return before | {name: list(dict.fromkeys([*before.get(name, []), *codes])) for name, codes in added.items()}


def refuse_blanked_design(source: Source, plan: Plan) -> None:
    """Refuse sets, clusters or weights that may have lost values to a code, before anyone said what they were."""
    read_with = source.metadata.get("missing", {})
    for name in filter(source.can_give, plan.design_columns if read_with else ()):
        series = source.series(name)
        if name in read_with or name in source.metadata.get("spared", ()) or series.dtype.kind != "f":
            continue
        # A code far beyond the column's other values was no identifier or weight.
        numbers = pd.to_numeric(np.array(codes_of(name, read_with), dtype=object), errors="coerce")
        if series.hasnans and (likely := [f"{code:g}" for code in numbers if 0 <= code <= 2 * series.max()]):
            raise RiskFactorsError(
                "{} has gaps, and the data were read with {} as missing in all columns, which may have deleted real "
                "values. Read the data without that code, and give {} to rf.fit, which spares sets, clusters and "
                "weights; or give the codes by column.",
                Name(name),
                listing(likely),
                Option("missing"),
            )
