"""A study's data as they were when it was declared."""

import glob
import os
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from riskfactors.data import bundled
from riskfactors.data.frames import as_frame
from riskfactors.data.metadata import metadata
from riskfactors.data.missing_codes import ALL_COLUMNS, by_column
from riskfactors.data.protection import Origin
from riskfactors.data.readers.pieces import Pieces, as_pieces, is_many_files, stamp_of
from riskfactors.data.request import Request
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Option
from riskfactors.options.table import READING


@dataclass(frozen=True, eq=False)
class HeldData:
    """A private table, which nothing edits, or data in pieces."""

    table: pd.DataFrame | Pieces
    request: Request
    path: str | None = None
    """The absolute name of the file, folder or pattern, if the data came from one."""
    stamps: tuple[tuple[str, tuple[int, int] | None], ...] = ()
    """Each file, with its size and time when it was read."""

    @classmethod
    def open(cls, data: Any, request: Request, in_pieces: bool) -> "HeldData":
        """`in_pieces` lets a folder, a pattern or a Dask DataFrame stay in pieces."""
        is_path = isinstance(data, str | os.PathLike)
        for entry in () if is_path else READING:
            if getattr(request, entry.name) is not None:
                raise RiskFactorsError(
                    "{} applies to a file, and these data are a table. Leave it out.", Option(entry.name)
                )
        pieces = as_pieces(data, request) if in_pieces else None
        frame = as_frame(data, request) if pieces is None else pieces.header
        if frame.columns.inferred_type != "string":
            frame.columns = [str(name) for name in frame.columns]
        path = _absolute(os.fsdecode(data)) if is_path else None
        if path is None:
            return cls(pieces or frame, request)
        if patterns := Origin.named(data).patterns:
            metadata(frame)["patterns"] = patterns
        return cls(pieces or frame, request, path, tuple((file, stamp_of(file)) for file in metadata(frame)["files"]))

    @property
    def frame(self) -> pd.DataFrame:
        """The table; for data in pieces, its columns with no rows."""
        return self.table.header if isinstance(self.table, Pieces) else self.table

    def for_request(self, request: Request, in_pieces: bool) -> "HeldData":
        """The same data under another request's codes for missing. A reader applies them, so files are read again."""
        must_join = isinstance(self.table, Pieces) and not in_pieces
        if self.path is None and must_join:
            raise RiskFactorsError("This needs all the rows in one place. Call the Dask DataFrame's compute() first.")
        if self.path is None or (not must_join and _codes(request) == _codes(self.request)):
            return self
        if any(stamp_of(file) != stamp for file, stamp in self.stamps):
            raise RiskFactorsError(
                "The data must be read again for this analysis, but have changed or gone since the Study was made. "
                "Make the Study again."
            )
        return self.open(self.path, replace(self.request, missing=request.missing, spared=request.spared), in_pieces)


def _codes(request: Request) -> tuple[object, ...]:
    codes = by_column(request.missing)
    return codes, request.spared if ALL_COLUMNS in codes else None


def _absolute(name: str) -> str | None:
    """None for a bundled dataset."""
    place = os.path.expanduser(name)
    if not os.path.isfile(place) and name in bundled.names():
        return None
    is_pattern = is_many_files(place) and not os.path.isdir(place)
    return os.path.join(glob.escape(os.getcwd()) if is_pattern else os.getcwd(), place)
