"""Sets with counts give what the expanded sets give."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import riskfactors as rf
from riskfactors.cli import main

PAIR_TYPES = pd.DataFrame(
    {"pair": np.repeat([1, 2, 3, 4], 2), "case": [1, 0] * 4, "x": [1, 1, 1, 0, 0, 1, 0, 0]}
).assign(n=np.repeat([50, 40, 20, 90], 2))


def simulated(seed, most_people=2):
    """Kinds of set, and the same sets written out."""
    rng, kind = np.random.default_rng(seed), np.repeat(np.arange(30), 4)
    kinds = pd.DataFrame({"set": kind, "n": rng.integers(0, 5, 30)[kind], "k": rng.integers(1, most_people + 1, 120)})
    kinds = kinds.assign(case=1 * (rng.random(120) < 0.4), x=rng.integers(0, 2, 120), dose=rng.integers(0, 3, 120))
    kinds["z"] = np.where(rng.random(120) < 0.05, np.nan, rng.normal(size=120))
    whole = kinds.loc[kinds.index.repeat(kinds.n)]
    return kinds, whole.assign(set=whole.set * 10 + whole.groupby(level=0).cumcount()).reset_index(drop=True)


def test_pair_types_give_mcnemars_odds_ratio():
    fit = rf.fit("case ~ x", PAIR_TYPES, strata="pair", set_counts="n")
    assert_allclose([fit.params["x"], fit.bse["x"]], [np.log(40 / 20), np.sqrt(1 / 40 + 1 / 20)])
    assert (fit.nobs, fit.design.sample.unit_count, fit.flow.sets_analysed) == (400, 200, 200)
    table = rf.tabulate("case ~ x", PAIR_TYPES, strata="pair", set_counts="n")
    assert_allclose([table.mantel_haenszel.value, table.trend.statistic], [2, (40 - 20) ** 2 / 60])


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([{}, {"method": "firth"}, {"l2": 0.05}, {"freq_weights": "k"}]))
def test_a_fit_is_that_of_the_expanded_sets(seed, options):
    kinds, whole = simulated(seed)
    short = rf.fit("case ~ x + bands(z, 3)", kinds, strata="set", set_counts="n", **options)
    long = rf.fit("case ~ x + bands(z, 3)", whole, strata="set", **options)
    assert_allclose([*short.params, short.llf], [*long.params, long.llf], atol=1e-6)
    assert_allclose(short.cov_params(), long.cov_params(), atol=1e-6)
    assert (short.nobs, short.design.sample.unit_count, short.flow.sets_read) == (
        long.nobs,
        long.design.sample.unit_count,
        long.flow.sets_read,
    )


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([2, 30]))
def test_a_table_is_that_of_the_expanded_sets(seed, most_people):
    kinds, whole = simulated(seed, most_people)
    short, long = rf.tabulate("case ~ x", kinds, "set", "k", set_counts="n"), rf.tabulate("case ~ x", whole, "set", "k")
    for member in ("counts", "odds_ratio", "mantel_haenszel", "homogeneity", "trend"):
        assert_allclose(getattr(short, member), getattr(long, member))


def test_an_infinite_odds_ratio_has_the_binomial_limit():
    table = rf.tabulate("case ~ x", PAIR_TYPES[PAIR_TYPES.pair != 3], strata="pair", set_counts="n")
    share = 0.025 ** (1 / 40)
    assert_allclose(table.mantel_haenszel.ci_low, share / (1 - share))


@pytest.mark.parametrize("analyse", [rf.fit, rf.tabulate])
def test_counts_that_may_be_of_sets_are_asked_about(analyse):
    with pytest.raises(rf.RiskFactorsError, match=r'set_counts="n".*set_counts=False'):
        analyse("case ~ x", PAIR_TYPES, strata="pair", freq_weights="n")
    grouped = PAIR_TYPES.assign(ill=PAIR_TYPES.n * PAIR_TYPES.case, well=PAIR_TYPES.n * (1 - PAIR_TYPES.case))
    with pytest.raises(rf.RiskFactorsError, match="set_counts="):
        analyse("ill + well ~ x", grouped, strata="pair")
    for data, more in ((PAIR_TYPES, {"set_counts": False}), (PAIR_TYPES.assign(n=1), {})):
        assert analyse("case ~ x", data, strata="pair", freq_weights="n", **more).flow.analysed.people == data.n.sum()


@pytest.mark.parametrize(
    "changes, options, message",
    [
        ({"n": PAIR_TYPES.n * PAIR_TYPES.case}, {"strata": "pair"}, "varies within a matched set"),
        ({"n": 1.5}, {"strata": "pair"}, "not a whole number"),
        ({}, {}, "Name them in strata="),
        ({}, {"strata": "pair", "freq_weights": "n"}, "one or the other"),
    ],
)
def test_what_cannot_count_sets_is_refused(changes, options, message):
    with pytest.raises(rf.RiskFactorsError, match=message):
        rf.fit("case ~ x", PAIR_TYPES.assign(**changes), set_counts="n", **options)


def test_partitions_count_sets_too():
    pieces = pytest.importorskip("dask.dataframe").from_pandas(PAIR_TYPES, npartitions=3)
    fit = rf.fit("case ~ x", pieces, strata="pair", set_counts="n")
    assert_allclose(
        [fit.params["x"], fit.bse["x"], fit.design.sample.unit_count], [np.log(2), np.sqrt(1 / 40 + 1 / 20), 200]
    )
    with pytest.raises(rf.RiskFactorsError, match='set_counts="n"'):
        rf.fit("case ~ x", pieces, strata="pair", freq_weights="n")


def test_commands_and_study_files_count_sets(tmp_path, capsys):
    PAIR_TYPES.to_csv(tmp_path / "pairs.csv", index=False)
    command = ["fit", str(tmp_path / "pairs.csv"), "case ~ x", "--strata", "pair", "--freq-weights", "n"]
    assert main(command) != 0
    assert "--set-counts n" in (message := capsys.readouterr().err) and "--no-set-counts" in message
    assert main([*command, "--no-set-counts", "--no-robust"]) == 0
    study = tmp_path / "study.toml"
    study.write_text('data = "pairs.csv"\nformula = "case ~ x"\nstrata = "pair"\nset_counts = "n"\n')
    assert main(["fit", str(study), "--save", str(tmp_path / "model.json")]) == 0
    assert_allclose(rf.load(tmp_path / "model.json").params["x"], np.log(2))
