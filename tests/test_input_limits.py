"""Input past a limit is refused briefly, with the limit."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riskfactors as rf
from riskfactors.cli import commands, main
from riskfactors.formula import syntax
from riskfactors.formula import terms as formula
from riskfactors.messages.parts import excerpt
from riskfactors.model.saved.file_size import excess
from riskfactors.reporting.study_file import read_study


def refusal(call, *arguments, **options):
    with pytest.raises(rf.RiskFactorsError) as caught:
        call(*arguments, **options)
    assert len(str(caught.value)) <= 1_500
    return str(caught.value)


STUDIES = {
    "key": ("a." * 40_000 + "b = 1", "20 dots"),
    "quoted key": ("\"a\" . 'b'." * 20_000 + "b = 1", "20 dots"),
    "table": ("[" + "a." * 40_000 + "b]", "20 dots"),
    "lists": ("title = " + "[" * 90_000, "20 deep"),
    "inline tables": ("title = " + "{a.a.a.a.a.a.a.a = " * 200 + "1" + "}" * 200, "20 deep"),
    "number": ("title = 0x" + "f" * 90_000, "1,000 digits"),
    "long key": ("k" * 90_000 + " = 1", "not known"),
}


@pytest.mark.parametrize("shape", STUDIES)
def test_study_files(shape, tmp_path):
    line, limit = STUDIES[shape]
    (tmp_path / "s.toml").write_text(f'data = "esoph"\nformula = "case ~ age"\n{line}\n')
    assert limit in refusal(read_study, tmp_path / "s.toml")


FORMULAS = {
    "open quote": ('I(a == "' + '\\"' * 90_000, "1,000 characters"),
    "closed quote": ('I(a == "' + '\\"' * 90_000 + '")', "1,000 characters"),
    "bare quotes": ("\\'" * 90_000, "1,000 characters"),
    "apostrophe": ("mother's age", "backticks"),
    "differences": ("+".join(f"x{at}" for at in range(4_000)) + "-1" * 50_000, "1,000,000 terms"),
    "late fault": ("a" * 90_000 + " + * b", "^"),
}


@pytest.mark.parametrize("shape", FORMULAS)
def test_formulas(shape):
    text, limit = FORMULAS[shape]
    assert limit in refusal(formula.parse, f"y ~ {text}")


@pytest.mark.parametrize(
    "text", ["'''b'a-1", f"y ~ Q(0x{'f' * 9_000})", f"y ~ I({'x<' * 6_000}x)"], ids=["quotes", "name", "chain"]
)
def test_formulas_that_python_cannot_take(text):
    assert refusal(rf.fit, text, {"y": [0, 1, 0, 1], "x": [1, 1, 2, 3]})


@settings(derandomize=True, deadline=None)
@given(st.text(alphabet="a`'\"\\ \né.", min_size=1))
def test_any_name_can_be_quoted(name):
    assert syntax.parse(syntax.quote(name)).id.removeprefix("`") == name


@settings(derandomize=True)
@given(st.text(), st.integers(7, 30))
def test_an_excerpt_keeps_both_ends(text, most):
    shown = excerpt(text, most)
    assert len(shown) <= most and (shown[:1], shown[-1:]) == (text[:1], text[-1:])


@pytest.mark.parametrize(
    "heading, item, limit",
    [
        ("", "[],", "10,000,000 bytes"),
        ('"format": "riskfactors model", ', "[],", "5,000,000 lists"),
        ('"format": "riskfactors model", "theta": [1, 2], ', "0,", "too many for its coefficients"),
    ],
)
def test_large_json_that_is_no_model(heading, item, limit, tmp_path):
    (tmp_path / "m.json").write_text(f'{{{heading}"memo": [{item * 6_000_000}0]}}')
    assert limit in refusal(rf.load, tmp_path / "m.json")


def test_a_model_may_be_as_large_as_its_covariance():
    start = json.dumps({"format": "riskfactors model", "theta": [0.5] * 5_000})[:-1]
    content = f'{start}, "covariance": [{"0," * (5_000 * 5_001 // 2 - 1)}0]}}'
    assert excess(content.encode(), "riskfactors model") is None


@pytest.mark.parametrize("option", [{"folds": 10**6}, {"penalties": range(1, 10**12)}])
def test_folds_and_penalties(option):
    assert "10,000" in refusal(rf.penalty_path, "case ~ age", "esoph", **option)


def test_a_command_that_runs_out_of_memory(monkeypatch, capsys):
    monkeypatch.setattr(commands, "datasets", lambda arguments: bytearray(2**60))
    assert main(["datasets"]) == 2
    assert "not enough memory" in capsys.readouterr().err
