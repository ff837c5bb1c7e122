"""How well a binary model predicts: discrimination, calibration, and classification at a threshold."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.analysis.optimism import Resampler, Rule
from riskfactors.analysis.scored import Scored
from riskfactors.design import formula as formulas
from riskfactors.design.building import data_notes
from riskfactors.design.expressions import Expression, Scope, bind
from riskfactors.design.factors import learn_factor
from riskfactors.design.flow import Count
from riskfactors.design.levels import positions
from riskfactors.design.plan import Source, open_source
from riskfactors.design.sample import Sample, draw_sample
from riskfactors.errors import RiskFactorsError, listing, require_choice
from riskfactors.model.fitted import Fit
from riskfactors.model.printing import Printable
from riskfactors.model.results import Estimate

_MOST_REFITS = 10_000
_UNBOUNDED = ["calibration_slope", "calibration_intercept"]
_WITHOUT_COLUMN = {
    "freq_weights": "each row counts as one person",
    "sampling_weights": "they are not weighted",
    "cluster": "the limits take their rows as independent",
}


def _measure(name: str) -> Any:
    return property(lambda self: float(self.measures.value[name]))


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Printable):
    """A model's performance. The named measures are corrected for optimism if that was asked for."""

    layout = "evaluation"

    fit: Fit
    auc: Estimate
    measures: pd.DataFrame
    """By measure: value, ci_low and ci_high, and after a correction, apparent and optimism."""
    threshold: float
    """A risk at or above it is classed as a case."""
    chosen_by: str | None
    roc: pd.DataFrame
    precision_recall: pd.DataFrame
    calibration: pd.DataFrame
    new_data: bool
    correction: str | None
    """How optimism was estimated, in words."""
    people: Count
    prevalence: float | None
    alpha: float
    notes: tuple[str, ...]

    average_precision = _measure("average_precision")
    brier = _measure("brier")
    calibration_slope = _measure("calibration_slope")
    calibration_intercept = _measure("calibration_intercept")
    sensitivity = _measure("sensitivity")
    specificity = _measure("specificity")
    ppv = _measure("ppv")
    npv = _measure("npv")


