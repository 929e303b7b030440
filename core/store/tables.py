"""These are the store's tables. A change to them needs a migration, and a new `VERSION`.

A column that can hold a value from a filter or a row must have one of the types of `sealed.py`.
"""

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

from .sealed import SealedDocument, SealedIfTenant, SealedText

VERSION = "0003"
"""The revision of the newest migration."""
_MAX_INTEGER = 2**31 - 1


def is_possible_id(number: int) -> bool:
    """Return whether a number that a person typed can be an id, and so is safe to look up."""
    return 0 < number <= _MAX_INTEGER


class Instant(TypeDecorator[datetime]):
    """A point in time. It is stored as UTC without a zone, which every engine keeps unchanged."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.replace(tzinfo=UTC)


Document = JSON(none_as_null=True)
metadata = MetaData()

settings = Table(
    "settings",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", Document),
)

# Each row is one activated version of a task, a process, a target or a package.
snapshots = Table(
    "snapshots",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    # This is the id of a task, or the name of any other kind of definition.
    Column("subject", Text, nullable=False),
    Column("body", SealedDocument, nullable=False),
    Column("activated_by", Text, nullable=False),
    Column("activated_at", Instant, nullable=False),
    Index("snapshots_of_subject", "kind", "subject", "id"),
)

targets = Table(
    "targets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("snapshot_id", ForeignKey("snapshots.id"), nullable=False),
    # The password is encrypted with the workspace's key, and is in no snapshot.
    Column("password", LargeBinary),
    # This is the `ReachedDatabase` that the target's present URL has led to.
    Column("reached", Document),
)

packages = Table(
    "packages",
    metadata,
    Column("name", Text, primary_key=True),
    Column("snapshot_id", ForeignKey("snapshots.id"), nullable=False),
)

processes = Table(
    "processes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("snapshot_id", ForeignKey("snapshots.id")),
    Column("draft", SealedDocument),
    # This maps the new name of each task that the draft renames to its name in the snapshot.
    Column("renames", Document, nullable=False),
    Column("due_at", Instant),
    Column("paused", Boolean, nullable=False, default=False),
)

# Each row is the identity of a task. It follows a rename or a move, and stays after a removal, so
# that the task's history does too.
tasks = Table(
    "tasks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("process", Text, nullable=False),
    # For the export of a tenant, this has a digest in the tenant's place. See `task_names.py`.
    Column("name", Text, nullable=False),
    Column("snapshot_id", ForeignKey("snapshots.id")),
    # Home needs only these two: the statuses of the last runs, oldest first, and the newest run.
    Column("recent", Document, nullable=False),
    Column("last_run_id", Integer),
    Column("paused", Boolean, nullable=False, default=False),
    # This is what the guard remembers of the task's runs, as a `GuardHistory`.
    Column("past", SealedDocument),
    # This lists what people have been told is wrong: any of "error", "suspended" and "backlog".
    Column("incidents", Document),
    UniqueConstraint("process", "name", name="tasks_by_name"),
)

JOB_NAME = tasks.c.process + "/" + tasks.c.name
"""The SQL expression for a task's full name, PROCESS/TASK."""

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("of_task", ForeignKey("tasks.id"), nullable=False),
    # This equals of_task while the run is queued or running, and is NULL afterwards. Its unique
    # index allows each task only one active run.
    Column("holds_task", Integer),
    Column("snapshot_id", ForeignKey("snapshots.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("step", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("task_id", Text, nullable=False),
    Column("parent_task_id", Text, nullable=False),
    Column("requested_by", Text, nullable=False),
    # The `RunRequest` is for the run's worker, and the `RunAbout` for whoever reads its log.
    Column("request", SealedDocument, nullable=False),
    Column("about", SealedDocument, nullable=False, default={}),
    Column("notice_id", Integer),
    Column("queued_at", Instant, nullable=False),
    Column("started_at", Instant),
    Column("finished_at", Instant),
    # The host is empty while the run waits for a Celery worker.
    Column("host", Text, nullable=False),
    Column("heartbeat_at", Instant, nullable=False),
    # This is the same instant by the host's monotonic clock, which setting the time does not move.
    Column("heartbeat_tick", Float),
    Column("stop_requested", Boolean, nullable=False),
    # This says what was being committed, for as long as it is not known whether that worked.
    Column("doubt", SealedText),
    # This is the last batch of the run's undo archive that its tallies include.
    Column("batch", Integer),
    Column("log", SealedDocument, nullable=False),
    # This is when `forget` erased the values that the run held.
    Column("forgotten_at", Instant),
    Index("runs_holding_task", "holds_task", unique=True),
    Index("runs_of_task", "of_task", "id"),
    Index("runs_of_task_by_status", "of_task", "status", "id"),
    Index("runs_by_status", "status", "id"),
    Index("runs_of_parent", "parent_task_id"),
    sqlite_autoincrement=True,
)

# Each row holds a run's counts for one entity.
tallies = Table(
    "tallies",
    metadata,
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("body", SealedDocument, nullable=False),
)

notices = Table(
    "notices",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("of_task", ForeignKey("tasks.id"), nullable=False),
    # This equals of_task until the notice is closed, and is NULL afterwards. Its unique index
    # allows each task only one open notice.
    Column("open_for", Integer),
    Column("state", Text, nullable=False),
    Column("raised_at", Instant, nullable=False),
    # This is the last run whose cleanup was suspended with this notice.
    Column("run_id", Integer, nullable=False),
    Column("body", SealedDocument, nullable=False),
    Column("sample", LargeBinary),
    # These are the name of the file with the keys of the counted rows, and the digest of the keys.
    Column("counted", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("decided_by", Text),
    Column("decided_at", Instant),
    # This is the run that carries out the decision.
    Column("decided_in", Integer),
    Column("decision_reason", SealedText),
    Index("notices_open_for", "open_for", unique=True),
    sqlite_autoincrement=True,
)

archives = Table(
    "archives",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("name", Text, nullable=False),
    Column("expires_at", Instant, nullable=False),
    Index("archives_by_expiry", "expires_at"),
)

# Each row stands for a run that may have left pending batches or temporary indexes behind.
leftovers = Table(
    "leftovers",
    metadata,
    Column("run_id", ForeignKey("runs.id"), primary_key=True),
    Column("indexes", Document, nullable=False),
)

notifications = Table(
    "notifications",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run_id", Integer, nullable=False),
    Column("event", Text, nullable=False),
    Column("url_env", Text, nullable=False),
    Column("title", SealedText, nullable=False),
    Column("body", SealedText, nullable=False),
    Column("made_at", Instant, nullable=False),
    # Until this time, one sender has claimed the notification, and no other may send it.
    Column("taken_until", Instant, nullable=False),
    Column("attempts", Integer, nullable=False),
    # These are the positions, in the variable url_env, of the addresses that have accepted it.
    Column("delivered", Document, nullable=False, default=[]),
    sqlite_autoincrement=True,
)

people = Table(
    "people",
    metadata,
    Column("name", Text, primary_key=True),
    Column("permissions", Document, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Instant, nullable=False),
    Column("person", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", SealedIfTenant, nullable=False),
    Column("detail", SealedText, nullable=False),
    sqlite_autoincrement=True,
)
