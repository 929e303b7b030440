"""The two JSON documents that a run is queued with: its request, and what it is about.

The field names are the keys in the store, so they cannot change without a migration.
"""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import field_serializer

from ..model.base import Model
from ..model.definitions.target import Target
from ..model.results.run import Plan, Tally
from ..model.undo import UndoChoices


class Approval(Model):
    """What a person saw and agreed to. The run is refused if it would go beyond that."""

    entities: tuple[tuple[str, str], ...]
    """The target and the name of each entity that the run may reach."""
    fingerprint: str | None = None
    """The fingerprint of the definitions that were previewed. A release has none."""
    suspends: bool = False
    """Whether the preview said that the guard would suspend the cleanup."""

    @classmethod
    def of_tallies(cls, tallies: Iterable[Tally]) -> Self:
        """Approve the entities that a plan or an earlier run has counted."""
        return cls(entities=tuple((tally.target, tally.entity) for tally in tallies))

    @classmethod
    def of_plan(cls, plan: Plan, previewed_with: Iterable[Plan] = ()) -> Self:
        """Approve a plan that a person has confirmed.

        If any plan of the preview has errors, no entity is approved, so the run can only log them.
        """
        has_errors = any(shown.errors for shown in (plan, *previewed_with))
        approval = cls.of_tallies(() if has_errors else plan.entities)
        return approval.replace(fingerprint=plan.fingerprint, suspends=plan.notice is not None)

    def covers(self, tally: Tally) -> bool:
        """Return whether the entity that the tally counts was approved."""
        return (tally.target, tally.entity) in self.entities


class RunRequest(Model):
    """What a worker has to know about a run, besides the definition of its task."""

    # These fields are set when the run is queued.

    after: tuple[str, ...] = ()
    """The tasks, started together with this one, that the process puts before it."""
    outputs: dict[str, tuple[str, str]] = {}
    """The target and the entity that each task writes to, for the tasks that this one reads."""
    targets: tuple[Target, ...] = ()
    """Targets that are not saved in the workspace, such as the URL of a one-off purge."""
    approved: Approval | None = None
    """What a person confirmed, or None if the run was started without a question."""
    release: int | None = None
    """The id of the notice that the run releases, if it is a release."""
    into: str | None = None
    """The target that an undo was told to put the rows into, in place of the original one."""
    choices: UndoChoices | None = None
    """An undo's filter, and its values for new columns."""
    queue: str | None = None
    """The Celery queue that the run is sent to, or None if a local worker takes it."""

    # These fields are set once several runs that were started together have passed their checks.

    turn: int | None = None
    """The run's place in the order of execution, from 0."""
    waits_for: dict[str, int] = {}
    """The ids of the runs that have to succeed before this one starts, by the name of the task."""
    warnings: tuple[str, ...] = ()
    """The warnings about the order of the tasks, with which the run's log begins."""

    @property
    def is_remote(self) -> bool:
        """Whether the run goes to a Celery worker."""
        return self.queue is not None

    @property
    def is_release(self) -> bool:
        """Whether the run carries out a cleanup that the guard had suspended."""
        return self.release is not None

    @property
    def has_turn(self) -> bool:
        """Whether the check of the whole process has given the run its place in the order."""
        return self.turn is not None

    @property
    def promised_to_ask(self) -> bool:
        """Whether a person confirmed a preview which said that the cleanup would be suspended."""
        return self.approved is not None and self.approved.suspends

    @property
    def confirmed_entities(self) -> tuple[str, ...]:
        """The entities in the plan that a person confirmed, or in the notice that one released."""
        return tuple(entity for _, entity in self.approved.entities) if self.approved else ()

    def to_dict(self) -> dict[str, Any]:
        """Return the request as it is stored."""
        return self.model_dump(mode="json", exclude_none=True)

    @field_serializer("targets")
    def _dump_targets(self, targets: tuple[Target, ...]) -> list[dict[str, Any]]:
        return [target.to_dict() for target in targets]


class RunAbout(Model):
    """What readers of the log are told about a run's purpose. `Run` has the same fields."""

    file: str | None = None
    """The file that an export writes or an import reads."""
    undoes: int | None = None
    """The id of the run whose rows an undo puts back."""
    decision: str | None = None
    """Who released or discarded a notice, and why."""
    filter: str | None = None
    """The conditions by which the run chose its rows."""
    task: str | None = None
    """The PROCESS/TASK of a tenant's export, which the store lists under a name without it."""

    def to_dict(self) -> dict[str, Any]:
        """Return the document as it is stored."""
        return self.model_dump(mode="json", exclude_none=True)
