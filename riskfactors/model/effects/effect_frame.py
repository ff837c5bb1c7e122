"""Effects as one wide frame, for the layouts that read it."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from riskfactors.data.values.levels import format_value
from riskfactors.inference.estimates import IntervalKind
from riskfactors.model.effects.records import effects_of, level_text, setting_text, table_comparisons
from riskfactors.model.fitted import Fitted

_KINDS = {IntervalKind.PROFILE: "profile", IntervalKind.PENALISED_PROFILE: "penalised profile"}
_COLUMNS = (
    "variable level given kind people cases controls events time setting estimate ci_low ci_high p_value interval"
)


def effect_table(
    fit: Fitted,
    alpha: float = 0.05,
    interval: str | None = None,
    per: Mapping[str, float] | None = None,
    variables: Collection[str] | None = None,
) -> pd.DataFrame:
    rows = []
    for effect in effects_of(fit, table_comparisons(fit, per, variables), alpha, interval):
        each, tally = effect.comparison, [np.nan if x is None else x for x in vars(effect.tally).values()]
        setting = (*each.setting, *each.held)
        setting = setting if each.outcome is None else ((fit.outcome.name, each.outcome), *setting)
        level = format_value(each.value) if each.kind in ("reference", "level") else level_text(fit, each)
        kind = _KINDS.get(effect.estimate.method, "wald")  # type: ignore[arg-type]
        rows.append((each.variable, level, setting_text(setting), each.kind, *tally, setting, *effect.estimate, kind))
    return pd.DataFrame(rows, columns=_COLUMNS.split())
