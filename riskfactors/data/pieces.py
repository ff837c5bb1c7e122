"""Data that come in pieces: a Dask DataFrame, or a folder or pattern of Parquet or CSV files."""

import glob
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from riskfactors.data import bundled
from riskfactors.data.reading import READERS, read_file
from riskfactors.data.request import Request
from riskfactors.errors import RiskFactorsError, listing

ROWS_A_PIECE = 1_000_000
MOST_FILES = 100_000


@dataclass(frozen=True)
class Pieces:
    header: pd.DataFrame
    """The columns and their attributes, with no rows."""
    load: Callable[[Sequence[str]], list[Any]]
    """From some columns' names to a Dask task for each piece's DataFrame."""


def as_pieces(data: Any, request: Request | None = None) -> Pieces | None:
    """None for data that are one table."""
    if type(data).__module__.startswith("dask") and hasattr(data, "columns"):
        return Pieces(data._meta.rename(columns=str), partial(_partitions, data))
    if not isinstance(data, str | os.PathLike):
        return None
    name = os.path.expanduser(os.fsdecode(data))
    if os.path.isfile(name) or name in bundled.names() or not (os.path.isdir(name) or glob.has_magic(name)):
        return None
    files, request = _data_files(name), request or Request()
    header = read_file(files[0], replace(request, wanted=lambda column: False))
    attrs = {key: header.attrs[key] for key in ("labels",) if key in header.attrs}
    header = pd.DataFrame(columns=header.attrs["columns"])
    header.attrs = attrs | {"files": tuple(files)}
    return Pieces(header, partial(_file_tasks, files, replace(request, wanted=None)))


def require_dask() -> Any:
    try:
        import dask
    except ImportError:
        raise RiskFactorsError("Data in many files need Dask. Install the extra: riskfactors[dask].") from None
    return dask


def _partitions(data: Any, columns: Sequence[str]) -> list[Any]:
    return data[[name for name in data.columns if str(name) in columns]].to_delayed()


def _data_files(name: str) -> list[str]:
    """A folder's data files, at any depth, or a pattern's. Hidden files and those of Spark's own are not data."""
    found = glob.iglob(os.path.join(glob.escape(name), "**", "*") if os.path.isdir(name) else name, recursive=True)
    files = []
    for seen, file in enumerate(found):
        if seen > MOST_FILES:
            raise RiskFactorsError(f"'{name}' holds over {MOST_FILES:,} files. Name the folder of the data alone.")
        if os.path.isfile(file) and file.lower().endswith(tuple(READERS)) and Path(file).name[0] not in "_~":
            files.append(os.path.abspath(file))
    kinds = {Path(file.lower().removesuffix(".gz")).suffix for file in files}
    if len(kinds) != 1:
        held = f"files of several kinds ({listing(sorted(kinds))})" if kinds else "no data file"
        raise RiskFactorsError(
            f"The folder or pattern '{name}' has {held}. Name one file, or a pattern like 'x/*.csv'."
        )
    return sorted(files)


def _file_tasks(files: list[str], request: Request, columns: Sequence[str]) -> list[Any]:
    delayed = require_dask().delayed
    return [
        delayed(partial(_read_piece, file, replace(request, row_groups=groups), tuple(columns)), pure=False)()
        for file in files
        for groups in _row_groups(file)
    ]


def _row_groups(file: str) -> list[tuple[int, ...] | None]:
    """A large Parquet file's row groups, in runs of about a million rows."""
    if not file.lower().endswith(".parquet"):
        return [None]
    try:
        import pyarrow.parquet as pq

        about = pq.read_metadata(file)
    except (ImportError, OSError, ValueError):
        return [None]  # the reader names the cause
    runs: dict[int, list[int]] = {}
    before = 0
    for group in range(about.num_row_groups):
        if rows := about.row_group(group).num_rows:
            runs.setdefault(before // ROWS_A_PIECE, []).append(group)
            before += rows
    return list(map(tuple, runs.values()))


def _read_piece(file: str, request: Request, columns: tuple[str, ...]) -> pd.DataFrame:
    frame = read_file(file, replace(request, wanted=columns.__contains__))
    if absent := [name for name in columns if name not in frame]:
        raise RiskFactorsError(f"'{Path(file).name}' has no column {listing(absent)}. Every file must have the same.")
    return frame
