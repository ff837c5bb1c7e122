"""How a model was chosen from its data, kept so that a resample can choose again."""

from dataclasses import dataclass

from riskfactors.design.formula import Formula


@dataclass(frozen=True)
class Stepwise:
    """The arguments of `rf.select`."""

    candidates: Formula
    criterion: str
    direction: str
    keep: tuple[str, ...]
    alpha: float


@dataclass(frozen=True)
class PenaltySearch:
    """The arguments of `rf.penalty_path`, and which of its two fits was taken."""

    l1_ratio: float
    penalties: tuple[float, ...]
    folds: int
    cluster: str | None
    is_sparsest: bool


Choice = Stepwise | PenaltySearch
