"""A column that enters the model only as levels made from it, such as `bands(x, 4)` or `I(x > 50)`, stands for them."""

from collections.abc import Mapping
from typing import Any

from riskfactors.data.values.levels import format_value
from riskfactors.design.matrix import codes_of
from riskfactors.formula.variables import Variable
from riskfactors.messages.parts import Level, Message, Name, joined
from riskfactors.model.effects.contrasts import as_column, find_variable
from riskfactors.model.fit import Fit


def variable_named(fit: Fit, name: str) -> Variable:
    """The variable that a name means: the levels made from that column alone, if it enters only through them."""
    found = find_variable(fit, name)
    for each in fit.variables.values():
        if each.derived and each.levels and fit.encoding.factors[each.factors[0]].expression.columns == (found.name,):
            return each
    return found


def value_named(fit: Fit, name: str, value: Any) -> Any:
    """A value of `variable_named`: a level's label stays as it is, and a value of the column becomes its level."""
    column, variable = find_variable(fit, name), variable_named(fit, name)
    if column.name == variable.name:
        return value
    if isinstance(value, str | bool) and value in variable.levels and value not in column.levels:
        return value
    values = fit.encoding.factors[variable.factors[0]].values({column.name: as_column(fit, column, [value])})
    return variable.levels[codes_of(values)[0]]


def settings_named(fit: Fit, at: Mapping[str, Any]) -> dict[str, Any]:
    """`at=`, by the model's own variables. The level of a multinomial outcome stays as it is."""
    settings = {}
    for name, value in at.items():
        if name == fit.outcome.name:
            settings[name] = value
        else:
            settings[variable_named(fit, name).name] = value_named(fit, name, value)
    return settings


def stated_settings(settings: Mapping[str, Any], separator: str = ", ") -> Message:
    """`sex = F, age = 50`."""
    stated = (
        Message("{} = {}", Name(name, bare=True), Level(name, format_value(value), bare=True))
        for name, value in settings.items()
    )
    return joined(stated, separator)
