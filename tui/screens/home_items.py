"""The things that Home lists: processes, their steps, and their tasks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...core.model.results.overview import Overview, ProcessOverview, TaskOverview
from ...core.model.results.run import Run


class ItemKey(NamedTuple):
    """The identity of a line of Home. A task has no step here: its name is unique in a process."""

    process: str
    step: str | None = None
    task: str | None = None


@dataclass(frozen=True)
class Item:
    """One line of Home: a process, one of its steps, or a task in such a step."""

    process: ProcessOverview
    step: str | None = None
    task: TaskOverview | None = None

    @property
    def kind(self) -> str:
        """The kind is "process", "step", or the kind of the task, such as "purge"."""
        if self.task:
            return self.task.definition.kind
        return "step" if self.step else "process"

    @property
    def task_name(self) -> str | None:
        return self.task.definition.name if self.task else None

    @property
    def name(self) -> str:
        return self.task_name or self.step or self.process.name

    @property
    def key(self) -> ItemKey:
        if self.task:
            return ItemKey(self.process.name, task=self.task_name)
        return ItemKey(self.process.name, self.step)

    @property
    def job(self) -> str | None:
        """A run would start this job, PROCESS or PROCESS/TASK. It is None until activated."""
        if self.task:
            return self.task.job
        return self.process.name if self.process.activated else None

    @property
    def tasks(self) -> list[TaskOverview]:
        """A process or a step has all the tasks in it, and a task has only itself."""
        if self.task:
            return [self.task]
        return [task for task in self.process.tasks if self.step in (None, task.step)]

    @property
    def last_runs(self) -> list[Run]:
        """The list holds the latest run of each of the item's tasks that has run."""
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


def list_items(overview: Overview) -> Iterator[Item]:
    """Yield the lines of Home in order: each process, with its steps and their tasks below it."""
    for process in overview.processes:
        yield Item(process)
        for step in process.definition.steps:
            yield Item(process, step.name)
            for task in process.tasks:
                if task.step == step.name:
                    yield Item(process, step.name, task)
