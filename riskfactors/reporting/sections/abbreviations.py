"""The key that lets a table of the supplement stand alone."""

from riskfactors.model.fit import Fit


def abbreviations(fit: Fit) -> str:
    limits = "; CI, confidence interval" if fit.inference.has_errors else ""
    return f"{fit.scale.abbreviation}, {fit.scale.name}{limits}."
