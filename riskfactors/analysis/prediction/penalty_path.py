"""The lasso, ridge and elastic net along a range of penalties, with the choice among them by cross-validation."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from riskfactors.analysis.prediction.folds import MOST_REFITS, check_seed, held_out, part_of, require_units
from riskfactors.arrays import Floats
from riskfactors.data.missing_codes import Missing
from riskfactors.data.request import Request
from riskfactors.design.building import build_design
from riskfactors.design.design import Design
from riskfactors.document.printing import Printable
from riskfactors.formula import terms as formulas
from riskfactors.likelihood.base import Likelihood
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.messages.notes import Note
from riskfactors.model.choices import PenaltySearch
from riskfactors.model.estimation.penalized import penalty_weights
from riskfactors.model.fit import Fit, fit_design
from riskfactors.model.fitting import open_table
from riskfactors.model.models import model_for
from riskfactors.model.options import Options
from riskfactors.model.refitting import callers_scope
from riskfactors.progress import progress
from riskfactors.solvers.newton import ConvergenceError
from riskfactors.solvers.path import follow, null_model
from riskfactors.study.declared_codes import with_codes
from riskfactors.study.plan import Plan, Source
from riskfactors.study.spelling import as_written

_OWN_ARGUMENTS = ("formula", "data", "l1_ratio", "folds", "seed", "penalties", "cluster")
_PENALTIES = 100
_PAST_THE_BEST = 5
_PATH_TOLERANCE = 1e-6
"""On the squared length of a search's last step, in standard errors. The step is taken, so far less is left."""
_FOLD_TOLERANCE = 1e-2
"""The same for a fold, whose deviance alone is used. In a small study it is `_PATH_TOLERANCE` a person."""


@dataclass(frozen=True, eq=False, repr=False)
class PenaltyPath(Printable):
    """Penalised fits from the largest penalty to the smallest. `l1` is `l1_ratio` of a penalty, and `l2` the rest."""

    layout = "penalty_path"

    path: pd.DataFrame
    """A row for each `penalty` and `term`: its `coefficient`, and that `standardised` if it is penalised.

    A multinomial model's has each `outcome` too.
    """
    cross_validation: pd.DataFrame
    """A row for each `penalty`: `l1`, `l2`, `nonzero`, and the held-out `deviance` a person with its `std_error`."""
    best: Fit
    """The fit with the lowest cross-validated deviance."""
    sparsest: Fit
    """The most penalised fit within one standard error of the best (Breiman and others 1984)."""
    best_at: int
    sparsest_at: int
    l1_ratio: float
    folds: int
    notes: tuple[str, ...]


def penalty_path(
    formula: str,
    data: Any,
    l1_ratio: float = 1.0,
    folds: int = 10,
    seed: int = 0,
    *,
    penalties: Sequence[float] | None = None,
    unpenalized: str | Sequence[str] = (),
    family: str = "binomial",
    link: str | None = None,
    case: Any = None,
    reference: Mapping[str, Any] | None = None,
    levels: Mapping[str, Sequence[Any]] | None = None,
    missing: Missing | None = None,
    strata: str | Sequence[str] | None = None,
    set_counts: str | Literal[False] | None = None,
    offset: str | None = None,
    freq_weights: str | None = None,
    sampling_weights: str | None = None,
    cluster: str | None = None,
) -> PenaltyPath:
    """Fit a range of penalties, and choose among them by cross-validation (Friedman, Hastie and Tibshirani 2010).

    l1_ratio: 1 for the lasso, 0 for ridge, and between them for the elastic net.
    folds, seed: how people are dealt for cross-validation. Matched sets and clusters stay whole.
    penalties: the values of l1 + l2 to try. By default, up to 100 that fall from the least that leaves no effect.

    The other arguments are those of `rf.fit`.
    """
    given = {name: value for name, value in locals().items() if name not in _OWN_ARGUMENTS}
    _check(l1_ratio, folds, seed)
    tried = None if penalties is None else _given_grid(penalties)
    options = Options(l1=float(l1_ratio), l2=1 - float(l1_ratio), **given)
    parsed = formulas.parse(formula)
    request = with_codes(Request(), options, [parsed])
    if isinstance(cluster, str):
        request = replace(request, spared=request.spared | {cluster})
    source, options = as_written([parsed], open_table(data, callers_scope(), request), options)
    with progress("following the penalty path", folds + 1) as task:
        study = _Study(path_design(parsed, source, options, cluster), options, folds)
        grid, thetas, is_cut = study.whole_path(tried)
        losses, sizes = [], []
        for people in held_out(study.design.sample, folds, seed):
            task.done += 1
            losses.append(list(study.held_out_losses(people, grid)))
            sizes.append(study.mass(people))
        reached = min(map(len, losses))
        curve = _curve(grid[:reached], np.array([each[:reached] for each in losses]), np.array(sizes), l1_ratio)
        search = PenaltySearch(options.l1, None if tried is None else tuple(tried.tolist()), folds, False)
        return _result(study, curve, thetas[:reached], search, is_cut or reached < len(grid))


