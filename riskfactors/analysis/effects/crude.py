"""Each variable's effect alone, beside its effect in the model."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from riskfactors.analysis.effects import submodels
from riskfactors.analysis.refitting import require_fit, variant
from riskfactors.data.names import by_matching_column, match_column
from riskfactors.formula import terms as formulas
from riskfactors.formula.syntax import quote
from riskfactors.messages.errors import RiskFactorsError, require_choice
from riskfactors.model.effects.comparisons import check_units
from riskfactors.model.effects.effect_frame import effect_table
from riskfactors.model.fit import Fit

_CRUDE = dict(zip(submodels.NUMBERS, ["crude", "crude_low", "crude_high", "crude_p"]))
_ADJUSTED = {"estimate": "adjusted", "ci_low": "adjusted_low", "ci_high": "adjusted_high"}


def crude_and_adjusted(
    fit: Fit,
    *,
    crude_rows: str = "model",
    exposures: str | Sequence[str] = (),
    per: Mapping[str, float] | None = None,
    alpha: float = 0.05,
    interval: str | None = None,
) -> pd.DataFrame:
    """The rows of `fit.odds_ratios()`, with crude estimates beside the adjusted ones. `p_value` is the adjusted one's.

    A crude model keeps the study's design and offset, and the variable's transforms, modifiers and products.
    crude_rows: "model" for the model's rows, or "all" for every row that has the variable.
    exposures: further columns or terms, each added to the model alone.
    """
    full = crude_effects(fit, crude_rows, exposures, per, alpha, interval)
    table = full[~(full.binary & (full.kind == "reference"))].reset_index(drop=True).rename(columns=_ADJUSTED)
    table.loc[table.binary, "level"] = "1 vs 0"
    counts = ["cases", "controls"] if fit.outcome.is_binary else ["people"]
    counts += [f"crude_{name}" for name in counts if crude_rows == "all"]
    table = table[["variable", "level", "given", *counts, *list(_CRUDE.values())[:3], *_ADJUSTED.values(), "p_value"]]
    table.attrs = {"notes": [*map(str, fit.notes), *full.attrs["notes"]]}
    return table


def crude_effects(
    fit: Fit,
    crude_rows: str = "model",
    exposures: str | Sequence[str] = (),
    per: Mapping[str, float] | None = None,
    alpha: float = 0.05,
    interval: str | None = None,
    variables: Collection[str] | None = None,
) -> pd.DataFrame:
    """`effect_table` with the crude estimates, p-values and counts. Its notes leave out those of the fit itself."""
    require_fit(fit, "rf.crude_and_adjusted")
    require_choice("crude_rows", crude_rows, ("model", "all"))
    notes: list[str] = []
    models = [(fit, [name for name in fit.variables if variables is None or name in variables])]
    if isinstance(per, Mapping):
        per = by_matching_column(per, fit.design.source.all_names)
    wanted = [exposures] if isinstance(exposures, str) else [] if exposures is None else exposures
    models += [_with_exposure(fit, exposure, notes) for exposure in dict.fromkeys(wanted)]
    further = {name for _, names in models[1:] for name in names}
    if not isinstance(per, Mapping):
        check_units(fit, per)
    parts = []
    for model, names in models:
        units = {k: v for k, v in (per or {}).items() if (k not in further if model is fit else k in names)}
        adjusted = effect_table(model, alpha, interval, units, names)
        for name, rows in adjusted.groupby("variable", sort=False):
            variable, subject = model.variables[str(name)], f"The crude model of '{name}'"
            terms = submodels.terms_within(model, submodels.own_factors(model, variable))
            crude, said = submodels.effects_with(
                model, terms, rows, subject, alpha, interval, units, crude_rows == "all"
            )
            notes += said
            counts = crude[["people", "cases", "controls", "interval"]].add_prefix("crude_")
            part = pd.concat([rows, crude[list(_CRUDE)].rename(columns=_CRUDE), counts], axis=1)
            parts.append(part.assign(binary=variable.kind == "binary"))
    if not parts:
        raise RiskFactorsError(f"'{fit.formula}' has no variable with an effect. Add one, or name some in exposures=.")
    if crude_rows == "all":
        notes.append("Crude estimates use everyone who has the variable, so the rows may differ from the model's.")
    table = pd.concat(parts, ignore_index=True)
    table.attrs = {
        "notes": notes,
        "alpha": alpha,
        "interval": interval or fit.inference.default_interval,
        "crude_rows": crude_rows,
    }
    return table


def _with_exposure(fit: Fit, exposure: str, notes: list[str]) -> tuple[Fit, list[str]]:
    """The model with one more exposure, and the variables that this adds."""
    if not isinstance(exposure, str):
        raise RiskFactorsError(f"exposures= takes the names of columns, not {exposure!r}.")
    exposure = match_column(exposure, fit.design.source.all_names) or exposure
    if exposure in fit.variables:
        return fit, []
    code = quote(exposure) if exposure in fit.design.source.names else exposure
    model = variant(fit, [*fit.design.formula.terms, *formulas.parse(f"y ~ {code}").terms])
    names = [name for name in model.variables if name not in fit.variables]
    if not names:
        raise RiskFactorsError(
            f"'{exposure}' adds no variable: the model or the matching already holds it. Leave it out of exposures=."
        )
    fewer = f", on the {model.nobs:,} of its {fit.nobs:,} people who can be analysed" * (model.nobs != fit.nobs)
    notes.append(f"'{exposure}' was added to the model alone{fewer}.")
    notes += [f"With '{exposure}': {note}" for note in model.notes if note not in fit.notes]
    return model, names
