"""The forest plot."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import riskfactors as rf
from riskfactors.present.layouts.listed_effects import effects_of
from riskfactors.present.plots import effect_axis
from riskfactors.present.plots.forest import Forest


@pytest.fixture(scope="module")
def fit():
    """Odds ratios of 2 and 500 against the first level."""
    data = pd.DataFrame({"dose": ["a", "b $x^$", "c"], "cases": [20, 40, 100], "controls": [100, 100, 1]})
    return rf.fit("cases + controls ~ dose", data)


def marks(ax, marker):
    return [line.get_xdata()[0] for line in ax.lines if line.get_marker() == marker]


def test_estimates_are_drawn_on_a_log_axis_with_an_arrow(fit):
    ax = Figure(figsize=(10, 3)).subplots()
    assert rf.plot.forest(fit, ax=ax, alpha=0.01) is ax and ax.get_xscale() == "log"
    assert marks(ax, "s") == pytest.approx([1, 2, 500])
    assert marks(ax, ">") == [ax.get_xlim()[1]] and not marks(ax, "<")
    assert {"1", "10", "100"} <= {label.get_text() for label in ax.get_xticklabels()}
    assert {"b $x^$", "40/100", "1.00 (reference)"} <= {text.get_text() for text in ax.texts}


@pytest.mark.parametrize("narrow", [False, True])
def test_no_text_is_clipped_or_overlaps(fit, narrow):
    effects = effects_of(fit, labels={"dose": "A very long label, as a questionnaire might word it " * 3})
    figure = Figure()
    ax = Forest.of(effects, narrow).fill(figure)
    FigureCanvasAgg(figure).draw()
    boxes = [text.get_window_extent() for text in [*ax.texts, *ax.get_xticklabels(), ax.xaxis.label]]
    assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for box in boxes)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.floats(-25, 25).map(lambda x: round(x, 9)), st.floats(1e-6, 40), st.booleans())
def test_ticks_are_plain_and_true(centre, spread, is_ratio):
    estimate, *ends = (np.exp if is_ratio else np.array)([centre, centre - spread, centre + spread])
    low, high = effect_axis.limits([estimate], ends, is_ratio)
    ax = Figure().subplots()
    effect_axis.plain_ticks(ax.xaxis, low, high, is_ratio, 220)
    labels = [label.get_text() for label in ax.get_xticklabels()]
    assert low < is_ratio < high and len(labels) > 1 and "e" not in "".join(labels)
    assert [float(label.replace("−", "-")) for label in labels] == pytest.approx(ax.get_xticks())


def test_a_model_without_variables_is_refused():
    with pytest.raises(rf.RiskFactorsError, match="no effect to plot"):
        rf.plot.forest(rf.fit("case ~ 1", "esoph"), ax=Figure().subplots())


def test_the_parts_of_a_long_forest_line_up():
    whole = Forest.of(effects_of(rf.fit("case ~ age + alcohol + tobacco", "esoph")))
    first, second = (whole.part(places).fill(Figure()) for places in (range(3), range(7, 12)))
    assert first.figure.get_figwidth() == second.figure.get_figwidth()
    assert first.get_position().x0 == second.get_position().x0


def test_paths_and_volcanoes_take_labels():
    found = rf.penalty_path("chd ~ age + behaviour", "wcgs", folds=2, penalties=[0.01, 0.001])
    labels = {"age": "Age, $y$", "behaviour": {"label": "Pattern", "B": "Type B"}}
    legend = rf.plot.path(found, ax=Figure().add_subplot(), labels=labels).get_legend()
    assert {text.get_text() for text in legend.get_texts()} == {"Age, $y$", "Pattern: Type B"}
    screened = rf.screen("chd ~ 1", "wcgs", ["age", "height"])
    ax = rf.plot.volcano(screened, ax=Figure().add_subplot(), labels={"age": "Age"})
    assert [text.get_text() for text in ax.texts] == ["Age"]
    with pytest.raises(rf.RiskFactorsError, match="not screened"):
        rf.plot.volcano(screened, labels={"aeg": "Age"})
