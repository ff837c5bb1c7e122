"""Workbooks as they arrive give the clean table, or a message that names the cause. All data are simulated."""

import datetime
import math
import os
import struct
import sys
import zipfile
from functools import partial

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riskfactors as rf
from riskfactors.data.readers.reading import read_file
from riskfactors.data.readers.workbooks.isolation import Allowance, isolated
from riskfactors.data.readers.workbooks.sheet import find_table
from riskfactors.data.readers.workbooks.sheet_loading import Sheet
from riskfactors.data.request import Request

HEAD = ["town", "ill", "salad", "age"]
COUNTS = {(1, 1): 6, (1, 0): 2, (0, 1): 3, (0, 0): 6}  # odds ratio 6
PAIRS = [pair for pair, count in COUNTS.items() for _ in range(count)]
ROWS = [[["Ayr", "Ely"][at % 2], ill, salad, 30 + at] for at, (ill, salad) in enumerate(PAIRS)]
CLEAN = pd.DataFrame(ROWS, columns=HEAD)
TOTAL = ["TOTAL", 8, 9, None]
SHEET = "xl/worksheets/sheet1.xml"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce a limit on memory")


@pytest.fixture
def save(tmp_path):
    def saved(rows, merged=()):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for span in merged:
            book.active.merge_cells(span)
        book.save(tmp_path / "study.xlsx")
        return tmp_path / "study.xlsx"

    return saved


def rewritten(path, old=b"", new=b"", extra=b""):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[SHEET]
    parts[SHEET] = parts[SHEET].replace(old, new)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            entry = zipfile.ZipInfo(name)
            entry.extra = extra
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path


def laid_out(rows, merged=()):
    width = max(map(len, rows))
    cells = {at: ["" if c is None else c for c in row] + [""] * (width - len(row)) for at, row in enumerate(rows, 1)}
    return find_table(Sheet({at: row for at, row in cells.items() if rows[at - 1]}, 0, merged, {}, []), None, "it")


def odds_ratio(path):
    return math.exp(rf.fit("ill ~ salad", path).params.iloc[-1])


def test_one_merged_name_leaves_the_first_person_in_the_data(save):
    path = save([[*HEAD, "address"], *[[*row, "North", "Hill"] for row in ROWS]], ["E1:F1"])
    pd.testing.assert_frame_equal(rf.read(path)[HEAD], CLEAN)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["number", "word", "code"]), min_size=3, max_size=6), st.data())
def test_no_row_is_lost_wherever_a_name_is_merged(kinds, data):
    kinds = [*kinds, "word"]
    at = data.draw(st.integers(0, len(kinds) - 2))
    names = [None if place == at + 1 else f"name_{place}" for place in range(len(kinds))]
    rows = [[{"number": n * 1.5, "word": "ab"[n % 2], "code": f"P{n}"}[kind] for kind in kinds] for n in range(1, 9)]
    assert laid_out([names, *rows], [(1, 1, at, at + 1)]).rows == len(rows)


@pytest.mark.parametrize(
    ("upper", "lower", "spans", "names"),
    [
        (["town", "Illness", None, "age"], [None, "ill", "salad", None], [(1, 2)], HEAD),
        (["Where", "Illness", None, "Who"], HEAD, [(1, 2)], HEAD),
        (["town", "ill", "n", None], [None, None, 2019, 2020], [(2, 3)], ["town", "ill", "n 2019", "n 2020"]),
        (["Who", None, "n", None], ["town", "ill", 2019, 2020], [(0, 1), (2, 3)], ["town", "ill", "n 2019", "n 2020"]),
    ],
)
def test_two_rows_of_names_are_one_header(upper, lower, spans, names):
    table = laid_out([upper, lower, *ROWS], [(1, 1, *span) for span in spans])
    assert (list(table.columns), table.rows) == (names, len(ROWS))


def test_header_is_the_sheets_own_row_number(save):
    path = save([[], [], ["made", "by", "the", "registry"], ["v", 2, 3, 4], HEAD, *ROWS])
    pd.testing.assert_frame_equal(rf.read(path, header=5), CLEAN)
    with pytest.raises(rf.RiskFactorsError, match=r"header=2 names an empty row.* from 3 to 22"):
        rf.read(path, header=2)
    path = save([["town", "Person"], [None, *HEAD[1:]], *ROWS], ["A1:A2", "B1:D1"])
    pd.testing.assert_frame_equal(rf.read(path, header=2), CLEAN)


