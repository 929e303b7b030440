"""The definition of a load."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Final, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from ..base import Definition, Identifier, Name, OrWord
from ..filters.parser import Filter
from .task import BaseTask

CLEAR: Final = "clear"


class Input(Definition):
    """An entity to read, or the whole destination of another task."""

    target: Name | None = None
    entity: Identifier | None = None
    task: Name | None = None
    where: Filter | None = None
    columns: dict[Identifier, Identifier] = {}
    """For each of the destination's, the input's. Default: every column of the input, by name."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.task is None) != (self.target is not None) or (self.target is None) != (
            self.entity is None
        ):
            raise ValueError("an input is 'clear', {target: …, entity: …} or {task: …}")
        return self

    def __str__(self) -> str:
        return f"the output of {self.task}" if self.task else f"{self.target}.{self.entity}"


InputOrClear: TypeAlias = Annotated[Input | Literal["clear"], OrWord(CLEAR, "or write 'clear'")]


class Load(BaseTask):
    kind: Literal["load"]
    target: Name
    entity: Identifier
    inputs: tuple[InputOrClear, ...] = Field(min_length=1)
    allow_empty: bool = False

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(
                [self.target, *(i.target for i in self.inputs if i != CLEAR and i.target)]
            )
        )

    @property
    def summary(self) -> str:
        steps = ("clears it" if each == CLEAR else f"writes {each}" for each in self.inputs)
        return f"Loads {self.target}.{self.entity}: {', then '.join(steps)}"

    @property
    def output(self) -> tuple[str, str]:
        return self.target, self.entity

    @property
    def reads_from(self) -> tuple[str, ...]:
        return tuple(each.task for each in self.inputs if each != CLEAR and each.task)

    def following(self, old: str | None, new: str) -> Self:
        inputs = (
            each.replace(task=new) if each != CLEAR and old and each.task == old else each
            for each in self.inputs
        )
        return super().following(old, new).replace(inputs=tuple(inputs))

    def resolved(self, outputs: Mapping[str, Sequence[str]]) -> Self:
        def named(each: Input) -> Input:
            target, entity = outputs.get(each.task or "", (each.target, each.entity))
            return each.replace(target=target, entity=entity)

        return self.replace(
            inputs=tuple(each if each == CLEAR else named(each) for each in self.inputs)
        )

    def standalone(self, outputs: Mapping[str, Sequence[str]]) -> Self:
        load = super().standalone(outputs)
        inputs = (item if item == CLEAR else item.replace(task=None) for item in load.inputs)
        return load.replace(inputs=tuple(inputs))
