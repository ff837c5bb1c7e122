"""No output harms the data or another file, or outlives a process that is ended."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import riskfactors as rf
from riskfactors.cli import main
from riskfactors.output import write_whole

FORMULA = "low ~ smoke"
posix = pytest.mark.skipif(os.name != "posix", reason="links, modes and signals")


@pytest.fixture(autouse=True)
def parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("parts/deep").mkdir(parents=True)
    for at in range(2):
        Path(f"parts/{at}.csv").write_text("low,smoke\n" + "1,1\n1,0\n0,1\n0,0\n1,1\n0,0\n" * 10)


def contents():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


@posix
@pytest.mark.parametrize("data", ["parts/0.csv", "parts", "parts/*.csv"])
def test_no_output_replaces_the_data(data, capsys):
    fit = rf.fit(FORMULA, data)
    Path("link.html").symlink_to("parts/0.csv")
    before = contents()
    writers = [fit.save, rf.table(fit, "adjusted").save, lambda path: rf.report(fit, path), fit.refit("low ~ 1").save]
    for write in writers:
        with pytest.raises(rf.RiskFactorsError, match="overwrite the data"):
            write("link.html")
    assert main(["fit", data, FORMULA, "--save", "parts/0.csv"]) == 2
    assert main(["report", data, FORMULA, "-o", "link.html"]) == 2
    assert main(["screen", data, "low ~ 1", "--exposures", "smoke", "-o", "parts/0.csv"]) == 2
    assert capsys.readouterr().err.count("overwrite the data") == 3
    assert contents() == before


def test_a_table_that_was_read_first_is_spared():
    fit = rf.fit(FORMULA, rf.read("parts/0.csv").query("smoke >= 0"))
    with pytest.raises(rf.RiskFactorsError, match="overwrite the data"):
        rf.table(fit).save("parts/0.csv")


@pytest.mark.parametrize(
    "data, refused, allowed",
    [
        ("parts", ["parts/t.csv", "parts/deep/t.txt"], ["t.csv", "parts/model.json"]),
        ("parts/?.csv", ["parts/t.csv"], ["parts/table.csv", "parts/deep/t.csv"]),
        ("p*/**/*.csv", ["parts/t.csv", "parts/deep/t.csv"], ["t.csv", "parts/t.txt"]),
    ],
)
def test_no_output_joins_the_data(data, refused, allowed, tmp_path, monkeypatch):
    fit = rf.fit(FORMULA, data)
    monkeypatch.chdir("parts/deep")
    for name in refused:
        with pytest.raises(rf.RiskFactorsError, match="part of the data"):
            fit.save(tmp_path / name)
    for name in allowed:
        fit.save(tmp_path / name)
        assert tmp_path.name not in (tmp_path / name).read_text()


@posix
def test_a_read_only_file_and_an_unreachable_place_are_refused():
    Path("kept.json").write_text("kept")
    Path("kept.json").chmod(0o444)
    Path("loop").symlink_to("loop")
    with pytest.raises(rf.RiskFactorsError, match="read-only"):
        write_whole("kept.json", b"new")
    assert Path("kept.json").read_text() == "kept"
    for folder in ("loop", "kept.json", "absent", "~nobody-at-all", "x" * 300):
        assert main(["fit", "parts/0.csv", FORMULA, "--save", f"{folder}/m.json"]) == 2
        assert main(["fit", f"{folder}/s.toml"]) == 2
        assert main(["fit", f"{folder}/d.csv", FORMULA]) == 2
        assert main(["predict", f"{folder}/m.json", "parts/0.csv"]) == 2


@posix
@pytest.mark.parametrize("has_figures", [False, True])
def test_a_private_report_has_private_figures(has_figures):
    fit, report = rf.fit(FORMULA, "parts/0.csv"), Path("r.md")
    if has_figures:
        rf.report(fit, report, sections="Forest plot")
    report.touch()
    report.chmod(0o600)
    rf.report(fit, report, sections="Forest plot")
    assert {stat.S_IMODE(file.stat().st_mode) for file in Path("r_figures").iterdir()} == {0o600}
    assert stat.S_IMODE(report.stat().st_mode) == 0o600


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_process_that_is_ended_leaves_no_part_file(name):
    before = contents()
    program = (
        "import os, signal; from riskfactors.output import write_whole;"
        f"signal.signal(signal.{name}, signal.SIG_DFL); os.fsync = lambda _: signal.raise_signal(signal.{name});"
        "write_whole('parts/0.csv', b'new')"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -getattr(signal, name)
    assert contents() == before
