"""This module stores targets, packages and processes, with their drafts and snapshots.

Activating a definition adds a snapshot of it. Snapshots never change, so a run can always read the
definition that it was queued with. A draft is a process's edits that have not been activated.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import SecretStr

from ..archive.key import Key
from ..model.base import validate
from ..model.definitions.file import Settings
from ..model.definitions.package import Package
from ..model.definitions.process import Process
from ..model.definitions.schedule import Schedule
from ..model.definitions.target import Target
from ..model.results.guard import GuardHistory
from ..model.units import now
from .notices import Notices
from .records import SnapshotRecord, TaskRecord, read_records
from .schedule_days import put_schedule_day, schedule_day
from .sealed_urls import body_of_target, target_of_body
from .store import put_setting, setting
from .tables import packages, processes, runs, snapshots, targets, tasks
from .trust import put_reached, reached_by

_PASSWORD_PURPOSE = b"password"


@dataclass(frozen=True)
class StoredProcess:
    """A process as the store holds it: its active version, its draft, or both."""

    name: str
    active: Process | None = None
    draft: Process | None = None
    renames: Mapping[str, str] = field(default_factory=dict)
    """The active name of each task that the draft renames, by the task's name in the draft."""
    due_at: datetime | None = None
    paused: bool = False

    @property
    def current(self) -> Process:
        """The version that an editor shows: the draft if there is one, or else the active one."""
        return self.draft or self.active or Process(name=self.name)

    def active_name(self, task: str) -> str | None:
        """Return what a task of the draft is called in the active version, or None if it is new."""
        if task not in self.renames and task in self.renames.values():
            return None  # The task is new, and has taken over the old name of a renamed task.
        name = self.renames.get(task, task)
        return name if self.active and name in self.active.tasks else None


class ChangeMarkers(NamedTuple):
    """For each definition, by its name, a small value that differs whenever the definition does."""

    targets: dict[str, Any]
    packages: dict[str, Any]
    processes: dict[str, Any]


