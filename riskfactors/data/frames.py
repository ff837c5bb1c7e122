"""Whatever a user passes as `data`, as a pandas DataFrame."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.data import bundled
from riskfactors.data.readers.pieces import is_many_files, read_folder
from riskfactors.data.readers.reading import namesakes, read_file
from riskfactors.data.request import Request, Wanted, require_distinct
from riskfactors.messages.errors import RiskFactorsError, suggestion

_LONG = 2**53
"""From here on, floats cannot tell whole numbers apart."""


def as_frame(data: Any, request: Request | None = None) -> pd.DataFrame:
    """A DataFrame that later edits to `data` cannot reach.

    For anything but a DataFrame or a dict, `request.wanted` picks the columns to load, and `attrs["columns"]` lists
    all that there were. Those in `attrs["plain_text"]` are then Categorical only for speed, in no order of their own.
    """
    if isinstance(data, pd.DataFrame):
        return data.copy(deep=not _copies_on_write())
    if isinstance(data, str | os.PathLike):
        return _from_path(os.fsdecode(data), request or Request())
    wanted = request.wanted if request else None
    if isinstance(data, Mapping):
        return _from_mapping(data)
    library, kind = type(data).__module__.partition(".")[0], type(data).__name__
    if (library, kind) == ("polars", "DataFrame"):
        names, convert = data.columns, _from_polars
    elif library == "pyarrow" and kind in ("Table", "RecordBatch"):
        names, convert = data.column_names, _from_arrow
    else:
        hint = " Call its collect() first." if kind == "LazyFrame" else ""
        if library.startswith("dask"):
            hint = " Only rf.fit takes a Dask DataFrame. Call its compute() first, or use its map_partitions()."
        raise RiskFactorsError(
            "The data must be a pandas DataFrame, a polars or Arrow table, a dict of columns, a file's path or a "
            f"bundled dataset's name, not {kind}.{hint}"
        )
    require_distinct(names, "the table")
    columns = {name: convert(data[name]) for name in names if wanted is None or wanted(name)}
    return _listing_all(pd.DataFrame(columns, index=pd.RangeIndex(len(data))), names, wanted)


def _copies_on_write() -> bool:
    """Whether pandas itself keeps an edit from reaching a shallow copy."""
    return int(pd.__version__.partition(".")[0]) >= 3 or pd.get_option("mode.copy_on_write") is True


def _listing_all(frame: pd.DataFrame, names: Iterable[str], wanted: Wanted | None) -> pd.DataFrame:
    if wanted is not None:
        frame.attrs["columns"] = list(names)
    return frame


def _from_path(path: str, request: Request) -> pd.DataFrame:
    place, wanted = os.path.expanduser(path), request.wanted
    # A folder that happens to share a dataset's name, as one for its results might, does not hide the dataset.
    if not os.path.isfile(place) and path in bundled.names():
        if request.sheet is not None or request.encoding is not None or request.header is not None:
            raise RiskFactorsError(f"{path!r} is a bundled dataset, so sheet, encoding and header do not apply to it.")
        frame = bundled.dataset(path)
        return _listing_all(frame[[name for name in frame if wanted is None or wanted(name)]], frame.columns, wanted)
    if path.isidentifier() and not os.path.exists(place):
        choices = namesakes(path) or bundled.names()
        raise RiskFactorsError(f"{path!r} is neither a file nor a bundled dataset. {suggestion(path, choices)}")
    if is_many_files(place):
        return read_folder(place, request)
    return read_file(path, request)


def _from_mapping(data: Mapping[Any, Any]) -> pd.DataFrame:
    if all(map(pd.api.types.is_scalar, data.values())):  # one person, as for a prediction
        data = {name: [value] for name, value in data.items()}
    for name, values in data.items():
        if not pd.api.types.is_list_like(values, allow_sets=False) or not hasattr(values, "__len__"):
            raise RiskFactorsError(f"Column {name!r} must be a list or an array with a value for each row.")
    lengths = Counter(len(values) for values in data.values())
    if len(lengths) > 1:
        usual = lengths.most_common(1)[0][0]
        name = next(name for name, values in data.items() if len(values) != usual)
        raise RiskFactorsError(
            f"Column {name!r} has {len(data[name]):,} values where others have {usual:,}. Give each a value a row."
        )
    try:
        return pd.DataFrame({name: _with_all_digits(values) for name, values in data.items()})
    except (TypeError, ValueError) as error:
        raise RiskFactorsError(f"The dict does not make a table ({error}). Give each column as a flat list.") from None


def _with_all_digits(values: Any) -> Any:
    """pandas would make floats of a list of long integers that has a gap."""
    if isinstance(values, list | tuple) and any(type(value) is int and abs(value) >= _LONG for value in values):
        return np.array(values, dtype=object)
    return values


def _long_integers(values: list[Any]) -> pd.Series:
    """As Python's, which keep every digit beside a gap."""
    return pd.Series([None if value is None else int(value) for value in values], dtype=object)


def _from_polars(column: Any) -> pd.Series:
    """Through NumPy, because polars' own `to_pandas` needs pyarrow."""
    import polars as pl

    if column.dtype == pl.Enum:
        codes = column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return pd.Series(pd.Categorical.from_codes(codes, column.dtype.categories.to_list(), ordered=True))
    if column.dtype in (pl.String, pl.Categorical):
        text = column.cast(pl.String)
        distinct = text.drop_nulls().unique().to_list()
        codes = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return pd.Series(pd.Series(distinct).array.take(codes, allow_fill=True))
    if column.dtype == pl.Boolean and column.null_count():
        return pd.Series(column.to_numpy(), dtype="boolean")
    if column.dtype.is_integer() or (column.dtype.is_decimal() and not column.dtype.scale):
        if column.cast(pl.Float64).abs().ge(_LONG).any():
            return _long_integers(column.to_list())
        column = column.cast(pl.Int64)
    if column.dtype.is_decimal():
        column = column.cast(pl.Float64)
    return pd.Series(column.to_list(), dtype=object) if column.dtype.is_nested() else pd.Series(column.to_numpy())


def _from_arrow(column: Any) -> pd.Series:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(column.type) and not column.type.ordered:
        column = column.cast(column.type.value_type)
    if pa.types.is_integer(column.type) or (pa.types.is_decimal(column.type) and not column.type.scale):
        ends = pc.min_max(column).as_py().values()
        if (column.null_count or pa.types.is_decimal(column.type)) and any(abs(end or 0) >= _LONG for end in ends):
            return _long_integers(column.to_pylist())
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())
    series = column.to_pandas(date_as_object=False)
    return series.astype("boolean") if pa.types.is_boolean(column.type) and column.null_count else series
