"""`rf.fit` as a scikit-learn classifier, for pipelines, cross-validation and grid searches."""

from typing import Any

import numpy as np
import pandas as pd

from riskfactors.analysis.recoding import spare_name
from riskfactors.arrays import Floats
from riskfactors.formula.expressions import Scope
from riskfactors.formula.syntax import quote
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import Option
from riskfactors.model.fitting import fit_data
from riskfactors.model.options import Options
from riskfactors.model.prediction import predicted, rows_of

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(
        'riskfactors.sklearn needs scikit-learn 1.6 or later: pip install "riskfactors[sklearn]"'
    ) from error


class RiskFactorsClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression, or multinomial for more than two classes. `fit_` holds the `Fit`.

    formula: the terms, such as "rcs(age, 4) + smoking"; by default every column. An array's are called x0, x1, ...
        The outcome is always `y`: anything left of a ~ only names it.
    `l1`, `l2`, `method` and `missing` are those of `rf.fit`.
    """

    def __init__(
        self, formula: str | None = None, *, l1: float = 0.0, l2: float = 0.0, method: str = "auto", missing: Any = None
    ) -> None:
        self.formula, self.l1, self.l2, self.method = formula, l1, l2, method
        self.missing = missing

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "RiskFactorsClassifier":
        """Whole `sample_weight`s are counts of people, and any others are sampling weights."""
        frame, y = self._frame(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(frame, y, sample_weight)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise RiskFactorsError("y holds one class. A classifier needs two or more.")
        if not isinstance(self.formula, str | None):
            raise RiskFactorsError('{} must be text, such as "age + smoking".', Option("formula", self.formula))
        terms = " + ".join(map(quote, frame.columns)) if self.formula is None else self.formula
        named, _, terms = terms.partition("~") if self.formula and "~" in terms else ("", "", terms)
        outcome, weight = spare_name(named.strip(" `") or "y", frame), spare_name("weight", frame)
        frame[outcome] = codes
        design: dict[str, Any] = {"family": "binomial" if len(self.classes_) == 2 else "multinomial"}
        if sample_weight is not None:
            frame[weight] = weights = np.asarray(sample_weight, dtype=float)
            design["sampling_weights" if (weights % 1).any() else "freq_weights"] = weight
        options = Options(l1=self.l1, l2=self.l2, method=self.method, missing=self.missing, **design)
        self.fit_ = fit_data(f"{quote(outcome)} ~ {terms}", frame, options, Scope(trusted=True))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        check_is_fitted(self)
        risks = predicted(self.fit_, rows_of(self.fit_, self._frame(X, reset=False)))
        if np.isnan(risks).any():
            raise RiskFactorsError("X has missing values (NaN), which get no prediction. Impute them or drop the rows.")
        if risks.ndim == 1:
            return np.column_stack([1 - risks, risks])
        chances = np.zeros((len(risks), len(self.classes_)))  # a class may have had no row with any weight
        chances[:, np.array(self.fit_.outcome.levels, int)] = risks
        return chances

    def predict(self, X: Any) -> Any:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        is_frame = isinstance(X, pd.DataFrame)
        frame = pd.DataFrame(validate_data(self, X, reset=reset, skip_check_array=is_frame))
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(frame.shape[1])])
        return frame.set_axis(list(names), axis=1)
