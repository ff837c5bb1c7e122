"""The completed copies behind a pooled design. Each is made when it is wanted, as all may not fit in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class OnDemand(Sequence[T]):
    size: int
    make: Callable[[int], T]
    keeps: bool = False
    """They are small enough to keep, once made."""
    kept: dict[int, T] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[T]:
        return (self[at] for at in range(self.size))

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [self[each] for each in range(self.size)[at]]
        at = range(self.size)[at]
        found = self.kept[at] if at in self.kept else self.make(at)
        if self.keeps:
            self.kept[at] = found
        return found

    def __repr__(self) -> str:
        return f"<{self.size} completed copies>"
