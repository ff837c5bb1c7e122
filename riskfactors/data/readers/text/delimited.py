"""Delimited text as a DataFrame.

pandas' C parser converts the columns of plain numbers. Every other column is parsed into codes and distinct values,
and typed from those, so the work done in Python does not grow with the rows.
"""

import csv
import gzip
import io
import os
import re
import warnings
import zlib
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.data.metadata import metadata
from riskfactors.data.readers.assembly import assemble
from riskfactors.data.readers.cells import MISSING, SUMMARY, Typist, decimal_marks, is_missing, is_whole, ticked_codes
from riskfactors.data.readers.decoding import decode
from riskfactors.data.readers.text.layout import BLOCK, Layout, find_layout, records
from riskfactors.data.request import Request, distinct_names
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import Level, Name, Option

_SAMPLE_CELLS = 20_000
_PIECE = 1 << 22
_FOOTER_LINES = 10
# Tables of real data pack to between a third and a thirtieth of their size.
UNPACKED_BYTES = 1_000_000_000
UNPACKED_RATIO = 100
# Short of either, a file loads in seconds or a model uses a fair share of it, so a fit does not rely on the file later.
LARGE_BYTES = 50_000_000
WIDE_COLUMNS = 200


def read_delimited(path: Path, request: Request) -> pd.DataFrame:
    """Read a table separated by commas, semicolons, tabs or bars."""
    source = f"'{path.name}'"
    if request.sheet is not None:
        raise RiskFactorsError("{} is a text file, which has no sheets. Leave out {}.", source, Option("sheet"))
    data, assumed_encoding = _as_utf8(path, request.encoding, source)
    layout = find_layout(data, source, request.header)
    del data
    if not layout.body:
        raise RiskFactorsError(f"{source} has column names but no rows. Save it again with its data.")
    names, repeats = distinct_names([name or f"column_{at + 1}" for at, name in enumerate(layout.names)])
    _refuse_totals(layout, source)
    codes = request.missing_codes(names)
    chosen = [at for at, name in enumerate(names) if request.wanted is None or request.wanted(name)]
    if request.needed_now and len(layout.body) >= LARGE_BYTES and len(names) >= WIDE_COLUMNS and path.is_file():
        # Only its values tell whether a column with no name is a column at all.
        chosen = [at for at in chosen if request.needed_now(names[at]) or not layout.names[at]]

    try:
        shown = _decimal_marks_by_column(layout)
        typist = Typist(layout.separator, {min(marks) for marks in shown if len(marks) == 1})
        parsed, plain = _parse_columns(layout, [at for at in chosen if shown[at]], chosen, typist)
    except csv.Error:
        raise RiskFactorsError(f"A cell of {source} has over {csv.field_size_limit():,} letters. Shorten it.") from None
    except pd.errors.ParserError as error:
        if "out of memory" in str(error):
            raise MemoryError from None
        raise RiskFactorsError(f"{source} ends inside a quotation mark. Close it, or save the file again.") from None
    columns = {}
    for at in chosen:
        name = names[at]
        if at in plain:
            column = typist.parsed(name, parsed[at].to_numpy(), codes[name])
        else:
            if assumed_encoding:
                _refuse_merging_letters(name, parsed[at].array, source)
            column = typist.column(name, parsed[at].array, codes[name])
        if layout.names[at] or column.notna().any():
            columns[name] = column
            if at and not layout.names[at]:
                typist.assume("Values with no name above them were read as {}.", name)

    listed = [name for name, given in zip(names, layout.names) if given or name in columns]
    notes = assumed_encoding + layout.notes + repeats + typist.notes()
    frame = assemble(columns, len(parsed), listed, notes, request)
    if len(columns) < len(listed):
        metadata(frame)["columns"] = listed
    if any(layout.labels):
        metadata(frame)["labels"] = {name: label for name, label in zip(names, layout.labels) if label}
    return frame


def _refuse_merging_letters(name: str, cells: pd.Categorical, source: str) -> None:
    """Two Chinese words, read as Western text, may differ in letter case alone, and would be taken for one level."""
    spellings: dict[str, str] = {}
    for cell in map(str.strip, cells.categories.tolist()):
        mostly_accents = not cell.isascii() and len(cell) >= 2 * sum(map(str.isascii, cell))
        if mostly_accents and (other := spellings.setdefault(cell.casefold(), cell)) != cell:
            raise RiskFactorsError(
                "Read as Western text, {} in {} holds {} and {}, which would be one level. Give the file's {}, "
                "such as 'cp932', 'gbk', 'cp1251' or 'cp1252'.",
                Name(name),
                source,
                Level(name, other),
                Level(name, cell),
                Option("encoding"),
            )


def _refuse_totals(layout: Layout, source: str) -> None:
    """A row of totals would be counted again, above all among grouped counts. Lines of notes may follow it."""
    body, end = layout.body, len(layout.body)
    for from_end in range(_FOOTER_LINES):
        if not (start := body.rfind(b"\n", 0, end - 1) + 1):
            return
        cells = [cell.strip(' "\n') for cell in body[start:end].decode().split(layout.separator)]
        word, *others = list(filter(None, cells)) or [""]
        # Higher up, ALL is more likely a leukaemia.
        if SUMMARY.fullmatch(word) and not (from_end and word.lower() == "all"):
            edge = f'[\n"{layout.separator}]'
            if not re.search(f"(?:^|{edge}) *{re.escape(word)} *{edge}".encode(), memoryview(body)[:start]):
                raise RiskFactorsError(
                    f"{'A row near the end' if from_end else 'The last row'} of {source} starts with {word!r}, so it "
                    "may be a summary of the rows above. Delete it and what follows, or if it is data, move it up."
                )
        if decimal_marks([word]) or (len(others) > 1 and any(decimal_marks([cell]) for cell in others)):
            return
        end = start


