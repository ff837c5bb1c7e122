"""Dose-response, for each variable that enters as a curve."""

from typing import TYPE_CHECKING

from riskfactors import plot
from riskfactors.analysis.effects.dose_response import DoseResponse, dose_response
from riskfactors.document import numbers
from riskfactors.document.parts import Figure
from riskfactors.document.table import Bullets
from riskfactors.present.layouts.dose_response import dose_response_table
from riskfactors.present.wording import capitalised
from riskfactors.reporting.context import Study
from riskfactors.reporting.sections.parts import Method, Parts, attempt

if TYPE_CHECKING:
    import matplotlib.figure

_MOST_CURVES = 4


def curved(study: Study) -> list[str]:
    return [name for name in study.listed if study.fit.variables[name].kind == "curved"]


def curves(study: Study) -> Parts:
    for name in curved(study):
        yield from attempt(study, f"The curve for {study.names.prose(name)}", curves_of(study, name))


def curves_of(study: Study, name: str) -> Parts:
    """A curve for each setting of the variable's modifiers."""
    settings = list(dict.fromkeys(row.setting for row in study.effects.rows if row.variable == name)) or [()]
    results = [
        dose_response(study.fit, name, at=dict(setting), alpha=study.alpha, interval=study.interval)
        for setting in settings[:_MOST_CURVES]
    ]
    yield from (_figure(study, result) for result in results)
    yield dose_response_table(results, study.names)
    notes = [note for result in results for note in result.notes if not note.startswith("The curve and its tests")]
    if len(settings) > _MOST_CURVES:
        notes.append(
            f"Only the first {_MOST_CURVES} of {len(settings):,} curves are shown. rf.dose_response gives any."
        )
    if further := study.further_notes(notes):
        yield Bullets(further, "Notes")
    if any(result.nonlinearity.df for result in results):
        yield Method("Non-linearity was tested by comparing each curve with a straight line.")


def _figure(study: Study, result: DoseResponse) -> Figure:
    names, name = study.names, result.variable
    where = f", {names.where(result.at.items())}" if result.at else ""
    subject = f"{capitalised(study.effects.name)} by {names.prose(name)}{where}"
    subject += f", compared with {names.value(name, result.baseline)}"

    def draw(canvas: "matplotlib.figure.Figure", narrow: bool) -> None:
        canvas.set_size_inches((3.8, 3.2) if narrow else (6, 3.8))
        canvas.set_layout_engine("constrained")
        plot.dose_response(result, ax=canvas.add_subplot(), labels=names)

    key = f"The band is the {numbers.confidence(result.alpha)} confidence interval"
    key = "The" if study.fit.options.is_penalised else f"{key}, and the"
    key += " bars show the spread of the data"
    return Figure(
        f"{subject}. {key}{' of all strata together' * bool(result.at)}.",
        f"{subject}. The table below gives points on the curve.",
        draw,
    )
