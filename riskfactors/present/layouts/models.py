"""Several models of the same people, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from riskfactors.document import numbers
from riskfactors.document.table import Column, Row, Table
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.present.layouts.effects import Effects
from riskfactors.present.wording import capitalised, interval_name, joined, penalty, people_analysed, plural


def _key(effect: Any) -> tuple[str, str, str] | None:
    return effect and (effect.variable, effect.given, effect.level)


def models_table(models: Mapping[str, Effects]) -> Table:
    """A column for each model. A cell is blank where a model has no such effect."""
    *_, main = models.values()
    found = [{_key(row): row for row in effects.rows} for effects in models.values()]
    merged = {key: row for rows in found for key, row in rows.items()}
    order = list(dict.fromkeys(row.variable for row in merged.values()))
    every = sorted(merged.values(), key=lambda row: (order.index(row.variable), bool(row.given)))
    rows = []
    for line in replace(main, rows=tuple(every)).lines():
        estimates = (effects.marked(own.get(_key(line.effect))) for effects, own in zip(models.values(), found))
        rows.append(Row((line.label, *main.counts(line), *estimates), line.kind, line.depth))
    columns = (
        Column("Variable", "left"),
        *map(Column, main.count_columns.values()),
        *(Column(effects.header, span=name) for name, effects in models.items()),
    )
    scale = main.fit.scale
    if others := {effects.fit.scale.name for effects in models.values()} - {scale.name}:
        raise RiskFactorsError(
            f"The models give {joined([plural(name) for name in (*sorted(others), scale.name)])}, "
            "which cannot share a table. Report each kind by itself."
        )
    kinds = {interval_name(each.fit, each.interval) for each in models.values() if not each.fit.options.is_penalised}
    footnotes = [
        f"{scale.abbreviation}, {scale.name}{'; CI, confidence interval' * bool(kinds)}. "
        f"Every model was fitted to the same {people_analysed(main.fit)}."
    ]
    for name, effects in models.items():
        terms = joined(list(map(main.names.prose, effects.fit.terms))) or "no variable"
        limits = f" ({interval_name(effects.fit, effects.interval)} intervals)" * (len(kinds) > 1)
        limits = f", with {penalty(effects.fit)}" if effects.fit.options.is_penalised else limits
        footnotes.append(f"{name}: {terms}{limits}.")
    footnotes += dict.fromkeys(text for effects in models.values() for text in effects.key(effects.rows))
    footnotes += dict.fromkeys(text for effects in models.values() for text in effects.left_out)
    return Table(f"{capitalised(plural(scale.name))} from each model", columns, tuple(rows), tuple(footnotes))


def comparison_table(comparison: pd.DataFrame, names: Sequence[str], test_name: str = "likelihood-ratio") -> Table:
    """Lay out the result of `rf.compare`."""
    rows = []
    for name, (_, llf, aic, bic, statistic, df, p) in zip(names, comparison.itertuples(index=False)):
        test = ("", "", "") if pd.isna(p) else (numbers.statistic(statistic), numbers.count(df), numbers.p_value(p))
        rows.append(Row((name, *(numbers.fixed(value, 1) for value in (llf, aic, bic)), *test)))
    columns = (Column("Model", "left"), *map(Column, ("Log-likelihood", "AIC", "BIC", "Statistic", "df", "p")))
    footnote = (
        "AIC and BIC, Akaike's and the Bayesian information criterion: lower is better. "
        f"Each {test_name} test is against the model above, where one lies within the other."
    )
    return Table("Comparison of the models", columns, tuple(rows), (footnote, *comparison.attrs["notes"]))
