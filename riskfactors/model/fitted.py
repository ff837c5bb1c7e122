"""The Fit: one class for every model."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from riskfactors.algebra import product
from riskfactors.arrays import Floats
from riskfactors.design.encoding import Encoding, Term
from riskfactors.design.flow import Flow
from riskfactors.design.notes import Note
from riskfactors.design.outcome import Outcome
from riskfactors.design.study import Design
from riskfactors.design.variables import Variable, find_variables
from riskfactors.errors import RiskFactorsError, require_choice
from riskfactors.likelihood.base import Likelihood, Objective
from riskfactors.model import degrees_of_freedom, effects, hypotheses, inference, prediction
from riskfactors.model.choices import Choice, still_made
from riskfactors.model.models import MODELS, ODDS_RATIO, Model, model_for
from riskfactors.model.options import Options
from riskfactors.model.printing import Printable
from riskfactors.model.results import Estimate, Scale, Summary, Test
from riskfactors.model.sandwich import Sandwich, Support
from riskfactors.model.sparseness import sparse_note, sparse_terms
from riskfactors.solvers.newton import Optimum

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Workings:
    """The parts of a Fit that hold subjects' data, and are never saved."""

    design: Design
    likelihood: Likelihood
    objective: Objective
    """What was maximised: the likelihood, with any penalty."""
    optimum: Optimum
    choices: tuple[Choice, ...] = ()
    """The searches, in order, that chose the terms or the penalty on these rows."""
    support: Support | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Printable):
    """A fitted model, with the design of its study. Make one with `rf.fit` or `rf.load`."""

    formula: str
    options: Options
    outcome: Outcome
    encoding: Encoding
    flow: Flow
    method: str
    theta: Floats
    """The parameters on the solver's scale. The coefficients are `basis @ theta`."""
    covariance: Floats
    sandwich: Sandwich | None
    """None where the covariance is the model's own."""
    basis: Floats
    llf: float
    """The log-likelihood at the estimates, without any penalty. NaN under sampling weights."""
    units: int
    """The number of independent units: clusters, matched sets or people."""
    parameters: float
    """How many were estimated, as AIC counts them; under a penalty, the effective number."""
    dispersion: float | None
    """α in Var = μ + αμ² for a negative binomial model; the residual variance for a linear one; and φ in Var = φμ for
    overdispersed Poisson counts fitted by Firth's method."""
    raised: tuple[Note, ...]
    labels: dict[str, str]
    kept: Workings | None = None
    memo: dict[str, Any] = field(default_factory=dict)
    """Plain-data results that needed the rows. They are saved, so that a loaded model can still give them."""

    @property
    def has_data(self) -> bool:
        return self.kept is not None

    @property
    def workings(self) -> Workings:
        if self.kept is None:
            raise RiskFactorsError(
                "This needs the study's rows, which a saved model does not hold. Fit the model again."
            )
        return self.kept

    @property
    def design(self) -> Design:
        return self.workings.design

    def remember(self, key: str, compute: Callable[[], T]) -> T:
        if key not in self.memo:
            self.memo[key] = compute()
        return self.memo[key]

    @property
    def model(self) -> Model:
        return model_for(self.options, self.outcome)

    @property
    def title(self) -> str:
        return self.model.title

    @property
    def scale(self) -> Scale:
        return self.model.scale

    @property
    def has_likelihood(self) -> bool:
        """Whether likelihood-ratio tests and profile limits are valid."""
        return self.sandwich is None and not self.options.is_penalised

    @property
    def inflation(self) -> float:
        """What likelihood-ratio statistics are divided by: 1, but for a quasi-likelihood."""
        return (self.dispersion or 1.0) if self.options.family == "poisson" else 1.0

    def require_errors(self, wanted: str) -> None:
        if self.options.is_penalised:
            raise RiskFactorsError(f"{wanted} are not valid for shrunken estimates. Fit without l1= and l2= for them.")

    def require_likelihood(self, wanted: str) -> None:
        self.require_errors(wanted)
        if self.sandwich and self.sandwich.is_automatic:
            raise RiskFactorsError(
                f"{wanted} need a true likelihood, and this model's own variance is wrong for these data. "
                "Use Wald intervals and tests, or insist on that variance with robust=False."
            )
        if self.sandwich:
            raise RiskFactorsError(
                f"{wanted} need a true likelihood, which a fit with {self.sandwich.cause}= does not have. "
                "Use Wald intervals and wald_tests()."
            )

    @property
    def df_resid(self) -> int | None:
        """The degrees of freedom of a linear model's t and F tests; None for any other model."""
        if self.options.family != "gaussian":
            return None
        return self.units - 1 if self.options.cluster else self.nobs - round(self.parameters)

    @property
    def history(self) -> tuple[float, ...]:
        """What the solver maximised, at each iteration."""
        return self.workings.optimum.history

    @property
    def interval(self) -> str:
        """The kind of interval that coefficients get by default, and effects too unless they are sparse."""
        return "profile" if self.method == "firth" else "wald"

    @property
    def sparse_terms(self) -> list[Term]:
        return sparse_terms(self)

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """What the analyst must know. Checks that cost a pass over the rows are made on first use."""
        if not self.has_data:
            return self.raised
        return self.raised + self.design.code_notes() + sparse_note(self) + degrees_of_freedom.lone_note(self)

    @property
    def caveat(self) -> str | None:
        """What must be said beside predicted risks."""
        return prediction.CAVEAT if self.model is MODELS["binomial", "logit"] else None

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return find_variables(self.encoding)

    @property
    def terms(self) -> list[str]:
        return [term.name for term in self.encoding.terms]

    @property
    def nobs(self) -> int:
        """The people analysed."""
        return self.flow.analysed.people

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.llf

    @property
    def bic(self) -> float:
        return float(np.log(self.nobs) * self.parameters - 2 * self.llf)

    @property
    def _shown(self) -> slice:
        """The coefficients that `params` holds. An ordinal model's intercept is one of its thresholds."""
        return slice(int(self.outcome.kind == "ordinal"), None)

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
        return self._by_coefficient(self.basis[self._shown] @ self.theta)

    @property
    def bse(self) -> Any:
        """Standard errors."""
        return self._by_coefficient(inference.standard_errors(self, self.basis[self._shown]))

    @property
    def pvalues(self) -> Any:
        """Wald p-values; for Firth's method, those of penalised likelihood-ratio tests."""
        return self._by_coefficient(inference.p_values(self, self._each_coefficient, "wald"))

    @property
    def thresholds(self) -> pd.Series:
        """An ordinal model's cut points: the log odds of a level or lower is its threshold minus the predictor."""
        if self.outcome.kind != "ordinal":
            raise RiskFactorsError('Only a fit with family="ordinal" has thresholds. See params.')
        cuts = np.append(0, self.theta[self.encoding.width :]) - self.basis[0] @ self.theta
        return pd.Series(cuts, [f"{low}|{high}" for low, high in pairwise(self.outcome.levels)])

    def cov_params(self) -> pd.DataFrame:
        basis = self.basis[self._shown]
        covariance = product(basis, product(basis, self.covariance).T)
        if self.sandwich:
            unknown = degrees_of_freedom.of_each(self, basis) == 0
            covariance[unknown] = covariance[:, unknown] = np.nan
        return pd.DataFrame(covariance, self._index.view(), self._index.view())

    def conf_int(self, alpha: float = 0.05, interval: str | None = None) -> pd.DataFrame:
        """Confidence limits of the coefficients. `interval` is "wald" or "profile"."""
        if interval is None and self.method != "firth":
            interval = "wald"
        limits = inference.limits(self, self._each_coefficient, alpha, interval)
        return pd.DataFrame(limits, self._index.view(), ["ci_low", "ci_high"])

    def summary(self, alpha: float = 0.05, interval: str | None = None) -> Summary:
        """The coefficients, as statsmodels would show them."""
        params, bse, pvalues = (each.to_numpy().ravel("F") for each in (self.params, self.bse, self.pvalues))
        columns = {"coefficient": params, "std_error": bse, "statistic": params / bse, "p_value": pvalues}
        table = pd.concat([pd.DataFrame(columns, self._index), self.conf_int(alpha, interval)], axis=1)
        return Summary(self, table, alpha, interval or self.interval)

    def effects(
        self, alpha: float = 0.05, interval: str | None = None, per: Mapping[str, float] | None = None
    ) -> pd.DataFrame:
        """A row for each level and each numeric variable, with the effect named for what it is."""
        return effects.tidy_effects(self, alpha, interval, per)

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
        return effects.single_effect(self, variable, value, baseline, at or {}, alpha, interval, outcome)

    def odds_ratios(
        self, alpha: float = 0.05, interval: str | None = None, per: Mapping[str, float] | None = None
    ) -> pd.DataFrame:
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
        if self.scale.name != ODDS_RATIO.name:
            raise RiskFactorsError(
                f"This model gives a {self.scale.name}, not an odds ratio. Use effects() or effect()."
            )

    def wald_tests(self) -> pd.DataFrame:
        """A Wald test of each term, together with the terms that contain it."""
        self.require_errors("Wald tests")
        return hypotheses.term_tests(self, hypotheses.wald)

    def lr_tests(self) -> pd.DataFrame:
        """A likelihood-ratio test of each term, together with the terms that contain it.

        Where the fit took robust standard errors unasked, the tests are Wald's, and `attrs["notes"]` says so.
        """
        if self.sandwich and self.sandwich.is_automatic:
            tests = self.wald_tests()
            tests.attrs["notes"] = [hypotheses.FELL_TO_WALD]
            return tests
        return hypotheses.term_tests(self, hypotheses.likelihood_ratio)

    def wald_test(self, constraint: str) -> Test:
        """Test linear constraints on the coefficients, such as "smoke = hypertension"."""
        return hypotheses.constraint_test(self, constraint)

    def predict(self, data: Any = None, prevalence: float | None = None) -> Any:
        """Fitted risks or means; for an outcome with several levels, a DataFrame of each one's chance.

        Risks from a case-control sample are absolute only if the `prevalence` is given.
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

        `". ~ . + age"` adds a term to this model, and `". ~ . - age"` takes one out.
        """
        from riskfactors.model.fitting import callers_scope, refit, updated

        for name in changes:
            require_choice("argument", name, [option.name for option in fields(Options)])
        source, caller = self.design.source, callers_scope()
        # The old model keeps the constants and functions that it was fitted with. A new one takes today's.
        stored = {name.removesuffix("()"): value for name, value in source.scope.names.items()}
        is_new = formula is not None and not re.search(r"~\s*\.", str(formula))
        names = {**stored, **caller.names} if is_new else {**caller.names, **stored}
        parsed = updated(self.design.formula, self.formula if formula is None else formula)
        options = replace(self.options, **changes)
        new = refit(self, parsed, options, replace(source, scope=replace(caller, names=names)))
        same_terms = set(new.terms) == set(self.terms)
        same_penalty = (options.l1, options.l2) == (self.options.l1, self.options.l2)
        choices = still_made(self.workings.choices, same_terms, same_penalty)
        # Terms that were edited with a dot still owe something to the choice, though it cannot be repeated.
        is_heir = choices or (not is_new and not self.options.is_penalised)
        notes = [note for note in self.raised if note.topic == "selection"] if is_heir else []
        return replace(new, raised=(*new.raised, *notes), kept=replace(new.workings, choices=choices))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON that holds no subject's row. `rf.load` reads it."""
        from riskfactors.model.saving import save

        save(self, path)
