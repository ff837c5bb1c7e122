"""Cells with so few cases, controls or events that a Wald interval cannot be trusted."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from riskfactors.arrays import Floats
from riskfactors.design.encoding import Term
from riskfactors.design.notes import Note
from riskfactors.design.study import Design
from riskfactors.design.variables import Variable
from riskfactors.errors import listing
from riskfactors.model.inference import MANY_COLUMNS

if TYPE_CHECKING:
    from riskfactors.model.fitted import Fit

FEW = 5
_NAMED = 3


@dataclass(frozen=True)
class Cell:
    variables: tuple[Variable, ...]
    places: tuple[int, ...]
    counts: Floats
    """One for each of `_tallies`."""

    def __str__(self) -> str:
        return " and ".join(f"{each.name} = {each.levels[i]}" for each, i in zip(self.variables, self.places))


def _tallies(design: Design) -> list[str]:
    """What each cell must have enough of."""
    outcome = design.sample.outcome
    named = {"binary": ["controls", "cases"], "count": ["events"], "ordinal": ["others"]}
    return named.get(outcome.kind) or [str(level) for level in outcome.levels]


def _counts(design: Design, group: list[Variable]) -> Floats:
    """In a matched study, only sets in which the cell's variables vary tell anything, so only they are counted."""
    kind = design.sample.outcome.kind
    if kind == "count":
        return np.sum(design.each(lambda part: part.cross_tabulate(group, of=part.sample.y)), axis=0)
    counts = design.cross_tabulate(group, discordant=True)
    if kind == "ordinal":  # every level of the outcome but the commonest informs the same slopes
        return counts.sum(axis=-1, keepdims=True) - counts.max(axis=-1, keepdims=True)
    return counts


def find_sparse(design: Design, variables: dict[str, Variable]) -> list[Cell]:
    """The levels, and combinations of levels in products, that have too few. The sparsest come first."""
    if design.sample.outcome.kind == "continuous":
        return []
    crossed: dict[str, list[Variable]] = {term.name: [] for term in design.encoding.terms}
    for variable in variables.values():
        for term in variable.terms if variable.levels else ():
            crossed[term.name].append(variable)
    cells = []
    for group in {tuple(each.name for each in group): group for group in crossed.values()}.values():
        if not all(variable.matching for variable in group):
            counts = _counts(design, group)
            places = map(tuple, np.argwhere(counts.min(axis=-1) < FEW).tolist())
            cells += [Cell(tuple(group), at, counts[at].round().astype(int)) for at in places]
    return sorted(cells, key=lambda cell: cell.counts.min())


def sparse_cells(design: Design, variables: dict[str, Variable]) -> pd.DataFrame:
    """Each level, or pair of levels in a product, with fewer than 5 events or people of some outcome."""
    rows = [(str(cell), *cell.counts) for cell in find_sparse(design, variables)]
    table = pd.DataFrame(rows, columns=["cell", *_tallies(design)])
    return table[["cell", "cases", "controls"]] if design.sample.outcome.is_binary else table


def sparse_terms(fit: "Fit") -> list[Term]:
    """The terms whose effects get profile limits unasked: those of sparse variables, and of what they modify."""

    def find() -> list[int]:
        names = {each.name for cell in find_sparse(fit.design, fit.variables) for each in cell.variables}
        names |= {other for name in names for other in fit.variables[name].modifiers}
        terms = {term for name in names for term in fit.variables[name].terms}
        return [int(term in terms) for term in fit.encoding.terms]

    if fit.method != "ml" or not fit.has_likelihood or not fit.encoding.terms:
        return []
    return [term for term, is_sparse in zip(fit.encoding.terms, fit.remember("sparse terms", find)) if is_sparse]


def profiled_variables(fit: "Fit") -> list[str]:
    """The variables whose effects get profile limits because the data are sparse."""
    terms = set(fit.sparse_terms)
    return [
        name
        for name, each in fit.variables.items()
        if not each.matching and any(term in terms and len(term.columns) <= MANY_COLUMNS for term in each.terms)
    ]


def _shortage(fit: "Fit", cell: Cell) -> str:
    count, name = min(zip(cell.counts.tolist(), _tallies(fit.design)))
    plural = "" if count == 1 else "s"
    who = {
        "binary": f"{'case' if name == 'cases' else fit.scale.control}{plural}",
        "count": f"event{plural}",
        "nominal": f"with the outcome '{name}'",
        "ordinal": "outside the commonest outcome",
    }[fit.outcome.kind]
    return f"{f'only {count}' if count else 'no'} {who} where {cell}"


def sparse_note(fit: "Fit") -> tuple[Note, ...]:
    cells = find_sparse(fit.design, fit.variables) if fit.method == "ml" else []
    if not cells:
        return ()
    named = "; ".join(_shortage(fit, cell) for cell in cells[:_NAMED])
    more = f"; and {len(cells) - _NAMED:,} more cell(s) have fewer than {FEW}" if len(cells) > _NAMED else ""
    where = " in discordant sets" if fit.options.strata else ""
    sentences, profiled = [f"Sparse data{where}: {named}{more}."], profiled_variables(fit)
    if profiled:
        sentences.append(
            f"Unless another kind is asked for, the effects of {listing(profiled)} have profile-likelihood limits and "
            "likelihood-ratio p-values."
        )
    others = dict.fromkeys(
        v.name for cell in cells for v in cell.variables if v.name not in profiled and not v.matching
    )
    if others and fit.has_likelihood:
        sentences.append(f'The many levels of {listing(others)} have Wald limits, unless interval="profile" is given.')
    elif others:
        sentences.append("Robust intervals for those levels are only approximate. Consider merging levels.")
    return (Note("sparse", " ".join(sentences)),)