def penalise_again(design: Design, options: Options, search: PenaltySearch, seed: int) -> Fit:
    """The fit that the same cross-validation chooses in another study, such as a resample.

    To be quick it tries every third of the default penalties, and stops once the deviance is well past its lowest.
    """
    study = _Study(design, replace(options, l1=search.l1_ratio, l2=1 - search.l1_ratio), search.folds)
    grid = study.default_grid()[::3] if search.penalties is None else np.array(search.penalties)
    folds = list(held_out(design.sample, search.folds, seed))
    losses = []
    for row in zip(*(study.held_out_losses(people, grid) for people in folds)):
        losses.append(row)
        if search.penalties is None and len(losses) - np.sum(losses, axis=1).argmin() > _PAST_THE_BEST:
            break
    sizes = np.array([study.mass(people) for people in folds])
    curve = _curve(grid[: len(losses)], np.reshape(losses, (-1, len(folds))).T, sizes, search.l1_ratio)
    return study.fit_at(curve, _chosen(curve)[search.is_sparsest])


def _check(l1_ratio: float, folds: int, seed: int) -> None:
    if not (isinstance(l1_ratio, Real) and 0 <= l1_ratio <= 1):
        raise RiskFactorsError(f"l1_ratio={l1_ratio!r} must lie from 0 (ridge) to 1 (the lasso).")
    if not (isinstance(folds, Integral) and 2 <= folds <= MOST_REFITS):
        raise RiskFactorsError(f"folds={folds!r} must be a whole number from 2 to {MOST_REFITS:,}. Ten is usual.")
    check_seed(seed)


def _given_grid(penalties: Sequence[float]) -> Floats:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(penalties, range | list | tuple) or len(penalties) <= MOST_REFITS:
            grid = np.unique(np.asarray(penalties, dtype=float))[::-1]
            if 0 < len(grid) <= MOST_REFITS and np.isfinite(grid).all() and grid[-1] > 0:
                return grid
    raise RiskFactorsError(
        f"penalties= takes a list of up to {MOST_REFITS:,} numbers above zero, such as [0.1, 0.01, 0.001]."
    )


@dataclass(frozen=True)
class _Clustered(Plan):
    """A penalised fit has no use for clusters, and its Options refuse them. Here they shape the folds."""

    outcome_kind: str = "binary"
    is_penalised: bool = True


def path_design(
    formula: formulas.Formula, source: Source, options: Options, cluster: str | None, is_refit: bool = False
) -> Design:
    """The design of a penalised fit, with any clusters that cross-validation must keep whole."""
    if Options(cluster=cluster).cluster is None:
        return build_design(formula, source, options, is_refit=is_refit)
    plan: dict[str, Any] = {each.name: getattr(options, each.name) for each in fields(Plan)} | {"cluster": cluster}
    source = replace(source, complete_on=(str(cluster),))
    return build_design(formula, source, _Clustered(**plan, outcome_kind=options.outcome_kind), is_refit=is_refit)


