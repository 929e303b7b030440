"""What every kind of task has."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Final, Literal, Self, TypeAlias

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from ..base import NONE, Definition, FreeText, Identifier, Name, OrNone, OrWord
from ..units import Duration, PositiveDuration
from .guard import Guard

Retention: TypeAlias = Annotated[PositiveDuration | Literal["none"], OrNone]
Guarding: TypeAlias = Annotated[Guard | Literal["none"], OrNone]
WEEK = Duration.parse("7 days")

AUTO: Final = "auto"
RetentionOrAuto: TypeAlias = Annotated[
    Retention | Literal["auto"], OrWord(AUTO, f"or write '{NONE}' to switch it off")
]
"""`auto` keeps an archive for a week where that is possible. A period insists on an archive."""


class BaseTask(Definition):
    """The base of every task's definition. Each subclass adds a `kind` of its own."""

    name: Name
    description: FreeText = ""
    after: tuple[Name, ...] = ()
    renamed_from: Identifier | None = Field(default=None, exclude=True)
    """The task's former name, or PROCESS/TASK if it has moved. `apply` reads it; it is not kept."""

    @model_serializer(mode="wrap")
    def _kind_follows_name(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Dump `name` and `kind` first, where a reader of the YAML looks for them."""
        data = serialize(self)
        return {"name": data["name"], "kind": data["kind"]} | data

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of the targets that the task uses."""
        raise NotImplementedError

    @property
    def summary(self) -> str:
        """What the task does, in one line."""
        raise NotImplementedError

    @property
    def filter_text(self) -> str | None:
        """The conditions by which the task chooses its rows, or None if it takes them all."""
        return None

    @property
    def retention(self) -> Duration | None:
        """For how long a run can be undone, or None if it cannot."""
        return None

    @property
    def guard_is_off(self) -> bool:
        """Whether the task is of a kind that has a guard, and switches it off."""
        return getattr(self, "guard", None) == NONE

    @property
    def output(self) -> tuple[str, str] | None:
        """The target and the entity that the task writes, if another task may read them."""
        return None

    @property
    def reads_from(self) -> tuple[str, ...]:
        """The names of the tasks whose output this task reads."""
        return ()

    @property
    def package_file(self) -> str | None:
        """The file that an export writes or an import reads. Other tasks have none."""
        return None

    def with_task_renamed(self, old: str, new: str) -> Self:
        """Return a copy that refers to another task by its new name."""
        return self.replace(after=tuple(new if name == old else name for name in self.after))

    def resolved(self, outputs: Mapping[str, Sequence[str]]) -> Self:
        """Return a copy that names the target and the entity of each task that it reads from.

        `outputs` gives that pair for each task that has an output.
        """
        return self

    def standalone(self, outputs: Mapping[str, Sequence[str]]) -> Self:
        """Return a copy that refers to no other task, so that it can join any process."""
        return self.resolved(outputs).replace(after=())


class AutoUndoTask(BaseTask):
    """The base of the tasks whose `undo` may be `auto`."""

    if TYPE_CHECKING:  # Each subclass declares the field, so that it comes last in a dump.
        undo: RetentionOrAuto = AUTO

    @property
    def retention(self) -> Duration | None:
        if self.undo == AUTO:
            return WEEK
        return None if self.undo == NONE else self.undo

    @property
    def insists_on_undo(self) -> bool:
        """Whether the task is refused if it cannot keep an archive of all that it changes."""
        return isinstance(self.undo, Duration)
