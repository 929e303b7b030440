"""Purges that have no definition. Those of one entity share a history, and so a guard's memory."""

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
from ..runs.starting import start_alone
from ..targets.connections import Connections
from .service import EDIT, RUN, TARGETS, Service, needs
from .target_checks import prepare_target


class OneOffService(Service):
    @needs(RUN)
    def prepare(
        self, keys: dict[str, Any], password_env: str | None = None
    ) -> tuple[Task, list[Target]]:
        """From a purge's keys, whose target may be a URL: the task, and such a target."""
        self._require(EDIT, to="A one-off purge, which is a definition too,")
        if "://" in keys["target"] or password_env:
            self._require(TARGETS, to="A URL or an environment variable")
        with self._reading() as store:
            known = store.targets()
        unsaved: list[Target] = []
        if "://" in keys["target"]:
            target = self._unsaved(keys["target"], password_env, known)
            unsaved.append(target)
        elif password_env:
            raise Refused("--password-env goes with a URL. A saved target has its own password.")
        else:
            target = known[find(keys["target"], known, "target")]
        name = _task_name(target.address, keys["entity"])
        return validate(
            Task, keys | {"name": name, "kind": "purge", "target": target.name}
        ), unsaved

    def _unsaved(self, url: str, password_env: str | None, known: dict[str, Target]) -> Target:
        target = validate(Target, {"name": "url", "url": url, "password_env": password_env})
        if target.password:
            raise Refused(
                "The URL holds a password, which others on this machine can see. Name a variable with"
                " --password-env, or save a target."
            )
        address = prepare_target(self._directory, target, None).address
        same = [other for other in known.values() if other.address.location == address.location]
        if same and all(other.read_only for other in same):
            raise Refused(f"That URL leads to target '{same[0].name}', which is read-only.")
        return target.replace(name=_name_of(address), url=str(replace(address, password=None)))

    @needs(RUN)
    def plan(self, task: Task, unsaved: list[Target]) -> list[Plan]:
        with self._reading() as store:
            connections = Connections(store.targets(unsaved), self._directory.owns)
        return planner.plan(
            self._directory,
            Process.model_construct(name=ONE_OFF),
            [task],
            connections,
            preview=True,
        )

    @needs(RUN)
    def start(self, task: Task, unsaved: list[Target], approved: Plan | None = None) -> list[Run]:
        return start_alone(self._directory, ONE_OFF, task, approved, unsaved)


def _task_name(address: Address, entity: str) -> str:
    """The same however the database and the table are called, or a discard could be got round by another name."""
    schema, dot, table = entity.casefold().partition(".")
    entity = (
        table
        if dot and schema in ("public", "main", address.database.casefold())
        else entity.casefold()
    )
    return as_name(f"{_name_of(address)}.{entity}")


def _name_of(address: Address) -> str:
    label = "".join(filter(str.isalnum, PurePath(address.database).stem))[:30]
    return f"{label}@{hashlib.sha256(address.location.encode()).hexdigest()[:6]}"
