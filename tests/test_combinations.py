"""Every model, design and analysis together: each gives an answer in its own words, or is refused with a reason."""

import inspect
import random
import re
from contextlib import suppress

import dask
import dask.dataframe as dd
import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from matplotlib.figure import Figure
from scipy.special import ndtri
from support import MODELS, close, oracle, simulated, with_outcomes

import riskfactors as rf
from riskfactors.document.text import to_text
from riskfactors.present.layouts import fits as display

FAMILIES = MODELS | {
    "modified_poisson": ("rare", {"family": "poisson", "robust": True}),
    "linear_risk": ("rare", {"family": "gaussian", "robust": True}),
}
DESIGNS = {
    "plain": {},
    "frequency": {"freq_weights": "n"},
    "grouped": {},
    "sampling": {"sampling_weights": "n"},
    "clustered": {"cluster": "set"},
    "robust": {"robust": True},
    "offset": {"offset": "np.log(time)"},
}
METHODS = {"ml": {}, "firth": {"method": "firth"}, "ridge": {"l2": 0.02}, "lasso": {"l1": 0.01}}
TERMS = ["u", "u + d:a", "rcs(u, 3)", "u + I(dose > 0) + dose", "bands(u, [45, 55])", "u + I(v > 4)", "u * b"]


@pytest.fixture(scope="module")
def data():
    return study_data()


def study_data():
    data = with_outcomes(simulated(3, 360))
    return data.assign(time=1 + data.v / 40, dose=(data.v - 3).clip(lower=0))


def specified(family, design, method, term):
    outcome, options = FAMILIES[family]
    outcome = "rare + n" if design == "grouped" else outcome
    return f"{outcome} ~ d + a + {term}", options | DESIGNS[design] | METHODS[method]


def fitted(data, *choices):
    formula, options = specified(*choices)
    return rf.fit(formula, data, **options)


def drawn_at_random(data, family):
    """A fit of the family, with its formula and options."""
    draw = random.Random(family)
    while True:
        formula, options = specified(family, *(draw.choice(list(each)) for each in (DESIGNS, METHODS, TERMS)))
        with suppress(rf.RiskFactorsError):
            return rf.fit(formula, data, **options), formula, options


def text_of(result):
    if hasattr(result, "attrs"):
        return " ".join(result.attrs.get("notes", ()))
    return str(result)


def drawn(plot, *arguments):
    ax = plot(*arguments, ax=Figure().add_subplot())
    return " ".join([ax.get_xlabel(), ax.get_ylabel(), *(text.get_text() for text in ax.texts)])


def calls(fit, folder):
    def written(write, name):
        write(folder / name)
        return (folder / name).read_text() if name.endswith(".md") else ""

    def loaded():
        fit.save(folder / "fit.json")
        return rf.load(folder / "fit.json")

    return {
        "print": lambda: to_text(display.fit_blocks(fit)),
        "summary": fit.summary,
        "describe": lambda: rf.describe(fit),
        "crude": lambda: rf.crude_and_adjusted(fit),
        "trend": lambda: rf.trend(fit, "a", scores={"p": 0, "q": 1, "r": 2}),
        "interaction": lambda: rf.interaction(fit, "d", "a"),
        "dose_response": lambda: rf.dose_response(fit, "u"),
        "attributable": lambda: rf.attributable_fraction(fit, "d"),
        "confounding": lambda: rf.confounding(fit, "d"),
        "e_value": lambda: rf.e_value(fit.effect("d", 1, 0)),
        "diagnose": lambda: rf.diagnose(fit),
        "compare": lambda: rf.compare(fit.refit(fit.formula.split("~")[0] + "~ d"), fit),
        "forest": lambda: drawn(rf.plot.forest, fit),
        "curve": lambda: drawn(rf.plot.dose_response, fit, "u"),
        "influence": lambda: drawn(rf.plot.influence, fit),
        "table": lambda: rf.table(fit),
        "load": loaded,
        "report": lambda: written(lambda path: rf.report(fit, path, exposures=["d", "a"]), "report.md"),
    }


