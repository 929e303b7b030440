"""The definition of a cleaner."""

from typing import Literal, Self, TypeAlias

from pydantic import Field, model_validator

from ..base import Definition, Identifier, Name
from ..units import Duration
from .task import AUTO, BaseTask, RetentionOrAuto, period_of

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


class Cleaner(BaseTask):
    """A task that empties entities, in the order in which they are listed."""

    kind: Literal["cleaner"]
    entities: tuple[CleanerRow, ...] = Field(min_length=1)
    undo: RetentionOrAuto = AUTO

    @property
    def retention(self) -> Duration | None:
        return period_of(self.undo)

    @property
    def insists_on_undo(self) -> bool:
        """Whether the task is refused if it cannot keep an archive of all that it changes."""
        return isinstance(self.undo, Duration)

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
