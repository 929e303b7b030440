"""The definition of a route."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    StrictBool,
    WithJsonSchema,
    model_validator,
)

from ..base import NONE, Definition, Identifier, Name, validate
from ..errors import Invalid
from ..filters.parser import Filter
from ..units import Duration
from .guard import Guard
from .task import WEEK, BaseTask, Guarding, Retention

NOW = "now()"
_WORDS_FOR_NOW = (NOW, "now", "current_timestamp")
Mark: TypeAlias = Annotated[
    StrictBool | str, WithJsonSchema({"type": ["boolean", "string", "number"]})
]
Action: TypeAlias = Literal["deactivate", "delete", "keep"]


class Source(Definition):
    """The table that a route reads."""

    target: Name
    entity: Identifier


class Destination(Definition):
    """Where a route writes."""

    target: Name
    entity: Identifier | None = None
    """Only an HTTP destination can do without an entity."""

    def __str__(self) -> str:
        return f"{self.target}.{self.entity}" if self.entity else self.target


class Deactivation(Definition):
    """How a destination's row is marked once it has left the route's scope."""

    column: Identifier
    value: Mark
    """The mark of a deactivated row. `now()` stands for the time of the run."""
    otherwise: Mark | None = None
    """What a row in scope holds. The default is the opposite of a boolean mark, or else NULL."""

    @property
    def is_timestamp(self) -> bool:
        """Whether the mark is the time of the run."""
        return isinstance(self.value, str) and self.value.strip().lower() in _WORDS_FOR_NOW

    @property
    def active(self) -> bool | str | None:
        """The value that the column holds for a row in scope."""
        if self.otherwise is None and isinstance(self.value, bool):
            return not self.value
        return self.otherwise

    @model_validator(mode="after")
    def _check_distinct(self) -> Self:
        if self.value == self.active:
            raise ValueError("'value' and 'otherwise' must differ")
        return self


class _Deactivate(Definition):
    """Marks the rows that have left the route's scope, and does not delete them."""

    deactivate: Deactivation


@dataclass(frozen=True)
class OnMissing:
    """What a route does with a row that it has sent and that has since left its scope."""

    action: Action
    mark: Deactivation | None = None
    """An HTTP destination has marks of its own, and needs none here."""


def _read_on_missing(value: Any) -> Any:
    """Read `on_missing`, which is either a word or `{deactivate: {column: …, value: …}}`."""
    if isinstance(value, OnMissing):
        return value
    if value in ("deactivate", "delete", "keep"):
        return OnMissing(value)
    if not isinstance(value, dict) or list(value) != ["deactivate"]:
        raise ValueError("must be delete, keep, or {deactivate: {column: …, value: …}}")
    try:
        return OnMissing("deactivate", validate(Deactivation, value["deactivate"]))
    except Invalid as error:
        raise ValueError(f"in deactivate, {error}") from None


def _write_on_missing(value: OnMissing) -> Any:
    return {"deactivate": value.mark.to_dict()} if value.mark else value.action


class Route(BaseTask):
    """A task that keeps a destination in step with the rows of a source that pass a filter."""

    kind: Literal["route"]
    source: Source
    where: Filter | None = None
    destination: Destination
    key: tuple[Identifier, ...] = ()
    """The columns of the source that identify a row. By default they are its primary key."""
    columns: dict[Identifier, Identifier] = Field(default={})
    """Maps each column of the destination to a column of the source. By default, every column of
    the source goes to the column of the same name."""
    on_missing: Annotated[
        OnMissing,
        PlainValidator(_read_on_missing, json_schema_input_type=Action | _Deactivate),
        PlainSerializer(_write_on_missing),
    ]
    undo: Retention = WEEK
    guard: Guarding = Guard()

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.source.target, self.destination.target]))

    @property
    def summary(self) -> str:
        source = f"{self.source.target}.{self.source.entity}"
        if self.where:
            source += f" where {self.where}"
        return f"Sends {source} to {self.destination}, and {self.on_missing.action}s what leaves"

    @property
    def filter_text(self) -> str | None:
        return str(self.where) if self.where else None

    @property
    def retention(self) -> Duration | None:
        return None if self.undo == NONE else self.undo

    @property
    def output(self) -> tuple[str, str] | None:
        if not self.destination.entity:
            return None
        return self.destination.target, self.destination.entity
