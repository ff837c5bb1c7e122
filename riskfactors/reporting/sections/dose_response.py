"""Dose-response, for each variable that enters as a curve."""

from typing import TYPE_CHECKING

from riskfactors import plot
from riskfactors.analysis.effects.dose_response import DoseResponse, dose_response
from riskfactors.document import numbers
from riskfactors.document.parts import Figure
from riskfactors.document.table import Bullets
from riskfactors.present.layouts.dose_response import dose_response_table
from riskfactors.present.wording import capitalised
from riskfactors.reporting.context import Context
from riskfactors.reporting.sections.parts import Method, Parts, attempt

if TYPE_CHECKING:
    import matplotlib.figure

_MOST_CURVES = 4


def curved(context: Context) -> list[str]:
    return [name for name in context.listed if context.fit.variables[name].kind == "curved"]


def curves(context: Context) -> Parts:
    for name in curved(context):
        yield from attempt(context, f"The curve for {context.names.prose(name)}", curves_of(context, name))


def curves_of(context: Context, name: str) -> Parts:
    """A curve for each setting of the variable's modifiers."""
    settings = list(dict(context.effects.by_variable()).get(name, [()]))
    results = [
        dose_response(context.fit, name, at=dict(setting), alpha=context.alpha, interval=context.interval)
        for setting in settings[:_MOST_CURVES]
    ]
    yield from (_figure(context, result) for result in results)
    yield dose_response_table(results, context.names)
    notes = [note for result in results for note in result.notes if not note.startswith("The curve and its tests")]
    if len(settings) > _MOST_CURVES:
        notes.append(
            f"Only the first {_MOST_CURVES} of {len(settings):,} curves are shown. rf.dose_response gives any."
        )
    if further := context.further_notes(notes):
        yield Bullets(further, "Notes")
    if any(result.nonlinearity.df for result in results):
        yield Method("Non-linearity was tested by comparing each curve with a straight line.")


def _figure(context: Context, result: DoseResponse) -> Figure:
    names, name = context.names, result.variable
    where = f", {names.where(result.at.items())}" if result.at else ""
    subject = f"{capitalised(context.effects.name)} by {names.prose(name)}{where}"
    subject += f", compared with {names.value(name, result.baseline)}"

    def draw(canvas: "matplotlib.figure.Figure", narrow: bool) -> None:
        canvas.set_size_inches((3.8, 3.2) if narrow else (6, 3.8))
        canvas.set_layout_engine("constrained")
        plot.dose_response(result, ax=canvas.add_subplot(), labels=names)

    key = f"The band is the {numbers.confidence(result.alpha)} confidence interval"
    key = "The" if context.fit.options.is_penalised else f"{key}, and the"
    key += " bars show the spread of the data"
    return Figure(
        f"{subject}. {key}{' of all strata together' * bool(result.at)}.",
        f"{subject}. The table below gives points on the curve.",
        draw,
    )
