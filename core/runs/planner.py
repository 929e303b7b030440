"""Checking and planning tasks, in the order in which they would run."""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ..model.definitions.package import Export, Import
from ..model.definitions.process import Process, Runnable
from ..model.definitions.target import Target
from ..model.errors import RunLost, Stopped
from ..model.results.order import resolve_order
from ..model.results.run import Plan, Problem, Status
from ..model.units import now
from ..model.wording import listed
from ..targets.connections import Connections, redactor
from ..tasks.base import Context, Log, WorkerInput
from ..tasks.registry import work_for
from ..tasks.state import TaskState
from .task_state import records_to_plan, with_evidence
from .workspace_directory import WorkspaceDirectory


@contextmanager
def logging_failures(log: Log) -> Iterator[None]:
    """No error, however unexpected, ends a task without a line in its log."""
    try:
        yield
    except (Stopped, RunLost):
        raise
    except Exception as error:
        log.fail(error)


def check_in_turn(
    tasks: Sequence[tuple[Runnable, TaskState]],
    connections: Connections,
    *,
    preview: bool,
    worker_input: WorkerInput | None = None,
) -> dict[str, Log]:
    emptied: set[Hashable] = set()
    written: set[Hashable] = set()
    logs: dict[str, Log] = {}
    for task, records in tasks:
        work = work_for(
            task,
            Context(
                connections,
                records,
                Log(),
                worker_input or WorkerInput(),
                preview,
                written,
                emptied,
            ),
        )
        with connections, logging_failures(work.log):
            work.plan()
        emptied = (emptied | work.touches.empties.keys()) - work.touches.writes.keys()
        written = written | work.touches.writes.keys()
        logs[task.name] = work.log
    return logs


def check_whole(
    tasks: Sequence[tuple[Runnable, TaskState]],
    before: Mapping[str, Sequence[str]],
    connections: Connections,
    *,
    preview: bool,
) -> dict[str, Log]:
    """The logs come in the order in which the tasks are to run. `before` is their explicit order."""
    by_name = {task.name: (task, records) for task, records in tasks}
    logs = check_in_turn(tasks, connections, preview=preview)
    order = resolve_order(list(logs), before, {name: log.touches for name, log in logs.items()})
    if (
        order.tasks != list(logs) and not order.impossible
    ):  # What each task finds depends on those before it.
        logs = check_in_turn([by_name[name] for name in order.tasks], connections, preview=preview)
    for pair in order.unordered:
        logs[pair.clear].unordered.append(pair)
        for name in (pair.clear, pair.write):
            logs[name].warn(str(pair))
    for early in order.early_reads:
        logs[early.clear].early_reads.append(early)
        if early.rewritten and not order.impossible:
            logs[early.read].warn(str(early))
    for group in order.impossible:
        message = f"In whatever order {listed(group)} run, one wipes what another writes or has yet to read."
        message += " Say which comes first, with 'after'."
        for name in group:
            logs[name].warnings = [
                each for each in logs[name].warnings if each not in map(str, order.unordered)
            ]
            logs[name].errors.append(Problem(message=message))
    return logs


def plan(
    folder: WorkspaceDirectory,
    process: Process,
    tasks: Sequence[Runnable],
    connections: Connections,
    *,
    preview: bool,
) -> list[Plan]:
    resolved = {task.name: task.resolved(process.outputs) for task in tasks}
    definitions = {name: fingerprint(task, connections.targets) for name, task in resolved.items()}
    with folder.store.reading() as connection:
        store = folder.definitions(connection)
        ids = {row.name: row.id for row in store.identities(process.name)}
        records = {
            name: records_to_plan(folder, store, ids.get(name), definitions[name])
            for name in resolved
        }
    pairs = [(task, records[name]) for name, task in resolved.items()]
    logs = check_whole(pairs, process.order_among(resolved), connections, preview=preview)
    with folder.store.reading() as connection:
        for name, log in logs.items():
            if log.notice and log.census:
                past, notice = (
                    records[name].past.having_seen(log.census, now(), suspended=True),
                    log.notice.replace(task=f"{process.name}/{name}"),
                )
                log.notice = with_evidence(
                    folder.definitions(connection), ids.get(name), notice, past, definitions[name]
                )
    return [
        as_plan(f"{process.name}/{name}", resolved[name], log, connections)
        for name, log in logs.items()
    ]


def as_plan(job: str, task: Runnable, log: Log, connections: Connections) -> Plan:
    return Plan(
        task=job,
        kind=task.kind,
        file=task.file or None if isinstance(task, Export | Import) else None,
        status=Status.ERROR if log.errors else Status.PLANNED,
        entities=tuple(log.tallies),
        sql=tuple(log.sql),
        undo=str(task.retention) if task.retention and log.undoable else None,
        transmitted=log.census.total if log.census and task.kind == "route" else None,
        forecast=log.forecast,
        notice=log.notice,
        unordered=tuple(log.unordered),
        fingerprint=fingerprint(task, connections.targets),
        **findings(log, redactor(connections.targets)),
    )


def findings(log: Log, redact: Callable[[str], str]) -> dict[str, Any]:
    """The log's free text. This is the only way that it leaves the core, so passwords are blanked here."""
    return {
        "errors": [problem.replace(message=redact(problem.message)) for problem in log.errors],
        "warnings": [redact(warning) for warning in log.warnings],
        "stack_trace": log.stack_trace and redact(log.stack_trace),
        "cutoff": log.cutoff,
    }


def fingerprint(task: Runnable, targets: Mapping[str, Target]) -> str:
    used = [targets[name].to_dict() for name in task.targets if name in targets]
    return hashlib.sha256(json.dumps([task.to_dict(), used]).encode()).hexdigest()
