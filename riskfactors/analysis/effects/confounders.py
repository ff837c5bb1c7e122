"""How far each covariate moves an exposure's estimate."""

from collections.abc import Iterator, Mapping

import pandas as pd

from riskfactors.analysis.effects import submodels
from riskfactors.analysis.refitting import require_fit, terms_without
from riskfactors.formula.terms import Product
from riskfactors.formula.variables import Variable
from riskfactors.messages.parts import listing
from riskfactors.model.effects.effect_frame import effect_table
from riskfactors.model.fit import Fit

NON_COLLAPSIBLE = "An odds ratio can also move with a strong risk factor that is no confounder (non-collapsibility)."


def confounding(
    fit: Fit,
    exposure: str,
    *,
    per: Mapping[str, float] | None = None,
    alpha: float = 0.05,
    interval: str | None = None,
) -> pd.DataFrame:
    """The change in an exposure's estimate with each covariate, on the model's rows (Greenland 1989).

    `model` is "crude", "added" (the crude model and `covariate`), "adjusted", or "removed" (the whole model but
    `covariate`). `change_percent` is from the crude estimate, but for "removed", where it is from the adjusted one.
    """
    require_fit(fit, "rf.confounding")
    variable = submodels.exposure_of(fit, exposure)
    rows = effect_table(fit, alpha, interval, per, [variable.name]).query("kind != 'reference'")
    own = submodels.own_factors(fit, variable)
    covariates = covariates_of(fit, variable)
    notes = list(map(str, fit.notes))
    fitted = {fit.design.formula.terms: rows}

    def effects(terms: list[Product], subject: str) -> pd.DataFrame:
        if (key := tuple(terms)) not in fitted:
            fitted[key], said = submodels.effects_with(fit, terms, rows, subject, alpha, interval, per)
            notes.extend(said)
        return fitted[key]

    crude = effects(submodels.terms_within(fit, own), "The crude model")
    steps = [("crude", "", crude, crude)]
    for each in covariates:
        terms = submodels.terms_within(fit, own.union(each.factors))
        if not any(set(term) & set(each.factors) for term in terms):  # it enters through products only
            terms = submodels.terms_within(fit, own | submodels.own_factors(fit, each))
        steps.append(("added", each.name, effects(terms, f"The model that adds '{each.name}'"), crude))
    steps.append(("adjusted", "", rows, crude))
    steps += [("removed", name, found, rows) for name, found in without_each(fit, rows, per, alpha, interval, notes)]
    parts = [
        pd.concat([rows[["variable", "level", "given"]], found[["estimate", "ci_low", "ci_high"]]], axis=1).assign(
            model=model, covariate=name, change_percent=100 * (found.estimate - start.estimate) / start.estimate.abs()
        )
        for model, name, found, start in steps
    ]
    order = ["variable", "level", "given", "model", "covariate", "estimate", "ci_low", "ci_high", "change_percent"]
    table = pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)[order]
    if variable.kind == "binary":
        table["level"] = "1 vs 0"
    if variable.modifiers:
        notes.append(f"Every model keeps {listing(variable.modifiers)}, on which the exposure's effect depends.")
    if fit.scale.name == "odds ratio":
        notes.append(NON_COLLAPSIBLE)
    table = table.rename(columns={"estimate": fit.scale.column})
    table.attrs = {"notes": notes}
    return table


def covariates_of(fit: Fit, exposure: Variable) -> list[Variable]:
    """The variables that could be left out without changing what the exposure's effects mean."""
    own = submodels.own_factors(fit, exposure)
    return [each for each in fit.variables.values() if own.isdisjoint(each.factors) and not each.matching]


def without_each(
    fit: Fit, rows: pd.DataFrame, per: Mapping[str, float] | None, alpha: float, interval: str | None, notes: list[str]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each covariate, with some `rows` of the effect table as they are without it. One refit serves every exposure."""
    exposures = {str(name): own for name, own in rows.groupby("variable", sort=False)}
    covariates = {name: covariates_of(fit, fit.variables[name]) for name in exposures}
    for each in fit.variables.values():
        if served := [own for name, own in exposures.items() if each in covariates[name]]:
            terms, subject = terms_without(fit, [each]), f"The model without '{each.name}'"
            found, said = submodels.effects_with(fit, terms, pd.concat(served), subject, alpha, interval, per)
            notes += said
            yield each.name, found
