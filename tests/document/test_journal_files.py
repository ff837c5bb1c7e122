"""Workbooks, single figures, the supplement, and the digits of limits."""

import re
from dataclasses import replace

import docx
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure as Canvas
from PIL import Image

import riskfactors as rf
from riskfactors.document import numbers
from riskfactors.document.cells import Count
from riskfactors.document.formats import write_document
from riskfactors.document.parts import Document, Figure, Section
from riskfactors.document.separate_files import remove_superseded, write_figures
from riskfactors.document.table import Column, Paragraph, Row, Table

TEXTS = ["=1+1", "{=A1}", "10-19", "007", "https://example.org", "<r>a</r>", "@home"]
COLUMNS = (Column("Level", "left"), Column("Cases", span="People"))
TABLE = Table("Table S2. Counts", COLUMNS, tuple(Row((text, Count(1200))) for text in TEXTS), ("=A note",))


def test_a_workbook_keeps_text_as_text_and_is_always_the_same(tmp_path):
    for name in ("a.xlsx", "b.xlsx"):
        TABLE.save(tmp_path / name)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    cells = list(book.active["A"])[3:]
    assert [cell.value for cell in cells] == [*TEXTS, "=A note"]
    assert all(cell.data_type == "s" and cell.hyperlink is None for cell in cells)
    assert book.active["B4"].value == 1200 and book.properties.modified.year == 1980
    assert (tmp_path / "a.xlsx").read_bytes() == (tmp_path / "b.xlsx").read_bytes()


def test_a_figure_is_saved_at_its_width_and_left_as_it_was(tmp_path):
    canvas = Canvas((6, 4), layout="constrained")
    ax = canvas.add_subplot(xlabel="Dose")
    for suffix in ("pdf", "svg", "tiff"):
        rf.plot.save(ax, tmp_path / f"a.{suffix}", "single", dpi=254)
    pdf = (tmp_path / "a.pdf").read_bytes()
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(85 / 25.4 * 72)
    assert b"/FontFile2" in pdf and b'width="85.00mm"' in (tmp_path / "a.svg").read_bytes()
    with Image.open(tmp_path / "a.tiff") as image:
        assert image.width == pytest.approx(850, abs=1) and image.mode == "RGB" and image.info["dpi"] == (254, 254)
    assert tuple(canvas.get_size_inches()) == (6, 4)


def test_a_width_too_narrow_to_read_is_refused(tmp_path):
    canvas = Canvas((10, 2))
    canvas.text(0, 0, "Twelve points, 254 mm", size=12)
    with pytest.raises(rf.RiskFactorsError, match="width=127 or more"):
        rf.plot.save(canvas, tmp_path / "a.pdf", "single")
    rf.plot.save(canvas, tmp_path / "a.pdf", 127)


def test_separate_files_bear_their_captions_numbers(tmp_path):
    figure = Figure("Figure 3. A line", "", lambda canvas, narrow: canvas.add_subplot().plot([1, 2]), "3")
    write_figures(
        Document("", "", (Section("", (replace(TABLE, number="S2"), figure)),), ""), tmp_path / "files", "svg"
    )
    assert {file.name for file in (tmp_path / "files").iterdir()} == {"table-S2.xlsx", "figure-3.svg"}


def test_only_unedited_files_of_the_same_report_are_removed(tmp_path):
    kept, stale, edited, added = files = [tmp_path / f"figure-{number}.pdf" for number in range(4)]
    for file in files:
        file.write_text(file.name)
    remove_superseded(tmp_path, "a.docx", [kept, stale, edited])
    edited.write_text("mine")
    remove_superseded(tmp_path, "a.html", [])
    assert stale.exists()
    remove_superseded(tmp_path, "a.docx", [kept])
    assert set(tmp_path.glob("figure*")) == {kept, edited, added}
    remove_superseded(tmp_path, "a.docx", [])
    assert set(tmp_path.iterdir()) == {edited, added}


@given(st.integers(1, 4000), st.integers(0, 4000))
def test_a_half_of_a_percentage_is_rounded_up(total, count):
    tenths = (2000 * count + total) // (2 * total)
    assert numbers.fixed(count / total * 100, 1) == f"{tenths // 10:,}.{tenths % 10}"
    assert [numbers.fixed(each, 1) for each in (72.25, 23 / 80 * 100)] == ["72.3", "28.8"]


def test_the_supplement_has_one_heading_and_a_new_page(tmp_path):
    sections = tuple(Section(title, (Paragraph("Text"),), title != "Main") for title in ("Main", "Checks", "More"))
    for suffix in ("md", "html", "docx"):
        write_document(Document("Title", "", sections, ""), tmp_path / f"a.{suffix}")
    assert re.findall("^#.*", (tmp_path / "a.md").read_text(), re.M)[1:4] == ["## Main", "# Supplement", "## Checks"]
    assert (tmp_path / "a.html").read_text("utf-8").count(">Supplement</h1>") == 1
    paragraphs = docx.Document(tmp_path / "a.docx").paragraphs
    assert [each.text for each in paragraphs if each.paragraph_format.page_break_before] == ["Supplement"]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.floats(1e-6, 0.5), st.floats(3.3, 30), st.sampled_from([-1, 1]))
def test_limits_beside_a_small_p_never_show_as_one(error, z, sign):
    value, low, high = (2.718 ** (error * (sign * min(z, 3.3 / error**0.5) + step)) for step in (0, -1.96, 1.96))
    assert 1 not in [
        float(each.replace(",", "")) for each in re.findall(r"[\d.,]+", numbers.estimate(value, low, high))
    ]