def evaluate(
    fit: Fit,
    data: Any = None,
    threshold: float | str | None = None,
    *,
    costs: tuple[float, float] | None = None,
    prevalence: float | None = None,
    optimism: str | None = None,
    resamples: int | None = None,
    folds: int | None = None,
    seed: int = 0,
    alpha: float = 0.05,
) -> Evaluation:
    """Measure how well a binary model predicts, on its own rows or on new `data`.

    threshold: the risk from which someone is classed as a case (0.5 by default), or "youden".
    costs: those of (a false positive, a false negative). They set the threshold with the least expected cost.
    prevalence: the population's share of cases. Risks are moved to it, and people weighted to it.
    optimism: "bootstrap" (200 `resamples`) or "cv" (10 `folds`), to correct the measures for overfitting.
    """
    require_risks(fit)
    rule, chosen_by = _threshold_rule(threshold, costs)
    refits = _refits(optimism, resamples, folds, seed, data)
    sample, risk, notes = _own_rows(fit, prevalence) if data is None else _new_rows(fit, data, prevalence)
    scored = Scored.of(sample, risk, prevalence)
    cut = rule(scored)
    measures, correction = scored.measures(scored.risk >= cut, alpha), None
    if optimism:
        resampler = Resampler(fit, scored, rule, seed)
        if optimism == "bootstrap":
            corrected, correction = _lowered(measures, resampler.bootstrap(refits)), f"{refits:,} bootstrap resamples"
        else:
            corrected, correction = resampler.cross_validate(refits, alpha), f"{refits:,}-fold cross-validation"
        measures = corrected.assign(apparent=measures.value, optimism=measures.value - corrected.value)
        notes += _correction_notes(resampler.failures, refits)
    elif data is None:
        notes.append(
            "These figures are apparent: they come from the people the model was fitted to, so they flatter it. "
            'Correct them with optimism="bootstrap" or "cv", or give new data.'
        )
    elif threshold == "youden":
        notes.append("The threshold was chosen on these data, which flatters the sensitivity and specificity.")
    if prevalence is None and not fit.options.sampling_weights:
        notes.append(
            "If cases and controls were sampled separately, the risks, threshold, predictive values, precision and "
            "Brier score hold only at this study's share of cases. Give the population's prevalence to correct them."
        )
    if np.isnan(measures.value["calibration_slope"]):
        notes.append("There is no calibration slope: the risks are all equal, or part cases from controls exactly.")
    value, low, high = measures.loc["auc"].iloc[:3].tolist()
    roc, precision_recall = scored.curves()
    return Evaluation(
        fit=fit,
        auc=Estimate(value, low, high, np.nan if optimism else scored.auc(alpha).p_value),
        measures=measures,
        threshold=cut,
        chosen_by=chosen_by,
        roc=roc,
        precision_recall=precision_recall,
        calibration=scored.calibration(min(max(sample.flow.analysed.people // 20, 2), 10), alpha),
        new_data=data is not None,
        correction=correction,
        people=sample.flow.analysed,
        prevalence=prevalence,
        alpha=alpha,
        notes=tuple(notes),
    )


def require_risks(fit: Any) -> None:
    """Refuse all but an unmatched fit of a binary outcome."""
    if not isinstance(fit, Fit):
        raise RiskFactorsError(f"This takes the result of rf.fit, not a {type(fit).__name__}.")
    if fit.options.strata:
        raise RiskFactorsError(
            "A matched study gives no absolute risk to evaluate: each set's own baseline is conditioned away. "
            "Use an unmatched sample to build a prediction model."
        )
    if not fit.outcome.is_binary:
        raise RiskFactorsError(
            f"Risks are evaluated against cases and controls, and this model of '{fit.outcome.name}' is not binomial. "
            'Fit a two-valued outcome with family="binomial".'
        )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _threshold_rule(threshold: Any, costs: Any) -> tuple[Rule, str | None]:
    if costs is not None:
        if threshold is not None:
            raise RiskFactorsError("costs= sets the threshold. Give it or threshold=, not both.")
        pair = isinstance(costs, tuple | list) and len(costs) == 2
        if not pair or not all(_is_number(cost) and 0 < cost < np.inf for cost in costs):
            raise RiskFactorsError(
                f"costs={costs!r} must be two positive numbers: a false positive's, then a false negative's."
            )
        words = f"costs of {costs[0]:g} for a false positive and {costs[1]:g} for a false negative"
        return lambda _: costs[0] / (costs[0] + costs[1]), words
    if isinstance(threshold, str) and threshold == "youden":
        return Scored.youden, "Youden's index"
    if threshold is not None and not (_is_number(threshold) and 0 <= threshold <= 1):
        raise RiskFactorsError(f'threshold={threshold!r} must be a risk from 0 to 1, or "youden".')
    return lambda _: 0.5 if threshold is None else float(threshold), None


def _refits(optimism: str | None, resamples: Any, folds: Any, seed: Any, data: Any) -> int:
    if optimism is not None:
        require_choice("optimism", optimism, ("bootstrap", "cv"))
        if data is not None:
            raise RiskFactorsError("New data need no correction for optimism. Leave out the data or optimism=.")
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise RiskFactorsError(f"seed={seed!r} must be a whole number, 0 or more.")
    for name, given, method in (("resamples", resamples, "bootstrap"), ("folds", folds, "cv")):
        if given is not None and optimism != method:
            raise RiskFactorsError(f'{name}= applies to optimism="{method}". Ask for that, or leave it out.')
        if given is not None and not (isinstance(given, Integral) and 2 <= int(given) <= _MOST_REFITS):
            raise RiskFactorsError(f"{name}={given!r} must be a whole number from 2 to {_MOST_REFITS:,}.")
    return int(resamples or folds or (200 if optimism == "bootstrap" else 10))


def _own_rows(fit: Fit, prevalence: float | None) -> tuple[Sample, Any, list[str]]:
    if not fit.has_data:
        raise RiskFactorsError("A saved model holds no rows. Give it some to be judged on: rf.evaluate(model, data).")
    sample = fit.design.sample
    return sample, fit.predict(None, prevalence).to_numpy()[sample.rows], []


def _new_rows(fit: Fit, data: Any, prevalence: float | None) -> tuple[Sample, Any, list[str]]:
    """The complete rows of new data, under the fit's coding of the outcome and with its weights and clusters."""
    source, known = open_source(data, fit.design.source.scope if fit.has_data else Scope()), fit.outcome
    outcomes = [bind(code, source.all_names, source.scope) for code in formulas.parse(fit.formula).outcome]
    named = {option: getattr(fit.options, option) for option in _WITHOUT_COLUMN}
    absent: dict[str, Any] = {option: None for option, name in named.items() if name and name not in source.names}
    plan = replace(fit.options, case=None if known.grouped else known.levels[1], **absent)
    needed = list(fit.encoding.column_levels)
    sample = draw_sample(source, plan, outcomes, needed)
    if positions(sample.outcome.levels, known.levels) != [0, 1]:
        raise RiskFactorsError(
            f"'{known.name}' holds {listing(sample.outcome.levels)} in the new data, but held {listing(known.levels)} "
            "when the model was fitted. Code it the same way."
        )
    if not known.grouped and not outcomes[0].bare_column:
        _refuse_moving_outcome(outcomes[0], source, sample)
    notes = [str(note) for note in data_notes(source, sample, needed)]
    notes += [f"The new data have no '{named[option]}', so {_WITHOUT_COLUMN[option]}." for option in absent]
    return sample, fit.predict(source.frame.iloc[sample.rows], prevalence).to_numpy(), notes


def _refuse_moving_outcome(outcome: Expression, source: Source, sample: Sample) -> None:
    columns = {name: sample.take(source.column(name)) for name in outcome.columns}
    factor, _ = learn_factor(outcome, columns, sample.counts, {}, {})
    if factor.state or not factor.by_row:
        raise RiskFactorsError(
            f"The outcome '{outcome.name}' depends on all the rows at once, so it would mean something else in new "
            "data. Write its cut point as a number."
        )


def _lowered(measures: pd.DataFrame, excess: pd.Series) -> pd.DataFrame:
    """The limits move with the estimate (Noma et al. 2021).

    A share that moves away from 0 or 1 grows less certain, so its limits also cover the same move in log odds.
    """
    from scipy.special import expit, logit

    moved = measures.sub(excess, axis=0)
    bounded = moved.index.difference(_UNBOUNDED)
    moved.loc[bounded] = moved.loc[bounded].clip(0, 1)
    with np.errstate(invalid="ignore"):
        shift = logit(moved.value[bounded]) - logit(measures.value[bounded])
        other = expit(logit(measures.loc[bounded]).add(shift.where(np.isfinite(shift), 0), axis=0))
    moved.loc[bounded, "ci_low"] = np.minimum(moved.ci_low[bounded], other.ci_low)
    moved.loc[bounded, "ci_high"] = np.maximum(moved.ci_high[bounded], other.ci_high)
    return moved


def _correction_notes(failures: list[str], refits: int) -> list[str]:
    notes = [
        "The correction refits this formula with the same options. It does not allow for any choice of terms or of "
        "penalty that was made on these data. The curves and the calibration table are apparent."
    ]
    if failures:
        notes.append(
            f"{len(failures):,} of {refits:,} refits could not be used, so the correction may be too small. "
            f"The first said: {failures[0]}"
        )
    return notes
