"""The HTML report."""

import base64
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import riskfactors as rf

ESOPH = "case ~ age + alcohol + tobacco"


@pytest.fixture(scope="module")
def fit():
    return rf.fit(ESOPH, "esoph")


def page_of(fit, folder, **options):
    rf.report(fit, folder / "r.html", **options)
    return BeautifulSoup((folder / "r.html").read_text(encoding="utf-8"), "html.parser")


def figure_text(image):
    return list(ElementTree.fromstring(base64.b64decode(image["src"].partition(",")[2])).itertext())


def test_the_report_is_self_contained_and_agrees_with_r(fit, tmp_path):
    page = page_of(fit, tmp_path)
    assert "200 cases and 775 controls" in page.text
    assert "36.70 (17.26–78.06)" in [cell.text for cell in page.select("td")]  # R's glm and confint.default
    assert "36.70 (17.26–78.06)" in figure_text(page.img) and page.img["alt"]
    assert not page.select("script, link, [href]") and str(tmp_path) not in str(page)


def test_labels_stay_text(fit, tmp_path):
    label = '<b>&amp; $x^$ {{7*7}} "喫煙"'
    page = page_of(fit, tmp_path, title=label, labels={"age": label, "tobacco": "a\x00b"})
    assert page.h1.text == page.title.text == label and not page.select("b")
    assert label in [cell.text for cell in page.select("th")] and label in figure_text(page.img)


def test_notes_follow_into_the_report(tmp_path):
    separated = rf.fit("cases + controls ~ x", pd.DataFrame({"x": [0, 1], "cases": [10, 7], "controls": [20, 0]}))
    page = page_of(separated, tmp_path)
    assert [item.text for item in page.select(".notes li")] == [str(note) for note in separated.notes] != []
    assert "penalised profile-likelihood" in page.text


def test_the_users_matplotlib_settings_neither_matter_nor_change(fit, tmp_path):
    plain = page_of(fit, tmp_path)
    with matplotlib.rc_context({"text.color": "red", "font.family": "serif", "savefig.bbox": "tight"}):
        before = matplotlib.rcParams.copy()
        assert page_of(fit, tmp_path) == plain
        assert dict.__eq__(matplotlib.rcParams, before)


def test_another_process_writes_the_same_bytes_without_pyplot(fit, tmp_path):
    script = f"import sys, riskfactors as rf; rf.report(rf.fit({ESOPH!r}, 'esoph'), sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, tmp_path / "other.html"], text=True).split()
    rf.report(fit, tmp_path / "r.html")
    assert "matplotlib.pyplot" not in modules
    assert (tmp_path / "other.html").read_bytes() == (tmp_path / "r.html").read_bytes()


def test_a_long_forest_plot_is_split_and_loses_nothing(tmp_path):
    names = [f"v{number}" for number in range(20)]
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (500, 21)), columns=["case", *names])
    images = page_of(rf.fit("case ~ " + " + ".join(names), data), tmp_path).select("img")
    assert len(images) == 2 and [text for image in images for text in figure_text(image) if text in names] == names


def test_a_model_without_variables_has_a_report(tmp_path):
    page = page_of(rf.fit("case ~ 1", "esoph"), tmp_path)
    assert [heading.text for heading in page.select("h2")] == ["Summary", "Participants"]


@pytest.mark.parametrize(
    "name, options, cause",
    [("r.pdf", {}, "html"), ("r.html", {"labels": {"alchol": "x"}}, "alcohol"), ("r.html", {"alpha": 5}, "alpha")],
)
def test_a_mistake_leaves_the_old_file(fit, tmp_path, name, options, cause):
    (tmp_path / name).write_text("old")
    with pytest.raises(rf.RiskFactorsError, match=cause):
        rf.report(fit, tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
