"""An exported task: what its file holds, and how its targets are matched with a workspace's."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from ..base import Model, Name, require_unique, validate
from ..names import unused_name
from .process import Task
from .target import Target


class TaskExport(Model):
    """The content of the file that a task is exported to."""

    task: Task
    exported_at: datetime
    targets: tuple[Target, ...] = Field(default=(), max_length=1000)
    passwords: dict[Name, SecretStr] = {}
    """The passwords by the name of their target. Only an encrypted file has any."""
    urls: dict[Name, dict[Literal["url", "update_url"], SecretStr]] = {}
    """The whole web URLs of the targets that have `***` in them, if the file is encrypted."""

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        require_unique("target", (target.name for target in self.targets))
        if self.task.after or self.task.reads_from:
            raise ValueError("its task depends on others, which are not in it")
        return self

    @property
    def targets_by_name(self) -> dict[str, Target]:
        """The targets whose definitions are in the file, by name."""
        return {target.name: target for target in self.targets}

    def with_urls_apart(self) -> Self:
        """Move the values in the targets' web URLs to `urls`, so that the targets can be shown."""
        urls = {
            target.name: {key: SecretStr(url) for key, url in target.urls_with_queries.items()}
            for target in self.targets
            if target.urls_with_queries and target.has_secrets
        }
        targets = tuple(target.without_secrets() for target in self.targets)
        return self.replace(targets=targets, urls=self.urls | urls)

    def whole_target(self, name: str) -> Target:
        """Return a target of the file with the secrets that the file has for it."""
        urls = {key: url.get_secret_value() for key, url in self.urls.get(name, {}).items()}
        target = validate(Target, self.targets_by_name[name].to_dict() | urls)
        return target.replace(password=self.passwords.get(name))

    def suggest_target_names(self, known: Mapping[str, Target]) -> dict[str, str | None]:
        """Suggest a name in this workspace for each of the task's targets.

        It is that of a known target to use, or a free name to create the target under. It is None
        if a person has to choose. An equal name is not trusted where the file shows that it meant
        another database.
        """
        names: dict[str, str | None] = {}
        for name in self.task.targets:
            if name not in self.targets_by_name:
                names[name] = name if name in known else None
                continue
            carried = self.whole_target(name)
            if name in known:
                carried = carried.with_query_values_of(known[name])
            at_same_location = [
                target.name
                for target in known.values()
                if target.address.location == carried.address.location
            ]
            if at_same_location:
                names[name] = name if name in at_same_location else at_same_location[0]
            elif name in known:
                names[name] = unused_name(
                    name, {*known, *self.task.targets, *map(str, names.values())}
                )
            else:
                names[name] = name
        return names