@dataclass(frozen=True)
class DefinitionStore:
    """The stored definitions, as seen in one transaction of the store."""

    connection: sa.Connection
    key: Key
    """The workspace's key, with which passwords are encrypted."""
    person: str
    """The person in whose name changes are made."""

    def settings(self) -> Settings:
        return validate(Settings, setting(self.connection, "settings") or {})

    def put_settings(self, settings: Settings) -> None:
        put_setting(self.connection, "settings", settings.to_dict())

    def change_markers(self) -> ChangeMarkers:
        """Return values to compare before and after an edit, to find out what it has changed."""
        return ChangeMarkers(
            targets=self._columns_by_name(targets, "snapshot_id", "password"),
            packages=self._columns_by_name(packages, "snapshot_id"),
            processes=self._columns_by_name(processes, "snapshot_id", "draft"),
        )

    def _columns_by_name(self, table: sa.Table, *columns: str) -> dict[str, Any]:
        query = sa.select(table.c.name, *(table.c[column] for column in columns))
        return {row[0]: row[1:] for row in self.connection.execute(query)}

    # Snapshots

    def snapshot(self, snapshot_id: int) -> dict[str, Any]:
        """Return the definition that a snapshot holds, as plain data."""
        query = sa.select(snapshots.c.body).where(snapshots.c.id == snapshot_id)
        return self.connection.execute(query).scalar_one()

    def snapshots(self, kind: str, subject: str) -> list[SnapshotRecord]:
        """Return a definition's snapshots, oldest first. `subject` is a name, or a task's id."""
        conditions = (snapshots.c.kind == kind, snapshots.c.subject == subject)
        return read_records(
            self.connection, SnapshotRecord, snapshots, *conditions, order_by=snapshots.c.id
        )

    def _add_snapshot(self, kind: str, subject: str, body: dict[str, Any]) -> int:
        values = {
            "kind": kind,
            "subject": subject,
            "body": body,
            "activated_by": self.person,
            "activated_at": now(),
        }
        insert = snapshots.insert().returning(snapshots.c.id)
        return self.connection.execute(insert, values).scalar_one()

    # Targets

    def targets(self, unsaved: Iterable[Target] = ()) -> dict[str, Target]:
        """Return the saved targets with their passwords, and the unsaved ones that a run brings."""
        by_name = {target.name: target for target in unsaved}
        query = sa.select(targets.c.password, snapshots.c.body).join(snapshots)
        for sealed_password, body in self.connection.execute(query):
            password = None
            if sealed_password:
                password = SecretStr(self.key.unseal(sealed_password, _PASSWORD_PURPOSE).decode())
            by_name[body["name"]] = target_of_body(body, self.key).replace(password=password)
        return dict(sorted(by_name.items()))

    def put_target(self, target: Target) -> None:
        """Save a target. Any change but that of its password withdraws the notices about it.

        The target goes on trusting the same database, unless its URL has changed.
        """
        sealed_password = None
        if target.password:
            password = target.password.get_secret_value().encode()
            sealed_password = self.key.seal(password, _PASSWORD_PURPOSE)
        is_this_target = targets.c.name == target.name
        query = sa.select(snapshots.c.body).join(targets).where(is_this_target)
        old_body = self.connection.scalar(query)
        if old_body and target_of_body(old_body, self.key).whole_dict() == target.whole_dict():
            update = targets.update().where(is_this_target)
            self.connection.execute(update.values(password=sealed_password))
            return
        reached = reached_by(self.connection, target)
        self.remove_target(target.name)
        snapshot_id = self._add_snapshot("target", target.name, body_of_target(target, self.key))
        values = {"name": target.name, "snapshot_id": snapshot_id, "password": sealed_password}
        self.connection.execute(targets.insert().values(values))
        if reached:
            put_reached(self.connection, target.name, reached)

    def remove_target(self, name: str) -> None:
        """Remove a target, and withdraw the open notices about it."""
        self.connection.execute(targets.delete().where(targets.c.name == name))
        Notices(self.connection).withdraw_for_target(name)

    # Packages

    def packages(self) -> dict[str, Package]:
        """Return the saved packages, sorted by name."""
        bodies = self.connection.scalars(sa.select(snapshots.c.body).join(packages))
        return dict(sorted((body["name"], validate(Package, body)) for body in bodies))

    def put_package(self, package: Package) -> None:
        """Save a package, in place of any that has the same name."""
        self.remove_package(package.name)
        snapshot_id = self._add_snapshot("package", package.name, package.to_dict())
        self.connection.execute(
            packages.insert().values(name=package.name, snapshot_id=snapshot_id)
        )

    def remove_package(self, name: str) -> None:
        self.connection.execute(packages.delete().where(packages.c.name == name))

    # Processes

    def process_names(self) -> list[str]:
        """Return the sorted names of all processes, including those that are only drafts."""
        return sorted(self.connection.scalars(sa.select(processes.c.name)))

    def processes(self, only: str | None = None) -> dict[str, StoredProcess]:
        """Return all processes sorted by name, or only the one with the given name."""
        query = sa.select(processes, snapshots.c.body).outerjoin(snapshots)
        if only is not None:
            query = query.where(processes.c.name == only)
        return {
            row.name: StoredProcess(
                name=row.name,
                active=validate(Process, row.body) if row.body else None,
                draft=validate(Process, row.draft) if row.draft else None,
                renames=row.renames,
                due_at=row.due_at,
                paused=row.paused,
            )
            for row in sorted(self.connection.execute(query), key=lambda row: row.name)
        }

    def put_draft(self, name: str, draft: Process | None, renames: Mapping[str, str]) -> None:
        """Store a process's draft, or drop it if `draft` is None. A new name adds a process."""
        values = {"draft": draft.to_dict() if draft else None, "renames": dict(renames)}
        update = processes.update().where(processes.c.name == name).values(values)
        if self.connection.execute(update).rowcount == 0:
            self.connection.execute(processes.insert().values(name=name, **values))

    def activate(self, name: str, process: Process, renames: Mapping[str, str]) -> None:
        """Make `process` the active version of the process that is now called `name`.

        `renames` holds the old name of each renamed task, by its new name. Only a task that has
        changed gets a new snapshot.
        """
        self._follow_renames(name, process.name, renames)

        query = sa.select(tasks.c.name, snapshots.c.body).join(snapshots)
        rows = self.connection.execute(query.where(tasks.c.process == process.name))
        old_bodies = {row.name: row.body for row in rows}
        for task in process.tasks.values():
            if old_bodies.get(task.name) != task.to_dict():
                self.activate_task(process.name, task.name, task.to_dict())
        removed = old_bodies.keys() - process.tasks.keys()
        self._retire_tasks(process.name, tasks.c.name.in_(removed))

        old_version = self.processes(name)[name].active
        old_schedule = old_version.schedule if old_version else None
        if process.schedule != old_schedule:
            self.start_schedule(name, process.schedule, now())
        if process.name != name:
            put_schedule_day(self.connection, process.name, schedule_day(self.connection, name))
            put_schedule_day(self.connection, name, None)
        snapshot_id = self._add_snapshot("process", process.name, process.to_dict())
        update = processes.update().where(processes.c.name == name)
        self.connection.execute(update.values(name=process.name, snapshot_id=snapshot_id))

    def _follow_renames(
        self, old_process: str, new_process: str, renames: Mapping[str, str]
    ) -> None:
        """Move the identities of the renamed tasks, or of all tasks if the process is renamed."""
        renamed = {new: self.ensure_task_id(old_process, old) for new, old in renames.items()}
        carried_along: dict[str, int] = {}
        if new_process != old_process:
            carried_along = {
                record.name: record.id
                for record in self.task_records(old_process)
                if record.id not in renamed.values()
            }
        self.rename_tasks(new_process, carried_along | renamed)

    def activate_task(self, process: str, name: str, body: dict[str, Any]) -> tuple[int, int]:
        """Make `body` the task's active definition. Return the ids of the task and its snapshot.

        If that changes more than the task's name, its open notice is withdrawn.
        """
        of_task = self.ensure_task_id(process, name)
        query = sa.select(tasks.c.snapshot_id, snapshots.c.body).join(snapshots)
        active = self.connection.execute(query.where(tasks.c.id == of_task)).first()
        if active and active.body == body:
            return of_task, active.snapshot_id
        snapshot_id = self._add_snapshot("task", str(of_task), body)
        self._update_task(of_task, snapshot_id=snapshot_id)
        is_only_renamed = active is not None and active.body | {"name": body["name"]} == body
        if not is_only_renamed:
            Notices(self.connection).close(of_task, "withdrawn")
        return of_task, snapshot_id

    def remove_process(self, name: str) -> None:
        """Remove a process. The history of its tasks stays."""
        self.connection.execute(processes.delete().where(processes.c.name == name))
        put_schedule_day(self.connection, name, None)
        self._retire_tasks(name, sa.true())

    def _retire_tasks(self, process: str, condition: sa.ColumnElement[bool]) -> None:
        """Take tasks out of use and withdraw their notices. They keep their identities."""
        update = (
            tasks.update()
            .where(tasks.c.process == process, condition)
            .values(snapshot_id=None, paused=False)
        )
        for of_task in self.connection.scalars(update.returning(tasks.c.id)).all():
            Notices(self.connection).close(of_task, "withdrawn")

    # Schedules

    def schedules(self) -> dict[str, datetime]:
        """Return when each scheduled process that is not paused is next due, the earliest first."""
        query = sa.select(processes.c.name, processes.c.due_at).where(
            processes.c.due_at.is_not(None), ~processes.c.paused
        )
        return dict(self.connection.execute(query.order_by(processes.c.due_at)).all())

    def start_schedule(self, process: str, schedule: Schedule | None, instant: datetime) -> None:
        """Let the process's schedule count from this instant. None ends the schedule."""
        self.put_due(process, schedule.next_after(instant) if schedule else None)
        day = instant.day if schedule and schedule.follows_calendar else None
        put_schedule_day(self.connection, process, day)

    def advance_schedule(
        self, process: str, schedule: Schedule, last_due: datetime, instant: datetime
    ) -> None:
        """Move the due time on to the schedule's first time after the instant."""
        day = None
        if schedule.follows_calendar:
            # Release 0.1.0 remembered no day.
            day = schedule_day(self.connection, process) or last_due.day
            put_schedule_day(self.connection, process, day)
        self.put_due(process, schedule.next_after(instant, last_due, day))

    def put_due(self, process: str, due_at: datetime | None) -> None:
        """Set when the process is next due. None means that it has no schedule."""
        self.connection.execute(
            processes.update().where(processes.c.name == process).values(due_at=due_at)
        )

    def put_paused(self, process: str, task: str | None, paused: bool) -> bool:
        """Pause or resume a task, or the whole process. Return whether that changed anything."""
        if task:
            update = tasks.update().where(
                tasks.c.process == process, tasks.c.name == task, tasks.c.paused != paused
            )
        else:
            update = processes.update().where(
                processes.c.name == process, processes.c.paused != paused
            )
        return self.connection.execute(update.values(paused=paused)).rowcount > 0

    def running(self, process: str) -> set[str]:
        """Return the names of the process's tasks that have a run which is queued or running."""
        query = (
            sa.select(tasks.c.name)
            .join(runs, runs.c.holds_task == tasks.c.id)
            .where(tasks.c.process == process)
        )
        return set(self.connection.scalars(query))

    # The identities of tasks

    def ensure_task_id(self, process: str, name: str) -> int:
        """Return the id of the task with this name. A task that has no id yet is given one."""
        query = sa.select(tasks.c.id).where(tasks.c.process == process, tasks.c.name == name)
        of_task = self.connection.scalar(query)
        if of_task is not None:
            return of_task
        insert = tasks.insert().values(process=process, name=name, recent=[])
        return self.connection.execute(insert.returning(tasks.c.id)).scalar_one()

    def task_records(self, process: str | None = None) -> list[TaskRecord]:
        """Return the tasks of one process or of all, including tasks that have been removed."""
        conditions = [] if process is None else [tasks.c.process == process]
        return read_records(self.connection, TaskRecord, tasks, *conditions)

    def task_record(self, of_task: int) -> TaskRecord:
        """Return the task with this id, which must exist."""
        (record,) = read_records(self.connection, TaskRecord, tasks, tasks.c.id == of_task)
        return record

    def active_task_ids(self) -> list[int]:
        """Return the ids of all tasks that have an active definition."""
        query = sa.select(tasks.c.id).where(tasks.c.snapshot_id.is_not(None))
        return list(self.connection.scalars(query))

    def guard_history(self, of_task: int) -> GuardHistory:
        """Return what the guard remembers of the task's earlier runs."""
        stored = self.connection.scalar(sa.select(tasks.c.past).where(tasks.c.id == of_task))
        return GuardHistory.model_validate(stored or {})

    def put_guard_history(self, of_task: int, history: GuardHistory) -> None:
        self._update_task(of_task, past=history.model_dump(mode="json"))

    def put_incidents(self, of_task: int, incidents: list[str]) -> None:
        """Record what people have been told is wrong with the task."""
        self._update_task(of_task, incidents=incidents)

    def rename_tasks(self, process: str, ids_by_new_name: Mapping[str, int]) -> None:
        """Give tasks new names in a process.

        A removed task that had one of those names keeps its history under a numbered name.
        """
        # The tasks that move get a numbered name first too, so that two of them can swap names.
        in_the_way = sa.or_(
            tasks.c.id.in_(ids_by_new_name.values()),
            sa.and_(tasks.c.process == process, tasks.c.name.in_(ids_by_new_name)),
        )
        numbered_name = tasks.c.name + " #" + sa.cast(tasks.c.id, sa.Text)
        self.connection.execute(tasks.update().where(in_the_way).values(name=numbered_name))
        for name, of_task in ids_by_new_name.items():
            self._update_task(of_task, process=process, name=name)

    def _update_task(self, of_task: int, **values: Any) -> None:
        self.connection.execute(tasks.update().where(tasks.c.id == of_task).values(values))
