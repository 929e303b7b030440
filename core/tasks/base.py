"""What a task is given, and what it gives back."""

import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ..model.errors import BesomError, Refused, RunLost, Stopped
from ..model.results.forecast import Forecast
from ..model.results.guard import CleanupCounts
from ..model.results.notice import Notice
from ..model.results.order import EarlyRead, EntityAccess, UnorderedPair
from ..model.results.run import Problem, Progress, Tally
from ..model.schema import Entity
from ..model.wording import listed
from ..targets.base.database import Database
from ..targets.base.documents import DocumentTarget, Place
from ..targets.connections import Connections
from .state import TaskState


def place(database: Database, entity: Entity) -> Place:
    """The same for one table under any target's name."""
    return database.instance, entity.schema, entity.table


@dataclass
class Log:
    """What a task has found and done so far. A plan and a run's log are both made from it."""

    tallies: list[Tally] = field(default_factory=list)
    errors: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    sql: list[str] = field(default_factory=list)
    progress: Progress | None = None
    stack_trace: str | None = None
    touches: EntityAccess = field(default_factory=EntityAccess)
    unordered: list[UnorderedPair] = field(default_factory=list)
    early_reads: list[EarlyRead] = field(default_factory=list)
    cutoff: datetime | None = None
    forecast: Forecast | None = None
    census: CleanupCounts | None = None
    notice: Notice | None = None
    """Set if the guard suspends the cleanup."""
    counted: tuple[str, str] | None = None
    """For a notice: where the keys of its rows are kept, and their digest."""
    undoable: bool = True
    """False where no archive can be kept, whatever the definition says."""
    complete: bool = False
    """Whether the cleanup got through all its rows."""
    batch: int | None = None
    """The last of the archive's batches that the tallies include."""
    lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, counts: Mapping[int, Mapping[str, int]], batch: int | None = None) -> None:
        with self.lock:
            for index, changes in counts.items():
                self.tallies[index] = self.tallies[index].plus(changes)
            self.batch = batch

    def tally(self, target: str, entity: str, **facts: Any) -> int:
        self.tallies.append(
            Tally(target=target, entity=entity, order=len(self.tallies) + 1, **facts)
        )
        return len(self.tallies) - 1

    def amend(self, index: int, **facts: Any) -> None:
        self.tallies[index] = self.tallies[index].replace(**facts)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def fail(
        self,
        error: Exception,
        target: str | None = None,
        entity: str | None = None,
        row: int | None = None,
    ) -> None:
        message = (
            str(error) if isinstance(error, BesomError) else f"{type(error).__name__}: {error}"
        )
        self.errors.append(Problem(target=target, entity=entity, message=message, row=row))
        self.stack_trace = self.stack_trace or "".join(traceback.format_exception(error))


@dataclass(frozen=True)
class WorkerInput:
    """What a worker is given directly, since it must not or cannot be stored."""

    password: str | None = field(default=None, repr=False)
    output: int | None = None
    """The descriptor that an export is written to, in place of a file."""


@dataclass
class Context:
    connections: Connections
    records: TaskState
    log: Log = field(default_factory=Log)
    worker_input: WorkerInput = field(default_factory=WorkerInput)
    preview: bool = False
    """Whether a person will read the plan, so that counting everything is worth its time."""
    to_come: set[Hashable] = field(default_factory=set)
    """What tasks before this one will have written by then. It may not exist yet."""
    earlier: set[Hashable] = field(default_factory=set)
    """What tasks before this one will have emptied by then. Their rows today say nothing."""
    checkpoint: Callable[[str | None], None] = lambda doubt: None
    """Stores the log, or raises `RunLost`. Called with what is in doubt before a commit, and with None after it."""

    @contextmanager
    def blaming(
        self, target: str, entity: str | None = None, row: int | None = None
    ) -> Iterator[None]:
        """An error ends the block, and goes into the log with its place."""
        try:
            yield
        except (Stopped, RunLost):
            raise
        except BesomError as error:
            self.connections.cancellation.check()  # The statement was broken off on request.
            self.log.fail(error, target, error.entity or entity, row)

    def check_changeable(
        self,
        database: Database,
        entity: Entity,
        event: str,
        *,
        atomic: bool = False,
        spared: Collection[Entity] = (),
    ) -> None:
        """Refuse a protected entity, and tell what else an insert, update, delete or truncate sets off."""
        catalog, table = database.catalog, database.catalog.table(entity)
        if entity in catalog.protected:
            raise Refused(
                f"It is protected by target '{catalog.protected[entity]}', so no task may change it."
            )
        if atomic and not table.transactional:
            raise Refused(
                "Its engine cannot roll back, so a failure would leave the work half done. Use InnoDB."
            )
        for caveat in table.caveats:
            self.log.warn(f"{entity.name}: {caveat}")
        for trigger in (trigger for trigger in table.triggers if event in trigger.events):
            written = [other for other in catalog.written_by(trigger) if other != entity]
            for kept, why in ((catalog.protected, "is protected"), (spared, "'except' spares")):
                if reached := [other.name for other in written if other in kept]:
                    raise Refused(
                        f"Its trigger {trigger.name} changes {listed(reached)}, which {why}."
                    )
                if kept and trigger.body is None:
                    raise Refused(
                        f"The account cannot read its trigger {trigger.name}, which might change"
                        f" {listed([other.name for other in kept])}. Grant it the TRIGGER right on {entity.name}."
                    )
            writes = (
                f", and writes to {listed([other.name for other in written])}" if written else ""
            )
            hidden = ". Without the TRIGGER right, what it does cannot be read" * (
                trigger.body is None
            )
            self.log.warn(
                f"{entity.name}: the trigger {trigger.name} fires on {event}{writes}{hidden}."
            )

    def check_replaceable(self, documents: DocumentTarget, entity: Entity) -> None:
        if documents.target.read_only:
            raise Refused("The target is read-only.")
        if protector := documents.protectors.get(documents.place(entity)):
            raise Refused(f"It is protected by target '{protector}', so no task may change it.")
        for warning in documents.check_writable(entity):
            self.log.warn(warning)

    def move_identity_on(self, database: Database, entity: Entity) -> None:
        for sequence in database.transfer.move_identity_on(entity):
            self.log.warn(
                f"The sequence {sequence} may be behind the ids in {entity.name}, and the account may not move it."
            )

    def coming(self, target: str, name: str) -> Place | None:
        """A file that an earlier task has yet to create."""
        if self.to_come and self.connections.target(target).address.driver.holds == "files":
            folder = self.connections.csv(target)
            entity = folder.entity(name, may_be_new=True)
            if folder.place(entity) in self.to_come and not folder.header(entity):
                return folder.place(entity)
        return None

    def writable(self, target: str) -> Database:
        database = self.connections.open(target)
        if database.target.read_only:
            raise Refused("The target is read-only.")
        database.rights.check_writable()
        database.catalog.check_names()
        return database


class Work(ABC):
    """One task, from its checks to its last commit. Errors go into the context's log."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.log = context.log
        self.touches = context.log.touches

    @abstractmethod
    def plan(self) -> None:
        """Check everything and write nothing."""

    @abstractmethod
    def execute(self) -> None:
        """Carry out a plan that had no errors."""
