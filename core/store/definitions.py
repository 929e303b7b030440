"""Targets, packages and processes in the store, with their drafts and snapshots."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pydantic import SecretStr

from ..archive.key import Key
from ..model.base import validate
from ..model.definitions.file import Settings
from ..model.definitions.package import Package
from ..model.definitions.process import Process
from ..model.definitions.target import Target
from ..model.results.guard import GuardHistory
from ..model.units import now
from .notices import Notices
from .records import SnapshotRecord, TaskRecord, read_records
from .store import put_setting, setting
from .tables import packages, processes, runs, snapshots, targets, tasks

_PASSWORD = b"password"


@dataclass(frozen=True)
class StoredProcess:
    name: str
    active: Process | None = None
    draft: Process | None = None
    renames: Mapping[str, str] = field(default_factory=dict)
    """For each task that the draft renames, its active name."""
    due_at: datetime | None = None
    paused: bool = False

    @property
    def current(self) -> Process:
        return self.draft or self.active or Process(name=self.name)

    def active_name(self, task: str) -> str | None:
        """What a task of the draft is called in the snapshot, if it is there."""
        if task not in self.renames and task in self.renames.values():
            return None
        name = self.renames.get(task, task)
        return name if self.active and name in self.active.tasks else None


@dataclass(frozen=True)
class DefinitionStore:
    connection: sa.Connection
    key: Key
    person: str

    def snapshot(self, snapshot_id: int) -> Any:
        return self.connection.scalar(
            sa.select(snapshots.c.body).where(snapshots.c.id == snapshot_id)
        )

    def snapshots(self, kind: str, subject: str) -> list[SnapshotRecord]:
        """Oldest first."""
        conditions = (snapshots.c.kind == kind, snapshots.c.subject == subject)
        return read_records(
            self.connection, SnapshotRecord, snapshots, *conditions, order_by=snapshots.c.id
        )

    def settings(self) -> Settings:
        return validate(Settings, setting(self.connection, "settings") or {})

    def put_settings(self, settings: Settings) -> None:
        put_setting(self.connection, "settings", settings.to_dict())

    def marks(self) -> tuple[dict[str, Any], ...]:
        """Of the targets, the packages and the processes: what tells whether each has changed."""
        columns = (
            (targets.c.name, targets.c.snapshot_id, targets.c.password),
            (packages.c.name, packages.c.snapshot_id),
            (processes.c.name, processes.c.snapshot_id, processes.c.draft),
        )
        return tuple(
            {row[0]: row[1:] for row in self.connection.execute(sa.select(*each))}
            for each in columns
        )

    def _add_snapshot(self, kind: str, subject: str, body: dict[str, Any]) -> int:
        values = {
            "kind": kind,
            "subject": subject,
            "body": body,
            "activated_by": self.person,
            "activated_at": now(),
        }
        return self.connection.execute(
            snapshots.insert().returning(snapshots.c.id), values
        ).scalar_one()

    # Targets

    def targets(self, unsaved: Iterable[Target] = ()) -> dict[str, Target]:
        """With their passwords. A run's request may bring a target of its own."""
        found = {target.name: target for target in unsaved}
        for sealed, body in self.connection.execute(
            sa.select(targets.c.password, snapshots.c.body).join(snapshots)
        ):
            password = SecretStr(self.key.unseal(sealed, _PASSWORD).decode()) if sealed else None
            found[body["name"]] = validate(Target, body).replace(password=password)
        return dict(sorted(found.items()))

    def put_target(self, target: Target) -> None:
        sealed = (
            self.key.seal(target.password.get_secret_value().encode(), _PASSWORD)
            if target.password
            else None
        )
        old = self.connection.execute(
            sa.select(snapshots).join(targets).where(targets.c.name == target.name)
        ).first()
        if old and old.body == target.to_dict():
            self.connection.execute(
                targets.update().where(targets.c.name == target.name).values(password=sealed)
            )
            return
        self.remove_target(target.name)
        snapshot_id = self._add_snapshot("target", target.name, target.to_dict())
        self.connection.execute(
            targets.insert().values(name=target.name, snapshot_id=snapshot_id, password=sealed)
        )

    def remove_target(self, name: str) -> None:
        self.connection.execute(targets.delete().where(targets.c.name == name))
        Notices(self.connection).withdraw_for_target(name)

    # Packages

    def packages(self) -> dict[str, Package]:
        bodies = self.connection.scalars(sa.select(snapshots.c.body).join(packages))
        return dict(sorted((body["name"], validate(Package, body)) for body in bodies))

    def put_package(self, package: Package) -> None:
        self.remove_package(package.name)
        snapshot_id = self._add_snapshot("package", package.name, package.to_dict())
        self.connection.execute(
            packages.insert().values(name=package.name, snapshot_id=snapshot_id)
        )

    def remove_package(self, name: str) -> None:
        self.connection.execute(packages.delete().where(packages.c.name == name))

    # Processes

    def process_names(self) -> list[str]:
        return sorted(self.connection.scalars(sa.select(processes.c.name)))

    def processes(self, only: str | None = None) -> dict[str, StoredProcess]:
        query = sa.select(processes, snapshots.c.body).outerjoin(snapshots)
        rows = self.connection.execute(
            query if only is None else query.where(processes.c.name == only)
        )
        return {
            row.name: StoredProcess(
                row.name,
                row.body and validate(Process, row.body),
                row.draft and validate(Process, row.draft),
                row.renames,
                row.due_at,
                row.paused,
            )
            for row in sorted(rows, key=lambda row: row.name)
        }

    def put_draft(self, name: str, draft: Process | None, renames: Mapping[str, str]) -> None:
        values = {"draft": draft and draft.to_dict(), "renames": dict(renames)}
        if not self.connection.execute(
            processes.update().where(processes.c.name == name).values(values)
        ).rowcount:
            self.connection.execute(processes.insert().values(name=name, **values))

    def activate(self, name: str, process: Process, renames: Mapping[str, str]) -> None:
        """Make `process` the snapshot of the one now called `name`. Only a task that differs gets a new snapshot."""
        moving = {new: self.task_identity(name, old) for new, old in renames.items()}
        if process.name != name:
            stay = self.connection.execute(
                sa.select(tasks.c.name, tasks.c.id).where(tasks.c.process == name)
            )
            moving = {
                task: identity for task, identity in stay if identity not in moving.values()
            } | moving
        self.move_identities(process.name, moving)
        active = {row.name: row.body for row in self._active_tasks(tasks.c.process == process.name)}
        for task in process.tasks.values():
            if active.pop(task.name, None) != task.to_dict():
                self.activate_task(process.name, task.name, task.to_dict())
        self._retire(process.name, tasks.c.name.in_(active))
        old = self.processes(name)[name]
        if process.schedule != (old.active and old.active.schedule):
            self.put_due(name, process.schedule and process.schedule.next_after(now()))
        snapshot_id = self._add_snapshot("process", process.name, process.to_dict())
        update = processes.update().where(processes.c.name == name)
        self.connection.execute(update.values(name=process.name, snapshot_id=snapshot_id))

    def _active_tasks(self, which: sa.ColumnElement[bool]) -> list[Any]:
        query = sa.select(tasks.c.name, tasks.c.snapshot_id, snapshots.c.body).join(snapshots)
        return list(self.connection.execute(query.where(which)))

    def activate_task(self, process: str, name: str, body: dict[str, Any]) -> tuple[int, int]:
        """Returns the task's identity and its snapshot. A change withdraws its notice."""
        identity = self.task_identity(process, name)
        for old in self._active_tasks(tasks.c.id == identity):
            if old.body == body:
                return identity, old.snapshot_id
        snapshot_id = self._add_snapshot("task", str(identity), body)
        self.connection.execute(
            tasks.update().where(tasks.c.id == identity).values(snapshot_id=snapshot_id)
        )
        Notices(self.connection).close(identity, "withdrawn")
        return identity, snapshot_id

    def remove_process(self, name: str) -> None:
        self.connection.execute(processes.delete().where(processes.c.name == name))
        self._retire(name, sa.true())

    def _retire(self, process: str, which: sa.ColumnElement[bool]) -> None:
        update = (
            tasks.update()
            .where(tasks.c.process == process, which)
            .values(snapshot_id=None, paused=False)
        )
        for identity in self.connection.scalars(update.returning(tasks.c.id)).all():
            Notices(self.connection).close(identity, "withdrawn")

    # Schedules

    def schedules(self) -> dict[str, datetime]:
        """When each process that is not paused is next due."""
        query = sa.select(processes.c.name, processes.c.due_at).where(
            processes.c.due_at.is_not(None), ~processes.c.paused
        )
        return dict(self.connection.execute(query.order_by(processes.c.due_at)).all())

    def put_due(self, process: str, due_at: datetime | None) -> None:
        self.connection.execute(
            processes.update().where(processes.c.name == process).values(due_at=due_at)
        )

    def put_paused(self, process: str, task: str | None, paused: bool) -> bool:
        """Whether that changed anything."""
        of_task = tasks.update().where(tasks.c.process == process, tasks.c.name == task)
        update = of_task if task else processes.update().where(processes.c.name == process)
        other = (tasks if task else processes).c.paused != paused
        return bool(self.connection.execute(update.where(other).values(paused=paused)).rowcount)

    def running(self, process: str) -> set[str]:
        query = (
            sa.select(tasks.c.name)
            .join(runs, runs.c.holds_task == tasks.c.id)
            .where(tasks.c.process == process)
        )
        return set(self.connection.scalars(query))

    # Identities

    def task_identity(self, process: str, name: str) -> int:
        known = self.connection.scalar(
            sa.select(tasks.c.id).where(tasks.c.process == process, tasks.c.name == name)
        )
        insert = tasks.insert().values(process=process, name=name, recent=[]).returning(tasks.c.id)
        return known or self.connection.execute(insert).scalar_one()

    def identities(self, process: str | None = None) -> list[TaskRecord]:
        conditions = [] if process is None else [tasks.c.process == process]
        return read_records(self.connection, TaskRecord, tasks, *conditions)

    def active_task_ids(self) -> list[int]:
        return list(
            self.connection.scalars(sa.select(tasks.c.id).where(tasks.c.snapshot_id.is_not(None)))
        )

    def identity(self, of_task: int) -> TaskRecord:
        (record,) = read_records(self.connection, TaskRecord, tasks, tasks.c.id == of_task)
        return record

    def guard_history(self, of_task: int) -> GuardHistory:
        stored = self.connection.scalar(sa.select(tasks.c.past).where(tasks.c.id == of_task))
        return GuardHistory.model_validate(stored or {})

    def put_guard_history(self, of_task: int, past: GuardHistory) -> None:
        self.connection.execute(
            tasks.update().where(tasks.c.id == of_task).values(past=past.model_dump(mode="json"))
        )

    def put_incidents(self, of_task: int, incidents: list[str]) -> None:
        self.connection.execute(
            tasks.update().where(tasks.c.id == of_task).values(incidents=incidents)
        )

    def move_identities(self, process: str, names: Mapping[str, int]) -> None:
        """Give tasks new names. A removed task that had one of them keeps its history under a numbered name."""
        in_the_way = sa.or_(
            tasks.c.id.in_(names.values()),
            sa.and_(tasks.c.process == process, tasks.c.name.in_(names)),
        )
        numbered = tasks.c.name + " #" + sa.cast(tasks.c.id, sa.Text)
        self.connection.execute(tasks.update().where(in_the_way).values(name=numbered))
        for name, identity in names.items():
            self.connection.execute(
                tasks.update().where(tasks.c.id == identity).values(process=process, name=name)
            )
