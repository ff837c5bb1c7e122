"""How a model was chosen from its data, kept so that a resample can choose again."""

from dataclasses import dataclass

from riskfactors.formula.terms import Formula
from riskfactors.model.options import Options


@dataclass(frozen=True)
class Stepwise:
    """The arguments of `rf.select`, with the formula and options of the whole model."""

    candidates: Formula
    options: Options
    criterion: str
    direction: str
    keep: tuple[str, ...]
    alpha: float


@dataclass(frozen=True)
class PenaltySearch:
    """The arguments of `rf.penalty_path`, and which of its two fits was taken."""

    l1_ratio: float
    penalties: tuple[float, ...] | None
    folds: int
    is_sparsest: bool


Choice = Stepwise | PenaltySearch


def still_made(choices: tuple[Choice, ...], same_terms: bool, same_penalty: bool) -> tuple[Choice, ...]:
    """Those of a model's choices that a refit of it rests on, and that can be repeated for it."""
    return tuple(each for each in choices if (same_terms if isinstance(each, Stepwise) else same_penalty))
