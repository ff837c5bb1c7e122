"""The data files of a folder or a pattern, and the columns that their folders' names hold."""

import glob
import json
import os
import re
from collections.abc import Collection, Iterator
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from riskfactors.data.values.declared_text import kept_as_text
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import listing

MOST_FILES = 100_000
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.(0|\d*[1-9]))?", re.A)
_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d+)?)?", re.A)


def data_files(name: str, suffixes: Collection[str]) -> list[str]:
    """A folder's data files, at any depth, or a pattern's. Hidden files and folders, and Spark's own, are not data."""
    root, files = _root(name), []
    for seen, file in enumerate(_walk(name) if os.path.isdir(name) else glob.iglob(name, recursive=True)):
        if seen > MOST_FILES:
            raise RiskFactorsError(f"'{name}' holds over {MOST_FILES:,} files. Name the folder of the data alone.")
        if file.lower().endswith(tuple(suffixes)) and os.path.isfile(file):
            files.append(Path(os.path.abspath(file)))
    files = [file for file in files if not any(map(_is_hidden, Path(os.path.relpath(file, root)).parts))]
    for folder in sorted({folder for file in files for folder in file.parents}):
        files = _current(folder, files)
    kinds = {Path(file.name.lower().removesuffix(".gz")).suffix for file in files}
    if len(kinds) != 1:
        held = f"files of several kinds ({listing(sorted(kinds))})" if kinds else "no data file"
        raise RiskFactorsError(
            f"The folder or pattern '{name}' has {held}. Name one file, or a pattern like 'x/*.csv'."
        )
    return sorted(map(str, files))


def _root(name: str) -> str:
    """The folder itself, or the part of a pattern before its first wildcard."""
    if os.path.isdir(name):
        return os.path.abspath(name)
    return os.path.abspath(Path(*takewhile(lambda part: not glob.has_magic(part), Path(name).parts)))


def _is_hidden(part: str) -> bool:
    """A partition's folder is not, even if its column's name starts with an underscore."""
    return part != ".." and (part[0] in ".~" or (part[0] == "_" and "=" not in part))


def _walk(name: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise RiskFactorsError(f"'{error.filename}' cannot be read: {error.strerror}. Check the folder.")

    visited = set()
    for folder, inner, files in os.walk(name, onerror=refuse, followlinks=True):
        if (place := os.path.realpath(folder)) in visited:
            inner.clear()
            continue
        visited.add(place)
        inner[:] = sorted(each for each in inner if not _is_hidden(each))
        yield from (os.path.join(folder, each) for each in (*inner, *files))


def _current(folder: Path, files: list[Path]) -> list[Path]:
    """The files without those that a Delta table in this folder has replaced, or has never committed."""
    refusal = RiskFactorsError(
        f"'{folder}' is a Delta, Hudi or Iceberg table whose files may hold rows that were since changed or deleted. "
        "Export its current rows as plain Parquet."
    )
    log = folder / "_delta_log"
    if os.path.isdir(folder / ".hoodie") or glob.glob("metadata/*.metadata.json", root_dir=folder):
        raise refusal
    if not os.path.isdir(log):
        return files
    commits = sorted(file for file in log.glob("*.json") if file.stem.isdecimal())
    if [int(file.stem) for file in commits] != list(range(len(commits))):
        raise refusal
    is_live: dict[Path, bool] = {}
    try:
        for action in (json.loads(line) for file in commits for line in file.read_bytes().splitlines() if line):
            settings = action.get("metaData", {}).get("configuration", {})
            if settings.get("delta.columnMapping.mode", "none") != "none":
                raise refusal
            for kind in action.keys() & {"add", "remove"}:
                if action[kind].get("deletionVector"):
                    raise refusal
                is_live[folder / unquote(action[kind]["path"])] = kind == "add"
    except (AttributeError, KeyError, OSError, TypeError, ValueError):
        raise refusal from None
    return [file for file in files if is_live.get(file, not is_live or not file.is_relative_to(folder))]


def folder_columns(name: str, files: list[str]) -> list[dict[str, pd.Series]]:
    """For each file, the columns that folders such as `site=North` give it, each as one row."""
    root = _root(name)
    pairs = [_named_by_folders(os.path.relpath(file, root)) for file in files]
    keys = dict.fromkeys(key for each in pairs for key in each)
    columns = {key: _typed([each.get(key, _HIVE_NULL) for each in pairs]) for key in keys}
    return [{key: columns[key].iloc[at : at + 1] for key in each} for at, each in enumerate(pairs)]


def _named_by_folders(file: str) -> dict[str, str]:
    split = (part.partition("=") for part in Path(file).parts[:-1])
    return {unquote(key): unquote(value) for key, equals, value in split if key and equals}


def _typed(texts: list[str]) -> pd.Series:
    """Numbers only if they are written as a program writes numbers, so that "01" and "1.10" stay text."""
    column = pd.Series([None if text in (_HIVE_NULL, "") else text for text in texts], dtype=object)
    present = column.dropna().unique().tolist()
    if all(map(_PLAIN_NUMBER.fullmatch, present)):
        return pd.to_numeric(column)
    if all(text.lower() in ("true", "false") for text in present):
        return column.str.lower().map({"true": True, "false": False}).astype("boolean")
    if all(map(_DATE.fullmatch, present)):
        dates = pd.to_datetime(column, format="ISO8601", errors="coerce")
        return dates if dates.count() == column.count() else column
    return kept_as_text(column)
