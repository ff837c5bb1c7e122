"""Study files, and progress on a terminal."""

import io
import sys
import threading
from pathlib import Path

import pytest
from support import close, oracle

import riskfactors as rf
from riskfactors import progress
from riskfactors.cli import main
from riskfactors.reporting.study_file import read_study

PLAN = """title = "Étude"
data = "data/study.csv"
exposures = "estrogen"
[models]
crude = "case ~ estrogen"
adjusted = "case ~ estrogen + obesity"
[reference]
obesity = "Yes"
"""


@pytest.fixture
def plan(tmp_path):
    (tmp_path / "data").mkdir()
    rf.dataset("endometrial").to_csv(tmp_path / "data" / "study.csv", index=False)
    return tmp_path / "study.toml"


@pytest.mark.parametrize(
    "encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n"), ("utf-16", "\r\n")]
)
def test_models_share_their_rows(plan, encoding, newline):
    plan.write_text(PLAN, encoding=encoding, newline=newline)
    study = read_study(plan)
    assert study.report["title"] == "Étude"
    close(
        study.fit()["crude"].params,
        oracle("case ~ estrogen", rf.dataset("endometrial").dropna(subset="obesity")).params,
    )


def test_command_line_overrides_the_file(plan):
    plan.write_text(PLAN, encoding="utf-8")
    assert main(["report", str(plan), "-o", str(plan.with_suffix(".html")), "--title", "Another title"]) == 0
    assert "Another title" in plan.with_suffix(".html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("exposures", "exposure", "Did you mean 'exposures'"),
        ('"Étude"', "Étude", "line 1"),
        ('"Étude"', "3", "'title' must be"),
        ("[reference]", 'strata = "set"\n[reference]', "Move it above"),
        ("+ obesity", "+ obesty", "adjusted: .*Did you mean 'obesity'"),
        ("+ obesity", "+ I(__import__('os').getpid() * age)", "listed"),
        ('obesity = "Yes"', 'dos = "1"', "Did you mean 'dose'"),
        ("data/", "", "no file"),
        ("[models]", 'formula = "case ~ age"\n[models]', "not both"),
    ],
)
def test_a_mistake_names_its_key_or_line(plan, old, new, cause):
    plan.write_text(PLAN.replace(old, new), encoding="utf-8")
    with pytest.raises(rf.RiskFactorsError, match=cause):
        read_study(plan).fit()


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[2] / "reports").glob("*.toml")), ids=lambda p: p.stem)
def test_example_studies_report_every_section(path, tmp_path):
    assert main(["report", str(path), "-o", str(tmp_path / "report.md")]) == 0
    text = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert read_study(path).report["title"] in text and "Diagnostics" in text


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    written = threading.Event()

    class Stream(io.StringIO):
        def isatty(self):
            return terminal

        def flush(self):
            written.set()

    monkeypatch.setattr(sys, "stderr", stream := Stream())
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress("fitting", 3):
        written.wait(30 if terminal else 0.05)
    assert (
        ("fitting (0 of 3)" in stream.getvalue() and stream.getvalue().endswith(" \r"))
        if terminal
        else not stream.getvalue()
    )
