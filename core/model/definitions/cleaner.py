"""The definition of a cleaner."""

from typing import Literal, Self, TypeAlias

from pydantic import Field, model_validator

from ..base import Definition, Identifier, Name
from .task import AUTO, AutoUndoTask, RetentionOrAuto

Mode: TypeAlias = Literal["delete", "truncate"]
_MOST_NAMED_IN_SUMMARY = 3


class CleanerRow(Definition):
    """One entity to clean, or all of a target's."""

    target: Name
    entity: Identifier | None = None
    all: bool = False
    except_: tuple[Identifier, ...] = Field(default=(), alias="except")
    mode: Mode = "delete"
    restart_identity: bool = False

    @model_validator(mode="after")
    def _check_one_or_all(self) -> Self:
        if self.all == (self.entity is not None):
            raise ValueError("give either an entity or 'all: true'")
        if self.except_ and not self.all:
            raise ValueError("'except' goes with 'all: true'")
        return self

    @property
    def label(self) -> str:
        """What the row cleans, in a few words."""
        if self.entity:
            return self.entity
        if self.except_:
            return f"all tables except {', '.join(self.except_)}"
        return "all tables"


class Cleaner(AutoUndoTask):
    """A task that empties entities, in the order in which they are listed."""

    kind: Literal["cleaner"]
    entities: tuple[CleanerRow, ...] = Field(min_length=1)
    undo: RetentionOrAuto = AUTO

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(row.target for row in self.entities))

    @property
    def summary(self) -> str:
        if len(self.entities) > _MOST_NAMED_IN_SUMMARY:
            entities = f"{len(self.entities)} entities"
        else:
            entities = ", ".join(row.label for row in self.entities)
        return f"Empties {entities} in {', '.join(self.targets)}"
