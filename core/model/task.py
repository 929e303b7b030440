"""What every kind of task has."""

from typing import Any

from pydantic import SerializerFunctionWrapHandler, model_serializer

from .base import Definition, Name


class BaseTask(Definition):
    name: Name
    description: str = ""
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
