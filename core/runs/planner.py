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
from ..model.units import now
from ..targets.connections import Connections, redactor
from ..tasks.kinds import work_for
from ..tasks.records import Records
from ..tasks.work import Context, Log, Place
from .folder import Folder
from .memory import records_to_plan, with_evidence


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


def check_in_turn(tasks: Sequence[tuple[Task, Records]], connections: Connections, *, preview: bool) -> list[Log]:
    earlier: set[Place] = set()
    logs: list[Log] = []
    for task, records in tasks:
        work = work_for(task, Context(connections, records, preview=preview, earlier=set(earlier)))
        with connections, logging_failures(work.log):
            work.plan()
            earlier |= work.empties
        logs.append(work.log)
    return logs


def plan(folder: Folder, process: str, tasks: Sequence[Task], connections: Connections, *, preview: bool) -> list[Plan]:
    definitions = [fingerprint(task, connections.targets) for task in tasks]
    with folder.store.reading() as connection:
        store = folder.definitions(connection)
        ids = {row.name: row.id for row in store.identities(process)}
        records = [records_to_plan(folder, store, ids.get(t.name), d) for t, d in zip(tasks, definitions, strict=True)]
    logs = check_in_turn(list(zip(tasks, records, strict=True)), connections, preview=preview)
    with folder.store.reading() as connection:
        for task, log, own, definition in zip(tasks, logs, records, definitions, strict=True):
            if log.notice and log.census:
                past, notice = own.past.having_seen(log.census, now()), log.notice.but(task=f"{process}/{task.name}")
                log.notice = with_evidence(folder.definitions(connection), ids.get(task.name), notice, past, definition)
    return [as_plan(f"{process}/{task.name}", task, log, connections) for task, log in zip(tasks, logs, strict=True)]


def as_plan(job: str, task: Task, log: Log, connections: Connections) -> Plan:
    return Plan(
        task=job,
        kind=task.kind,
        status=Status.ERROR if log.errors else Status.PLANNED,
        entities=tuple(log.tallies),
        sql=tuple(log.sql),
        undo=str(task.retention) if task.retention and log.undoable else None,
        transmitted=log.census.total if log.census and task.kind == "route" else None,
        forecast=log.forecast,
        notice=log.notice,
        fingerprint=fingerprint(task, connections.targets),
        **findings(log, redactor(connections.targets)),
    )


def findings(log: Log, redact: Callable[[str], str]) -> dict[str, Any]:
    """The log's free text. This is the only way that it leaves the core, so passwords are blanked here."""
    return {
        "errors": [problem.but(message=redact(problem.message)) for problem in log.errors],
        "warnings": [redact(warning) for warning in log.warnings],
        "stack_trace": log.stack_trace and redact(log.stack_trace),
        "cutoff": log.cutoff,
    }


def fingerprint(task: Task, targets: Mapping[str, Target]) -> str:
    used = [targets[name].plain() for name in task.targets if name in targets]
    return hashlib.sha256(json.dumps([task.plain(), used]).encode()).hexdigest()
