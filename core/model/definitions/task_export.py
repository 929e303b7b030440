"""An exported task: what its file holds, and how its targets are matched with those of a workspace."""

from collections.abc import Mapping
from datetime import datetime
from typing import Self

from pydantic import Field, SecretStr, model_validator

from ..base import Model, Name, require_unique
from ..names import unused
from .process import Task
from .target import Target


class TaskExport(Model):
    task: Task
    exported_at: datetime
    targets: tuple[Target, ...] = Field(default=(), max_length=1000)
    passwords: dict[Name, SecretStr] = {}
    """By target. Only an encrypted file has any."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_unique("target", (target.name for target in self.targets))
        if self.task.after or self.task.reads_from:
            raise ValueError("its task depends on others, which are not in it")
        return self

    @property
    def carried(self) -> dict[str, Target]:
        return {target.name: target for target in self.targets}

    def suggested(self, known: Mapping[str, Target]) -> dict[str, str | None]:
        """For each target of its task: the one to use, a free name to create it under, or None if someone must say.

        A name alone is not trusted where the file shows that it meant another database.
        """
        names: dict[str, str | None] = {}
        for name in self.task.targets:
            if (theirs := self.carried.get(name)) is None:
                names[name] = name if name in known else None
                continue
            same = [
                each.name
                for each in known.values()
                if each.address.location == theirs.address.location
            ]
            taken = {*known, *self.task.targets, *map(str, names.values())}
            names[name] = (
                name
                if name in same or not (same or name in known)
                else same[0]
                if same
                else unused(name, taken)
            )
        return names
