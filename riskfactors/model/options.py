"""The arguments of `rf.fit`. Combinations that make no sense are refused here and nowhere else."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass

from riskfactors.design.levels import plain
from riskfactors.design.plan import Plan
from riskfactors.errors import RiskFactorsError, require_choice


@dataclass(frozen=True)
class Options(Plan):
    robust: bool = False
    method: str = "auto"

    @property
    def sandwich(self) -> str | None:
        """The argument that calls for the sandwich covariance, if one does."""
        return next((name for name in ("sampling_weights", "cluster", "robust") if getattr(self, name)), None)

    def __post_init__(self) -> None:
        require_choice("method", self.method, ("auto", "ml", "firth"))
        if not isinstance(self.robust, bool):
            raise RiskFactorsError(f"robust={self.robust!r} must be True or False.")
        names = self.strata if isinstance(self.strata, list | tuple) else [] if self.strata is None else [self.strata]
        if not all(isinstance(name, str) and name for name in names):
            raise RiskFactorsError("strata= takes a column's name, or a list of names. Add the sets to the data.")
        self._set("strata", list(names) if len(names) > 1 else names[0] if names else None)
        if self.sandwich and self.method == "firth":
            raise RiskFactorsError(
                f"Firth's method rests on the likelihood, which {self.sandwich}= sets aside. Use one or the other."
            )
        for name in ("offset", "freq_weights", "sampling_weights", "cluster"):
            if not isinstance(given := getattr(self, name), str | None) or given == "":
                raise RiskFactorsError(
                    f"{name}= takes a column's name, not a {type(given).__name__}. Add it to the data."
                )
        for name, example in (("reference", '"never"'), ("levels", '["never", "former", "current"]')):
            if not isinstance(given := getattr(self, name), Mapping | None):
                raise RiskFactorsError(f'{name}= takes a dict, such as {name}={{"smoking": {example}}}.')
        for column, order in (self.levels or {}).items():
            if isinstance(order, str | set | Mapping) or not hasattr(order, "__iter__"):
                raise RiskFactorsError(f"The levels of '{column}' must be a list, in order, not {order!r}.")
        self._set("levels", {str(k): [plain(level) for level in order] for k, order in (self.levels or {}).items()})
        self._set("reference", {str(k): plain(level) for k, level in (self.reference or {}).items()})
        self._set("case", None if self.case is None else plain(self.case))

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, copy.copy(value))
