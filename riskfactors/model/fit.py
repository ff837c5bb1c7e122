"""The Fit: one class for every model, with the methods that users call."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from riskfactors.arrays import Floats
from riskfactors.data.names import match_column
from riskfactors.design.building import build_design
from riskfactors.design.copies import OnDemand
from riskfactors.design.design import Design
from riskfactors.document.printing import Printable
from riskfactors.formula.terms import Formula
from riskfactors.inference.estimates import ODDS_RATIO, Estimate, Test, TestKind
from riskfactors.inference.pooled import Pooled
from riskfactors.messages.disclosure import obey, rule_of
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.notes import Note
from riskfactors.messages.parts import Name, Option
from riskfactors.model import hypotheses, prediction
from riskfactors.model.centres.options import allowing_for_centres
from riskfactors.model.effects import records as effects
from riskfactors.model.effects.comparisons import Comparison
from riskfactors.model.effects.contrasts import find_variable
from riskfactors.model.effects.steps import Per
from riskfactors.model.estimation.from_design import estimate_model
from riskfactors.model.exact_notes import exact_notes, obstacle_notes
from riskfactors.model.fit_notes import all_notes
from riskfactors.model.fitted import Fitted
from riskfactors.model.frames import with_notes
from riskfactors.model.frequency_matching import refuse_matched_on
from riskfactors.model.options import Options
from riskfactors.model.pooled.pooling import copies_of, estimate_imputed
from riskfactors.model.pooled.results import Imputation
from riskfactors.model.refitting import callers_scope, refit_as_asked
from riskfactors.study.source import Source

_FELL_TO_WALD = (
    "The model's own variance is wrong for these data, so the tests are Wald's, with robust standard errors."
)
_POOLED_TESTS = "A pooled fit has no likelihood, so the tests are Wald's, pooled over the copies (D1)."


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Fitted, Printable):
    """A fitted model, with the design of its study. Make one with `rf.fit` or `rf.load`."""

    def __post_init__(self) -> None:
        """A fit's rule is in its options, so it takes none from the call."""

    @classmethod
    def of(cls, fitted: Fitted) -> "Fit":
        return cls(**{each.name: getattr(fitted, each.name) for each in fields(Fitted)})

    @property
    def notes(self) -> tuple[Note, ...]:
        """What the analyst must know. Checks that cost a pass over the rows are made on first use."""
        notes = all_notes(self)
        return notes + tuple(note for note in self._unclustered_notes if note not in notes)

    @cached_property
    def _copies(self) -> Sequence["Fit"]:
        fits = copies_of(self)
        return OnDemand(len(fits), partial(_copy_as_fit, fits))

    @property
    def copies(self) -> Sequence["Fit"]:
        """The fits of the completed copies, each made when it is asked for. Without imputation, just this fit."""
        return (self,) if self.imputed is None else self._copies

    @property
    def imputation(self) -> Imputation | None:
        """The completed tables, the fractions of missing information and the chains. None if nothing was pooled."""
        return Imputation(self, self.inference, self._index) if isinstance(self.inference, Pooled) else None

    @cached_property
    def _unclustered_notes(self) -> tuple[Note, ...]:
        options, analysed = self.options, self.flow.analysed
        if options.id is None or options.strata or options.cluster:
            return ()
        if self.random and match_column(options.id, [self.random.column]):
            return ()
        if analysed.individuals is None:  # partitions were not regrouped to count them
            repeats = self.has_data and self.design.source.repeats(options.id)
        else:
            repeats = analysed.individuals < analysed.rows
        template = (
            "Some people have several rows with the same {}, and this fit takes their rows as independent, which "
            "usually overstates the evidence. Without a penalty or {}, rf.fit clusters on it."
        )
        return (Note("clustering", template, Name(options.id), Option("robust", False)),) if repeats else ()

    @property
    def _shown(self) -> slice:
        """The coefficients that `params` holds. An ordinal model's intercept is one of its thresholds.

        An exact fit's is conditioned away.
        """
        is_conditioned = self.method == "exact" and self.encoding.intercept
        return slice(int(self.outcome.kind == "ordinal" or is_conditioned), None)

    @cached_property
    def _index(self) -> pd.Index:
        names = pd.Index(self.encoding.names[self._shown], dtype=object)
        if self.outcome.kind != "nominal":
            return names
        return pd.MultiIndex.from_product([self.outcome.levels[1:], names], names=["outcome", None])

    @property
    def _each_coefficient(self) -> Floats:
        return np.eye(len(self.basis))[self._shown]

    def _by_coefficient(self, values: Floats) -> Any:
        """A Series; for a multinomial model, a DataFrame with a column for each level after the reference."""
        if self.outcome.kind != "nominal":
            return pd.Series(values, self._index.view(), copy=False)
        return pd.DataFrame(values.reshape(-1, self.encoding.width).T, self.encoding.names, self.outcome.levels[1:])

    @property
    def params(self) -> Any:
        if not self.inference.has_covariance:
            return self._by_coefficient(self.inference.values(self._each_coefficient))
        return self._by_coefficient(self.basis[self._shown] @ self.theta)

    @property
    def bse(self) -> Any:
        """Standard errors."""
        return self._by_coefficient(self.inference.standard_errors(self._each_coefficient))

    @property
    def pvalues(self) -> Any:
        """Wald p-values; for Firth's method, those of penalised likelihood-ratio tests; for an exact fit, exact."""
        return self._by_coefficient(self.inference.p_values(self._each_coefficient, self.inference.quickest_interval()))

    @property
    def thresholds(self) -> pd.Series:
        """An ordinal model's cut points: the log odds of a level or lower is its threshold minus the predictor."""
        if self.outcome.kind != "ordinal":
            raise RiskFactorsError("Only a fit with {} has thresholds. See params.", Option("family", "ordinal"))
        cuts = np.append(0, self.theta[self.encoding.width :]) - self.basis[0] @ self.theta
        return pd.Series(cuts, [f"{low}|{high}" for low, high in pairwise(self.outcome.levels)])

    def cov_params(self) -> pd.DataFrame:
        """The covariance of the coefficients."""
        covariance = self.inference.covariance(self._each_coefficient)
        return with_notes(pd.DataFrame(covariance, self._index.view(), self._index.view()), self.notes)

    def conf_int(self, alpha: float = 0.05, interval: str | None = None) -> pd.DataFrame:
        """Confidence limits of the coefficients. `interval` is "wald" or "profile"; for an exact fit, "mid-p"."""
        if interval is None and self.inference.default_interval == "wald":
            interval = "wald"  # a sparse variable's coefficients stay as in statsmodels
        limits = self.inference.limits(self._each_coefficient, alpha, interval)
        notes = list(self.notes)
        if self.method == "exact":
            notes += exact_notes(zip(self._index, self.inference.estimates(self._each_coefficient, alpha, interval)))
        return with_notes(pd.DataFrame(limits, self._index.view(), ["ci_low", "ci_high"]), notes)

    def summary(self, alpha: float = 0.05, interval: str | None = None) -> "Summary":
        """The coefficients, as statsmodels would show them. An exact fit's have no standard error or statistic."""
        if self.method == "exact":
            limits = self.conf_int(alpha, interval)
            found = self.inference.estimates(self._each_coefficient, alpha, interval)
            table = limits.assign(coefficient=self.params, p_value=[each.p_value for each in found])
            table = table[["coefficient", "p_value", "ci_low", "ci_high"]]
            return Summary(self, with_notes(table, limits.attrs["notes"]), alpha, interval or "exact")
        params, bse, pvalues = (each.to_numpy().ravel("F") for each in (self.params, self.bse, self.pvalues))
        columns = {"coefficient": params, "std_error": bse, "statistic": params / bse, "p_value": pvalues}
        table = pd.concat([pd.DataFrame(columns, self._index), self.conf_int(alpha, interval)], axis=1)
        return Summary(self, with_notes(table, self.notes), alpha, interval or self.inference.default_interval)

    def effects(self, alpha: float = 0.05, interval: str | None = None, per: Per | None = None) -> pd.DataFrame:
        """A row for each level and each numeric variable, with the effect named for what it is."""
        found = effects.effects_of(self, effects.table_comparisons(self, per), alpha, interval)
        return with_notes(effects.tidy_effects(self, found), [*self.notes, *effects.notes_on(found)])

    def effect(
        self,
        variable: str,
        value: Any,
        baseline: Any,
        at: Mapping[str, Any] | None = None,
        alpha: float = 0.05,
        interval: str | None = None,
        outcome: Any = None,
    ) -> Estimate:
        """The effect of one raw value against another. `at` sets the variables that modify it.

        `outcome` names the level of a multinomial outcome.
        """
        if not isinstance(at, Mapping | None):
            raise RiskFactorsError(
                "{} takes a dict of values of other variables, such as {}.", Option("at"), Option("at", {"age": 50})
            )
        refuse_matched_on(find_variable(self, variable), self.encoding, self.options)
        comparison = Comparison(variable, "contrast", value, baseline, tuple((at or {}).items()), outcome=outcome)
        return effects.single_effect(self, comparison, alpha, interval)

    def odds_ratios(self, alpha: float = 0.05, interval: str | None = None, per: Per | None = None) -> pd.DataFrame:
        """Odds ratios by variable and level, with counts and reference rows. `per={"age": 10}` sets a unit."""
        self._require_odds()
        return self.effects(alpha, interval, per)

    def odds_ratio(
        self,
        variable: str,
        value: Any,
        baseline: Any,
        at: Mapping[str, Any] | None = None,
        alpha: float = 0.05,
        interval: str | None = None,
        outcome: Any = None,
    ) -> Estimate:
        """The odds ratio of one raw value against another, through any transforms and products."""
        self._require_odds()
        return self.effect(variable, value, baseline, at, alpha, interval, outcome)

    def _require_odds(self) -> None:
        if self.scale != ODDS_RATIO:
            raise RiskFactorsError(
                f"This model gives a {self.scale.name}, not an odds ratio. Use effects() or effect()."
            )

    def wald_tests(self) -> pd.DataFrame:
        """A Wald test of each term, together with the terms that contain it."""
        self.inference.require_errors("Wald tests")
        return with_notes(hypotheses.tidy_tests(hypotheses.term_tests(self, self.inference.wald_test)), self.notes)

    def lr_tests(self) -> pd.DataFrame:
        """A likelihood-ratio test of each term, together with the terms that contain it.

        Where the fit took robust standard errors unasked, or is pooled, the tests are Wald's, and `attrs["notes"]`
        says so.
        """
        tests = hypotheses.term_tests(self, self.inference.likelihood_ratio_test)
        fell = any(test.method in (TestKind.WALD, TestKind.WALD_F) for test in tests.values())
        notes = [Note("sandwich", _FELL_TO_WALD)] if fell else []
        notes += [Note("imputation", _POOLED_TESTS)] if self.imputed else []
        return with_notes(hypotheses.tidy_tests(tests), [*notes, *self.notes])

    def exact_tests(self, interval: str | None = None) -> pd.DataFrame:
        """An exact fit's test of each term, together with the terms that contain it.

        Several coefficients have the exact conditional score test, and one has twice its smaller tail.
        `interval="mid-p"` gives mid-p values.
        """
        if self.method != "exact":
            raise RiskFactorsError("Exact tests need a fit with {}. Use lr_tests().", Option("method", "exact"))
        tests = hypotheses.term_tests(self, self.inference.for_interval(interval).test)
        return with_notes(hypotheses.tidy_tests(tests), [*obstacle_notes(tests.items()), *self.notes])

    def wald_test(self, constraint: str) -> Test:
        """Test linear constraints on the coefficients, such as "smoke = hypertension"."""
        return hypotheses.constraint_test(self, constraint)

    def predict(self, data: Any = None, prevalence: float | None = None) -> Any:
        """Fitted risks or means; for an outcome with several levels, a DataFrame of each one's chance.

        Risks from a case-control sample are absolute only if the `prevalence` is given. With a random intercept they
        are for each row's own centre; where that is new, missing or not a column, they are averaged over centres.
        """
        return prediction.predict(self, data, prevalence)

    def predict_interval(self, data: Any = None, prevalence: float | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """Fitted risks or means, with Wald limits taken on the scale of the linear predictor."""
        return prediction.predict_interval(self, data, prevalence, alpha)

    def classify(self, data: Any = None, threshold: float = 0.5, prevalence: float | None = None) -> pd.Series:
        """The case's value where the risk is at least the threshold; of several levels, the likeliest."""
        return prediction.classify(self, data, threshold, prevalence)

    def refit(self, formula: str | None = None, **changes: Any) -> "Fit":
        """Another model with the same design and rows. Any argument of `rf.fit` may be changed.

        `". ~ . + age"` adds a term to this model, and `". ~ . - age"` takes one out. The terms that stay keep
        their knots, cut points and reference, and a model that needed Firth's method keeps that.
        `exclude={"Lag under 2 years": "lag < 2"}` adds to the study's exclusions.
        """
        return refit_as_asked(self, formula, changes, callers_scope())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON that holds no subject's row. `rf.load` reads it."""
        from riskfactors.model.saved import saving

        saving.save(self, path)


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Printable):
    """A fit with its table of coefficients."""

    fit: Fit
    coefficients: pd.DataFrame
    alpha: float
    interval: str


def _copy_as_fit(fits: Sequence[Fitted], number: int) -> Fit:
    return Fit.of(fits[number])


def fit_formula(formula: Formula, source: Source, options: Options, is_refit: bool = False) -> Fit:
    obey(rule_of(options))
    source, options = allowing_for_centres(formula, source, options)
    if options.pooling:
        return Fit.of(estimate_imputed(formula, source, options, is_refit=is_refit))
    return fit_design(build_design(formula, source, options, is_refit), options)


def fit_design(design: Design, options: Options) -> Fit:
    return Fit.of(estimate_model(design, options))


def load(path: str | os.PathLike[str]) -> Fit:
    """Read a model written by `Fit.save`. It predicts and gives its tables; what needs the rows is refused."""
    from riskfactors.model.saved import loading

    fitted = loading.load(path)
    obey(rule := rule_of(fitted.options))
    flow = replace(fitted.flow, design=fitted.options.study_design, disclosure=rule)
    random = fitted.random and replace(fitted.random, min_count=fitted.options.min_count)
    return Fit.of(replace(fitted, flow=flow, random=random))
