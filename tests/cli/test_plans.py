"""A whole study in a file or in flags: its numbers, its mistakes, and its first draft."""

import io
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import close, oracle

import riskfactors as rf
from riskfactors.cli import main
from riskfactors.options.toml import as_key, as_toml
from riskfactors.reporting.study_lines import statements

HEAD = 'data = "d.csv"\nformula = "low ~ smoke + age"\n'
PAPER = """data = "d.csv"
outcome = "low"
exposures = ["group", "smoke"]
[derive]
group = { from = "race", White = [1], Other = [2, 3] }
[exclude]
"Aged >= 35" = "age >= 35"
[adjust]
Adjusted = "visits"
[reference]
group = "Other"
"""


@pytest.fixture(autouse=True)
def births(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = pd.DataFrame(dict(rf.dataset("birthwt")))
    data.to_csv("d.csv", index=False)
    return data


@pytest.fixture
def run(capsys):
    def run(*arguments, file=None):
        if file is not None:
            Path("s.toml").write_text(file, encoding="utf-8")
        return main(arguments), *capsys.readouterr()

    return run


def ratios(out):
    return pd.read_csv(io.StringIO(out))


def white_against_others(births):
    kept = births[births.age < 35].assign(white=lambda t: (t.race == 1) * 1)
    return oracle("low ~ white + visits", kept).params["white"]


def test_a_file_derives_excludes_and_adjusts(run, births):
    table = ratios(run("fit", "s.toml", "--format", "csv", file=PAPER)[1])
    close(np.log(table.odds_ratio[table.level == "White"].item()), white_against_others(births))


def test_flags_say_the_same(run, births):
    flags = ["--derive", 'group={from="race", White=[1], Other=[2,3]}', "--exclude", "Aged >= 35=age >= 35"]
    out = run("fit", "d.csv", "low ~ group + visits", *flags, "--reference", "group=Other", "--format", "csv")[1]
    close(np.log(ratios(out).set_index("level").odds_ratio["White"]), white_against_others(births))


def test_a_screen_and_a_table_keep_the_files_exclusions(run, births):
    counts = pd.crosstab(births.smoke[births.age < 35], births.low).to_numpy()
    crude = counts[0, 0] * counts[1, 1] / (counts[0, 1] * counts[1, 0])
    assert f"{crude:.2f} (" in run("tabulate", "s.toml", "low ~ smoke", file=PAPER)[1]
    assert run("screen", "s.toml", "low ~ 1", "--exposures", "smo*", "-o", "s.csv")[0] == 0
    close(pd.read_csv("s.csv").odds_ratio.item(), crude)
    for command in (["tabulate", "s.toml", "low ~ smoke"], ["screen", "s.toml", "low ~ 1"]):
        assert run(*command, "-o", "t.md")[0] == 0 and f"{crude:.2f} (" in Path("t.md").read_text(encoding="utf-8")
    assert run("tabulate", "s.toml", "low ~ smoke", "--strata", "race", "-o", "t.xlsx")[0] == 0
    sheet = pd.read_excel("t.xlsx").to_csv()
    assert f"{crude:.2f} (" in sheet and "Mantel-Haenszel" in sheet


def test_a_saved_model_derives_its_columns_from_a_new_file(run, births):
    flags = ["--derive", "stones=mother_weight / 14", "--save", "m.json"]
    assert run("fit", "d.csv", "low ~ stones", *flags)[0] == 0
    close(ratios(run("predict", "m.json", "d.csv")[1]).prediction, oracle("low ~ mother_weight", births).predict())


def test_labels_move_no_estimate_in_a_file_of_the_first_keys(run):
    file = 'data = "d.csv"\nformula = "low ~ C(race)"\n'
    plain = run("fit", "s.toml", "--format", "csv", file=file)[1]
    labels = '[labels]\nrace = { 1 = "Unknown", 2 = "Yes", 3 = "No" }\n'
    assert run("fit", "s.toml", "--format", "csv", file=file + labels)[1] == plain


def test_labelled_codes_are_not_fitted_per_unit(run):
    file = 'data = "d.csv"\nformula = "low ~ race"\n[labels]\nrace = { 1 = "A", 2 = "B", 3 = "C" }\n'
    assert list(ratios(run("fit", "s.toml", "--format", "csv", file=file)[1]).level) == ["A", "B", "C"]


@pytest.mark.parametrize(
    "rest, expected",
    [
        ('[exclude]\nOld = "age > 40"\nYoung = "agee < 18"', r"line 5 \(\[exclude\] Young\).*'age'"),
        ('[exclude]\nOld = "age > 40"\nYoung = "age"', r"line 5 \(\[exclude\] Young\)"),
        ('[derive]\ng = { from = "race", A = [1], B = [2] }', r"line 4 \(\[derive\] g"),
        ('[adjust]\nA = "age"\nB = "age + rce"', r"line 5 \(\[adjust\] B\).*'race'"),
        ('title = """a\n[b]"""\nsubgroups = [\n"smok"]', r"line 5 \(subgroups\).*'smoke'"),
        ('[sensitivity.A]\nexclud = "age > 3"', r"line 4 .*'exclude'"),
        ("[levels]\nsmoke = [0, 7]", r"toml, line 4 \(\[levels\] smoke\):"),
        ('[sensitivity]\nA = { exclude = "age" }', r"line 4 \(\[sensitivity\] A.exclude\)"),
        ('[derive]\nx = "age +"', r"line 4 \(\[derive\] x\)"),
        ('design = "cohort"\n[labels]\nagee = "Age"', r"line 5 \(\[labels\] agee\).*'age'"),
        ("case = 4", r"line 3 \(case\)"),
        ('design = "cohrt"', r"line 3 \(design\).*'cohort'"),
        ('[per]\nage = "decade"', r"line 4 \(\[per\] age\)"),
        ("table1 = [\n", "table1, which starts on line 3"),
        *[
            (f'[{table}]\nstrata = "race"', rf"line 4 .*'strata' stands under \[{table}\]")
            for table in ("derive", "exclude", "adjust", "labels", "reference", "levels", "per", "sensitivity")
        ],
    ],
)
def test_a_mistake_names_its_line_and_key(run, rest, expected):
    status, _, error = run("fit", "s.toml", file=HEAD + rest)
    assert status == 2 and re.search(expected, error), error


@pytest.mark.parametrize(
    "rest",
    [
        'exposures = ["CODE"]',
        'table1 = ["CODE"]',
        'subgroups = ["CODE"]',
        '[derive]\nx = "CODE"',
        '[exclude]\nx = "CODE > 1"',
        '[adjust]\nx = "CODE"',
        '[sensitivity]\nx = { formula = ". ~ . + CODE" }',
        '[sensitivity]\nx = { offset = "CODE" }',
        '[sensitivity]\nx = { exclude = { why = "CODE > 1" } }',
    ],
)
def test_no_key_runs_code(run, rest):
    status, _, error = run("report", "s.toml", "-o", "r.md", file=HEAD + rest.replace("CODE", "I(age.to_csv('ran'))"))
    assert status == 2 and "listed" in error and not Path("ran").exists()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(st.text(max_size=8), st.lists(st.text(max_size=8), max_size=2), min_size=1, max_size=4))