class _Study:
    """A design with its penalty's weights, which can be fitted whole or without a fold."""

    def __init__(self, design: Design, options: Options, folds: int) -> None:
        self.design, self.options, sample = design, options, design.sample
        require_units(sample, folds)
        self.people = np.ones(len(sample)) if sample.counts is None else sample.counts
        self.total, self.whole = self.mass(self.people), self.likelihood(design)
        self.l1, self.l2 = penalty_weights(design, options, self.whole)
        if not self.l1.any():
            raise RiskFactorsError("No term is left to penalise. Add terms, or name fewer in unpenalized=.")
        if options.unpenalized:  # the fit names the cause, if those terms alone are separated
            fit_design(design, replace(options, l1=1e50))
        try:
            self.null = null_model(self.whole, self.l1)
        except ConvergenceError:
            raise _unfit("The unpenalised terms cannot be fitted") from None

    def likelihood(self, design: Design) -> Likelihood:
        return model_for(self.options, design.sample.outcome).likelihood(design).compact()

    def mass(self, people: Floats) -> float:
        weights = self.design.sample.weights
        return float(people.sum() if weights is None else people @ weights)

    def weights(self, share: float) -> tuple[Floats, Floats]:
        """The penalty is one a person, so a share of the people bears that share of it."""
        return share * self.options.l1 * self.l1, share * self.options.l2 * self.l2

    def default_grid(self) -> Floats:
        """Ridge never brings a coefficient to zero, so it starts where an l1_ratio of 0.001 would."""
        at = self.l1 > 0
        top = np.max(np.abs(self.null.score[at]) / self.l1[at]) / max(self.options.l1, 1e-3)
        if not top > 1e-12 * np.sqrt(self.design.sample.outcome.variance):
            raise RiskFactorsError("No penalised term is related to the outcome at all, so there is no path to follow.")
        floor = 1e-4 if self.total > len(self.l1) else 1e-2
        floor *= min(1.0, 10 * max(self.options.l1, 1e-3))  # the higher start must not raise the end
        return top * (1 + 1e-7) * np.geomspace(1, floor, _PENALTIES)

    def whole_path(self, given: Floats | None) -> tuple[Floats, Floats, bool]:
        """The penalties, the parameters at each, and whether a failed fit cut them short.

        The default range ends once the deviance has stopped falling, or is nearly all explained.
        """
        grid, thetas, last = self.default_grid() if given is None else given, [], 0.0
        try:
            for theta, loglik in follow(self.whole, self.null.theta, grid, *self.weights(1), _PATH_TOLERANCE):
                thetas.append(theta)
                gain = loglik - self.null.loglik
                is_spent = gain - last < 1e-5 * gain or gain > -0.999 * self.null.loglik
                if given is None and len(thetas) >= 5 and is_spent:
                    break
                last = gain
        except ConvergenceError:
            return grid[: len(thetas)], np.array(thetas), True
        return grid[: len(thetas)], np.array(thetas), False

    def held_out_losses(self, people: Floats, grid: Floats) -> Iterator[float]:
        """The deviance of a fold under the fits to everyone else, as far along the path as they converge."""
        rest = part_of(self.design, self.people - people)
        if len(np.unique(rest.sample.y)) < len(rest.sample.outcome.levels):
            raise RiskFactorsError(
                "One fold holds everyone with some level of the outcome, so it cannot be predicted from the others. "
                "Cross-validation needs two or more independent people at each level."
            )
        training, fold = self.likelihood(rest), self.likelihood(part_of(self.design, people))
        l1, l2 = self.weights(1 - self.mass(people) / self.total)
        tolerance = min(_FOLD_TOLERANCE, _PATH_TOLERANCE * self.total)
        with suppress(ConvergenceError):
            for theta, _ in follow(training, self.null.theta, grid, l1, l2, tolerance):
                yield -2 * fold.evaluate(theta, False).loglik * rest.sample.outcome.variance

    def fit_at(self, curve: pd.DataFrame, at: int) -> Fit:
        return fit_design(self.design, replace(self.options, l1=float(curve.l1[at]), l2=float(curve.l2[at])))


