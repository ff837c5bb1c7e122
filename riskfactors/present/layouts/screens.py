"""The layout of an exposure-wide screen."""

import pandas as pd

from riskfactors.document import numbers
from riskfactors.document.table import Block, Bullets, Column, Row, Table
from riskfactors.present.wording import capitalised

_METHODS = {"ml": "ML", "firth": "Firth"}
_INTERVALS = {
    "wald": "Wald, limits and p-value from the standard error",
    "profile": "Profile, profile-likelihood limits and likelihood-ratio p-value",
    "penalised profile": "Penalised profile, from Firth's penalised likelihood ratio",
    "scaled profile": "Scaled profile, from the likelihood ratio over the design effect",
    "mid-p": "Mid-p, from the chance of the outcomes seen, than which none is more extreme",
}


def screen_blocks(screen: pd.DataFrame) -> list[Block]:
    """The result of `rf.screen`: the model, the tests from the smallest p-value, and what could not be fitted."""
    about, fitted = screen.attrs, screen.reason == ""
    exposures, tests = (
        numbers.counted(screen.exposure.nunique(), "exposure"),
        numbers.counted(screen.p_value.count(), "test"),
    )
    facts = (
        f"Adjustment model: {about['formula']}",
        f"Outcome: {about['outcome']}",
        f"Screened: {exposures}, in {tests}",
    )
    labels = [name for name in ("exposure", "level", "outcome") if name in screen]
    effect = screen.columns[screen.columns.get_loc("ci_low") - 1]
    rows = tuple(
        Row(
            (
                *(str(row[name]) for name in labels),
                numbers.count(row["nobs"]),
                numbers.estimate(row[effect], row["ci_low"], row["ci_high"], about["is_ratio"]),
                numbers.p_value(row["p_value"]),
                numbers.p_value(row["q_value"]),
                _METHODS[row["method"]],
                capitalised(row["interval"]),
            )
        )
        for row in screen[fitted].sort_values("p_value", kind="stable").to_dict("records")
    )
    header = f"{capitalised(about['effect'])} ({numbers.confidence(about['alpha'])} CI)"
    columns = (
        *(Column(capitalised(name), "left") for name in labels),
        *map(Column, ("N", header, "p", "q")),
        Column("Method", "left"),
        Column("Interval", "left"),
    )
    footnote = "q is the Benjamini-Hochberg false discovery rate over all rows. ML, maximum likelihood."
    key = [f"{meaning}." for kind, meaning in _INTERVALS.items() if (screen.interval == kind).any()]
    blocks: list[Block] = [Bullets(facts, about["model"])]
    if rows:
        blocks.append(Table("Each exposure, added alone to the adjustment model", columns, rows, (footnote, *key)))
    reasons = [f"{name}: {reason}" for name, reason in zip(screen.exposure, screen.reason) if reason]
    lists = {"Not estimated": reasons, "Notes": about["notes"]}
    return [*blocks, *(Bullets(tuple(items), title) for title, items in lists.items() if items)]
