"""Phrases that the analyses share."""

from collections.abc import Mapping
from typing import Any

from riskfactors.model.effects import shown
from riskfactors.model.fitted import Fit


def name_of_test(fit: Fit) -> str:
    """What `hypotheses.joint_test` gives for a fit."""
    if fit.sandwich and fit.sandwich.reference != "normal":
        return "Wald F test"
    if fit.df_resid:
        return "F test"
    if not fit.has_likelihood or not fit.has_data:
        return "Wald test"
    return "Penalised likelihood-ratio test" if fit.method == "firth" else "Likelihood-ratio test"


def a_test(fit: Fit) -> str:
    """`name_of_test`, in mid-sentence and with its article."""
    name = name_of_test(fit)
    return f"an {name}" if name == "F test" else f"a {name if name.startswith('Wald') else name.lower()}"


def settings_text(settings: Mapping[str, Any]) -> str:
    """`sex = F, age = 50`."""
    return ", ".join(f"{name} = {shown(value)}" for name, value in settings.items())
