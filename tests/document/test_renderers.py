"""The contract that every format meets, and what is particular to each."""

import csv
import io
import shutil
import subprocess
import time
import zipfile
from dataclasses import replace
from urllib.parse import unquote

import docx
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from riskfactors import RiskFactorsError
from riskfactors.document import markdown
from riskfactors.document.cells import EstimateCell
from riskfactors.document.column_widths import least_width
from riskfactors.document.formats import write_document
from riskfactors.document.parts import Document, Figure, Section
from riskfactors.document.table import Bullets, Code, Column, Paragraph, Row, Table
from riskfactors.inference.estimates import ODDS_RATIO, Estimate

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HOSTILE = ["<b>a</b> &amp; | $x^$ *a* _b_ [x](y) `c` ~~d~~ \\| {{7*7}} 喫煙 #", "# a", "1. a", "- a", "=1+1", "> a"]
ESTIMATE = "512.00 (17.26–1,078)"
every_format = pytest.mark.parametrize("suffix", [".html", ".docx", ".md"])


def table_of(label="Smoking", estimates=2, rows=1):
    columns = (Column("Variable", "left"), *(Column(f"Model {n}", span="Odds ratio") for n in range(estimates)))
    body = (Row((label, *[""] * estimates), "heading"), *[Row(("10-19", *[ESTIMATE] * estimates), depth=1)] * rows)
    return Table("Table 1. Effects", columns, body, ("Adjusted for age.",))


def figure_of(slope=1):
    return Figure("Figure 1. A line", "A [rising] line", lambda canvas, _: canvas.add_subplot().plot([0, slope]))


def document_of(*blocks):
    return Document("Title", "Subtitle", (Section("Results", blocks),), "Footer")


def everywhere(text):
    table = Table(text, (Column(text, "left"), Column(text)), (Row((text, text), "heading"),), (text,))
    blocks = (Paragraph(text), Paragraph(text, strong=True), Bullets((text,), text), table)
    return Document(text, text, (Section(text, blocks),), "")


def texts_in(path):
    """Each paragraph, heading and cell as its reader sees it."""
    if path.suffix == ".docx":
        return [paragraph.text for paragraph in docx.Document(path).element.xpath("//w:p")]
    source = path.read_text(encoding="utf-8")
    page = BeautifulSoup(GITHUB.render(source) if path.suffix == ".md" else source, "html.parser")
    return [tag.text.strip() for tag in page.select("h1, h2, p, li, caption, th, td, pre, figcaption")]


