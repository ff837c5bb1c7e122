"""Stata, SPSS and SAS files, with the meaning of their value labels."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.data.assembly import assemble
from riskfactors.data.cells import Typist, is_whole, stored_numbers
from riskfactors.data.request import Request, require_distinct
from riskfactors.errors import RiskFactorsError, listing

FORMATS = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".por": ("SPSS portable", "read_por"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS transport", "read_xport"),
}
_FEW_CODES = 12


def read_labelled(path: Path, request: Request) -> pd.DataFrame:
    """Read a file, with variable labels in `attrs["labels"]` and each factor's codes in `attrs["codes"]`."""
    raw, about, value_labels, notes = _load(path, request)
    missing, typist = request.missing_codes(about.column_names), Typist("\t", set())
    columns, codes = {}, {}
    for name in filter(request.wanted, about.column_names):
        labels = {code: _tidy(label) for code, label in value_labels.get(name, {}).items() if _tidy(label)}
        absent = missing[name] | {str(code) for code, label in labels.items() if label in missing[name]}
        column = _column(raw[name], about.readstat_variable_types[name], bool(labels), absent, typist)
        if labels and column.dtype.kind != "M":
            column, coding = _labelled(column, name, labels, notes)
            if coding:
                codes[name] = coding
        columns[name] = column
    frame = assemble(columns, len(raw), about.column_names, notes + typist.notes(), request, codes)
    titles = {name: _tidy(about.column_names_to_labels.get(name) or "") for name in columns}
    frame.attrs.update(labels={name: title for name, title in titles.items() if title}, codes=codes)
    return frame


def _load(path: Path, request: Request) -> tuple[pd.DataFrame, Any, dict[str, Any], list[str]]:
    """The wanted columns with declared missing codes blanked, the file's description, its value labels, and notes."""
    import pyreadstat

    source, suffix = f"'{path.name}'", "." + path.name.lower().rpartition(".")[2]
    kind, function = FORMATS[suffix]
    if request.sheet is not None:
        raise RiskFactorsError(f"{source} is in {kind} format, which has no sheets. Leave out sheet=.")
    if request.encoding is not None and (suffix == ".por" or not isinstance(request.encoding, str)):
        raise RiskFactorsError(f"encoding={request.encoding!r} does not apply to {source}. Leave it out.")
    # A transport file does not count its rows, but is made of 80-byte records.
    if suffix == ".xpt" and path.stat().st_size % 80:
        raise RiskFactorsError(f"{source} is truncated or is not in {kind} format. Save or copy it again.")
    read, notes = getattr(pyreadstat, function), []
    options: dict[str, Any] = {} if request.encoding is None else {"encoding": request.encoding}
    try:
        about = read(str(path), metadataonly=True, **options)[1]
        require_distinct(about.column_names, source)
        chosen = list(filter(request.wanted, about.column_names)) or about.column_names[:1]
        raw = read(str(path), usecols=chosen, dates_as_pandas_datetime=True, **options)[0]
        labels = about.variable_value_labels
        catalogues = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
        if suffix == ".sas7bdat" and (catalogue := next(filter(Path.is_file, catalogues), None)):
            source = f"'{catalogue.name}'"
            formats = pyreadstat.read_sas7bcat(str(catalogue), **options)[1].value_labels
            labels = {name: formats.get(form, {}) for name, form in about.variable_to_label.items()}
            notes.append(f"Value labels were taken from {source}.")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise RiskFactorsError(
            f"{source} cannot be read as {kind} data ({error}). If it is truncated or has a password, save it again; "
            "if its letters are the trouble, give encoding=, such as 'cp1252'."
        ) from None
    if len(raw) < (about.number_rows or 0):
        raise RiskFactorsError(f"'{path.name}' is truncated after {len(raw):,} rows. Save or copy it again.")
    if not len(raw):
        raise RiskFactorsError(f"'{path.name}' has no rows. Save it again with its data.")
    return raw, about, labels, notes


def _tidy(label: object) -> str:
    return unicodedata.normalize("NFC", " ".join(str(label).split()))


def _column(raw: pd.Series, storage: str, labelled: bool, missing: Collection[str], typist: Typist) -> pd.Series:
    if storage == "string":
        text = raw.fillna("").astype("str").str.strip()
        if labelled:
            return text.mask(text.isin(["", *missing]))
        return typist.column(str(raw.name), pd.Categorical(text), missing)
    if pd.api.types.infer_dtype(raw) not in ("integer", "floating", "mixed-integer-float", "empty"):
        return raw  # dates and times
    numbers = raw.to_numpy(dtype=float, na_value=np.nan)
    if storage == "float" and not is_whole(numbers):
        # Stata's four-byte 0.1 widens to 0.10000000149, which is on the wrong side of a cut at 0.1.
        places, distinct = pd.factorize(numbers, use_na_sentinel=False)
        numbers = distinct.astype(np.float32).astype(str).astype(float)[places]
    return stored_numbers(numbers, missing)


def _labelled(
    column: pd.Series, name: str, labels: Mapping[Any, str], notes: list[str]
) -> tuple[pd.Series, dict[str, Any]]:
    """A factor in code order with each level's code, or a measurement as it was with none."""
    places, distinct = pd.factorize(column, sort=True)
    values = [int(value) if isinstance(value, float) and value.is_integer() else value for value in distinct.tolist()]
    bare = [value for value in values if value not in labels]
    if column.dtype.kind in "if" and not _are_codes(values, bare):
        if shown := [f"{value} ({labels[value]!r})" for value in values if value in labels]:
            notes.append(
                f"'{name}' was kept as numbers, though it has a label on {', '.join(shown[:8])}"
                f"{' and more' * (len(shown) > 8)}. Give missing= any code that stands for no answer, "
                "or use C() if every value is a category."
            )
        return column, {}
    levels = [labels.get(value, str(value)) for value in values]
    counts = Counter(level.casefold() for level in levels)
    if shared := [level for level in levels if counts[level.casefold()] > 1]:
        levels = [f"{level} ({code})" if counts[level.casefold()] > 1 else level for level, code in zip(levels, values)]
        notes.append(f"In '{name}', codes that share a label were kept apart: {listing(dict.fromkeys(shared))}.")
    if len(set(levels)) < len(levels):
        raise RiskFactorsError(f"The value labels of '{name}' cannot be told apart. Give each code its own label.")
    if bare:
        notes.append(f"In '{name}', a code with no label was kept as a level: {listing(bare)}.")
    return pd.Series(pd.Categorical.from_codes(places, levels)), dict(zip(levels, values))


def _are_codes(values: list[Any], bare: list[Any]) -> bool:
    """Whether labels cover half of a few whole numbers, or four fifths of many."""
    share = 2 if len(values) <= _FEW_CODES else 5
    return bool(values) and share * len(bare) <= len(values) and all(isinstance(value, int) for value in bare)