def _as_utf8(path: Path, encoding: str | None, source: str) -> tuple[bytes, list[Note]]:
    """The file in UTF-8 with line feeds, and a note if its encoding was assumed."""
    raw = _unpacked(path, source) if path.suffix.lower() == ".gz" else path.read_bytes()
    text, notes = decode(raw, source, encoding)
    del raw
    try:
        data = text.encode()
    except UnicodeError:
        raise RiskFactorsError(
            "{} is not {} text. Give another {}, or none.", source, encoding, Option("encoding")
        ) from None
    del text
    return (data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data), notes


def _unpacked(path: Path, source: str) -> bytes:
    room, blocks = max(UNPACKED_BYTES, UNPACKED_RATIO * path.stat().st_size), []
    try:
        with gzip.open(path) as stream:
            while room >= 0 and (block := stream.read(_PIECE)):
                blocks.append(block)
                room -= len(block)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise RiskFactorsError(f"{source} is truncated or is not a gzip file. Save or copy it again.") from None
    if room < 0:
        blocks.clear()  # the error's traceback would keep them
        raise RiskFactorsError(
            f"{source} unpacks to over {UNPACKED_BYTES / 1e9:g} GB and over {UNPACKED_RATIO} times its own size, "
            "which is the limit. If it is really so large, unpack it first."
        )
    return b"".join(blocks)


def _decimal_marks_by_column(layout: Layout) -> list[set[str]]:
    """For every column, wanted or not, the decimal marks under which its first cells are numbers."""
    rows = islice(records(io.BytesIO(layout.body), layout.separator), max(20, _SAMPLE_CELLS // len(layout.names)))
    distinct = ({cell.strip() for cell in set(column)} for column in zip(*rows))
    present = ([cell for cell in cells if not is_missing(cell)] for cells in distinct)
    return [set() if layout.separator == "," and ticked_codes(cells) else decimal_marks(cells) for cells in present]


def _parse_columns(
    layout: Layout, hopeful: list[int], chosen: list[int], typist: Typist
) -> tuple[pd.DataFrame, set[int]]:
    """The chosen columns, and which of them came as numbers. The rest are Categorical, their cells untouched."""
    parsed = _parse(layout, chosen or [0], set(hopeful), typist.decimal)
    padded = bool(hopeful) and _has_leading_zero(layout.body, layout.separator)
    # Whether 1.234 is near one or over a thousand is for the typist to say, unless the file leaves no doubt.
    settled = len(typist.marks) == 1 or layout.separator == "," or (layout.separator != ";" and not typist.marks)
    plain = set()
    for at in hopeful:
        values = parsed[at].to_numpy()
        if values.dtype.kind not in "if":
            continue
        if is_whole(values):
            if not padded and not (abs(values) >= 1e15).any() and (settled or values.dtype.kind == "i"):
                plain.add(at)
        elif settled:
            plain.add(at)
    if again := [at for at in hopeful if at not in plain]:
        parsed = pd.concat([parsed.drop(columns=again), _parse(layout, again, (), ".")], axis=1)
    return parsed, plain


def _parse(layout: Layout, chosen: list[int], numeric: Collection[int], decimal: str) -> pd.DataFrame:
    # pandas turns categories that all look like numbers into numbers, and 007 into 7. An extra first row prevents it,
    # with a no-break space: no number to pandas, and an empty cell to the typist.
    guard = layout.separator.join("0" if at in numeric else "\xa0" for at in range(len(layout.names))) + "\n"

    def parse(piece: slice) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(guard.encode() + layout.body[piece]),
            sep=layout.separator,
            header=None,
            names=range(len(layout.names)),
            usecols=chosen,
            index_col=False,
            dtype={at: "category" for at in chosen if at not in numeric},
            keep_default_na=False,
            na_values=dict.fromkeys(numeric, MISSING),  # type: ignore[arg-type]
            decimal=decimal,
            skipinitialspace=True,
            skip_blank_lines=False,
        ).iloc[1:]

    # The C parser lets other threads run, so a large file is parsed in pieces, side by side.
    cuts = [0, len(layout.body)]
    if layout.line_a_row:
        size = max(_PIECE, _PIECE * len(chosen) // 30)
        cuts = sorted({*cuts, *(layout.body.find(b"\n", at) + 1 for at in range(size, len(layout.body), size))})
    with warnings.catch_warnings(), ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such a column is parsed again, as text
        try:
            started = (threads.map if len(cuts) > 2 else map)(parse, map(slice, cuts, cuts[1:]))
        except RuntimeError:  # no room for a thread's stack
            raise MemoryError from None
        pieces = list(started)
    if len(pieces) == 1:
        return pieces[0].reset_index(drop=True)
    columns = {at: [piece.pop(at) for piece in pieces] for at in chosen}  # type: ignore[arg-type]
    join: dict[bool, Callable[..., Any]] = {True: np.concatenate, False: pd.api.types.union_categoricals}
    return pd.DataFrame({at: join[at in numeric](columns.pop(at)) for at in chosen}, copy=False)


def _has_leading_zero(body: bytes, separator: str) -> bool:
    """Whether any cell may start like 007, which the C parser would make a number."""
    if body[:1] == b"0" and body[1:2].isdigit():
        return True
    data = np.frombuffer(body, np.uint8)
    for start in range(0, len(data), BLOCK):
        block = data[start : start + BLOCK + 2]
        before, zero, after = block[:-2], block[1:-1], block[2:]
        opens = (before == ord(separator)) | (before <= ord('"'))  # a line end, a space or a quotation mark
        if (opens & (zero == ord("0")) & (after >= ord("0")) & (after <= ord("9"))).any():
            return True
    return False
