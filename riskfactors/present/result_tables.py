"""The table of an analysis's result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from riskfactors.analysis.diagnostics.checks import Diagnostics
from riskfactors.data.metadata import metadata
from riskfactors.data.values.levels import format_value
from riskfactors.document.printing import Printable, laid_out
from riskfactors.document.table import Block, Bullets, Table
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Option
from riskfactors.model.fitted import Fitted
from riskfactors.model.frames import result_of
from riskfactors.model.origins import origin_of
from riskfactors.present.labels import Names, names_of
from riskfactors.present.layouts.diagnostics import diagnostics_table
from riskfactors.present.layouts.frames import frame_table


def result_table(result: Printable | pd.DataFrame, labels: Mapping[str, Any] | None) -> Table:
    """The first table that the result prints, with its notes among the footnotes."""
    record = result_of(result) if isinstance(result, pd.DataFrame) else result
    if record is None:
        assert isinstance(result, pd.DataFrame)
        return frame_table(result, _names_for(result, labels))
    if isinstance(record, Diagnostics):  # these print as a list
        blocks: list[Block] = [diagnostics_table(record, names_of(record.fit, labels))]
    else:
        blocks = laid_out(record, labels)
    table = next((block for block in blocks if isinstance(block, Table)), None)
    if table is None:
        raise RiskFactorsError("This result has no table. Print it instead.")
    notes = [note for block in blocks if isinstance(block, Bullets) for note in block.items]
    origin = origin_of(part for part in vars(record).values() if isinstance(part, Fitted))
    footnotes = tuple(dict.fromkeys([*table.footnotes, *notes]))
    return replace(table, footnotes=footnotes, origin=origin.joined([origin, table.origin]))


def _names_for(frame: pd.DataFrame, labels: Mapping[str, Any] | None) -> Names:
    """A frame has no fit against which to check its labels."""
    if not isinstance(labels, Mapping | None):
        raise RiskFactorsError("{} takes a dict, as in {}.", Option("labels"), Option("labels", {"age": "Age (years)"}))
    texts, levels = dict(metadata(frame).get("labels", {})), {}
    for name, label in (labels or {}).items():
        own = label if isinstance(label, Mapping) else {"label": label}
        levels[name] = {format_value(level): str(text) for level, text in own.items()}
        texts[name] = levels[name].pop("label", texts.get(name, name))
    return Names(texts, levels)
