"""The types that describe a kind of task. `registry.py` has one description for each kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..model.definitions.task import BaseTask
from ..model.results.run import Outcome, Plan, Run, Status, Tally
from ..model.wording import listed

if TYPE_CHECKING:
    from .base import Context, Work


@dataclass(frozen=True)
class TallyColumn:
    """One column of the table that shows a plan or a run, with a row for each entity."""

    title: str
    cell: Callable[[Tally], str]
    is_number: bool = False


TARGET_COLUMN = TallyColumn("Target", lambda tally: tally.target)
ENTITY_COLUMN = TallyColumn("Entity", lambda tally: tally.entity)
UNDO_COLUMN = TallyColumn("Undo", lambda tally: "none" if tally.no_undo else "yes")


def undo_columns(outcome: Outcome) -> list[TallyColumn]:
    """Return the column that says which entities have an undo, if some have none."""
    if isinstance(outcome, Plan) and outcome.removed and not outcome.undo:
        return [TallyColumn(UNDO_COLUMN.title, lambda _tally: "none")]
    return [UNDO_COLUMN] if any(tally.no_undo for tally in outcome.entities) else []


def count_column(title: str, count: str) -> TallyColumn:
    """Return a column that shows the field of `Tally` that is named `count`."""
    return TallyColumn(title, lambda tally: f"{getattr(tally, count):,}", is_number=True)


def count_columns(outcome: Outcome, **titles: str) -> list[TallyColumn]:
    """Return a column for each of the given fields of `Tally`, under the given title.

    The first is always shown. Any other is left out if it is zero for every entity.
    """
    first, *others = titles
    shown = [first, *(count for count in others if outcome.total(count))]
    return [count_column(titles[count], count) for count in shown]


@dataclass(frozen=True)
class Confirmation:
    """What a person is asked before a run, and the label of the button that agrees."""

    question: str
    button: str


def earlier_tasks(plans: Sequence[Plan]) -> str:
    """List the tasks that the counts of these plans depend on."""
    names = (f"'{job.partition('/')[2]}'" for plan in plans for job in plan.depends_on)
    return listed(list(dict.fromkeys(names)), 3)


class Wording(ABC):
    """How the plans and runs of one kind of task are put into words and columns.

    Front ends load every kind's wording at start-up, so it imports from the model alone.
    """

    @abstractmethod
    def plan_headline(self, plan: Plan) -> str:
        """Say in one line what a plan without errors would do."""

    @abstractmethod
    def run_headline(self, run: Run) -> str:
        """Say in one line what a run did. The run has ended, though perhaps not in success."""

    @abstractmethod
    def columns(self, outcome: Outcome) -> Sequence[TallyColumn]:
        """Return the columns of the table that shows the counts of each entity."""

    @abstractmethod
    def chart_size(self, run: Run) -> int | None:
        """Return the number that a chart of the task's runs compares, or None if there is none."""

    def headline(self, outcome: Plan | Run) -> str:
        """Say in one line what a plan would do, or what a run is doing or did."""
        if isinstance(outcome, Plan):
            if outcome.errors:
                return "fails its checks, so nothing would be changed"
            if outcome.depends_on:
                return f"{self.plan_headline(outcome)}, depending on {earlier_tasks([outcome])}"
            return self.plan_headline(outcome)
        if outcome.status.active:
            return "stopping" if outcome.stop_requested else str(outcome.progress or "")
        if outcome.notice and outcome.status == Status.SUSPENDED:
            return outcome.notice.headline
        if outcome.status == Status.DECLINED:
            return "the cleanup was not carried out"
        return self.run_headline(outcome)

    def task_label(self, run: Run) -> str:
        """Return the label that stands before the task's name in a run's log."""
        return run.kind.capitalize()

    def confirmation(self, plan: Plan) -> Confirmation | None:
        """Return what to ask before a run, for a kind that always runs by itself.

        The tasks of a process return None. They share one question, which adds up their plans.
        """
        return None

    def deleting_entities(self, outcome: Outcome) -> int:
        """Return the number of entities that the task is said to delete from."""
        return sum(tally.deleted > 0 for tally in outcome.entities)

    def asks_to_delete(self, plan: Plan) -> bool:
        """Return whether the question before a run speaks of this plan's deletions."""
        return plan.deleted > 0 or plan.may_delete_more

    def undo_refusal(self, run: Run) -> str:
        """Say why a run cannot be undone, for a kind whose runs never can."""
        return f"Run {run.id} cannot be undone."

    def undoable_rows(self, run: Run) -> int:
        """Return the number of rows that an undo of the run would put back."""
        archived = tuple(tally for tally in run.entities if not tally.no_undo)
        return run.replace(entities=archived).removed

    def missing_archive(self, run: Run) -> str:
        """Say why a run that removed rows may have no undo archive."""
        changed = [tally for tally in run.entities if tally.deleted or tally.written]
        if changed and all(tally.no_undo for tally in changed):
            first = changed[0]
            return f"Run {run.id} kept no undo archive of {first.entity}, as {first.no_undo}."
        return f"Run {run.id} has no undo archive: it has expired, or was erased with 'forget'."


@dataclass(frozen=True)
class TaskKind:
    """Everything that the rest of Besom needs to know about one kind of task."""

    name: str
    """The value of `kind` in its definitions, plans and runs."""
    definition: type[BaseTask] | None
    """The class of its definitions. An undo has none: it uses that of the run that it undoes."""
    create_work: "Callable[[Any, Context], Work]"
    """Builds the work for a definition. It imports the work's module, and so the drivers."""
    wording: Wording
    can_be_undone: bool = True
    """False if no run of this kind can be undone. Otherwise each definition decides."""
    kept_archives: int | None = None
    """How many undo archives a task keeps at most. None keeps each until it expires."""
    changes_targets: bool = True
    """False if it only reads the targets that its tallies name."""
    audit_action: str = "ran"
    """What the audit trail says that a person did who started it."""
    history_process: str | None = None
    """For a kind that belongs to no process, the name under which the history lists its runs."""
    needs_run_to_plan: bool = False
    """Whether only someone who may run it may plan it. Otherwise the right to edit is enough."""
    tracks_transmitted: bool = False
    """Whether it remembers the rows that it has sent, which a new definition can drop."""
