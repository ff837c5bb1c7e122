"""What each kind of result shows when it is printed."""

from collections.abc import Mapping
from functools import singledispatch
from importlib import import_module

from riskfactors.document import numbers
from riskfactors.document.html import to_html
from riskfactors.document.printing import Printable
from riskfactors.document.table import Block, Bullets, Paragraph, Table
from riskfactors.document.text import to_console
from riskfactors.model.fit import Fit, Summary
from riskfactors.present import wording
from riskfactors.present.labels import Labels
from riskfactors.present.layouts.effects import effects_of, effects_table
from riskfactors.present.layouts.standard import coefficients_table


def as_text(result: Printable) -> str:
    """A result for a terminal."""
    return to_console(laid_out(result))


def as_html(result: Printable) -> str:
    """A result for a notebook."""
    return to_html(laid_out(result))


def laid_out(result: Printable) -> list[Block]:
    """A result as paragraphs and tables. Its layout is imported only now, to keep start-up short."""
    import_module(f"riskfactors.present.layouts.{result.layout}")
    return blocks(result)


@singledispatch
def blocks(result: object) -> list[Block]:
    """Each kind of result registers its layout here."""
    raise TypeError(f"No layout is registered for {type(result).__name__}.")


@blocks.register
def _table_blocks(table: Table) -> list[Block]:
    return [table]


@blocks.register(Fit)
def fit_blocks(
    fit: Fit,
    alpha: float = 0.05,
    interval: str | None = None,
    per: Mapping[str, float] | None = None,
    labels: Labels = None,
) -> list[Block]:
    """The model, who was analysed, the effects and every note."""
    table = effects_table(effects_of(fit, alpha, interval, per, labels))
    body: list[Block] = [table] if table.rows else [Paragraph(note) for note in table.footnotes[1:]]
    return [*_opening(fit), *body, *wording.notes(fit)]


@blocks.register
def _summary_blocks(summary: Summary) -> list[Block]:
    fit = summary.fit
    measures = {"Log-likelihood": fit.llf, "AIC": fit.aic, "BIC": fit.bic} if fit.inference.has_likelihood else {}
    line = [f"{name} {numbers.fixed(value)}" for name, value in measures.items()]
    return [
        *_opening(fit),
        coefficients_table(summary),
        Paragraph("; ".join([*line, f"N {numbers.count(fit.nobs)}"])),
        *wording.notes(fit),
    ]


def _opening(fit: Fit) -> list[Block]:
    facts = [
        f"Model: {wording.formula(fit)}",
        f"{'Case definition' if fit.outcome.is_binary else 'Outcome'}: {fit.outcome.definition}",
        f"Analysed: {wording.people_analysed(fit)}",
    ]
    if dispersion := wording.dispersion(fit):
        facts.append(dispersion)
    if excluded := wording.rows_excluded(fit):
        facts.append(f"Excluded: {excluded}")
    return [Bullets(tuple(facts), wording.model_name(fit))]
