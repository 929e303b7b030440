"""What every kind of task has."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import SerializerFunctionWrapHandler, model_serializer

from ..base import Definition, Name, OrNone, Remark
from ..units import Duration, PositiveDuration
from .guard import Guard

Retention: TypeAlias = Annotated[PositiveDuration | Literal["none"], OrNone]
Guarding: TypeAlias = Annotated[Guard | Literal["none"], OrNone]
WEEK = Duration.parse("7 days")


class BaseTask(Definition):
    name: Name
    description: Remark = ""
    after: tuple[Name, ...] = ()

    @model_serializer(mode="wrap")
    def _kind_follows_name(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        data = serialize(self)
        return {"name": data["name"], "kind": data["kind"]} | data

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the targets that it uses."""
        raise NotImplementedError

    @property
    def summary(self) -> str:
        """What it does, in a line."""
        raise NotImplementedError

    @property
    def retention(self) -> Duration | None:
        """For how long a run can be undone."""
        return None

    @property
    def output(self) -> tuple[str, str] | None:
        """The target and the entity that it writes, which another task may read."""
        return None

    @property
    def reads_from(self) -> tuple[str, ...]:
        """The tasks whose output it reads."""
        return ()

    @property
    def package_file(self) -> str | None:
        """The file that an export writes or an import reads. Other tasks have none."""
        return None

    def following(self, old: str | None, new: str) -> Self:
        """A task that comes after a renamed one still does."""
        return self.replace(after=tuple(new if name == old else name for name in self.after))

    def resolved(self, outputs: Mapping[str, Sequence[str]]) -> Self:
        """With the target and the entity of each task that it reads from."""
        return self

    def standalone(self, outputs: Mapping[str, Sequence[str]]) -> Self:
        """Return a copy that refers to no other task, so that it can join any process."""
        return self.resolved(outputs).replace(after=())
