"""Which of a fit's effects are listed, and why the others are not."""

from collections.abc import Sequence

from riskfactors.model.effects import records
from riskfactors.model.effects.steps import Per
from riskfactors.model.fit import Fit
from riskfactors.model.frequency_matching import is_matched_on
from riskfactors.present.labels import Labels, Names, names_of
from riskfactors.present.layouts.effects import Effects
from riskfactors.present.wording import joined

MOST_LEVELS = 50


def effects_of(
    fit: Fit,
    alpha: float = 0.05,
    interval: str | None = None,
    per: Per | None = None,
    labels: Labels = None,
    variables: Sequence[str] | None = None,
) -> Effects:
    """The effects of the named variables, or else of all that are short enough to list."""
    names = names_of(fit, labels)
    left_out = _too_long(fit, names) if variables is None else {}
    left_out |= _matched_on(fit, names, variables)
    if left_out:
        variables = [name for name in (fit.variables if variables is None else variables) if name not in left_out]
    rows = tuple(records.effects_of(fit, records.table_comparisons(fit, per, variables), alpha, interval))
    return Effects(
        fit, rows, names, alpha, interval or fit.inference.default_interval, tuple(dict.fromkeys(left_out.values()))
    )


def _matched_on(fit: Fit, names: Names, among: Sequence[str] | None) -> dict[str, str]:
    """The frequency-matched variables, each with the one sentence that stands in for them all."""
    matched = [name for name, each in fit.variables.items() if is_matched_on(each, fit.encoding, fit.options)]
    matched = [name for name in matched if among is None or name in among]
    sentence = (
        f"No {fit.scale.name} is shown for {joined(list(map(names.prose, matched)))}, "
        "on which the study was frequency-matched."
    )
    return dict.fromkeys(matched, sentence)


def _too_long(fit: Fit, names: Names) -> dict[str, str]:
    """The variables that would fill pages, each with the sentence that stands in for it."""
    sizes = {name: len(variable.levels or ()) for name, variable in fit.variables.items()}
    reasons = {}
    for name, variable in fit.variables.items():
        long = [other for other in (name, *variable.modifiers) if sizes.get(other, 0) > MOST_LEVELS]
        if long:
            source = "it has" if long[0] == name else f"its effect varies with {names.prose(long[0])}, which has"
            reasons[name] = f"{names[name]} is in the model but not listed: {source} {sizes[long[0]]:,} levels."
    return reasons