@pytest.mark.parametrize(
    "foot",
    [
        [TOTAL, ["Source:", "registry"]],
        [TOTAL, [], ["Exported", 2024]],
        [TOTAL, ["Mean", 0.5, 0.5, 38], ["Checked by", "AB", "and", "CD"], ["end"]],
        [[None, 8, 9], ["Source:", "registry"]],
        [["Total", 17], [], ["* at onset", "in years"]],
    ],
)
def test_totals_go_with_whatever_notes_lie_under_them(foot):
    assert laid_out([HEAD, *ROWS, *foot]).rows == len(ROWS)


def test_remarks_scattered_round_the_table_are_skipped():
    above = [["Notes"], ["a", "b", None, "c", "d"]]
    below = [["Some"], [None, "words", "here"], [None, None, None, "too"]]
    table = laid_out([*above, [*HEAD, "x"], *[[*row, 1] for row in ROWS], *below])
    assert (list(table.columns), table.rows) == ([*HEAD, "x"], len(ROWS))


def test_people_near_the_end_are_not_taken_for_notes():
    assert laid_out([HEAD, *ROWS, ["Max", 1, 0, 50], ["Hull", 1]]).rows == len(ROWS) + 2
    with pytest.raises(rf.RiskFactorsError, match=r"Row 19 .* more data seem to follow"):
        laid_out([HEAD, *ROWS, TOTAL, ROWS[0]])


@pytest.mark.parametrize("result", [b"<v></v>", b"<v>0</v>"])
def test_uncalculated_formulas_are_refused_where_they_are_used(save, result):
    rows = [[*HEAD, "older"], *[[*row, "=D2+1"] for row in ROWS], [], ["Total", "=SUM(B2:B18)"]]
    path = rewritten(save(rows), b"</f>", b"</f>" + result)
    for empty in (b"<v></v>", b"<v />", b"<v/>"):
        if result + empty in zipfile.ZipFile(path).read(SHEET):
            rewritten(path, result + empty, result)
    assert odds_ratio(path) == pytest.approx(6)
    with pytest.raises(rf.RiskFactorsError, match=r"'older' .* never calculated.* recalculate"):
        read_file(str(path), Request(wanted={"ill", "older"}.__contains__))
    data = rf.read(path)
    assert data["older"].isna().all() and "never calculated" in data.attrs["unusable"]["older"]
    with pytest.raises(rf.RiskFactorsError, match="never calculated"):
        rf.fit("ill ~ older", path)


def test_calculated_zeros_are_values(save):
    path = save([["id", "x"], [1, 0], [2, 5]])
    for value in (b"0", b"5"):
        rewritten(path, b"<v>%b</v>" % value, b"<f>A2</f><v>%b</v>" % value)
    assert rf.read(path)["x"].tolist() == [0, 5]


@pytest.mark.parametrize(
    ("cells", "bands"),
    [
        (["0-4", (2024, 5, 9), (2024, 10, 14), "15-19"], ["0-4", "5-9", "10-14", "15-19"]),
        (["0-4", (2024, 9, 5), (2014, 10, 1), "15-19"], ["0-4", "5-9", "10-14", "15-19"]),
        ([(2024, 1, 4), (2024, 5, 9), (2024, 10, 14)], ["1-4", "5-9", "10-14"]),
        ([(2024, 4, 1), (2024, 9, 5), (2014, 10, 1)], ["1-4", "5-9", "10-14"]),
        ([(2024, 3, 4), (2024, 3, 5), (2024, 3, 6)], ["2024-03-04", "2024-03-05", "2024-03-06"]),
    ],
)
def test_bands_that_became_dates_are_read_back(save, cells, bands):
    cells = [cell if isinstance(cell, str) else datetime.date(*cell) for cell in cells]
    data = rf.read(save([["id", "age"], *enumerate(cells * 2)]))
    assert data["age"].astype(str).tolist() == bands * 2


def test_codes_stored_as_text_stay_apart(save):
    data = rf.read(save([["set", "x"], ["1.1", "1.5"], ["1.10", "2.50"], [None, "3"]]))
    assert data["set"].dropna().tolist() == ["1.1", "1.10"] and data["x"].tolist() == [1.5, 2.5, 3]