def test_any_name_is_written_safely_and_found_on_its_line(table):
    text = "".join(f"{as_key(name)} = {as_toml(value)}  # ['\n" for name, value in table.items())
    assert tomllib.loads(text) == table
    assert [(each.line, each.key) for each in statements(text)] == [(at, (name,)) for at, name in enumerate(table, 1)]


def test_a_draft_runs_with_its_columns_lines_in_use(run, births):
    odd = 'smoked "ever" #1.b'
    births.rename(columns={"smoke": odd}).assign(name=[f"Person{i}" for i in births.index]).to_csv("d.csv", index=False)
    Path("plans").mkdir()
    command = ["new", "d.csv", "--outcome", "low", "--exposures", odd, "-o", "plans/s.toml"]
    assert "decide" not in run(*command)[2]
    draft = Path("plans/s.toml").read_text(encoding="utf-8")
    assert '"../d.csv"' in draft and "Person" not in draft
    assert run(*command)[0] == 2 and Path("plans/s.toml").read_text(encoding="utf-8") == draft
    start, rest = draft.split("\n[levels]")
    used = start + "\n[levels]" + re.sub(r"(?m)^# (?=\S.* = )", "", rest)
    for text in (draft, used):
        Path("plans/s.toml").write_text(text, encoding="utf-8")
        close(ratios(run("fit", "plans/s.toml", "--format", "csv")[1]).odds_ratio.iloc[-1], 30 * 86 / (44 * 29))


def test_a_draft_asks_rather_than_guesses(run, births):
    births.assign(low=births.low + 1, age=births.age.mask(births.index < 6, 999)).to_csv("d.csv", index=False)
    error = run("new", "d.csv", "--outcome", "low", "--exposures", "age", "-o", "s.toml")[2]
    assert "case = 1 or case = 2" in error and "999" in error and run("fit", "s.toml")[0] == 2
    decided = Path("s.toml").read_text().replace("# case = 2", "case = 2").replace("# age = [999]", "age = [999]")
    assert run("fit", "s.toml", file=decided)[0] == 0
