"""What a person can choose for an undo, beside the run and the target."""

from dataclasses import dataclass
from typing import Self

from .base import Model, Parsed
from .filters.parser import Filter


@dataclass(frozen=True)
class Fill(Parsed):
    """The value that restored rows get in a column which was added since the run."""

    entity: str
    column: str
    value: str

    @classmethod
    def parse(cls, text: str) -> Self:
        name, equals_sign, value = text.partition("=")
        entity, _, column = name.strip().rpartition(".")
        if not (equals_sign and entity and column):
            raise ValueError("write it as ENTITY.COLUMN=VALUE, such as orders.region=north")
        return cls(entity, column, value)

    def __str__(self) -> str:
        return f"{self.entity}.{self.column}={self.value}"


class UndoChoices(Model):
    """Which rows an undo puts back, and with which values in new columns."""

    where: Filter | None = None
    """Selects archived rows of the run's first table. Only their families are put back."""
    fill: tuple[Fill, ...] = ()
    trust_ids: bool = False
    """Whether a row counts as the one that had its id during the run, however much it differs."""