def files_in(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@every_format
@pytest.mark.parametrize("label", HOSTILE)
def test_labels_stay_text(tmp_path, suffix, label):
    write_document(everywhere(label), tmp_path / f"r{suffix}")
    assert texts_in(tmp_path / f"r{suffix}") == [label] * 13


@every_format
def test_every_block_appears(tmp_path, suffix):
    call = 'rf.fit(\n    "y ~ a * b",  # <b> ```\n)'
    blocks = (Bullets(("Firth was used.",), "Notes"), Paragraph("a\x00b\ud800"), table_of(), figure_of(), Code(call))
    write_document(document_of(*blocks), tmp_path / f"r{suffix}")
    expected = {"Notes", "Firth was used.", r"a\x00b\ud800", ESTIMATE, "Adjusted for age.", "Figure 1. A line", call}
    assert expected <= set(texts_in(tmp_path / f"r{suffix}"))


@every_format
def test_the_same_document_gives_the_same_bytes_on_another_day(tmp_path, suffix, monkeypatch):
    write_document(document_of(table_of(), figure_of()), tmp_path / f"r{suffix}")
    first = files_in(tmp_path)
    monkeypatch.setattr(time, "time", lambda: 1e9)
    write_document(document_of(table_of(), figure_of()), tmp_path / f"r{suffix}")
    assert files_in(tmp_path) == first


@every_format
def test_a_failed_run_leaves_what_was_there(tmp_path, suffix):
    write_document(document_of(figure_of()), tmp_path / f"r{suffix}")
    before = files_in(tmp_path)
    with pytest.raises(ZeroDivisionError):
        write_document(document_of(figure_of(2), Figure("", "", lambda *_: 1 / 0)), tmp_path / f"r{suffix}")
    with pytest.raises(RiskFactorsError, match="folder exists"):
        write_document(document_of(figure_of()), tmp_path / "absent" / f"r{suffix}")
    assert files_in(tmp_path) == before


@every_format
def test_a_table_is_saved_alone(tmp_path, suffix):
    table_of().save(tmp_path / f"t{suffix}")
    texts = texts_in(tmp_path / f"t{suffix}")
    assert (texts[0], texts[-1]) == ("Table 1. Effects", "Adjusted for age.") and ESTIMATE in texts


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(RiskFactorsError, match=r"'\.csv' or '\.xlsx'"):
        table_of().save(tmp_path / "t.pptx")


def test_csv_holds_no_formula_and_no_date(tmp_path):
    rows = (Row(("=1+1", "3/12", "-2.5")), Row(("10-19", "@a", ESTIMATE), depth=1))
    replace(table_of(), rows=rows, footnotes=("+a",)).save(tmp_path / "t.csv")
    assert list(csv.reader(io.StringIO((tmp_path / "t.csv").read_text(encoding="utf-8")))) == [
        ["\ufeffVariable", "Odds ratio: Model 0", "Odds ratio: Model 1"],
        ["'=1+1", "\xa03/12", "-2.5"],
        ["\xa0\xa010-19", "'@a", ESTIMATE],
        ["", "", ""],
        ["Table 1. Effects", "", ""],
        ["'+a", "", ""],
    ]


@settings(max_examples=150)
@given(st.text("ab1 .)(][<>&;#*_~`|\\$!-+=:/@", min_size=1, max_size=10).map(str.strip).filter(bool))
def test_markdown_shows_any_text_as_typed(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "typed.md"
    write_document(everywhere(text), path)
    assert texts_in(path) == [text] * 13


def test_markdown_leaves_plain_text_alone(tmp_path):
    plain = "0.5 (95% CI 0.2–1.1), p <0.001, for birth_weight [kg] & age > 30 in case ~ a * b + c."
    write_document(document_of(Paragraph(plain)), tmp_path / "r.md")
    assert plain in (tmp_path / "r.md").read_text(encoding="utf-8").splitlines()


def test_markdown_replaces_its_own_figures_and_no_other_file(tmp_path):
    path, folder = tmp_path / "my report (1).md", tmp_path / "my report (1)_figures"
    write_document(document_of(figure_of(1), figure_of(2)), path)
    _, edited = sorted(folder.iterdir())
    edited.write_text("edited by hand")
    (folder / "figure-1.svg").write_text("mine")
    write_document(document_of(figure_of(3)), path)
    image = BeautifulSoup(GITHUB.render(path.read_text(encoding="utf-8")), "html.parser").img
    assert set(folder.iterdir()) == {tmp_path / unquote(image["src"]), edited, folder / "figure-1.svg"}


def test_markdown_takes_back_new_figures_if_the_text_cannot_be_written(tmp_path, monkeypatch):
    write_document(document_of(figure_of(1)), tmp_path / "r.md")
    before, write_whole = files_in(tmp_path), markdown.write_whole
    monkeypatch.setattr(
        markdown,
        "write_whole",
        lambda path, content, like=None: write_whole(tmp_path if path.suffix == ".md" else path, content),
    )
    for name in ("r.md", "other.md"):
        with pytest.raises(RiskFactorsError):
            write_document(document_of(figure_of(2)), tmp_path / name)
    assert files_in(tmp_path) == before


def test_word_has_real_structure_and_no_stray_metadata(tmp_path):
    write_document(document_of(table_of(), figure_of()), tmp_path / "r.docx")
    file = docx.Document(tmp_path / "r.docx")
    styles = [paragraph.style.name for paragraph in file.paragraphs]
    assert styles == ["Title", "Subtitle", "Heading 1", "Caption", "Table Note", "Figure", "Caption"]
    assert len(file.element.xpath("//w:tblHeader")) == 2 and len(file.element.xpath("//w:cantSplit")) == 4
    assert file.element.xpath("//wp:docPr/@descr") == ["A [rising] line"]
    assert [part.image.horz_dpi for part in file.part.package.image_parts] == [300]
    with zipfile.ZipFile(tmp_path / "r.docx") as archive:
        assert [name for name in archive.namelist() if name.startswith("docProps")] == ["docProps/core.xml"]
    assert (file.core_properties.author, file.core_properties.comments, file.core_properties.created) == ("", "", None)


@pytest.mark.skipif(not (shutil.which("soffice") and shutil.which("pdftotext")), reason="needs soffice and pdftotext")
def test_libreoffice_keeps_estimates_whole_and_repeats_the_header(tmp_path):
    tables = [table_of("A very long label " * 8, 4), table_of(estimates=14), table_of(rows=100)]
    sections = tuple(Section("Results", (table,)) for table in tables)
    write_document(Document("Title", "", sections, "Footer"), tmp_path / "r.docx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(["soffice", profile, "--headless", "--convert-to", "pdf", "r.docx"], cwd=tmp_path, check=True)
    text = subprocess.check_output(["pdftotext", "-layout", tmp_path / "r.pdf", "-"], encoding="utf-8")
    assert text.count(ESTIMATE) == 4 + 14 + 200
    for number, page in enumerate(text.split("\f")[:-1], 1):
        assert "Variable" in page and f"Page {number}" in page


def test_a_typed_cell_stays_whole_in_any_column():
    cell = EstimateCell(Estimate(512, 17.26, 1078, 0.01, scale=ODDS_RATIO), mark=" " + "†" * 30)
    table = Table("", (Column("Name", "left"), Column("Value", "left")), (Row(("a", cell)), Row(("b", str(cell)))))
    typed, text = BeautifulSoup(table._repr_html_(), "html.parser").select("tbody td")
    assert typed.text == text.text and "prose" not in typed["class"] and "prose" in text["class"]
    assert least_width(table) > least_width(replace(table, rows=table.rows[1:]))
