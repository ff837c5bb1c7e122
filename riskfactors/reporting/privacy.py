"""Whether a rule that derives a column or excludes rows spells out people's identifiers."""

import ast
from collections.abc import Mapping
from typing import Any

import pandas as pd

from riskfactors.design.identifiers import lookups
from riskfactors.formula import limits
from riskfactors.formula.expressions import Expression, Scope, bind, mentioned
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model.fit import Fit
from riskfactors.options.kinds import RECODED_FROM

_MOST_CODES = 120
"""A column of codes, or of ages, has no more values than this, and none that is larger."""


def expression_of(fit: Fit, code: str) -> Expression | None:
    """A rule with its columns found. None if it leans on a program's own names."""
    try:
        return bind(code, fit.design.source.all_names if fit.has_data else mentioned(code), Scope())
    except RiskFactorsError:
        return None


def names_people(fit: Fit, rule: Any) -> bool:
    """As `id == 1043` does, and a recoding of identifiers. A rule that cannot be read is taken to."""
    if isinstance(rule, Mapping):
        listed = [
            values if isinstance(values, list | tuple) else [values]
            for key, values in rule.items()
            if key != RECODED_FROM
        ]
        return _singles_out(fit, rule[RECODED_FROM], [value for values in listed for value in values])
    if (expression := expression_of(fit, rule)) is None:
        return True
    constants = [node.value for node in ast.walk(expression.tree) if isinstance(node, ast.Constant)]
    return any(is_spelt and _singles_out(fit, column, constants) for column, is_spelt in lookups(expression))


def _singles_out(fit: Fit, column: str, values: list[Any]) -> bool:
    if column == fit.options.id:
        return True
    if not fit.has_data or fit.design.is_partitioned:
        are_codes = all(isinstance(value, int | float) and abs(value) <= _MOST_CODES for value in values)
        return column in fit.options.set_columns or not (are_codes or fit.encoding.column_levels.get(column))
    known = fit.design.source.series(column).dropna()
    if pd.api.types.is_float_dtype(known) and (known % 1).any():
        return False
    distinct = known.nunique()
    most = limits.MANY_VALUES if column in fit.options.set_columns else min(_MOST_CODES, limits.NEARLY_ALL * len(known))
    return distinct >= limits.MANY_VALUES and distinct > most