def further_calls(fit, data, folder):
    """Prediction, selection and the other formats."""
    return {
        "evaluate": lambda: rf.evaluate(fit),
        "new data": lambda: rf.evaluate(fit, data, "youden", prevalence=0.1),
        "optimism": lambda: rf.evaluate(fit, optimism="cv", folds=2),
        "select": lambda: rf.select(fit, "lr", keep=["d", "a"]),
        "roc": lambda: drawn(rf.plot.roc, fit),
        "calibration": lambda: drawn(rf.plot.calibration, fit, data),
        "boundary": lambda: drawn(rf.plot.decision_boundary, fit),
        "convergence": lambda: drawn(rf.plot.convergence, fit),
        "html": lambda: rf.report(fit, folder / "report.html", sections=["summary", "table 1"]),
        "docx": lambda: rf.report(fit, folder / "report.docx", sections=["summary", "table 1"]),
    }


def formula_calls(formula, data, options):
    """The analyses that start from a formula, each with those of the options that it takes."""

    def run(analysis, formula, plot, **own):
        taken = inspect.signature(analysis).parameters
        result = analysis(formula, data, **own, **{name: value for name, value in options.items() if name in taken})
        return f"{text_of(result)} {drawn(plot, result)}"

    classes = "kind ~ v + " + formula.partition("~")[2]
    return {
        "path": lambda: run(rf.penalty_path, formula, rf.plot.path, folds=2, penalties=[0.05, 0.005]),
        "screen": lambda: run(rf.screen, formula, rf.plot.volcano, exposures=["g", "time"]),
        "multiclass": lambda: run(
            rf.multiclass, classes, lambda model, ax: rf.plot.decision_boundary(model, "u", "v", ax=ax)
        ),
    }


def answered(every):
    """The names of the calls that give a result. The rest must be refused in a sentence."""
    names = set()
    for name, call in every.items():
        try:
            assert not re.search(r"\bnan\b", text_of(call())), name
            names.add(name)
        except rf.RiskFactorsError as error:
            assert len(str(error).split()) > 5, name
    return names


def wrong_words(fit, text):
    text = re.sub(r"(?s)## Prediction.*?\n## ", "", text)  # its intervals are of accuracy, which any fit can have
    banned = [r"\bnan\b"]
    if fit.scale.name != "odds ratio":
        banned += ["[Oo]dds", r"\bORs?\b", r"\b[Cc]ontrols\b(?! in ')"]
    if fit.scale.name not in ("odds ratio", "hazard ratio"):
        banned += ["rare outcome"]
    if not fit.outcome.is_binary:
        banned += [r"\b[Cc]ases\b", r"\b[Cc]ontrols\b"]
    if fit.options.is_penalised:
        banned += ["Wald", "95%", r"\bp [=<]", r"\bCI\b"]
    if fit.model.is_linear and fit.inference.has_likelihood:
        banned += ["Wald", "ikelihood-ratio"]
    return [text[max(m.start() - 40, 0) : m.end() + 30] for word in banned if (m := re.search(word, text))]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("family", FAMILIES)
def test_every_analysis_answers_in_the_familys_words_or_refuses(data, family, tmp_path):
    fit, _, _ = drawn_at_random(data, family)
    for name, call in calls(fit, tmp_path).items():
        try:
            text = text_of(call())
        except rf.RiskFactorsError:
            assert name not in ("print", "summary", "describe", "crude", "forest", "table", "load", "report")
        else:
            assert not wrong_words(fit, text), name


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("family", ["logistic", "conditional", "multinomial"])
def test_prediction_selection_and_every_format_answer_or_refuse(data, family, tmp_path):
    fit, formula, options = drawn_at_random(data, family)
    names = answered(further_calls(fit, data, tmp_path) | formula_calls(formula, data, options))
    assert names >= {"convergence", "html", "docx", "screen"}
    assert ("evaluate" in names) == (fit.outcome.is_binary and not fit.options.strata)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["partitioned", "loaded"])
def test_a_fit_without_its_rows_at_hand_answers_or_refuses(data, kind, tmp_path):
    with dask.config.set(scheduler="synchronous"):
        rows = dd.from_pandas(data, npartitions=2) if kind == "partitioned" else data
        fit = rf.fit("y ~ d + a + u", rows)
        every = formula_calls(fit.formula, rows, {})
        if kind == "loaded":
            fit, every = calls(fit, tmp_path)["load"](), {}
        names = answered(every | calls(fit, tmp_path) | further_calls(fit, data, tmp_path))
    assert names >= {"print", "summary", "forest", "table", "report", "html", "docx", "new data"}


