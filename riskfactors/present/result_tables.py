"""The table of an analysis's result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from riskfactors.document.printing import Printable, laid_out
from riskfactors.document.table import Bullets, Table
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model.fitted import Fitted
from riskfactors.model.frames import result_of
from riskfactors.model.origins import origin_of


def result_table(result: Printable | pd.DataFrame, labels: Mapping[str, Any] | None) -> Table:
    """The first table that the result prints, with its notes among the footnotes."""
    record = result_of(result) if isinstance(result, pd.DataFrame) else result
    if record is None:
        raise RiskFactorsError("This DataFrame is not as an analysis returned it. Save it with its own to_csv.")
    blocks = laid_out(record, labels)
    table = next((block for block in blocks if isinstance(block, Table)), None)
    if table is None:
        raise RiskFactorsError("This result has no table. Print it instead.")
    notes = [note for block in blocks if isinstance(block, Bullets) for note in block.items]
    origin = origin_of(part for part in vars(record).values() if isinstance(part, Fitted))
    footnotes = tuple(dict.fromkeys([*table.footnotes, *notes]))
    return replace(table, footnotes=footnotes, origin=origin.joined([origin, table.origin]))
