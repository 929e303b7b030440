"""Checking and planning tasks, in the order in which they would run."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ..model.errors import RunLost, Stopped
from ..model.graph import components
from ..model.process import Process, Task
from ..model.run import Plan, Status
from ..model.target import Target
from ..targets.connections import Connections, redactor
from ..tasks.kinds import work_for
from ..tasks.work import Context, Log, Place


def in_order(process: Process) -> list[Task]:
    """As listed, except that each task follows those that it runs after."""
    tasks, before = process.tasks, process.predecessors()
    return [tasks[name] for group in components(list(tasks), before.__getitem__) for name in group]


@contextmanager
def logging_failures(log: Log) -> Iterator[None]:
    """No error, however unexpected, ends a task without a line in its log."""
    try:
        yield
    except (Stopped, RunLost):
        raise
    except Exception as error:
        log.fail(error)


def check_in_turn(tasks: Sequence[Task], connections: Connections, *, preview: bool) -> list[Log]:
    earlier: set[Place] = set()
    logs: list[Log] = []
    for task in tasks:
        work = work_for(task, Context(connections, preview=preview, earlier=set(earlier)))
        with connections, logging_failures(work.log):
            work.plan()
            earlier |= work.deletes_from
        logs.append(work.log)
    return logs


def plan(process: str, tasks: Sequence[Task], connections: Connections, *, preview: bool) -> list[Plan]:
    redact = redactor(connections.targets)
    return [
        Plan(
            task=f"{process}/{task.name}",
            kind=task.kind,
            status=Status.ERROR if log.errors else Status.PLANNED,
            entities=tuple(log.tallies),
            sql=tuple(log.sql),
            fingerprint=fingerprint(task, connections.targets),
            **findings(log, redact),
        )
        for task, log in zip(tasks, check_in_turn(tasks, connections, preview=preview), strict=True)
    ]


def findings(log: Log, redact: Callable[[str], str]) -> dict[str, Any]:
    """The log's free text. This is the only way that it leaves the core, so passwords are blanked here."""
    return {
        "errors": [problem.but(message=redact(problem.message)) for problem in log.errors],
        "warnings": [redact(warning) for warning in log.warnings],
        "stack_trace": log.stack_trace and redact(log.stack_trace),
    }


def fingerprint(task: Task, targets: Mapping[str, Target]) -> str:
    used = [targets[name].plain() for name in task.targets if name in targets]
    return hashlib.sha256(json.dumps([task.plain(), used]).encode()).hexdigest()
