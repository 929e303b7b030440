"""What a task has found and done so far. A plan and a run's log are both made from it."""

import threading
import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..guard.stage import GuardReport
from ..model.base import Model
from ..model.errors import BesomError, Untrusted
from ..model.results.dependence import RowFlow
from ..model.results.order import EntityAccess
from ..model.results.run import Problem, Progress, SideEffect, Tally
from ..writes.transaction import Counts


class Details(Model):
    """The facts that only one kind of task reports.

    Each kind declares its own in a subclass. They appear under the same names in its `Plan`, and
    in its `Run` where that has such a field.
    """


@dataclass
class Log:
    """The part of a plan or a run that is the same for every kind of task."""

    tallies: list[Tally] = field(default_factory=list)
    """The counts of each entity. Tasks refer to a tally by its position here."""
    side_effects: dict[tuple[str, str], SideEffect] = field(default_factory=dict)
    """What the audit found that triggers and links changed too, by target and table."""
    errors: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    stack_trace: str | None = None
    sql: list[str] = field(default_factory=list)
    progress: Progress | None = None
    access: EntityAccess = field(default_factory=EntityAccess)
    """What the task empties, writes and reads. The planner orders a process's tasks by it."""
    flow: RowFlow = field(default_factory=RowFlow)
    """For a preview, how the task's changes and counts relate to those of other tasks."""
    guard: GuardReport = field(default_factory=GuardReport)
    details: Details = field(default_factory=Details)
    undoable: bool = True
    """False where no undo archive can be kept, whatever the definition says."""
    complete: bool = False
    """Whether the task got through all its rows."""
    reverses_cleanup: bool = False
    """Whether this is an undo in the task's own database, which the guard has to know of."""
    batch: int | None = None
    """The last batch of the undo archive that the tallies include."""
    lock: threading.Lock = field(default_factory=threading.Lock)
    """Is held while the counts of a commit are added."""

    def add_tally(self, target: str, entity: str, **fields: Any) -> int:
        """Start counting for an entity. Return the number of its tally."""
        order = len(self.tallies) + 1
        self.tallies.append(Tally(target=target, entity=entity, order=order, **fields))
        return len(self.tallies) - 1

    def update_tally(self, number: int, **fields: Any) -> None:
        """Overwrite some fields of a tally."""
        self.tallies[number] = self.tallies[number].replace(**fields)

    def keeps_no_undo(self, number: int, reason: str, *, warn: bool = True) -> None:
        """Record that an entity gets no undo archive. `reason` is a clause that follows "as".

        Where the definition itself has chosen that, there is nothing to `warn` of.
        """
        self.update_tally(number, no_undo=reason)
        if warn:
            self.warn(f"{self.tallies[number].entity}: there is no undo, as {reason}.")

    @property
    def has_undo(self) -> bool:
        """Whether an archive can be kept of at least one entity, if the definition wants that."""
        all_without = bool(self.tallies) and all(tally.no_undo for tally in self.tallies)
        return self.undoable and not all_without

    def add_counts(self, counts: Counts, batch: int | None = None) -> None:
        """Add the counts of one commit to the tallies."""
        with self.lock:
            for number, amounts in counts.items():
                self.tallies[number] = self.tallies[number].plus(amounts)
            self.batch = batch

    def add_side_effects(self, side_effects: Iterable[SideEffect]) -> None:
        """Add the side effects of one commit."""
        with self.lock:
            for effect in side_effects:
                earlier = self.side_effects.get((effect.target, effect.entity))
                total = earlier.plus(effect) if earlier else effect
                self.side_effects[effect.target, effect.entity] = total

    def report_progress(self, progress: Progress) -> None:
        self.progress = progress

    def warn(self, text: str) -> None:
        """Add a warning, unless the log has it already."""
        if text not in self.warnings:
            self.warnings.append(text)

    def fail(
        self,
        error: Exception,
        target: str | None = None,
        entity: str | None = None,
        row: int | None = None,
    ) -> None:
        """Add an error. `row` is the row of the definition that it belongs to."""
        message = str(error)
        if not isinstance(error, BesomError):
            message = f"{type(error).__name__}: {error}"
        problem = Problem(target=target, entity=entity, message=message, row=row)
        for cause in (error, error.__cause__):
            if isinstance(cause, Untrusted):
                problem = problem.replace(untrusted=cause.target)
        self.errors.append(problem)
        if not self.stack_trace:
            self.stack_trace = "".join(traceback.format_exception(error))
