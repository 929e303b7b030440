"""The definition of a process, and the edits that can be made to one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Self, TypeAlias

from pydantic import Field, model_validator

from ..base import Definition, Name, Remark, require_unique, validate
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
Runnable: TypeAlias = Annotated[
    Cleaner | Purge | Load | Route | Export | Import, Field(discriminator="kind")
]
ONE_OFF, EXPORTS, IMPORTS = "(one-off)", "(export)", "(import)"
"""In the history, the processes of runs that belong to none."""


def with_targets_renamed(plain: Any, names: Mapping[str, str], key: str = "") -> Any:
    """In a process or a task, as plain data. The keys of `columns` are a user's own."""
    if isinstance(plain, dict) and key != "columns":
        return {inner: with_targets_renamed(item, names, inner) for inner, item in plain.items()}
    if isinstance(plain, list):
        return [with_targets_renamed(item, names, key) for item in plain]
    return (
        names.get(plain, plain)
        if key in ("target", "replicas") and isinstance(plain, str)
        else plain
    )


class Step(Definition):
    name: Name
    tasks: tuple[Task, ...] = ()


class Process(Definition):
    name: Name
    description: Remark = ""
    schedule: Schedule | None = None
    notify: tuple[Notify, ...] = ()
    steps: tuple[Step, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.name in (ONE_OFF, EXPORTS, IMPORTS):
            raise ValueError(f"the name {self.name} is taken by runs that belong to no process")
        require_unique("step", (step.name for step in self.steps))
        require_unique("task", (task.name for step in self.steps for task in step.tasks))
        tasks = self.tasks
        for task in tasks.values():
            for name in (*task.after, *task.reads_from):
                if name not in tasks:
                    raise ValueError(
                        f"'{task.name}' runs after '{name}', which is no task here.{suggestion(name, tasks)}"
                    )
            for name in (name for name in task.reads_from if tasks[name].output is None):
                raise ValueError(
                    f"'{task.name}' reads the output of '{name}', but only loads and routes have one"
                )
        try:
            TopologicalSorter(self.predecessors()).prepare()
        except CycleError as error:
            raise ValueError(
                f"these tasks wait for each other: {' → '.join(error.args[1])}"
            ) from None
        return self

    @property
    def tasks(self) -> dict[str, Task]:
        return {task.name: task for step in self.steps for task in step.tasks}

    def task(self, name: str) -> Task:
        return self.tasks[find(name, self.tasks, "task", f"process '{self.name}'")]

    @property
    def outputs(self) -> dict[str, tuple[str, str]]:
        return {name: task.output for name, task in self.tasks.items() if task.output}

    def with_order(self, first: str, then: str, wanted: bool = True) -> Self:
        """With, or without, one task in another's `after`."""
        task = self.tasks[then]
        after = tuple(name for name in task.after if name != first) + (first,) * wanted
        return self.with_task(task.replace(after=after), self.step_of(then), then)

    def step_of(self, task: str) -> str:
        return next(
            step.name for step in self.steps if any(each.name == task for each in step.tasks)
        )

    def predecessors(self) -> dict[str, list[str]]:
        """For each task, those that directly come before it: the previous step's, its `after`, and those it reads."""
        found: dict[str, list[str]] = {}
        previous: list[str] = []
        for step in self.steps:
            found |= {task.name: [*previous, *task.after, *task.reads_from] for task in step.tasks}
            previous = [task.name for task in step.tasks] or previous
        return found

    def in_order(self, names: Sequence[str] | None = None) -> list[str]:
        """As listed or given, except that each task follows those that it waits for."""
        return [
            name
            for group in components(names or list(self.tasks), self.predecessors().__getitem__)
            for name in group
        ]

    @property
    def ordered(self) -> list[Task]:
        return list(map(self.tasks.__getitem__, self.in_order()))

    def order_among(self, names: Collection[str]) -> dict[str, list[str]]:
        """As `predecessors`, for some of its tasks, and through those that are left out."""
        before = self.predecessors()

        def nearest(task: str) -> list[str]:
            return reachable(
                before.get(task, ()), lambda name: () if name in names else before[name]
            )

        return {task: [name for name in nearest(task) if name in names] for task in names}

    def with_step(self, name: str, like: "Process | None" = None) -> Self:
        """With that step. A new one goes last, or where it stands in `like`."""
        mine = [step.name for step in self.steps]
        if name in mine:
            return self
        theirs = [step.name for step in like.steps] if like else [name]
        place = min(
            (mine.index(later) for later in theirs[theirs.index(name) + 1 :] if later in mine),
            default=len(mine),
        )
        return self.replace(
            steps=(*self.steps[:place], validate(Step, {"name": name}), *self.steps[place:])
        )

    def with_target_renamed(self, old: str, new: str) -> Self:
        return validate(type(self), with_targets_renamed(self.to_dict(), {old: new}))

    def with_task(self, task: Task, step: str, replacing: str | None = None) -> Self:
        """`task` in `step`, which is added if need be. It keeps the place of the one it replaces in the same step."""
        steps = list(self.with_step(step).steps)
        for index, each in enumerate(steps):
            names = [old.name for old in each.tasks]
            tasks = [
                old.following(replacing, task.name) for old in each.tasks if old.name != replacing
            ]
            if each.name == step:
                tasks.insert(names.index(replacing) if replacing in names else len(tasks), task)
            steps[index] = each.replace(tasks=tuple(tasks))
        return self.replace(steps=tuple(steps))

    def without_tasks(self, names: Iterable[str]) -> Self:
        gone = set(names)
        kept = (
            step.replace(tasks=tuple(task for task in step.tasks if task.name not in gone))
            for step in self.steps
        )
        return self.replace(steps=tuple(kept))

    def with_task_shifted(self, name: str, by: int) -> Self:
        """One place up (-1) or down (1); from the edge of its step it moves into the next."""
        lists = [list(step.tasks) for step in self.steps]
        home = next(index for index, tasks in enumerate(lists) if self.tasks[name] in tasks)
        place = lists[home].index(self.tasks[name])
        if 0 <= place + by < len(lists[home]):
            lists[home].insert(place + by, lists[home].pop(place))
        elif 0 <= home + by < len(lists):
            lists[home + by].insert(0 if by > 0 else len(lists[home + by]), lists[home].pop(place))
        return self.replace(
            steps=tuple(
                step.replace(tasks=tuple(t)) for step, t in zip(self.steps, lists, strict=True)
            )
        )

    def with_step_shifted(self, name: str, by: int) -> Self:
        steps = list(self.steps)
        place = [step.name for step in steps].index(name)
        steps.insert(max(0, place + by), steps.pop(place))
        return self.replace(steps=tuple(steps))
