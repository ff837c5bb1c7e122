"""The degrees of freedom behind a contrast's variance: infinite for the normal, and 0 where it has no variance.

Contrasts here are on the solver's scale.
"""

import hashlib
from typing import TYPE_CHECKING

import numpy as np

from riskfactors.arrays import Floats
from riskfactors.design.notes import Note
from riskfactors.errors import listing
from riskfactors.model.sandwich import Support

if TYPE_CHECKING:
    from riskfactors.model.fitted import Fit

_ROUNDING = 1e-9


def most(fit: "Fit") -> float:
    """What any contrast has, unless it rests on some of the units more than others."""
    if fit.sandwich and fit.sandwich.reference != "normal":
        return fit.units - 1
    return np.inf if fit.df_resid is None else fit.df_resid


def of_each(fit: "Fit", contrasts: Floats) -> Floats:
    found = np.full(len(contrasts), float(most(fit)))
    if _differ(fit):
        for i in np.flatnonzero(contrasts.any(axis=1)):
            found[i] = jointly(fit, contrasts[i : i + 1])
    return found


def jointly(fit: "Fit", contrasts: Floats) -> float:
    """A saved model knows those of its own tables. Any other contrast gets the fewest among its coefficients."""
    if not _differ(fit):
        return most(fit)
    key = _key(contrasts)
    if fit.has_data or key in fit.memo:
        return fit.remember(key, lambda: _from_leverages(fit, contrasts))
    size = len(fit.basis)
    weights = np.abs(np.linalg.solve(fit.basis[:, :size].T, contrasts[:, :size].T)).max(axis=1)
    weights *= np.linalg.norm(fit.basis, axis=1)
    involved = fit.basis[weights > _ROUNDING * weights.max()]
    return min((fit.memo.get(_key(row[None]), 0.0) for row in involved), default=most(fit))


def _support(fit: "Fit") -> Support:
    assert fit.workings.support is not None
    return fit.workings.support


def _differ(fit: "Fit") -> bool:
    if fit.sandwich is None:
        return False
    if fit.sandwich.reference == "satterthwaite":
        return True
    return bool(fit.remember("lone units", lambda: int(_support(fit).leverages.is_lone.sum())))


def _key(contrasts: Floats) -> str:
    """The same for any multiple of the contrasts."""
    flat = contrasts.ravel()
    rounded = np.round(flat / flat[np.abs(flat).argmax()], 6) + 0.0  # adding zero takes the sign from −0
    return f"df {hashlib.blake2b(rounded.astype('<f8').tobytes(), digest_size=8).hexdigest()}"


def _from_leverages(fit: "Fit", contrasts: Floats) -> float:
    support = _support(fit)
    whitened = contrasts @ support.axes
    if support.leverages.rests_on_one(whitened).any():
        return 0.0
    assert fit.sandwich is not None
    if fit.sandwich.reference != "satterthwaite":
        return float(min(most(fit), 1e15))  # JSON has no infinity
    return min(support.leverages.degrees_of_freedom(whitened), float(most(fit)))


def lone_note(fit: "Fit") -> tuple[Note, ...]:
    """Names the terms that have a coefficient with no variance."""
    if fit.sandwich is None or not _support(fit).leverages.is_lone.any():
        return ()
    support, encoding = _support(fit), fit.encoding
    lone = support.leverages.rests_on_one(fit.basis @ support.axes)
    names = [term.name for term in encoding.terms if lone[encoding.columns_of([term], fit.outcome.equations)].any()]
    unit = {"set": "matched set", "person": "count" if fit.outcome.kind == "count" else "person"}
    one = unit.get(fit.sandwich.unit, fit.sandwich.unit)
    text = (
        f"Some effects of {listing(names) or 'the model'} rest on a single {one}, from which no robust standard error "
        "can be had, so they have no interval or p-value."
    )
    return (Note("support", text),)
