"""This module works out which definitions of a file are stored ones under a new name.

A task's *memory* is all that is kept under its id: its runs, the rows that a route has sent, the
rows that an undo has restored, and the guard's history. It has to follow a rename.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ..model.definitions.process import EXPORTS, IMPORTS, ONE_OFF, Process
from ..model.errors import Invalid
from ..store.definitions import DefinitionStore
from ..store.records import TaskRecord

K = TypeVar("K")
_REMOVE_IT = "Remove the key"


class Job(NamedTuple):
    """The full name of a task."""

    process: str
    task: str

    def __str__(self) -> str:
        return f"{self.process}/{self.task}"


class Renames:
    """The renames that applying some processes would make. Finding them changes nothing.

    A definition is renamed if it says `renamed_from`, or if it differs by its name alone from one
    that goes away. A `renamed_from` that has had its effect is ignored, so it can stay in the file.
    """

    def __init__(self, store: DefinitionStore, processes: Sequence[Process], prune: bool) -> None:
        self._store = store
        self._prune = prune
        self._in_file = {process.name: process for process in processes}
        self._stored = store.processes()
        self._records = {
            Job(task.process, task.name): task
            for task in store.task_records()
            if task.process not in (ONE_OFF, EXPORTS, IMPORTS)
        }

        self.processes: dict[str, str] = {}
        """The stored name of each renamed process, by its name in the file."""
        self._twins: dict[str, str] = {}
        """The same for new processes that would be renames if the stored one were pruned."""
        self._find_renamed_processes()
        self._new_names = {old: new for new, old in self.processes.items()}

        self._tasks: dict[Job, Job] = {}
        """The stored name of each renamed or moved task, by its name in the file."""
        self._find_declared_tasks()
        self._find_equal_tasks()
        self._dropped = [job for job in self._leaving() if self._records[job].last_run_id]

    def stored_name(self, process: str) -> str:
        """Return the name under which the store has a process of the file."""
        return self.processes.get(process, process)

    def task_ids(self, process: str) -> dict[str, int]:
        """Return the ids that tasks of a process of the file take over, by their new names."""
        return {
            new.task: self._records[old].id
            for new, old in self._tasks.items()
            if new.process == process
        }

    def notes(self, process: str) -> list[str]:
        """Say what happens to the memory of the tasks of a process, named as in the diff."""
        notes = []
        if process in self.processes:
            notes.append(f"It is {self.processes[process]} renamed, and keeps its tasks' memory.")
        if process in self._twins:
            twin = self._twins[process]
            notes.append(
                f"It equals {twin}, which stays, so its tasks start with no memory."
                f" To rename {twin}, add: renamed_from: {twin}"
            )
        for new, old in self._tasks.items():
            if new.process == process:
                notes.append(f"{new} was {old}, and keeps its memory.")
        for old in self._dropped:
            if old.process == self.stored_name(process):
                notes.append(
                    f"The memory of {old} is dropped: no other task knows what it has sent,"
                    " what an undo has restored, or what its guard has seen."
                    f" If it has a new name, add to that task: renamed_from: {old}"
                )
        return notes

    # Processes

    def _find_renamed_processes(self) -> None:
        for name, process in self._in_file.items():
            old = process.renamed_from
            if old is None or old not in self._stored:
                continue
            if old in self._in_file and name in self._stored:
                continue  # The old name has been given to another process since.
            if old in self._in_file:
                raise _refusal(name, _still_defined(old))
            if name in self._stored:
                raise _refusal(name, f"both {old} and {name} exist. Remove one of them first")
            if old in self.processes.values():
                raise _refusal(name, f"another process is renamed from {old} too")
            self.processes[name] = old

        def content(process: Process) -> str:
            return json.dumps(process.to_dict() | {"name": None})

        arriving = {
            name: content(process)
            for name, process in self._in_file.items()
            if name not in self._stored and name not in self.processes
        }
        leaving = {
            name: content(stored.active)
            for name, stored in self._stored.items()
            if stored.active and name not in self._in_file and name not in self.processes.values()
        }
        equal = _only_matches(arriving, leaving)
        if self._prune:
            self.processes |= equal
        else:
            self._twins = equal

    # Tasks

    def _find_declared_tasks(self) -> None:
        for name, process in self._in_file.items():
            stored = self._stored.get(self.stored_name(name))
            if stored and stored.draft and stored.draft.to_dict() == process.to_dict():
                for new, old in stored.renames.items():  # The file repeats the edits of a draft.
                    self._tasks[Job(name, new)] = Job(stored.name, old)
            for task in process.tasks.values():
                new = Job(name, task.name)
                if task.renamed_from and new not in self._tasks:
                    old_process, _, old_task = task.renamed_from.rpartition("/")
                    self._declare(new, Job(self.stored_name(old_process or name), old_task))
                elif process.renamed_from and stored is None:  # The old one is removed already.
                    self._declare(new, Job(process.renamed_from, task.name))

    def _declare(self, new: Job, old: Job) -> None:
        """Record a task's `renamed_from`, unless there is nothing left for it to do."""
        if old not in self._records:
            return
        present = self._active_record(new)
        if self._stays(old):
            if present:
                return
            raise _refusal(new, _still_defined(old))
        if present and present.last_run_id:
            raise _refusal(
                new, f"it has run under its new name, and has a memory of its own. {_REMOVE_IT}"
            )
        if old in self._tasks.values():
            raise _refusal(new, f"another task is renamed from {old} too")
        kind = self._store.snapshots("task", str(self._records[old].id))[-1].body["kind"]
        if kind != self._in_file[new.process].tasks[new.task].kind:
            raise _refusal(new, f"{old} is a {kind}, whose memory is of no use here. {_REMOVE_IT}")
        self._tasks[new] = old

    def _find_equal_tasks(self) -> None:
        """Pair new tasks with equal ones that go away. Where several are equal, names decide."""
        tie_breakers: list[Callable[[Job], Hashable]] = [
            lambda job: self.stored_name(job.process),
            lambda job: job.task,
            lambda job: None,
        ]
        for tie_breaker in tie_breakers:
            leaving = {
                job: (_task_content(self._stored[job.process].active, job), tie_breaker(job))
                for job in self._leaving()
            }
            if not leaving:
                return
            arriving = {
                job: (_task_content(self._in_file[job.process], job), tie_breaker(job))
                for job in self._arriving()
            }
            self._tasks |= _only_matches(arriving, leaving)

    def _active_record(self, new: Job) -> TaskRecord | None:
        """Return the active task that a task of the file replaces by its name, if there is one."""
        record = self._records.get(Job(self.stored_name(new.process), new.task))
        return record if record and record.snapshot_id else None

    def _stays(self, old: Job) -> bool:
        """Return whether a stored task keeps its name when the file is applied."""
        process = self._in_file.get(self._new_names.get(old.process, old.process))
        if process:
            return old.task in process.tasks
        return not self._prune and self._records[old].snapshot_id is not None

    def _arriving(self) -> list[Job]:
        """Return the tasks of the file that are new, as far as is known yet."""
        jobs = (
            Job(name, task) for name, process in self._in_file.items() for task in process.tasks
        )
        return [job for job in jobs if job not in self._tasks and not self._active_record(job)]

    def _leaving(self) -> list[Job]:
        """Return the active tasks that go away, and that no new task has taken over yet."""
        taken = set(self._tasks.values())
        return [
            job
            for job, record in self._records.items()
            if record.snapshot_id and job.process in self._stored
            if job not in taken and not self._stays(job)
        ]


def _still_defined(old: object) -> str:
    return f"{old} is still defined. {_REMOVE_IT}, or apply the rename before you use the old name"


def _refusal(name: object, problem: str) -> Invalid:
    return Invalid([(f"{name}.renamed_from", problem)])


def _task_content(process: Process | None, job: Job) -> str:
    """Return a task's definition without any name of a task, since others may be renamed too."""
    assert process is not None
    task = process.tasks[job.task].standalone(process.outputs)
    return json.dumps(task.to_dict() | {"name": None})


def _only_matches(new: Mapping[K, Hashable], old: Mapping[K, Hashable]) -> dict[K, K]:
    """Pair the keys whose value occurs exactly once in each mapping. The new key comes first."""
    groups: dict[Hashable, tuple[list[K], list[K]]] = defaultdict(lambda: ([], []))
    for name, value in new.items():
        groups[value][0].append(name)
    for name, value in old.items():
        groups[value][1].append(name)
    return {
        new_names[0]: old_names[0]
        for new_names, old_names in groups.values()
        if len(new_names) == len(old_names) == 1
    }
