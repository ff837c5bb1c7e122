"""A cluster may be a combination of columns, wherever one column would do."""

import dask
import dask.dataframe as dd
import pytest
from support import close, oracle, simulated

import riskfactors as rf
from riskfactors.cli import main

DATA = simulated(5, 400).assign(ward=lambda d: d.index % 7)
DATA["both"] = DATA.g + DATA.ward.astype(str)
FORMULA, COLUMNS = "y ~ u + d", ["g", "ward"]


def test_a_cluster_is_a_combination_of_values(tmp_path):
    fit, whole = (rf.fit(FORMULA, rf.Study(DATA, cluster=each)) for each in (COLUMNS, "both"))
    close(fit.params, oracle(FORMULA, DATA).params)
    close(fit.conf_int(), whole.conf_int())
    close(fit.refit(". ~ . - u").bse, whole.refit(". ~ . - u").bse)
    fit.save(tmp_path / "model.json")
    loaded = rf.load(tmp_path / "model.json")
    assert loaded.options.cluster_columns == ("g", "ward")
    close(loaded.conf_int(), whole.conf_int())


@pytest.mark.parametrize("options", [{}, {"sampling_weights": "v", "exclude": {"A": "g == 'A'"}}])
def test_clusters_are_brought_together_from_partitions(options):
    with dask.config.set(scheduler="synchronous"):
        fit = rf.fit(FORMULA, rf.Study(dd.from_pandas(DATA, npartitions=2), cluster=COLUMNS, **options))
    close(fit.conf_int(), rf.fit(FORMULA, rf.Study(DATA, cluster="both", **options)).conf_int(), 1e-5)


def test_other_calls_take_the_list():
    close(*(rf.screen("y ~ u", DATA, ["d"], cluster=each).ci_low for each in (COLUMNS, "both")))
    path = rf.penalty_path(FORMULA, DATA, cluster=COLUMNS, penalties=[0.1, 0.01], folds=2)
    assert repr(path) == repr(rf.penalty_path(FORMULA, DATA, cluster="both", penalties=[0.1, 0.01], folds=2))


def test_a_study_file_and_the_command_line_take_the_list(tmp_path, capsys):
    DATA.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "study.toml").write_text(f'data = "data.csv"\nformula = "{FORMULA}"\ncluster = ["g", "ward"]\n')
    main(["report", str(tmp_path / "study.toml"), "-o", str(tmp_path / "paper.md")])
    assert "clustering by g and ward (42 clusters)" in (tmp_path / "paper.md").read_text(encoding="utf-8")
    main(["fit", str(tmp_path / "data.csv"), FORMULA, "--cluster", "g,ward"])
    assert "42 clusters" in capsys.readouterr().out
