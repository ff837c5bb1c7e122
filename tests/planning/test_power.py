"""Power and sample size: published values, simulated studies, refusals and the command."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats
from statsmodels.stats.proportion import power_proportions_2indep

import riskfactors as rf
from riskfactors.cli import main

CRITICAL = stats.norm.isf(0.025)
STUDIES = 20_000


def with_odds_ratio(share, ratio):
    return ratio * share / (ratio * share + 1 - share)


@pytest.mark.parametrize(("exposed", "ratio", "controls"), [(0.3, 2, 1), (0.1, 1.5, 3), (0.4, 0.5, 1.5), (0.2, 2, 0.5)])
def test_unmatched_power_agrees_with_statsmodels(exposed, ratio, controls):
    difference = with_odds_ratio(exposed, ratio) - exposed
    side = "larger" if ratio > 1 else "smaller"
    expected = power_proportions_2indep(difference, exposed, 200, controls, 0.025, alternative=side).power
    found = rf.power(exposed=exposed, odds_ratio=ratio, cases=200, controls_per_case=controls)
    assert found.power == pytest.approx(expected)
    assert found.controls == 200 * controls


def test_duponts_example():
    found = rf.power(exposed=0.6, odds_ratio=3, power=0.8, matched=True, correlation=0.2, controls_per_case=[1, 3])
    assert found.cases == [80, 50]


@pytest.mark.parametrize("controls", [1, 2, 4])
@pytest.mark.parametrize(("exposed", "ratio"), [(0.05, 2), (0.1, 1.5), (0.3, 2), (0.5, 2.5), (0.3, 0.5), (0.7, 0.6)])
def test_simulated_unmatched_studies_have_the_power(exposed, ratio, controls):
    plan = rf.power(exposed=exposed, odds_ratio=ratio, power=0.8, controls_per_case=controls)
    random, n, m = np.random.default_rng(1), plan.cases, plan.controls
    a, b = random.binomial(n, with_odds_ratio(exposed, ratio), STUDIES), random.binomial(m, exposed, STUDIES)
    pooled = (a + b) / (n + m)
    z = (a / n - b / m) / np.sqrt(pooled * (1 - pooled) * (1 / n + 1 / m))
    assert np.mean(abs(z) > CRITICAL) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("m", [1, 2, 4])
@pytest.mark.parametrize("ratio", [0.5, 1.5, 2])
@pytest.mark.parametrize("shares", [(0.1, 0.1), (0.3, 0.3), (0.15, 0.45), (0.35, 0.75)])
def test_simulated_matched_studies_have_the_power(shares, ratio, m):
    """Sets come from two equally common strata, whose shares exposed make the correlation."""
    p0 = np.array(shares)
    p1 = with_odds_ratio(p0, ratio)
    phi = np.cov(p0, p1, bias=True)[0, 1] / np.sqrt(np.prod([p.mean() * (1 - p.mean()) for p in (p0, p1)]))
    plan = rf.power(exposed=p0.mean(), odds_ratio=ratio, power=0.8, matched=True, controls_per_case=m, correlation=phi)
    case, controls = np.divmod(np.arange(2 * (m + 1)), m + 1)
    chances = (stats.bernoulli.pmf(case[:, None], p1) * stats.binom.pmf(controls[:, None], m, p0)).mean(axis=1)
    cases = plan.cases
    if m > 1 and phi > 0.01:  # the note's allowance is needed: without it, power is up to 3 points short
        more = phi * (m - 1) / (m + 1)
        assert f"about {more:.0%} more cases" in plan.notes[-1]
        cases = round(cases * (1 + more))
    sets, null = np.random.default_rng(2).multinomial(cases, chances, STUDIES), (case + controls) / (m + 1)
    z = sets @ (case - null) / np.sqrt(sets @ (null * (1 - null)))
    assert np.mean(abs(z) > CRITICAL) == pytest.approx(0.8, abs=0.02)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.floats(0.05, 0.9), st.floats(1.1, 3), st.booleans(), st.integers(1, 5), st.sampled_from([None, 0, 0.3]))
def test_the_three_questions_agree(exposed, ratio, protective, controls, phi):
    ratio = 1 / ratio if protective else ratio
    design = {"exposed": exposed, "controls_per_case": controls, "matched": phi is not None, "correlation": phi or 0}
    cases = rf.power(odds_ratio=ratio, power=0.8, **design).cases
    short, enough = rf.power(odds_ratio=ratio, cases=[cases - 1, cases], **design).power
    assert short < 0.8 <= enough
    least = rf.power(cases=[cases, 10**6], power=enough, **design)
    assert (least.protective_odds_ratio if protective else least.odds_ratio)[0] == pytest.approx(ratio)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"odds_ratio": [2, 1]}, "no association"),
        ({"odds_ratio": 1 + 1e-9}, "would need over"),
        ({"odds_ratio": float("nan")}, "must be a ratio"),
        ({"odds_ratio": "2"}, "takes a number"),
        ({"odds_ratio": []}, "empty list"),
        ({"power": 0.05}, "chance alone"),
        ({"cases": 100}, "all given"),
        ({"power": None}, "Give two of"),
        ({"exposed": 30}, "give exposed=0.3"),
        ({"correlation": 0.2}, "matched=True"),
        ({"correlation": -0.9, "matched": True}, "impossible"),
        ({"controls_per_case": 1.5, "matched": True}, "whole number of controls"),
        ({"odds_ratio": None, "cases": 2}, "No odds ratio"),
        ({"odds_ratio": None, "cases": 20, "exposed": 0.9}, "A protective one of"),
        ({"power": None, "cases": range(1, 3000)}, "combinations"),
    ],
)
def test_impossible_requests(changes, message):
    with pytest.raises(rf.RiskFactorsError, match=message):
        rf.power(**{"exposed": 0.3, "odds_ratio": 2, "power": 0.9} | changes)


def test_the_sentence_states_every_assumption():
    plan = rf.power(exposed=0.6, odds_ratio=3, power=0.8, matched=True, correlation=0.2, controls_per_case=3)
    for part in ("50 cases and 150 controls", "1:3", "80% power", "of 3", "two-sided", "0.05", "60%", "0.2", "Dupont"):
        assert part in plan.sentence
    assert plan.sentence in " ".join(str(plan).split())


def test_few_expected_and_undetectable_rows_are_noted():
    table = rf.power(exposed=[0.01, 0.3], odds_ratio=3, cases=100).table
    assert table.rough.tolist() == [True, False]
    assert [note.topic for note in table.attrs["notes"]] == ["sparse"]
    least = rf.power(exposed=0.3, cases=[2, 500], power=0.9)
    assert least.table.odds_ratio.isna().tolist() == [True, False]
    assert "No odds ratio above 1" in str(rf.table(least))


def test_the_curves_pass_through_the_table():
    grid = rf.power(exposed=0.3, odds_ratio=[1.5, 2], cases=np.array([50, 100, 200]))
    ax = rf.plot.power(grid, ax=Figure().add_subplot())
    for line, (_, rows) in zip(ax.lines[::2], grid.table.groupby("odds_ratio"), strict=True):
        assert np.interp(rows.cases, *line.get_data()) == pytest.approx(rows.power.to_numpy())


def test_the_command(tmp_path, capsys):
    command = ["power", "--exposed", "0.3", "--odds-ratio", "2,3", "--power", "0.9"]
    assert main([*command, "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["table"][0]["cases"] == 188
    for name, content in (("a.md", b"188"), ("a.csv", b"188"), ("a.svg", b"<svg")):
        assert main([*command, "-o", str(tmp_path / name)]) == 0
        assert content in (tmp_path / name).read_bytes()
    assert main([*command, "--correlation", "0.2"]) == 2
    assert "Give --matched too" in capsys.readouterr().err


def test_one_answer_does_not_load_pandas():
    code = "import sys; from riskfactors.cli import main; main(sys.argv[1:]); sys.exit('pandas' in sys.modules)"
    words = ["power", "--exposed", "0.3", "--odds-ratio", "2", "--power", "0.9"]
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert done.returncode == 0 and "188" in done.stdout