def test_a_linear_trend_and_curve_use_t(data):
    few = data.head(25)
    expected = smf.ols("z ~ u + n", few).fit()
    fit = rf.fit("z ~ u + C(n)", few, family="gaussian")
    close(rf.trend(fit, "n"), [expected.params.n, *expected.conf_int().loc["n"], expected.pvalues.n])
    result = rf.dose_response(fit.refit("z ~ u + n"), "u", 50)
    value, *found = result.curve.iloc[-1]
    close(found, (value - 50) * np.array([expected.params.u, *expected.conf_int().loc["u"]]))
    assert result.test_name == "F test"


@pytest.mark.parametrize(
    ("link", "transform"),
    [("log", np.log), ("identity", float), ("probit", ndtri), ("cloglog", lambda p: np.log(-np.log1p(-p)))],
)
def test_crude_effects_keep_the_link(data, link, transform):
    fit = rf.fit("rare ~ d + u", data, link=link)
    unexposed, exposed = map(transform, data.groupby("d").rare.mean())
    expected = np.exp(exposed - unexposed) if link in ("log", "cloglog") else exposed - unexposed
    close(rf.crude_and_adjusted(fit).crude[0], expected, 1e-5)


def test_crude_effects_of_counts_and_levels(data):
    means, cells = data.groupby("d").k.mean(), data.groupby(["kind", "d"]).size()
    counts = rf.fit("k ~ d + u", data, family="negative_binomial")
    close(rf.crude_and_adjusted(counts).crude[0], means[1] / means[0], 1e-5)
    kinds = rf.fit("kind ~ d + u", data, family="multinomial")
    close(rf.crude_and_adjusted(kinds).crude[0], cells["b", 1] * cells["a", 0] / (cells["b", 0] * cells["a", 1]), 1e-5)
    assert rf.describe(kinds).attrs["groups"] == data.kind.value_counts().to_dict()
    curve = rf.dose_response(kinds, "u", 50, at={"kind": "c"}).curve.iloc[-1]
    slope = sm.MNLogit(data.kind, sm.add_constant(data[["d", "u"]])).fit(disp=0).params.loc["u"].iloc[1]
    close(curve.odds_ratio, np.exp(slope * (curve.value - 50)), 1e-5)


def test_rates_count_events_and_time_rather_than_rows():
    doctors = rf.dataset("doctors")
    fit = rf.fit("deaths ~ smoker", doctors, family="poisson", offset="np.log(person_years)")
    assert ("Yes", "630", "142,247", "4.43") in [row.texts for row in rf.table(fit, "table 1").rows]
    assert "people" not in str(fit)
    left, error = 101 / 39_220 * 181_467 / 731, np.sqrt(1 / 101 - 1 / 731)
    close(list(rf.attributable_fraction(fit, "smoker"))[:3], 1 - left * np.exp(1.959964 * error * np.array([0, 1, -1])))
    fit = fit.refit("deaths ~ smoker + age")
    expected = oracle(fit.formula, doctors, sm.families.Poisson(), offset=np.log(doctors.person_years))
    close(rf.diagnose(fit).goodness_of_fit[:2], [expected.pearson_chi2, 4])


def test_measures_are_refused_on_scales_where_they_mean_nothing(data):
    linear, ordinal = rf.fit("z ~ d + b", data, family="gaussian"), rf.fit("grade ~ d + b", data, family="ordinal")
    with pytest.raises(rf.RiskFactorsError, match="difference"):
        rf.e_value(linear.effect("d", 1, 0))
    with pytest.raises(rf.RiskFactorsError, match="compare risks"):
        rf.interaction(ordinal, "d", "b").reri  # noqa: B018
    with pytest.raises(rf.RiskFactorsError, match="shrunken"):
        rf.attributable_fraction(rf.fit("y ~ d + u", data, l1=0.01), "d")


def test_a_penalised_fit_on_the_boundary_is_refused(data):
    with pytest.raises(rf.RiskFactorsError, match="dispersion is 0"):
        fitted(data, "negative_binomial", "grouped", "lasso", "u + I(v > 4)")
