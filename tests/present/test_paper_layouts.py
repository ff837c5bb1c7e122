"""Pairs of counts, the names of quantiles, and forest plots in one column."""

import matplotlib.pyplot as plt
import pytest
from PIL import Image

import riskfactors as rf
from riskfactors.document.cells import CountPair
from riskfactors.document.csv_files import to_spreadsheet
from riskfactors.document.table import Column, Row, Table
from riskfactors.model.frames import result_of
from riskfactors.present.layouts.contingency import contingency_blocks
from riskfactors.present.layouts.listed_effects import effects_of
from riskfactors.present.layouts.refits import refit_lines
from riskfactors.present.plots.forest import runs_off_axis

AGE = "bands(age, 4)"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def test_a_spreadsheet_cannot_take_a_pair_for_a_date():
    table = Table("Counts", (Column("Level"), Column("Cases/controls")), (Row(("a", CountPair(3, 12))),))
    assert "a,\u00a03/12" in to_spreadsheet(table).decode()


def test_subgroups_pair_their_counts_and_number_their_quantiles():
    data = rf.dataset("gastric")
    fit = rf.fit(f"case ~ {AGE}", data)
    table = refit_lines(result_of(rf.subgroups(fit, AGE, ["sex"]))).table()
    cut = data.age.quantile(0.25)
    cases = data.case[(data.age < cut) & (data.sex == "female")]
    assert table.columns[1].header == "Cases/controls" and "(years)" in table.caption
    assert table.rows[2].texts[:2] == (f"Q1 (<{cut:g})", f"{cases.sum()}/{len(cases) - cases.sum()}")


def test_a_column_of_cases_and_controls_is_defined_in_words():
    data = rf.dataset("gastric")
    data["case"] = data.case.map({0: "Control", 1: "Case"})
    counts = contingency_blocks(rf.tabulate("case ~ sex", data))[0]
    assert counts.footnotes == ("Case definition: ‘Case’ in the column ‘case’.",)


@pytest.mark.parametrize(("formula", "data"), [("case ~ diet", "gastric"), ("ill ~ milk + sex", "oswego")])
def test_arrows_are_known_before_drawing(formula, data):
    fit = rf.fit(formula, data)
    markers = {line.get_marker() for line in rf.plot.forest(fit).lines}
    assert runs_off_axis(effects_of(fit)) == bool(markers & {"<", ">"}) == (data == "oswego")


def test_a_forest_narrows_to_one_column_unless_it_was_altered(tmp_path):
    fit = rf.fit("case ~ h_pylori + diet + age", "gastric")
    for result in (fit, rf.subgroups(fit, "diet", ["sex"])):
        ax = rf.plot.forest(result)
        rf.plot.save(ax, tmp_path / "forest.png", width="single", dpi=254)
        with Image.open(tmp_path / "forest.png") as image:
            assert image.width == pytest.approx(850, abs=1)
    ax.set_xlabel("My own words")
    with pytest.raises(rf.RiskFactorsError, match="too small to print"):
        rf.plot.save(ax, tmp_path / "forest.png", width="single")
