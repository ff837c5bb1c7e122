"""What needs all the rows in one place. An object says by `has_rows` whether it can give that."""

from typing import Any, Generic, Protocol, TypeVar

from riskfactors.messages.errors import RiskFactorsError

T = TypeVar("T")


class RowsElsewhereError(RiskFactorsError):
    """Partitioned data answer with sums, and were asked for their rows."""


def rows_elsewhere() -> RowsElsewhereError:
    return RowsElsewhereError(
        "This needs all the rows in one place, and the data are partitioned. "
        "Fit a table that is in memory, such as a sample of the rows."
    )


class MayHaveRows(Protocol):
    @property
    def has_rows(self) -> bool: ...


class InMemory(Generic[T]):
    """Declares a field of a dataclass that has a value for each row. Without the rows it is not given, nor read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.stored_as = f"_{name}"

    def __get__(self, holder: MayHaveRows | None, owner: Any = None) -> T:
        if holder is None:
            return None  # type: ignore[return-value]  # the field's default
        if not holder.has_rows:
            raise rows_elsewhere()
        return getattr(holder, self.stored_as)

    def __set__(self, holder: MayHaveRows, value: T) -> None:
        object.__setattr__(holder, self.stored_as, value)
