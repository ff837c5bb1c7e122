"""Errors do not list identifiers, and notes, which reach reports and saved models, do not name the data file."""

import re

import numpy as np
import pandas as pd
import pytest

import riskfactors as rf
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import Name

ROWS = pd.DataFrame({"ill": np.arange(60) % 2, "x": np.arange(60) % 7, "nhs": [f"N{n}Q" for n in range(100, 160)]})
ROWS["home"] = ROWS.nhs[ROWS.index // 2].to_numpy()


@pytest.mark.parametrize(
    "formula, options",
    [
        ("nhs ~ x", {}),
        ("nhs ~ x", {"family": "gaussian"}),
        ("home ~ x", {"family": "ordinal"}),
        ("ill ~ x", {"freq_weights": "nhs"}),
        ("ill ~ home", {"reference": {"home": "none"}}),
        ("ill ~ home", {"levels": {"home": ["a", "b"]}}),
        ("ill ~ I(nhs == 'someone')", {}),
    ],
)
def test_an_error_lists_no_identifiers(formula, options):
    with pytest.raises(rf.RiskFactorsError, match=r"nhs|home") as refusal:
        rf.fit(formula, ROWS, **options)
    assert not re.search(r"N\d+Q", str(refusal.value))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_nothing_written_names_the_data_file(tmp_path, suffix):
    path = tmp_path / f"ward7 positives.{suffix}"
    rows = [["Café survey"], ["ill", "x", "a", "a", "code"], ["", "kg", "", "", ""]]
    rows += [[row.ill, row.x, 1, 2, f"0{row.x}"] for row in ROWS.itertuples()]
    if suffix == "csv":
        path.write_text("\n".join(",".join(map(str, row)) for row in rows), encoding="cp1252")
    else:
        with pd.ExcelWriter(path) as book:
            pd.DataFrame().to_excel(book, sheet_name="empty")
            sheet = pd.DataFrame(map(pd.Series, [*rows, ["Total", 180]]))
            sheet.to_excel(book, header=False, index=False)
    notes = rf.read(path).attrs["notes"]
    assert len(notes) >= 5 and all(isinstance(note, Note) for note in notes)
    assert any(Name("code") in note.pieces for note in notes)
    fit = rf.fit("ill ~ x", path)
    fit.save(tmp_path / "model.json")
    rf.report(fit, tmp_path / "report.md", sections=["methods", "main table", "appendix"])
    for written in ("model.json", "report.md"):
        assert "ward7" not in (tmp_path / written).read_text(encoding="utf-8")
