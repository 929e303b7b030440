"""The lines of Home."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...core.model.results.overview import Overview, ProcessState, TaskState
from ...core.model.results.run import Run


@dataclass(frozen=True)
class Item:
    """A process, one of its steps, or a task."""

    process: ProcessState
    step: str | None = None
    task: TaskState | None = None

    @property
    def kind(self) -> str:
        return self.task.definition.kind if self.task else "step" if self.step else "process"

    @property
    def task_name(self) -> str | None:
        return self.task.definition.name if self.task else None

    @property
    def name(self) -> str:
        return self.task_name or self.step or self.process.name

    @property
    def key(self) -> tuple[str | None, ...]:
        return self.process.name, None if self.task else self.step, self.task_name

    @property
    def job(self) -> str | None:
        """What a run of it would start, if it is activated."""
        return self.task.job if self.task else self.process.name if self.process.activated else None

    @property
    def tasks(self) -> list[TaskState]:
        return (
            [self.task]
            if self.task
            else [task for task in self.process.tasks if self.step in (None, task.step)]
        )

    @property
    def last_runs(self) -> list[Run]:
        return [task.last for task in self.tasks if task.last]

    @property
    def active_runs(self) -> list[Run]:
        return [run for run in self.last_runs if run.status.active]

    @property
    def paused(self) -> bool:
        return self.task.paused if self.task else self.process.paused

    @property
    def has_draft(self) -> bool:
        return self.task.has_draft if self.task else self.process.has_draft


def items(overview: Overview) -> Iterator[Item]:
    for process in overview.processes:
        yield Item(process)
        for step in process.definition.steps:
            yield Item(process, step.name)
            yield from (
                Item(process, step.name, task) for task in process.tasks if task.step == step.name
            )
