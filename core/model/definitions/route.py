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
Mark: TypeAlias = Annotated[
    StrictBool | str, WithJsonSchema({"type": ["boolean", "string", "number"]})
]
Action: TypeAlias = Literal["deactivate", "delete", "keep"]


class Source(Definition):
    target: Name
    entity: Identifier


class Destination(Definition):
    target: Name
    entity: Identifier | None = None
    """Only an HTTP destination can do without."""

    def __str__(self) -> str:
        return f"{self.target}.{self.entity}" if self.entity else self.target


class Deactivation(Definition):
    column: Identifier
    value: Mark
    """`now()` stamps the run's time."""
    otherwise: Mark | None = None
    """What a row in scope holds. Default: the opposite of true or false, else NULL."""

    @property
    def stamps(self) -> bool:
        return isinstance(self.value, str) and self.value.strip().lower() in (
            NOW,
            "now",
            "current_timestamp",
        )

    @property
    def active(self) -> bool | str | None:
        return (
            not self.value
            if self.otherwise is None and isinstance(self.value, bool)
            else self.otherwise
        )

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if self.value == self.active:
            raise ValueError("'value' and 'otherwise' must differ")
        return self


class _Deactivate(Definition):
    deactivate: Deactivation


@dataclass(frozen=True)
class OnMissing:
    action: Action
    mark: Deactivation | None = None
    """An HTTP destination has marks of its own, and needs none here."""


def _read_on_missing(value: Any) -> Any:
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
    kind: Literal["route"]
    source: Source
    where: Filter | None = None
    destination: Destination
    key: tuple[Identifier, ...] = ()
    """Columns of the source. Default: its primary key."""
    columns: dict[Identifier, Identifier] = Field(default={})
    """For each of the destination's, the source's. Default: every source column, by name."""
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
        scope = f" where {self.where}" if self.where else ""
        ending = {"deactivate": "deactivates", "delete": "deletes", "keep": "keeps"}[
            self.on_missing.action
        ]
        return f"Sends {self.source.target}.{self.source.entity}{scope} to {self.destination}, and {ending} what leaves"

    @property
    def retention(self) -> Duration | None:
        return None if self.undo == NONE or self.on_missing.action == "keep" else self.undo

    @property
    def output(self) -> tuple[str, str] | None:
        return (
            (self.destination.target, self.destination.entity) if self.destination.entity else None
        )
