"""The counts that a model's estimates rest on, as disclosure control needs them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import NormalDist

from riskfactors.inference.estimates import Estimate
from riskfactors.messages.disclosure import Rule, rule_of_all
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.model.effects.records import effects_of, estimated, table_comparisons
from riskfactors.model.effects.summaries import level_counts, level_rates
from riskfactors.model.fitted import Fitted


def discordant(estimate: Estimate, alpha: float) -> int:
    """The fewer of the two kinds of discordant pair that would give this matched odds ratio and its limits.

    With b and c pairs the ratio is b/c, and the variance of its logarithm 1/b + 1/c, so anyone can solve for both.
    """
    value, low, high = estimate[:3]
    if not 0 < low < high < math.inf or not 0 < value < math.inf:
        return 1
    error = math.log(high / low) / (2 * NormalDist().inv_cdf(1 - alpha / 2))
    return max(round((1 + min(value, 1 / value)) / error**2), 1)


def examined(rule: Rule | None, fits: Sequence[Fitted] = ()) -> Rule | None:
    """The rule, knowing whether some models, or else its own, have a count that it hides."""
    if rule is None or not (fits := fits or rule.fits):
        return rule
    return replace(rule, has_small_cells=any(has_small_cells(fit, rule) for fit in fits))


def rule_for(*holders: object) -> Rule | None:
    """The rule that the output of some fits, or of a result, must obey."""
    return examined(rule_of_all(holders), [each for each in holders if isinstance(each, Fitted)])


def has_small_cells(fit: Fitted, rule: Rule) -> bool:
    """A model that cannot be examined is taken to have."""
    try:
        return any(rule.hides(*counts) for counts in _cells(fit))
    except RiskFactorsError:
        return True


def _cells(fit: Fitted) -> Iterator[list[float]]:
    """People by outcome: in all, and at each level of each variable, crossed with those that modify it."""
    levelled = {name: each for name, each in fit.variables.items() if each.levels and not each.matching}
    crossings = {
        tuple(name for name, each in levelled.items() if not set(each.factors).isdisjoint(term.factors))
        for term in fit.encoding.terms
    }
    for names in sorted({(), *crossings}):
        variables = [levelled[name] for name in names]
        yield level_counts(fit, variables).ravel().tolist()
        if fit.scale.is_rate:
            yield level_rates(fit, variables)[..., 0].ravel().tolist()
    if fit.options.strata and fit.inference.has_errors:
        comparisons = table_comparisons(fit, variables=levelled)
        effects = estimated(effects_of(fit, comparisons, interval=fit.inference.quickest_interval()))
        yield [discordant(effect.estimate, 0.05) for effect in effects]
