"""Every Python example in the manual runs, and the tutorial reaches the published figures."""

import re
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import riskfactors as rf

ROOT = Path(__file__).parents[1]
TUTORIAL = ROOT / "docs" / "tutorial.md"


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def run(page):
    names = {"rf": rf}
    for number, code in enumerate(examples(page), 1):
        exec(compile(code, f"{page.name}, example {number}", "exec"), names)
    return names


@pytest.fixture(autouse=True)
def readers_folder(tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    Path("study.csv").write_text("case,age,smoking\n1,50,current\n0,999,never\n0,61,refused\n1,47,unknown\n")
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    "page",
    [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if examples(page) and page != TUTORIAL],
    ids=lambda page: page.name,
)
def test_examples_run(page):
    assert set(run(page)) > {"rf", "__builtins__"}


def test_tutorial_reaches_breslow_and_days_figures():
    by_age = run(TUTORIAL)["by_age"]
    assert round(by_age.odds_ratio.value, 2) == 5.64
    assert round(by_age.mantel_haenszel.value, 3) == 5.158
    assert [len(code.splitlines()) < 15 for code in examples(TUTORIAL)] == [True, True]
    assert Path("esoph.html").exists() and Path("endometrial.html").exists()
