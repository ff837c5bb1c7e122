"""The arguments of `rf.fit`. Combinations that make no sense are refused here and nowhere else."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

from riskfactors.data.missing_codes import ALL_COLUMNS, by_column
from riskfactors.data.values.levels import plain
from riskfactors.messages.errors import RiskFactorsError, require_choice
from riskfactors.study.plan import Plan

# Each family's kind of outcome, and its links with the default first.
FAMILIES = {
    "binomial": ("binary", ("logit", "log", "identity", "probit", "cloglog")),
    "gaussian": ("continuous", ("identity",)),
    "poisson": ("count", ("log",)),
    "negative_binomial": ("count", ("log",)),
    "multinomial": ("nominal", ("logit",)),
    "ordinal": ("ordinal", ("logit",)),
}
SOLVERS = ("newton", "gd", "sgd", "cg", "bfgs", "lbfgs")
# What other programs call a model, and how it is asked for here.
_ELSEWHERE: dict[str, dict[tuple[str, ...], str]] = {
    "family": {
        ("logit", "logistic", "binary"): "Logistic regression is the default, so leave out family=.",
        ("probit", "cloglog"): "It is a link of the binomial family, so give it as link=.",
        ("clogit", "conditional"): "For conditional logistic regression, name the matched sets in strata=.",
        ("quasipoisson",): 'For overdispersed counts, use family="poisson" with robust=True, or "negative_binomial".',
        ("quasibinomial",): "Use the default family with robust=True, or with sampling_weights= for a survey.",
        ("cox", "coxph"): 'There are no survival models. For rates, use family="poisson" with offset="log(years)".',
    },
    "method": {("exact",): "Sets named in strata= always get the exact conditional likelihood. Leave out method=."},
}


@dataclass(frozen=True)
class Options(Plan):
    robust: bool | None = None
    family: str = "binomial"
    link: str | None = None
    method: str = "auto"
    solver: str = "newton"
    l1: float = 0.0
    l2: float = 0.0
    unpenalized: Sequence[str] = ()

    @property
    def outcome_kind(self) -> str:
        return FAMILIES[self.family][0]

    @property
    def link_name(self) -> str:
        return self.link or FAMILIES[self.family][1][0]

    @property
    def is_penalised(self) -> bool:
        return bool(self.l1 or self.l2)

    @property
    def sandwich(self) -> str | None:
        """The argument that calls for the sandwich covariance, if one does."""
        return next((name for name in ("sampling_weights", "cluster", "robust") if getattr(self, name)), None)

    def __post_init__(self) -> None:
        for option, known in _ELSEWHERE.items():
            for spellings, remedy in known.items():
                if str(given := getattr(self, option)).lower() in spellings:
                    raise RiskFactorsError(f"{option}={given!r} is not known. {remedy}")
        require_choice("method", self.method, ("auto", "ml", "firth"))
        if not isinstance(self.robust, bool | None):
            raise RiskFactorsError(f"robust={self.robust!r} must be True or False, or left out.")
        names = self.strata if isinstance(self.strata, list | tuple) else [] if self.strata is None else [self.strata]
        if not all(isinstance(name, str) and name for name in names):
            raise RiskFactorsError("strata= takes a column's name, or a list of names. Add the sets to the data.")
        self._set("strata", list(names) if len(names) > 1 else names[0] if names else None)
        if not isinstance(self.offset, str | None):
            raise RiskFactorsError('offset= takes an expression of columns, in quotes: offset="log(years)".')
        for name in ("offset", "freq_weights", "sampling_weights", "cluster"):
            if not isinstance(given := getattr(self, name), str | None) or given == "":
                raise RiskFactorsError(
                    f"{name}= takes a column's name, not a {type(given).__name__}. Add it to the data."
                )
        if self.set_counts is not False and (not isinstance(self.set_counts, str | None) or self.set_counts == ""):
            raise RiskFactorsError("set_counts= takes a column's name, or False if each set stands for itself alone.")
        for name, example in (("reference", '"never"'), ("levels", '["never", "former", "current"]')):
            if not isinstance(given := getattr(self, name), Mapping | None):
                raise RiskFactorsError(f'{name}= takes a dict, such as {name}={{"smoking": {example}}}.')
        for column, order in (self.levels or {}).items():
            if isinstance(order, str | set | Mapping) or not hasattr(order, "__iter__"):
                raise RiskFactorsError(f"The levels of '{column}' must be a list, in order, not {order!r}.")
        self._set("levels", {str(k): [plain(level) for level in order] for k, order in (self.levels or {}).items()})
        self._set("reference", {str(k): plain(level) for k, level in (self.reference or {}).items()})
        self._set("case", None if self.case is None else plain(self.case))
        codes = by_column(self.missing)
        self._set("missing", codes[ALL_COLUMNS] or None if list(codes) == [ALL_COLUMNS] else codes or None)
        self._check_model()
        self._check_combinations()

    def _check_model(self) -> None:
        require_choice("family", self.family, FAMILIES)
        require_choice("link", self.link_name, FAMILIES[self.family][1])
        require_choice("solver", self.solver, SOLVERS)
        for name in ("l1", "l2"):
            if not isinstance(given := getattr(self, name), Real) or given < 0 or not given < 1e100:
                raise RiskFactorsError(f"{name}={given!r} must be a number that is 0 or more, such as 0.01.")
            self._set(name, float(given))
        free = [self.unpenalized] if isinstance(self.unpenalized, str) else self.unpenalized
        if not isinstance(free, Iterable) or not all(isinstance(name, str) for name in free):
            raise RiskFactorsError('unpenalized= takes the names of terms, such as ["exposure", "age"].')
        self._set("unpenalized", tuple(free))

    def _check_combinations(self) -> None:
        penalty, firth, levelled = (
            self.is_penalised,
            self.method == "firth",
            self.outcome_kind in ("nominal", "ordinal"),
        )
        clashes = [
            (self.sandwich and firth, f"Firth's method rests on the likelihood, which {self.sandwich}= sets aside"),
            (
                self.strata and (self.family, self.link_name) != ("binomial", "logit"),
                "strata= fits the logistic model only, not another family= or link=",
            ),
            (
                penalty and self.method != "auto",
                f"l1= and l2= are a method of their own, apart from method={self.method!r}",
            ),
            (
                penalty and (self.robust or self.cluster),
                "l1= and l2= give no standard errors for robust= or cluster= to correct",
            ),
            (self.l1 and self.solver != "newton", f"l1= needs Newton's solver, not solver={self.solver!r}"),
            (firth and self.solver == "sgd", "Firth's penalty is not a sum over rows, as solver='sgd' needs"),
            (self.offset and self.family == "multinomial", "offset= has no single place in a multinomial model"),
            (levelled and self.case is not None, f"case= marks a binary outcome; family={self.family!r} takes levels="),
        ]
        for clash, cause in clashes:
            if clash:
                raise RiskFactorsError(f"{cause}. Use one or the other.")
        if self.set_counts and self.set_counts == self.freq_weights:
            raise RiskFactorsError(f"'{self.set_counts}' is both set_counts= and freq_weights=. Use one or the other.")
        if self.unpenalized and not penalty:
            raise RiskFactorsError("unpenalized= exempts terms from a penalty, and there is none. Give l1= or l2=.")

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)