def test_long_identifiers_stay_apart(save):
    cells = ["90071992547409921", "90071992547409922", 2e17, 7]
    read = rf.read(save([["set", "x"], *[[cell, 1] for cell in cells]]))
    assert read["set"].tolist() == [*cells[:2], "200000000000000000", "7"]


@pytest.mark.parametrize(
    ("under", "label"),
    [
        ([[None, None, None, "years"]], "age (years)"),
        ([["Where?", "Ill?", "Salad?", "How old?"], [f'{{"ImportId":"QID{n}"}}' for n in range(4)]], "How old?"),
    ],
)
def test_rows_under_the_names_are_labels(save, under, label):
    data = rf.read(save([HEAD, *under, *ROWS]))
    pd.testing.assert_frame_equal(data, CLEAN)
    assert data.attrs["labels"]["age"] == label


def test_surveymonkeys_choices_name_its_columns():
    table = laid_out([["Respondent ID", "Ill", "Ate", None], [None, "Response", "salad", "eggs"], *ROWS])
    assert (list(table.columns), table.rows) == (["Respondent ID", "Ill", "Ate salad", "Ate eggs"], len(ROWS))


def test_a_repeated_name_matters_only_to_a_model_that_uses_it(save):
    path = save([[*HEAD, "age"], *[[*row, 1] for row in ROWS]])
    assert odds_ratio(path) == pytest.approx(6)
    with pytest.raises(rf.RiskFactorsError, match="age"):
        rf.fit("ill ~ age", path)


def test_an_odd_zip_timestamp_does_not_matter(save):
    path = rewritten(save([HEAD, *ROWS]), extra=struct.pack("<HHBII", 0x5455, 9, 7, 1, 1))
    pd.testing.assert_frame_equal(rf.read(path), CLEAN)


@pytest.mark.parametrize("days", [1e12, -1e300])
def test_a_time_out_of_range_is_named(tmp_path, days):
    book = openpyxl.Workbook()
    for row in [HEAD, *ROWS[:2], ["Ayr", 1, 1, days]]:
        book.active.append(row)
    book.active["D4"].number_format = "[h]:mm"
    book.save(tmp_path / "study.xlsx")
    with pytest.raises(rf.RiskFactorsError, match=r"Row 4 .* date or a time"):
        rf.read(tmp_path / "study.xlsx")


def test_an_understated_dimension_hides_no_far_cell(save):
    path = rewritten(
        save([HEAD, *ROWS]), b"</sheetData>", b'<row r="99999"><c r="XFD99999"><v>1</v></c></row></sheetData>'
    )
    with pytest.raises(rf.RiskFactorsError, match=r"XFD99999: the limit .* 5,000,000"):
        rf.read(path)


@pytest.mark.parametrize("rows", [6_000, 90_000, 1_000_000])
def test_repeated_cells_are_refused_at_a_limit(tmp_path, rows):
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table"))
    with zipfile.ZipFile(tmp_path / "study.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="a">'
            f'<table:table-row table:number-rows-repeated="{rows}"><table:table-cell office:value-type="float" '
            'office:value="1" table:number-columns-repeated="1000"/></table:table-row>'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    with pytest.raises(rf.RiskFactorsError, match=r"too many cells.* limit"):
        rf.read(tmp_path / "study.ods")


def test_a_file_that_unpacks_beyond_any_table_is_refused(save, monkeypatch):
    monkeypatch.setattr("riskfactors.data.readers.workbooks.archive._ALWAYS_UNPACKED", 1_000_000)
    with pytest.raises(rf.RiskFactorsError, match=r"unpacks to 9 MB\. The limit"):
        rf.read(rewritten(save([HEAD, *ROWS]), b"</sheetData>", b" " * 9_000_000 + b"</sheetData>"))


@on_linux
@pytest.mark.parametrize(
    ("call", "end"),
    [
        (partial(bytearray, 2_000_000_000), MemoryError),
        (partial(sum, range(10**15)), TimeoutError),
        (os.abort, ChildProcessError),
    ],
)
def test_the_parsers_end_is_not_the_sessions(call, end):
    with pytest.raises(end):
        isolated(call, Allowance(memory=1_000_000_000, seconds=1))
