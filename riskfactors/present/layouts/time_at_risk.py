"""What a model of rates calls its time at risk."""

import ast

from riskfactors.formula.expressions import Expression
from riskfactors.model.fit import Fit
from riskfactors.present.labels import Names


def time_column(fit: Fit) -> str | None:
    """The column whose logarithm the offset is."""
    match fit.encoding.offset and fit.encoding.offset.expression:
        case Expression(tree=ast.Call(args=[argument])) as offset if offset.function == "log":
            return offset.column_at(argument)
    return None


def time_name(fit: Fit, names: Names) -> str:
    """What exp(offset) is called."""
    column = time_column(fit)
    return names[column] if column else "exp(offset)"
