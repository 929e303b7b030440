"""This service runs purges that have no saved definition."""

import hashlib
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from ..model.base import as_name, validate
from ..model.definitions.address import Address
from ..model.definitions.process import ONE_OFF, Process, Task
from ..model.definitions.target import Target
from ..model.errors import Refused
from ..model.names import find
from ..model.results.run import Plan, Run
from ..runs import planner
from ..runs.starting import start_standalone_task
from .service import EDIT, RUN, TARGETS, Service, needs
from .target_checks import prepare_target

_DEFAULT_SCHEMAS = ("public", "main")
_MAX_LABEL_LENGTH = 30
_DIGEST_LENGTH = 6


class OneOffService(Service):
    """All one-off purges of one entity share a history, so the guard remembers the earlier ones."""

    @needs(RUN)
    def prepare(
        self, fields: dict[str, Any], password_env: str | None = None
    ) -> tuple[Task, list[Target]]:
        """Build a purge from the fields of its definition, whose target may be a name or a URL.

        Return the task, and the unsaved targets that `plan` and `start` need: one for a URL, and
        none for a name.
        """
        self._require(EDIT, to="A one-off purge, which is a definition too,")
        is_url = "://" in fields["target"]
        if is_url or password_env:
            self._require(TARGETS, to="A URL or an environment variable")
        with self._reading() as store:
            saved_targets = store.targets()
        unsaved: list[Target] = []
        if is_url:
            target = self._target_from_url(fields["target"], password_env, saved_targets)
            unsaved.append(target)
        elif password_env:
            raise Refused("--password-env goes with a URL. A saved target has its own password.")
        else:
            target = saved_targets[find(fields["target"], saved_targets, "target")]
        name = _task_name(target.address, fields["entity"])
        task = validate(Task, fields | {"name": name, "kind": "purge", "target": target.name})
        return task, unsaved

    def _target_from_url(
        self, url: str, password_env: str | None, saved_targets: dict[str, Target]
    ) -> Target:
        """Build an unsaved target. A URL is no way around a saved target's `read_only`."""
        target = validate(Target, {"name": "url", "url": url, "password_env": password_env})
        if target.password:
            raise Refused(
                "The URL holds a password, which others on this machine can see. "
                "Name a variable with --password-env, or save a target."
            )
        address = prepare_target(self._directory, target, None).address
        for other in saved_targets.values():
            if other.read_only and other.address.location == address.location:
                raise Refused(f"That URL leads to target '{other.name}', which is read-only.")
        return target.replace(
            name=_database_name(address), url=str(replace(address, password=None))
        )

    @needs(RUN)
    def plan(self, task: Task, unsaved: list[Target]) -> list[Plan]:
        """Return what a prepared purge would do now."""
        with self._reading() as store:
            connections = self._directory.connections_to(store.targets(unsaved))
        return planner.plan(
            self._directory,
            Process.model_construct(name=ONE_OFF),
            [task],
            connections,
            preview=True,
        )

    @needs(RUN)
    def start(self, task: Task, unsaved: list[Target], approved: Plan | None = None) -> list[Run]:
        """Start a prepared purge. It keeps within the `approved` plan, if one is given."""
        return start_standalone_task(self._directory, ONE_OFF, task, approved, unsaved)


def _task_name(address: Address, entity: str) -> str:
    """Name a one-off purge after its database and its table.

    The name is the same however those two are spelled. Otherwise another spelling would get around
    a discarded notice.
    """
    entity = entity.casefold()
    schema, dot, table = entity.partition(".")
    if dot and schema in (*_DEFAULT_SCHEMAS, address.database.casefold()):
        entity = table
    return as_name(f"{_database_name(address)}.{entity}")


def _database_name(address: Address) -> str:
    """Name a database by a readable label and a digest of its location."""
    label = "".join(filter(str.isalnum, PurePath(address.database).stem))
    digest = hashlib.sha256(address.location.encode()).hexdigest()
    return f"{label[:_MAX_LABEL_LENGTH]}@{digest[:_DIGEST_LENGTH]}"
