"""What the authors planned for their paper, beyond the model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Paper:
    """The arguments of `rf.report` that have these names."""

    table1: tuple[str, ...] = ()
    adjust: Mapping[str, str] = field(default_factory=dict)
    scores: Any = None
    subgroups: tuple[str, ...] = ()
    subtypes: str | None = None
    sensitivity: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
