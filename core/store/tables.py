"""The store's tables. A change here needs a migration, and a new `VERSION`."""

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

VERSION = "0001"


class Instant(TypeDecorator[datetime]):
    """Stored as UTC without a zone, which every engine keeps as it is."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


Document = JSON(none_as_null=True)
metadata = MetaData()

settings = Table(
    "settings",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", Document),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    # A task's id; for the other kinds, the name.
    Column("subject", Text, nullable=False),
    Column("body", Document, nullable=False),
    Column("activated_by", Text, nullable=False),
    Column("activated_at", Instant, nullable=False),
    Index("snapshots_of_subject", "kind", "subject", "id"),
)

targets = Table(
    "targets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("snapshot_id", ForeignKey("snapshots.id"), nullable=False),
    Column("password", LargeBinary),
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
    Column("draft", Document),
    # For each task that the draft renames, its name in the snapshot.
    Column("renames", Document, nullable=False),
    Column("due_at", Instant),
    Column("paused", Boolean, nullable=False, default=False),
)

# A task's identity. It follows a rename or a move, and stays after a removal, so that history does too.
tasks = Table(
    "tasks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("process", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("snapshot_id", ForeignKey("snapshots.id")),
    # The statuses of its last runs, oldest first, and its newest run: all that Home needs.
    Column("recent", Document, nullable=False),
    Column("last_run_id", Integer),
    Column("paused", Boolean, nullable=False, default=False),
    # What its guard remembers.
    Column("past", Document),
    # What people have been told is wrong with it: "error", "suspended", both or neither.
    Column("incidents", Document),
    UniqueConstraint("process", "name", name="tasks_by_name"),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("of_task", ForeignKey("tasks.id"), nullable=False),
    # Equals of_task while the run is queued or running. Being unique, it allows one run for each task.
    Column("holds_task", Integer),
    Column("snapshot_id", ForeignKey("snapshots.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("step", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("task_id", Text, nullable=False),
    Column("parent_task_id", Text, nullable=False),
    Column("requested_by", Text, nullable=False),
    # `request` is for its worker, and `about` for whoever reads its log.
    Column("request", Document, nullable=False),
    Column("about", Document, nullable=False, default={}),
    Column("notice_id", Integer),
    Column("queued_at", Instant, nullable=False),
    Column("started_at", Instant),
    Column("finished_at", Instant),
    # Empty while it waits for a Celery worker.
    Column("host", Text, nullable=False),
    Column("heartbeat_at", Instant, nullable=False),
    # The same by the host's monotonic clock, which a change of the time does not move.
    Column("heartbeat_tick", Float),
    Column("stop_requested", Boolean, nullable=False),
    # What was being committed, while it is not known whether that worked.
    Column("doubt", Text),
    # The last batch of its archive that its tallies include.
    Column("batch", Integer),
    Column("log", Document, nullable=False),
    Index("runs_holding_task", "holds_task", unique=True),
    Index("runs_of_task", "of_task", "id"),
    Index("runs_of_task_by_status", "of_task", "status", "id"),
    Index("runs_by_status", "status", "id"),
    Index("runs_of_parent", "parent_task_id"),
    sqlite_autoincrement=True,
)

tallies = Table(
    "tallies",
    metadata,
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("body", Document, nullable=False),
)

notices = Table(
    "notices",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("of_task", ForeignKey("tasks.id"), nullable=False),
    # Equals of_task until it is closed. Being unique, it allows one open notice for each task.
    Column("open_for", Integer),
    Column("state", Text, nullable=False),
    Column("raised_at", Instant, nullable=False),
    # The last run that found it so.
    Column("run_id", Integer, nullable=False),
    Column("body", Document, nullable=False),
    Column("sample", LargeBinary),
    # Where the keys of its rows are kept, and their digest.
    Column("counted", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("decided_by", Text),
    Column("decided_at", Instant),
    Column("decided_in", Integer),
    Column("decision_reason", Text),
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

# A row for each run that may have left unmarked batches or temporary indexes.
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
    Column("title", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("made_at", Instant, nullable=False),
    Column("taken_until", Instant, nullable=False),
    Column("attempts", Integer, nullable=False),
    # The places, in its variable, of the addresses that have taken it.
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
    Column("subject", Text, nullable=False),
    Column("detail", Text, nullable=False),
    sqlite_autoincrement=True,
)
