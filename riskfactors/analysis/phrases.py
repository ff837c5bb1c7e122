"""Phrases that the analyses share."""

from collections.abc import Mapping
from typing import Any

from riskfactors.model.effects import shown
from riskfactors.model.fitted import Fit


def name_of_test(fit: Fit) -> str:
    """What `hypotheses.joint_test` gives for a fit."""
    if not fit.has_likelihood or not fit.has_data:
        return "Wald test"
    return "Penalised likelihood-ratio test" if fit.method == "firth" else "Likelihood-ratio test"


def settings_text(settings: Mapping[str, Any]) -> str:
    """`sex = F, age = 50`."""
    return ", ".join(f"{name} = {shown(value)}" for name, value in settings.items())
