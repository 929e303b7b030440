"""What a task is given, and what it gives back."""

import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..model.errors import BesomError, Refused, RunLost, Stopped
from ..model.run import Problem, Progress, Tally
from ..model.schema import Entity
from ..targets.connections import Connections
from ..targets.database import Database

Place: TypeAlias = tuple[str, str, str]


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

    def tally(self, target: str, entity: str, **facts: Any) -> int:
        self.tallies.append(Tally(target=target, entity=entity, order=len(self.tallies) + 1, **facts))
        return len(self.tallies) - 1

    def amend(self, index: int, **facts: Any) -> None:
        self.tallies[index] = self.tallies[index].but(**facts)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def fail(
        self, error: Exception, target: str | None = None, entity: str | None = None, row: int | None = None
    ) -> None:
        message = str(error) if isinstance(error, BesomError) else f"{type(error).__name__}: {error}"
        self.errors.append(Problem(target=target, entity=entity, message=message, row=row))
        self.stack_trace = self.stack_trace or "".join(traceback.format_exception(error))


@dataclass
class Context:
    connections: Connections
    log: Log = field(default_factory=Log)
    preview: bool = False
    """Whether a person will read the plan, so that counting everything is worth its time."""
    earlier: set[Place] = field(default_factory=set)
    """What tasks before this one will have deleted from by then. Their rows today say nothing."""
    checkpoint: Callable[[str | None], None] = lambda doubt: None
    """Stores the log, or raises `RunLost`. Called with what is in doubt before a commit, and with None after it."""

    @contextmanager
    def blaming(self, target: str, entity: str | None = None, row: int | None = None) -> Iterator[None]:
        """An error ends the block, and goes into the log with its place."""
        try:
            yield
        except (Stopped, RunLost):
            raise
        except BesomError as error:
            self.connections.cancellation.check()  # The statement was broken off on request.
            self.log.fail(error, target, entity, row)

    def check_changeable(self, database: Database, entity: Entity, event: str) -> None:
        """Refuse a protected entity, and tell what else an insert, update, delete or truncate sets off."""
        catalog, table = database.catalog, database.catalog.table(entity)
        if entity in catalog.protected:
            raise Refused(f"It is protected by target '{catalog.protected[entity]}', so no task may change it.")
        for caveat in table.caveats:
            self.log.warn(f"{entity.name}: {caveat}")
        for trigger in (trigger for trigger in table.triggers if event in trigger.events):
            written = [other for other in catalog.written_by(trigger) if other != entity]
            if protected := [other.name for other in written if other in catalog.protected]:
                raise Refused(f"Its trigger {trigger.name} changes {', '.join(protected)}, which is protected.")
            writes = f", and writes to {', '.join(other.name for other in written)}" if written else ""
            self.log.warn(f"{entity.name}: the trigger {trigger.name} fires on {event}{writes}.")

    def writable(self, target: str) -> Database:
        database = self.connections.open(target)
        if database.target.read_only:
            raise Refused("The target is read-only.")
        database.check_writable()
        database.catalog.check_names()
        return database


class Work(ABC):
    """One task, from its checks to its last commit. Errors go into the context's log."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.log = context.log

    @abstractmethod
    def plan(self) -> None:
        """Check everything and write nothing."""

    @abstractmethod
    def execute(self) -> None:
        """Carry out a plan that had no errors."""

    @property
    @abstractmethod
    def deletes_from(self) -> set[Place]: ...
