"""Typed columns as the DataFrame that a reader returns."""

from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from riskfactors.data.request import Request


def assemble(
    columns: Mapping[str, pd.Series],
    rows: int,
    names: Iterable[str],
    notes: list[str],
    request: Request,
    factors: Collection[str] = (),
) -> pd.DataFrame:
    """`names` lists the file's columns, loaded or not. A Categorical that is not among `factors` is plain text."""
    text = [name for name in columns if isinstance(columns[name].dtype, pd.CategoricalDtype) and name not in factors]
    if request.wanted is None:
        columns = {**columns, **{name: columns[name].astype("str") for name in text}}
    frame = pd.DataFrame(columns, index=pd.RangeIndex(rows), copy=False)
    frame.attrs["notes"] = notes
    if request.wanted is not None:
        frame.attrs.update(columns=list(names), plain_text=text)
    return frame
