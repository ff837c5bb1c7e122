"""Codes for missing: declared with missing=, or found and refused."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import close, oracle, said, simulated, with_outcomes

import riskfactors as rf
from riskfactors.cli import main
from riskfactors.study.suspect_codes import Tally, judge, suspicion_of

CLEAN = with_outcomes(simulated(3)).round(1)
IS_CODED = CLEAN.index % 25 == 0
CODED, KNOWN = CLEAN.assign(u=CLEAN.u.mask(IS_CODED, 999)), CLEAN[~IS_CODED]
MATCHED = rf.dataset("endometrial")


def partitioned(data):
    return pytest.importorskip("dask.dataframe").from_pandas(data, npartitions=3)


@pytest.mark.parametrize("storage", ["float64", "float32", "Float64", "str", "object", "dask", "csv", "parquet"])
@pytest.mark.parametrize("missing", [{"u": 999, "a": "r"}, [999, "r"], {"*": "r", "u": ["999"]}])
def test_one_rule_for_every_table(storage, missing, tmp_path):
    if storage in ("csv", "parquet"):
        getattr(CODED, f"to_{storage}")(data := tmp_path / f"study.{storage}", index=False)
    else:
        data = partitioned(CODED) if storage == "dask" else CODED.astype({"u": storage})
    close(rf.fit("y ~ a + u", data, missing=missing).params, oracle("y ~ a + u", KNOWN[KNOWN.a != "r"]).params)


def test_a_labelled_column_answers_to_its_codes(tmp_path):
    data = CLEAN[["y", "n"]]
    data.to_stata(tmp_path / "study.dta", write_index=False, value_labels={"n": {1: "a", 2: "b", 3: "c"}})
    for source in (tmp_path / "study.dta", rf.read(tmp_path / "study.dta")):
        assert rf.fit("y ~ n", source, missing=3).nobs == (data.n < 3).sum()


@pytest.mark.parametrize("role", ["strata", "cluster", "freq_weights", "sampling_weights"])
def test_a_code_for_all_columns_spares_the_design(role, tmp_path):
    MATCHED.to_csv(path := tmp_path / "study.csv", index=False)
    design = {role: "set", "set_counts": False}
    expected = rf.fit("case ~ estrogen", MATCHED, **design)
    for data in (MATCHED, path, partitioned(MATCHED)):
        assert rf.fit("case ~ estrogen", data, missing=9, **design).nobs == expected.nobs
    assert rf.fit("case ~ estrogen", MATCHED, missing=9).refit(**design).nobs == expected.nobs
    assert rf.fit("case ~ estrogen", MATCHED, missing={"set": 9}, **design).nobs < expected.nobs
    with pytest.raises(rf.RiskFactorsError, match="may have deleted real values"):
        rf.fit("case ~ estrogen", rf.read(path, missing=9), **design)


def test_a_code_for_all_columns_spares_grouped_counts():
    table = pd.DataFrame({"ill": [9, 20, 4], "well": [30, 9, 5], "x": [0, 1, 9]})
    close(rf.tabulate("ill + well ~ x", table, missing=9).odds_ratio.value, 20 * 30 / 81)


def test_commands_spare_the_sets(tmp_path, capsys):
    MATCHED.to_csv(path := tmp_path / "study.csv", index=False)
    (study := tmp_path / "study.toml").write_text('data = "study.csv"\nformula = "case ~ estrogen"\nmissing = 9\n')
    screen = ["screen", path, "case ~ 1", "--exposures", "estrogen"]
    for plain, coded in ((["fit", path, "case ~ estrogen"], ["fit", study]), (screen, [*screen, "--missing", "9"])):
        outputs = []
        for words in (plain, coded):
            assert main([*map(str, words), "--strata", "set", "--format", "csv"]) == 0
            outputs.append(capsys.readouterr().out)
        assert outputs[0] == outputs[1]


def test_a_refit_adds_codes():
    fit = rf.fit("y ~ u", CODED, missing={"u": 999}).refit(". ~ . + a", missing={"a": "r"})
    assert fit.options.missing == {"u": [999], "a": ["r"]} and fit.nobs == (KNOWN.a != "r").sum()
    with pytest.raises(rf.RiskFactorsError, match="cannot take any back"):
        fit.refit(missing={"u": []})
    with pytest.raises(rf.RiskFactorsError, match="'u' is 999"):
        rf.fit("y ~ a", CODED).refit(". ~ . + u")


def test_codes_are_saved_and_reported(tmp_path, capsys):
    fit = rf.fit("y ~ u", CODED, missing={"u": np.int64(999)})
    rf.report(fit, tmp_path / "report.md")
    assert "[missing]\nu = [999]" in (tmp_path / "report.md").read_text(encoding="utf-8")
    fit.save(model := tmp_path / "model.json")
    CODED.head(2).to_csv(rows := tmp_path / "new.csv", index=False)
    assert main(["predict", str(model), str(rows)]) == 0
    assert [line.endswith(",") for line in capsys.readouterr().out.splitlines()[1:]] == [True, False]


def test_a_misspelt_column_is_refused():
    with pytest.raises(rf.RiskFactorsError, match="missing= names 'uu'"):
        rf.fit("y ~ u", CODED, missing={"uu": 999})


@pytest.mark.parametrize("in_parts", [False, True])
@pytest.mark.parametrize(
    "formula, options",
    [
        ("y ~ u", {}),
        ("y ~ bands(u, 3)", {"l2": 0.1}),
        ("y ~ I(u / v)", {"strata": "g"}),
        ("I(u > 50) ~ d", {}),
        ("np.log(u) ~ d", {"family": "gaussian"}),
        ("k ~ d", {"family": "poisson", "offset": "log(u)"}),
    ],
)
def test_a_blatant_code_is_refused_wherever_it_is_a_number(formula, options, in_parts):
    data = partitioned(CODED) if in_parts else CODED
    with pytest.raises(rf.RiskFactorsError, match=r'for 24 people.*missing=\{"u": 999\}.*missing=\{"u": \[\]\}'):
        rf.fit(formula, data, **options)


def test_real_values_can_be_declared(tmp_path, capsys):
    CODED.to_csv(path := tmp_path / "study.csv", index=False)
    for fit in (rf.fit("y ~ u", CODED, missing={"u": []}), rf.fit("y ~ u", rf.read(path, missing={"u": []}))):
        close(fit.params, oracle("y ~ u", CODED).params)
        assert "999" not in said(fit)
    assert rf.fit("y ~ u + I(u == 999)", CODED).nobs == len(CODED)
    assert main(["fit", str(path), "y ~ u"]) == 2
    assert "--missing u=999. If it is real, give --missing u=." in capsys.readouterr().err
    assert main(["fit", str(path), "y ~ u", "--missing", "999", "--missing", "u="]) == 0


def test_a_count_and_a_table_are_checked_too():
    with pytest.raises(rf.RiskFactorsError, match="'k' is 999"):
        rf.fit("k ~ d", CLEAN.assign(k=CLEAN.k.mask(IS_CODED, 999)), family="poisson")
    with pytest.raises(rf.RiskFactorsError, match="'u' is 999"):
        rf.tabulate("y ~ I(u > 50)", CODED)


RNG = np.random.default_rng(0)
WEIGHTS, ANSWERS = RNG.normal(80, 15, 3000).round(), RNG.integers(1, 6, 500)


@pytest.mark.parametrize(
    "values, added, verdict",
    [
        (WEIGHTS, [998, 999], "blatant"),
        (WEIGHTS, [99] * 200, "blatant"),
        (WEIGHTS, [-9] * 3, "blatant"),
        (RNG.integers(20, 81, 500), [99] * 10, "blatant"),
        (ANSWERS, [9] * 5, "blatant"),
        (ANSWERS % 2, [7, 9, 9], "blatant"),
        (ANSWERS, [9], "doubtful"),
        (RNG.integers(40, 66, 500), [99], "doubtful"),
        (RNG.normal(68, 8, 500).round(), [99], None),
        (RNG.integers(40, 76, 2000), [88], None),
        (RNG.poisson(2, 500), [9], None),
        (RNG.lognormal(3, 1, 500).round(), [999], None),
        (ANSWERS - 2, [], None),
        ([0, 1, 3, 9] * 50, [], None),
        ([0, 33, 66, 99, 132] * 50, [], None),
    ],
)
def test_codes_are_told_from_values(values, added, verdict):
    found = suspicion_of("x", np.append(values, added).astype(float))
    assert (found and ("blatant" if found.is_blatant else "doubtful")) == verdict


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([9, 99, 999, -1]), st.integers(0, 30), st.floats(0.1, 1))
def test_counts_and_partitions_give_the_verdict_of_the_rows(seed, code, times, spread):
    rng = np.random.default_rng(seed)
    values = rng.permutation(np.append(rng.lognormal(3.5, spread, 400).round(), [code] * times))
    expected = judge("x", Tally.of(values))
    assert judge("x", Tally.joined([Tally.of(part) for part in np.array_split(values, 3)])) == expected
    assert judge("x", Tally.of(*np.unique(values, return_counts=True))) == expected


def test_new_rows_have_the_codes_too(tmp_path):
    fit = rf.fit("y ~ u", CODED, missing={"u": 999, "a": "r"})
    fit.save(tmp_path / "model.json")
    for model in (fit, rf.load(tmp_path / "model.json")):
        close(model.predict(CODED[["u"]]), oracle("y ~ u", KNOWN).predict(KNOWN).reindex(CODED.index))
        close(rf.evaluate(model, CODED).calibration_slope, 1)


def test_other_entries_take_the_codes():
    table = rf.screen("y ~ d", CODED, ["u", "v"])
    assert 'missing={"u": 999}' in table.reason[0] and not table.reason[1]
    table = rf.screen("y ~ d", CODED, "u", missing=999)
    close(np.log(table.odds_ratio), oracle("y ~ d + u", KNOWN).params["u"])
    assert rf.screen("case ~ 1", MATCHED, "estrogen", strata="set", missing=9).nobs[0] == len(MATCHED)
    assert rf.penalty_path("y ~ u + d", CODED, folds=2, missing=999).best.nobs == len(KNOWN)
    assert rf.multiclass("a ~ u", CODED, missing=999).scores(CODED).isna().any(axis=1).tolist() == list(IS_CODED)
