"""The definition of a load."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Final, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from ..base import Definition, Identifier, Name, OrWord
from ..filters.parser import Filter
from .guard import Guard
from .task import AUTO, AutoUndoTask, Guarding, RetentionOrAuto

CLEAR: Final = "clear"


class Input(Definition):
    """An entity to read, or the whole destination of another task."""

    target: Name | None = None
    entity: Identifier | None = None
    task: Name | None = None
    where: Filter | None = None
    columns: dict[Identifier, Identifier] = {}
    """Maps each column of the destination to a column of the input. By default, every column of
    the input goes to the column of the same name."""

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        names_task = self.task is not None and self.target is None and self.entity is None
        names_entity = self.task is None and self.target is not None and self.entity is not None
        if not (names_task or names_entity):
            raise ValueError("an input is 'clear', {target: …, entity: …} or {task: …}")
        return self

    def __str__(self) -> str:
        return f"the output of {self.task}" if self.task else f"{self.target}.{self.entity}"


InputOrClear: TypeAlias = Annotated[Input | Literal["clear"], OrWord(CLEAR, "or write 'clear'")]


class Load(AutoUndoTask):
    """A task that writes one table, file or graph from its inputs, in their order."""

    kind: Literal["load"]
    target: Name
    entity: Identifier
    inputs: tuple[InputOrClear, ...] = Field(min_length=1)
    allow_empty: bool = False
    """Whether empty inputs may replace what the entity holds."""
    guard: Guarding = Guard()
    """A load with `clear` is suspended if it would shrink the entity by the guard's share."""
    undo: RetentionOrAuto = AUTO

    @property
    def targets(self) -> tuple[str, ...]:
        read = [item.target for item in self.inputs if item != CLEAR and item.target]
        return tuple(dict.fromkeys([self.target, *read]))

    @property
    def summary(self) -> str:
        steps = ("clears it" if item == CLEAR else f"writes {item}" for item in self.inputs)
        return f"Loads {self.target}.{self.entity}: {', then '.join(steps)}"

    @property
    def filter_text(self) -> str | None:
        filtered = [item for item in self.inputs if item != CLEAR and item.where]
        return "; ".join(f"{item.task or item.entity}: {item.where}" for item in filtered) or None

    @property
    def output(self) -> tuple[str, str]:
        return self.target, self.entity

    @property
    def reads_from(self) -> tuple[str, ...]:
        return tuple(item.task for item in self.inputs if item != CLEAR and item.task)

    def with_task_renamed(self, old: str, new: str) -> Self:
        def rename(item: Input) -> Input:
            return item.replace(task=new) if item.task == old else item

        return super().with_task_renamed(old, new)._with_inputs_changed(rename)

    def resolved(self, outputs: Mapping[str, Sequence[str]]) -> Self:
        def resolve(item: Input) -> Input:
            if item.task is None or item.task not in outputs:
                return item
            target, entity = outputs[item.task]
            return item.replace(target=target, entity=entity)

        return self._with_inputs_changed(resolve)

    def standalone(self, outputs: Mapping[str, Sequence[str]]) -> Self:
        load = super().standalone(outputs)
        return load._with_inputs_changed(lambda item: item.replace(task=None))

    def _with_inputs_changed(self, change: Callable[[Input], Input]) -> Self:
        """Return a copy in which `change` has been applied to every input that is not a clear."""
        inputs = (item if item == CLEAR else change(item) for item in self.inputs)
        return self.replace(inputs=tuple(inputs))