def _unfit(cause: str) -> RiskFactorsError:
    return RiskFactorsError(f"{cause}. Name fewer terms in unpenalized=, or use larger penalties or the default link.")


def _curve(grid: Floats, losses: Floats, sizes: Floats, l1_ratio: float) -> pd.DataFrame:
    """The mean loss a person, with the standard error that the spread between folds gives it."""
    deviance = losses.sum(axis=0) / sizes.sum()
    if not np.isfinite(deviance).any():
        raise _unfit("No penalty gave a model that could be fitted and tested in every fold")
    with np.errstate(invalid="ignore"):
        spread = np.average((losses / sizes[:, None] - deviance) ** 2, axis=0, weights=sizes)
    columns = {"penalty": grid, "l1": grid * l1_ratio, "l2": grid * (1 - l1_ratio), "deviance": deviance}
    return pd.DataFrame({**columns, "std_error": np.sqrt(spread / (len(sizes) - 1))})


def _tidy(study: _Study, fit: Fit, curve: pd.DataFrame, thetas: Floats) -> pd.DataFrame:
    names, size = fit.encoding.names, len(fit.basis)
    spreads = np.where(study.l1 > 0, study.l1 * fit.outcome.variance / study.total, np.nan)
    columns = {
        "penalty": curve.penalty.to_numpy().repeat(size),
        "outcome": np.tile(np.array(fit.outcome.levels[1:], dtype=object).repeat(len(names)), len(curve)),
        "term": np.tile(names, len(curve) * fit.outcome.equations),
        "coefficient": (thetas @ fit.basis.T).ravel(),
        "standardised": (thetas * spreads)[:, :size].ravel(),
    }
    if fit.outcome.kind != "nominal":
        del columns["outcome"]
    table = pd.DataFrame(columns)
    if fit.outcome.kind == "ordinal":  # its intercept is one of its thresholds
        table = table[table.index % size > 0].reset_index(drop=True)
    return table


def _chosen(curve: pd.DataFrame) -> tuple[int, int]:
    """Where the best penalty is, and the largest within one standard error of it."""
    deviance = curve.deviance.to_numpy()
    best_at = int(deviance.argmin())
    return best_at, int(np.argmax(deviance <= deviance[best_at] + curve.std_error[best_at]))


def _result(study: _Study, curve: pd.DataFrame, thetas: Floats, search: PenaltySearch, is_cut: bool) -> PenaltyPath:
    curve.insert(3, "nonzero", np.count_nonzero(thetas[:, study.l1 > 0], axis=1))
    best_at, sparsest_at = _chosen(curve)

    def fit_at(at: int, choice: PenaltySearch, rule: str) -> Fit:
        fit = study.fit_at(curve, at)
        note = Note("selection", f"The penalty was chosen by {search.folds}-fold cross-validation, as {rule}.")
        return replace(
            fit, fitting_notes=(*fit.fitting_notes, note), in_memory=replace(fit.workings, choices=(choice,))
        )

    best = fit_at(best_at, search, "the one with the lowest deviance")
    sparsest = fit_at(
        sparsest_at, replace(search, is_sparsest=True), "the largest within one standard error of the lowest deviance"
    )
    notes = [str(note) for note in (*study.design.notes, *study.design.code_notes())]
    if is_cut:
        notes.append("The path ends early, because a fit with a smaller penalty did not converge.")
    elif best_at == len(curve) - 1:
        notes.append("The smallest penalty tried was the best, so these data may need little or none.")
    notes.append("Penalised coefficients are shrunk towards zero. A zero does not show that a term has no effect.")
    return PenaltyPath(
        _tidy(study, best, curve, thetas),
        curve,
        best,
        sparsest,
        best_at,
        sparsest_at,
        study.options.l1,
        search.folds,
        tuple(notes),
    )
