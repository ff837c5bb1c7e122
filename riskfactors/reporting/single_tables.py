"""The report's tables, one at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from riskfactors.document.table import Bullets, Table
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.parts import listing
from riskfactors.model.origins import origin_of
from riskfactors.present.layouts.standard import term_tests_table
from riskfactors.progress import progress
from riskfactors.reporting.contents import ALIASES, BODY, chosen
from riskfactors.reporting.context import Context, Fits, context_of
from riskfactors.reporting.sections import appendix, estimates, interactions, sensitivity
from riskfactors.reporting.sections import dose_response as curves
from riskfactors.reporting.sections.parts import Parts


def _interaction(context: Context) -> Parts:
    pairs = [pair for pair in interactions.pairs(context) if set(context.exposures) <= set(pair)]
    if len(context.exposures) == 2:
        pairs = [(context.exposures[0], context.exposures[1])]
    return interactions.interaction_of(context, *pairs[0]) if len(pairs) == 1 else iter(())


def _curve(context: Context) -> Parts:
    names = context.exposures or curves.curved(context)
    return curves.curves_of(context, names[0]) if len(names) == 1 else iter(())


_KINDS: dict[str, tuple[Callable[[Context], Parts], str]] = {
    **{name: BODY[name] for name in ("Participants", "Table 1", "Main table", "Models")},
    "Adjusted": (estimates.adjusted, BODY["Main table"][1]),
    "Interaction": (_interaction, "a model with one product term, or two variables in exposures="),
    "Dose-response": (_curve, "a model with one curve, or one variable in exposures="),
    **{name: BODY[name] for name in ("Confounding", "Attributable fractions", "Diagnostics")},
    "E-values": (sensitivity.e_values, "a variable whose effect is an unpenalised ratio"),
    "Tests": (lambda context: iter([term_tests_table(context.fit, context.names)]), ""),
    "Coefficients": (appendix.coefficients, "a coefficient"),
    "Comparison": (appendix.comparison, BODY["Models"][1]),
}
_ALIASES = {alias: kind for alias, kind in ALIASES.items() if kind in _KINDS} | {"Main": "Main table"}
_OF_EXPOSURES = ("Interaction", "Dose-response", "Confounding", "Attributable fractions", "E-values")
_PER_UNIT = ("Main table", "Models", "Adjusted", "Confounding", "E-values")


def table(
    fit: Fits,
    kind: str | None = None,
    *,
    exposures: str | Sequence[str] | None = None,
    labels: Mapping[str, Any] | None = None,
    per: Mapping[str, float] | None = None,
    alpha: float = 0.05,
    interval: str | None = None,
    p_values: bool = False,
) -> Table:
    """One table of the report, to print, show in a notebook or save. The fit's notes are among its footnotes.

    kind: "table 1", "crude and adjusted" (the default for one fit), "adjusted", "models" (the default for several),
        "interaction", "dose-response", "confounding", "attributable fractions", "e-values", "participants",
        "diagnostics", "tests", "coefficients" or "comparison".
    The other arguments are those of `rf.report`.
    """
    with progress("Table"):
        context = context_of(fit, exposures, labels, per, alpha, interval, p_values)
        default = "Models" if len(context.models) > 1 else "Main table"
        name = chosen("kind", default if kind is None else kind, _KINDS, _ALIASES)
        options = (
            ("exposures", context.exposures, _OF_EXPOSURES),
            ("per", per, _PER_UNIT),
            ("p_values", p_values, ("Table 1",)),
        )
        for option, given, kinds in options:
            if given and name not in kinds:
                raise RiskFactorsError(f"{option}= applies to {listing(kinds)}, not to '{name}'. Leave it out.")
        build, needs = _KINDS[name]
        parts = list(build(context))
    found = next((part for part in parts if isinstance(part, Table)), None)
    if found is None:
        raise RiskFactorsError(f"The table '{name}' needs {needs}.")
    notes = [note for part in parts if isinstance(part, Bullets) for note in part.items]
    return replace(
        found, footnotes=(*found.footnotes, *notes, *context.notes), origin=origin_of(context.models.values())
    )
