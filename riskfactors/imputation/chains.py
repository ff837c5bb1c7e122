"""Multiple imputation by chained equations that agree with the model (Bartlett and others 2015)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from riskfactors.design.building import bind_formula, build_design, refuse_unknown_as_unexposed
from riskfactors.design.design import Design
from riskfactors.design.freezing import Frozen, freeze
from riskfactors.formula.terms import Formula
from riskfactors.imputation.completion import Chains, Completion, Settings
from riskfactors.imputation.copies import Copies
from riskfactors.imputation.factors import ImputedFactor, learn_from_observed, random_start
from riskfactors.imputation.roster import draw_up
from riskfactors.likelihood.base import Likelihood
from riskfactors.study.plan import Plan, Source
from riskfactors.study.spelling import as_written


def complete(
    formula: Formula,
    source: Source,
    plan: Plan,
    settings: Settings,
    likelihood_of: Callable[[Design], Likelihood],
    frozen: Frozen | None = None,
) -> Completion:
    """Completed copies of the rows that have an outcome. `frozen` is what a refit's parent learnt."""
    source, plan = as_written([formula], source, plan)
    is_refit, frozen = frozen is not None, frozen or Frozen()
    bound = bind_formula(formula, source, plan, is_refit)
    roster = draw_up(bound, source, plan, settings.auxiliary)
    if not roster.incomplete:
        return Completion(settings.copies, Copies.of(roster, plan, [{}] * settings.copies), {}, frozen)
    learnt = learn_from_observed(bound, roster, plan, frozen)
    factors = {code: ImputedFactor(factor, roster, plan) for code, factor in learnt.items()}
    rng = np.random.default_rng(settings.seed)
    start = random_start(roster, factors, rng)
    first = Copies.of(roster, plan, [{each.name: start[each.name][each.gaps] for each in roster.incomplete}])(0)
    kept = replace(frozen, factors={**frozen.factors, **learnt}, redeclared=frozen.redeclared - learnt.keys())
    design = build_design(formula, first, plan, is_refit, kept)
    refuse_unknown_as_unexposed(
        bound, design.encoding, {name: design.column(name) for name in bound.needed}, {}, frozen
    )
    starts = [random_start(roster, factors, rng) for _ in range(settings.copies)]
    imputed = [{each.name: codes[each.name][each.gaps] for each in roster.incomplete} for codes in starts]
    kinds = {each.name: each.kind for each in roster.incomplete}
    traces = {name: np.array([[codes[name].mean()] for codes in imputed]) for name in kinds}
    chains = Chains(1, kinds, traces, dict.fromkeys(kinds, 1.0))
    copies = Copies.of(roster, plan, imputed)
    return Completion(settings.copies, copies, copies.filled(), freeze(design, plan, plan, first), chains)
