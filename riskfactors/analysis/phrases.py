"""Phrases that the analyses share."""

from collections.abc import Mapping
from typing import Any

from riskfactors.data.values.levels import format_value
from riskfactors.model.fit import Fit


def name_of_test(fit: Fit) -> str:
    """The fit's usual test."""
    name = fit.inference.usual_test
    return name[0].upper() + name[1:]


def a_test(fit: Fit) -> str:
    """`name_of_test`, in mid-sentence and with its article."""
    name = name_of_test(fit)
    return f"an {name}" if name == "F test" else f"a {name if name.startswith('Wald') else name.lower()}"


def settings_text(settings: Mapping[str, Any]) -> str:
    """`sex = F, age = 50`."""
    return ", ".join(f"{name} = {format_value(value)}" for name, value in settings.items())
