"""The command line."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from riskfactors.cli import main

STUDY = "status,smoking,n\n2,oui,30\n2,jamais,10\n1,oui,20\n1,jamais,40\n"  # an odds ratio of 6
MODEL = ["study.csv", "status ~ smoking", "--case", "2", "--freq-weights", "n"]


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.csv").write_text(STUDY)


@pytest.fixture
def run(capsys):
    return lambda *arguments: (main(arguments), *capsys.readouterr())


@pytest.mark.parametrize(
    "extra, expected", [([], 6), (["--reference", "smoking=oui"], 1 / 6), (["--levels", "smoking=oui, jamais"], 1 / 6)]
)
def test_csv(run, extra, expected):
    status, out, _ = run("fit", *MODEL, *extra, "--format", "csv")
    assert status == 0 and list(pd.read_csv(io.StringIO(out)).odds_ratio) == pytest.approx([1, expected])


def test_text_honours_the_interval(run):
    _, out, _ = run("fit", *MODEL, "--alpha", "0.1", "--interval", "profile")
    assert all(part in out for part in ("status = 2", "6.00", "90% CI", "profile"))


def test_json_is_strict_and_notes_go_to_standard_error(run):
    Path("study.csv").write_text(STUDY.replace("1,oui,20\n", ""))
    _, out, err = run("fit", *MODEL, "--format", "json")
    result = json.loads(out, parse_constant=pytest.fail)
    assert result["method"] == "firth" and "Firth" in err and result["effects"][0]["p_value"] is None
    assert result["effects"][1]["odds_ratio"] == pytest.approx(30.5 * 40.5 / (10.5 * 0.5), rel=1e-5)


def test_report_save_and_predict(run):
    assert run("report", *MODEL, "-o", "r.html", "--save", "m.json", "--label", "smoking=Tabac")[0] == 0
    assert "Tabac" in Path("r.html").read_text(encoding="utf-8")
    Path("new.csv").write_text("id,smoking\n1,oui\n2,\n3,jamais\n")
    _, out, err = run("predict", "m.json", "new.csv")
    assert list(pd.read_csv(io.StringIO(out)).prediction.fillna(-1)) == pytest.approx([0.6, -1, 0.2])
    assert "prevalence" in err
    assert run("predict", "m.json", "new.csv", "--prevalence", "0.1", "-o", "p.csv")[:2] == (0, "")
    assert pd.read_csv("p.csv").prediction[0] == pytest.approx(0.2)  # odds of 1.5 × (1/9) / (40/60)
    assert run("predict", "m.json", "new.csv", "-o", "m.json")[0] == 2


def test_datasets(run):
    assert "gastric" in run("datasets")[1]
    assert "tobacco" in run("datasets", "esoph")[1]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "--help"),
        (["fit", "esoph", "case", "~", "age"], "quotes"),
        (["fit", "esoph", "case ~ alchol"], "alcohol"),
        (["fit", "absent.csv", "y ~ x"], "absent.csv"),
        (["fit", *MODEL, "--reference", "smoking"], "COLUMN=LEVEL"),
        (["fit", *MODEL, "--case", "1"], "once"),
        (["fit", *MODEL, "--alpha", "five"], "number"),
        (["fit", *MODEL, "--method", "frith"], "firth"),
        (["fit", *MODEL, "--save", "./study.csv"], "overwrite"),
        (["report", *MODEL, "-o", "r.html", "--save", "r.html"], "overwrite"),
        (["report", *MODEL, "-o", "absent/r.html"], "folder"),
        (["report", *MODEL, "-o", "r.pdf"], ".html"),
        (["predict", "study.csv", "study.csv"], "study.csv"),
        (["datasets", "esof"], "esoph"),
    ],
)
def test_a_mistake_gets_one_message(run, arguments, cause):
    status, out, err = run(*arguments)
    assert (status, out, err.count("error:")) == (2, "", 1) and cause in err
    assert os.listdir() == ["study.csv"] and Path("study.csv").read_text() == STUDY


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["report", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    script = f"import sys; from riskfactors.cli import main; assert main({arguments}) == 0; print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pandas", "scipy"} & set(words)


def test_an_ascii_terminal_gets_a_plain_dash():
    command = [sys.executable, "-m", "riskfactors", "fit", *MODEL]
    assert b"6.00 (2.45-14.68)" in subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "ascii"})


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports a closed pipe as an invalid argument")
def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([sys.executable, "-m", "riskfactors", "datasets"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")
