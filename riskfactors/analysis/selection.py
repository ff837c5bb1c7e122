"""Stepwise choice of terms, on fixed rows and within the hierarchy of terms."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

from riskfactors.analysis.hierarchy import underlying_terms
from riskfactors.analysis.variants import require_fit, variant
from riskfactors.design.notes import Note
from riskfactors.errors import RiskFactorsError, listing, naming, require_choice
from riskfactors.model import hypotheses
from riskfactors.model.fitted import Fit
from riskfactors.model.fitting import refit
from riskfactors.model.results import Test
from riskfactors.model.tails import chi_square
from riskfactors.model.term_names import terms_named
from riskfactors.progress import counted

Chosen = frozenset[int]
"""A model, as the places of its terms among those of the whole."""

_ALPHA = 0.05
_DIRECTIONS = {"backward": "backward elimination", "forward": "forward selection", "both": "steps in both directions"}


def select(
    fit: Fit,
    criterion: str = "aic",
    direction: str = "backward",
    keep: str | Sequence[str] = (),
    *,
    alpha: float = _ALPHA,
) -> Fit:
    """The model that a stepwise search chooses from a fit's terms, on that fit's rows.

    criterion: "aic", "bic", or "lr" for likelihood-ratio tests at the level `alpha`.
    direction: "backward" drops terms from the whole model, "forward" adds them to those in `keep`, and "both" starts
        from the whole model and may take a dropped term back.
    keep: terms or variables that stay in, such as the exposure and known confounders. A variable keeps its powers too.
    """
    _check(fit, criterion, direction, alpha)
    search, below = _Search(fit, criterion, alpha), underlying_terms(fit.encoding)
    kept, everything = _kept(fit, keep), frozenset(range(len(fit.terms)))
    forced = kept.union(*(below[i] for i in kept))
    now = forced if direction == "forward" else everything
    if not search.is_model(now):
        raise RiskFactorsError("With no intercept, forward selection needs a term to start from. Name one in keep=.")
    seen = {now}
    while True:
        needed = forced.union(*(below[i] for i in now))
        drops = [now - {i} for i in sorted(now - needed) if direction != "forward"]
        additions = [now | {i} for i in sorted(everything - now) if direction != "backward" and below[i] <= now]
        moves = [move for move in drops + additions if move not in seen and search.is_model(move)]
        merits = [search.merit(now, move) for move in counted(f"choosing terms, step {len(seen)}", moves)]
        if not moves or max(merits)[0] <= 0:
            break
        seen.add(now := moves[merits.index(max(merits))])
    chosen = search.fit(now)
    earlier = [note for note in fit.raised if note.topic in ("separation", "selection") and note not in chosen.raised]
    note = _note(fit, now, kept, criterion, direction, alpha)
    return replace(chosen, raised=(*chosen.raised, *earlier, note), memo=dict(chosen.memo))


def _check(fit: Fit, criterion: str, direction: str, alpha: float) -> None:
    require_fit(fit, "select")
    require_choice("criterion", criterion, ("aic", "bic", "lr"))
    require_choice("direction", direction, _DIRECTIONS)
    if not (isinstance(alpha, Real) and 0 < alpha < 1):
        raise RiskFactorsError(f"alpha={alpha!r} must lie between 0 and 1, such as 0.05.")
    if alpha != _ALPHA and criterion != "lr":
        raise RiskFactorsError(
            f'alpha= is the level of a test, and {criterion.upper()} makes none. Add criterion="lr".'
        )
    if fit.options.l1 or fit.options.l2:
        raise RiskFactorsError(
            "A penalised fit has no AIC, BIC or tests to choose terms by. Leave out l1= and l2=, or use penalty_path."
        )
    if not fit.has_likelihood:
        raise RiskFactorsError(
            f"Choosing terms needs a true likelihood, which a fit with {fit.options.sandwich}= does not have. "
            "Use penalty_path, which chooses by cross-validation."
        )
    if fit.method == "firth" and criterion != "lr":
        raise RiskFactorsError(
            f"{criterion.upper()} needs maximum-likelihood estimates, and this model was fitted by Firth's method. "
            'Use criterion="lr", which compares by penalised likelihood-ratio tests.'
        )


def _kept(fit: Fit, keep: str | Sequence[str]) -> Chosen:
    names = [keep] if isinstance(keep, str) or not hasattr(keep, "__iter__") else keep
    return frozenset(map(fit.encoding.terms.index, terms_named(fit.encoding, "keep", names)))


class _Search:
    """Fits and compares models. It keeps their measures alone, since each Fit holds a model matrix."""

    def __init__(self, whole: Fit, criterion: str, alpha: float) -> None:
        if whole.method == "firth" != whole.options.method:  # a smaller model may not be separated
            whole = refit(whole, whole.design.formula, replace(whole.options, method="firth"))
        self.whole, self.criterion, self.alpha = whole, criterion, alpha
        self.measures: dict[Chosen, tuple[float, int]] = {}
        self.larger: tuple[Chosen, Fit] | None = None

    def is_model(self, chosen: Chosen) -> bool:
        encoding = self.whole.encoding
        has_constant = any(all(encoding.factors[code].levels for code in term.factors) for term in encoding.terms)
        return bool(chosen or self.whole.design.formula.intercept or self.whole.options.strata or has_constant)

    def fit(self, chosen: Chosen) -> Fit:
        # Terms that the matching absorbs stay in the formula, because they decide how products are coded.
        gone = {term.factors for i, term in enumerate(self.whole.encoding.terms) if i not in chosen}
        terms = [term for term in self.whole.design.formula.terms if chosen and term not in gone]
        with naming(f"Fitting '{self.whole.design.formula.with_terms(terms).text}'"):
            return variant(self.whole, terms)

    def measure(self, chosen: Chosen) -> tuple[float, int]:
        """The criterion (the deviance, for tests) and the number of parameters."""
        if chosen not in self.measures:
            fit = self.fit(chosen)
            self.measures[chosen] = {"aic": fit.aic, "bic": fit.bic, "lr": -2 * fit.llf}[self.criterion], len(fit.theta)
        return self.measures[chosen]

    def test(self, smaller: Chosen, larger: Chosen) -> Test:
        if self.whole.method != "firth":
            (worse, fewer), (better, more) = self.measure(smaller), self.measure(larger)
            return chi_square(max(worse - better, 0.0), more - fewer)
        if self.larger is None or self.larger[0] != larger:
            self.larger = larger, self.fit(larger)
        fit, names = self.larger[1], {self.whole.terms[i] for i in larger - smaller}
        tested = [term for term in fit.encoding.terms if term.name in names]
        return hypotheses.likelihood_ratio(fit, hypotheses.restriction(fit, tested))

    def merit(self, now: Chosen, move: Chosen) -> tuple[float, ...]:
        """Positive in its first place if the move should be made, and larger for a better one."""
        if self.criterion != "lr":
            return (self.measure(now)[0] - self.measure(move)[0],)
        if move < now:
            test = self.test(move, now)
            return 2 * (test.p_value > self.alpha), test.p_value
        test = self.test(now, move)
        return test.p_value <= self.alpha, -test.p_value, test.statistic


def _note(fit: Fit, chosen: Chosen, kept: Chosen, criterion: str, direction: str, alpha: float) -> Note:
    tests = f"{'penalised ' if fit.method == 'firth' else ''}likelihood-ratio tests at the {100 * alpha:g}% level"
    rule = tests if criterion == "lr" else criterion.upper()
    forced = f", always keeping {listing(fit.terms[i] for i in sorted(kept))}" if kept else ""
    gone = [name for i, name in enumerate(fit.terms) if i not in chosen]
    result = f"{listing(gone, 20)} {'was' if len(gone) == 1 else 'were'} left out" if gone else "no term was left out"
    return Note(
        "selection",
        f"Terms were chosen by {_DIRECTIONS[direction]} with {rule}{forced}; {result}. "
        "The intervals and p-values ignore this selection, so they overstate the evidence.",
    )
