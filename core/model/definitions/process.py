"""The definition of a process, and the edits that can be made to one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Self, TypeAlias

from pydantic import Field, model_validator

from ..base import Definition, FreeText, Name, require_unique, validate
from ..graph import components, reachable
from ..names import find, suggestion
from .cleaner import Cleaner
from .load import Load
from .notify import Notify
from .package import Export, Import
from .purge import Purge
from .route import Route
from .schedule import Schedule

Task: TypeAlias = Annotated[Cleaner | Purge | Load | Route, Field(discriminator="kind")]
"""The kinds of task that a process can hold."""
Runnable: TypeAlias = Annotated[
    Cleaner | Purge | Load | Route | Export | Import, Field(discriminator="kind")
]
"""Every kind of definition that can be run. `tasks/registry.py` has an entry for each."""

# The history lists runs that belong to no process under these names.
ONE_OFF = "(one-off)"
EXPORTS = "(export)"
IMPORTS = "(import)"


def with_targets_renamed(plain: Any, names: Mapping[str, str], key: str = "") -> Any:
    """Return the plain data of a process or a task, with targets renamed as `names` says.

    `key` is the key that the data stands under. What stands under `columns` is left alone, since
    its keys are a user's column names, and one of them may be "target".
    """
    if isinstance(plain, dict) and key != "columns":
        return {inner: with_targets_renamed(item, names, inner) for inner, item in plain.items()}
    if isinstance(plain, list):
        return [with_targets_renamed(item, names, key) for item in plain]
    if isinstance(plain, str) and key in ("target", "replicas"):
        return names.get(plain, plain)
    return plain


class Step(Definition):
    """A group of tasks, which all wait for the tasks of the step before."""

    name: Name
    tasks: tuple[Task, ...] = ()


class Process(Definition):
    """Steps of tasks that run together, by hand or on a schedule."""

    name: Name
    renamed_from: Name | None = Field(default=None, exclude=True)
    """The former name of the process. `apply` reads it, and it is not kept."""
    description: FreeText = ""
    schedule: Schedule | None = None
    notify: tuple[Notify, ...] = ()
    steps: tuple[Step, ...] = ()

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        if self.name in (ONE_OFF, EXPORTS, IMPORTS):
            raise ValueError(f"the name {self.name} is taken by runs that belong to no process")
        require_unique("step", (step.name for step in self.steps))
        require_unique("task", (task.name for step in self.steps for task in step.tasks))
        self._check_references()
        try:
            TopologicalSorter(self.predecessors()).prepare()
        except CycleError as error:
            cycle = " → ".join(error.args[1])
            raise ValueError(f"these tasks wait for each other: {cycle}") from None
        return self

    def _check_references(self) -> None:
        """Raise `ValueError` if a task refers to one that is missing or has no output to read."""
        tasks = self.tasks
        for task in tasks.values():
            for name in (*task.after, *task.reads_from):
                if name not in tasks:
                    raise ValueError(
                        f"'{task.name}' runs after '{name}', which is no task here."
                        f"{suggestion(name, tasks)}"
                    )
            for name in task.reads_from:
                if tasks[name].output is None:
                    raise ValueError(
                        f"'{task.name}' reads the output of '{name}',"
                        " but only loads and routes have one"
                    )

    @property
    def tasks(self) -> dict[str, Task]:
        """The tasks of all steps by name, in the order in which they are listed."""
        return {task.name: task for step in self.steps for task in step.tasks}

    def task(self, name: str) -> Task:
        """Return the task that a person means by `name`, or raise `Refused`."""
        return self.tasks[find(name, self.tasks, "task", f"process '{self.name}'")]

    @property
    def outputs(self) -> dict[str, tuple[str, str]]:
        """The target and the entity that each task writes, for the tasks that have an output."""
        return {name: task.output for name, task in self.tasks.items() if task.output}

    def step_of(self, task: str) -> str:
        """Return the name of the step that holds the task."""
        return next(
            step.name for step in self.steps if any(member.name == task for member in step.tasks)
        )

    def predecessors(self) -> dict[str, list[str]]:
        """Return, for each task, the tasks that it waits for directly.

        They are those of the last step before it that has any, those in its `after`, and those
        whose output it reads.
        """
        predecessors: dict[str, list[str]] = {}
        previous_step: list[str] = []
        for step in self.steps:
            for task in step.tasks:
                predecessors[task.name] = [*previous_step, *task.after, *task.reads_from]
            if step.tasks:
                previous_step = [task.name for task in step.tasks]
        return predecessors

    def in_order(self, names: Sequence[str] | None = None) -> list[str]:
        """Return the names of the given tasks, or of all, with each after those it waits for.

        Otherwise they keep the order in which they were given or are listed.
        """
        groups = components(names or list(self.tasks), self.predecessors().__getitem__)
        return [name for group in groups for name in group]

    @property
    def ordered(self) -> list[Task]:
        """All tasks, with each after those that it waits for."""
        tasks = self.tasks
        return [tasks[name] for name in self.in_order()]

    def order_among(self, names: Collection[str]) -> dict[str, list[str]]:
        """Return what `predecessors` does, but for only some of the tasks.

        A task also waits for those of them that it waits for through tasks that are left out.
        """
        before = self.predecessors()

        def through_left_out(name: str) -> Sequence[str]:
            return () if name in names else before[name]

        order = {}
        for task in names:
            earlier = reachable(before.get(task, ()), through_left_out)
            order[task] = [name for name in earlier if name in names]
        return order

    def with_order(self, first: str, then: str, wanted: bool = True) -> Self:
        """Return a copy in which the `after` of `then` holds `first`, or lacks it if not wanted."""
        task = self.tasks[then]
        after = [name for name in task.after if name != first]
        if wanted:
            after.append(first)
        return self.with_task(task.replace(after=tuple(after)), self.step_of(then), then)

    def with_step(self, name: str, like: "Process | None" = None) -> Self:
        """Return a copy that has the step. A new one goes last, or where it stands in `like`."""
        names = [step.name for step in self.steps]
        if name in names:
            return self
        position = len(names)
        if like:
            model_names = [step.name for step in like.steps]
            later_names = model_names[model_names.index(name) + 1 :]
            position = min(
                (names.index(later) for later in later_names if later in names), default=position
            )
        steps = list(self.steps)
        steps.insert(position, validate(Step, {"name": name}))
        return self.replace(steps=tuple(steps))

    def with_target_renamed(self, old: str, new: str) -> Self:
        """Return a copy whose tasks refer to a target by its new name."""
        return validate(type(self), with_targets_renamed(self.to_dict(), {old: new}))

    def with_task(self, task: Task, step: str, replacing: str | None = None) -> Self:
        """Return a copy that has `task` in the named step, which is added if need be.

        The task named by `replacing` is removed, and references to it lead to the new task. If it
        was in the same step, the new task takes its place. Otherwise the new task goes last.
        """
        steps = []
        for old_step in self.with_step(step).steps:
            tasks = [other for other in old_step.tasks if other.name != replacing]
            if replacing:
                tasks = [other.with_task_renamed(replacing, task.name) for other in tasks]
            if old_step.name == step:
                names = [other.name for other in old_step.tasks]
                position = names.index(replacing) if replacing in names else len(tasks)
                tasks.insert(position, task)
            steps.append(old_step.replace(tasks=tuple(tasks)))
        return self.replace(steps=tuple(steps))

    def without_tasks(self, names: Iterable[str]) -> Self:
        """Return a copy without the named tasks. Their steps stay, even if that empties them."""
        removed = set(names)
        steps = (
            step.replace(tasks=tuple(task for task in step.tasks if task.name not in removed))
            for step in self.steps
        )
        return self.replace(steps=tuple(steps))

    def with_task_shifted(self, name: str, by: int) -> Self:
        """Return a copy with the task moved one place up (-1) or down (1).

        From the edge of its step, the task moves into the neighbouring step if there is one.
        """
        task = self.tasks[name]
        task_lists = [list(step.tasks) for step in self.steps]
        step_index = next(index for index, tasks in enumerate(task_lists) if task in tasks)
        tasks = task_lists[step_index]
        position = tasks.index(task)
        if 0 <= position + by < len(tasks):
            tasks.insert(position + by, tasks.pop(position))
        elif 0 <= step_index + by < len(task_lists):
            neighbours = task_lists[step_index + by]
            neighbours.insert(0 if by > 0 else len(neighbours), tasks.pop(position))
        steps = (
            step.replace(tasks=tuple(task_list))
            for step, task_list in zip(self.steps, task_lists, strict=True)
        )
        return self.replace(steps=tuple(steps))

    def with_step_shifted(self, name: str, by: int) -> Self:
        """Return a copy with the step moved one place up (-1) or down (1), if there is room."""
        steps = list(self.steps)
        position = [step.name for step in steps].index(name)
        steps.insert(max(0, position + by), steps.pop(position))
        return self.replace(steps=tuple(steps))
