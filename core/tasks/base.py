"""The base class of every kind of task, and the context that it works in."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..archive.undo import Archive
from ..model.errors import BesomError, RunLost, Stopped
from ..model.results.dependence import RowFlow
from ..model.results.run import SideEffect
from ..model.schema import Entity
from ..targets.base.database import Database
from ..targets.base.documents import Place
from ..targets.connections import Connections
from ..writes.checks import check_target
from ..writes.documents import DocumentWriter
from ..writes.transaction import Counts, TargetWriter
from .log import Log
from .observer import RunObserver
from .state import TaskState


def place_of(database: Database, entity: Entity) -> Place:
    """Return a value that is the same for one table under any target's name."""
    return database.instance, entity.schema, entity.table


@dataclass(frozen=True)
class WorkerInput:
    """What a worker is given directly, because it must not or cannot be stored."""

    password: str | None = field(default=None, repr=False)
    """The password of a package file."""
    output: int | None = None
    """The file descriptor that an export is written to, in place of a file."""


@dataclass
class Context:
    """All that a task needs beside its definition. It is the write layer's `RunRecorder`."""

    connections: Connections
    state: TaskState
    log: Log = field(default_factory=Log)
    worker_input: WorkerInput = field(default_factory=WorkerInput)
    preview: bool = False
    """Whether a person will read the plan, so that counting everything is worth its time."""
    written_earlier: set[Hashable] = field(default_factory=set)
    """The places that earlier tasks of the process will have written. They may not exist yet."""
    emptied_earlier: set[Hashable] = field(default_factory=set)
    """The places that earlier tasks will have emptied. The rows that they have now do not count."""
    observers: Sequence[RunObserver] = ()

    @contextmanager
    def logging_errors(
        self, target: str, entity: str | None = None, row: int | None = None
    ) -> Iterator[None]:
        """Log an error in the block under this target and entity, and go on after the block."""
        try:
            yield
        except (Stopped, RunLost):
            raise
        except BesomError as error:
            self.check_not_stopped()  # A statement that was broken off on request is no error.
            self.log.fail(error, target, error.entity or entity, row)

    def check_not_stopped(self) -> None:
        """Raise `Stopped` if somebody has asked the run to stop."""
        self.connections.cancellation.check()

    def open_writable(self, target: str) -> Database:
        """Connect to a SQL target, and check that it may be written to."""
        database = self.connections.open(target)
        check_target(database)
        return database

    def file_still_to_come(self, target: str, name: str) -> Place | None:
        """Return the place of a CSV file that an earlier task has yet to create, else None."""
        if not self.written_earlier:
            return None
        if self.connections.target(target).address.driver.holds != "files":
            return None
        folder = self.connections.csv(target)
        entity = folder.entity(name, may_be_new=True)
        if folder.place(entity) in self.written_earlier and not folder.header(entity):
            return folder.place(entity)
        return None

    # What the write layer calls

    def new_archive(self) -> Archive:
        return self.state.new_archive()

    def before_commit(self, description: str) -> None:
        for observer in self.observers:
            observer.before_commit(description)
        self._after_saving()

    def after_commit(
        self, counts: Counts, batch: int | None = None, side_effects: Sequence[SideEffect] = ()
    ) -> None:
        self.log.add_side_effects(side_effects)
        self.log.add_counts(counts, batch)
        for observer in self.observers:
            observer.after_commit()
        self._after_saving()

    def _after_saving(self) -> None:
        """Tell the observers that all of them have been called, the journal included."""
        for observer in self.observers:
            observer.after_saving()

    def warn(self, text: str) -> None:
        self.log.warn(text)


class Work(ABC):
    """One task, from its checks to its last commit. Errors go into the log."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.log = context.log
        self.writer = TargetWriter(context)
        self.document_writer = DocumentWriter(context, self.writer)

    def prepare(self) -> None:
        """Make the plan, and add the warnings that every kind of task may have."""
        self.plan()
        for doubt in self.context.connections.zone_doubts():
            self.log.warn(doubt)
        if self.context.preview and not self.log.errors:
            self.log.flow = self.row_flow()

    def row_flow(self) -> RowFlow:
        """Return where the planned task changes rows, and on which places its counts depend."""
        access = self.log.access
        return RowFlow(
            adds=access.writes.keys(),
            removes=access.empties.keys(),
            raised_by=access.empties.keys() | access.reads.keys(),
            filters=access.reads.keys(),
        )

    @abstractmethod
    def plan(self) -> None:
        """Check everything and write nothing. For a preview, also count the rows."""

    @abstractmethod
    def execute(self) -> None:
        """Carry out a plan that had no errors."""
