"""The planner checks and plans tasks, in the order in which they would run. It changes nothing."""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..model.definitions.process import Process, Runnable
from ..model.definitions.target import Target
from ..model.errors import RunLost, Stopped
from ..model.results.order import UnorderedPair
from ..model.results.run import Plan, Problem, Status
from ..model.units import now
from ..model.wording import listed
from ..targets.connections import Connections, redactor
from ..tasks.base import Context, WorkerInput
from ..tasks.log import Log
from ..tasks.registry import work_for
from ..tasks.state import TaskState
from .dependence import with_dependence
from .evidence import production_targets, with_evidence
from .task_order import Order, resolve_order
from .task_state import state_for_plan
from .workspace_directory import WorkspaceDirectory


class CheckedTasks(NamedTuple):
    """Some tasks of a process, after they were checked together."""

    logs: dict[str, Log]
    """The log of each task by its name, in the order in which the tasks are to run."""
    order: Order


def plan(
    directory: WorkspaceDirectory,
    process: Process,
    tasks: Sequence[Runnable],
    connections: Connections,
    *,
    preview: bool,
    task_ids: Mapping[str, int] | None = None,
) -> list[Plan]:
    """Return the plans of some tasks of a process, in the order in which the tasks would run.

    `preview` says that a person will read the plans, so that counting all rows is worth its time.
    `task_ids` says whose memory each task has, if that is not the stored task with its name.
    """
    resolved = {task.name: task.resolved(process.outputs) for task in tasks}
    fingerprints = {name: fingerprint(task, connections.targets) for name, task in resolved.items()}
    with directory.store.reading() as connection:
        store = directory.definitions(connection)
        if task_ids is None:
            task_ids = {record.name: record.id for record in store.task_records(process.name)}
        states = {
            name: state_for_plan(directory, store, task_ids.get(name), fingerprints[name])
            for name in resolved
        }

    tasks_with_state = [(task, states[name]) for name, task in resolved.items()]
    explicit_order = process.order_among(resolved)
    logs, order = check_and_order(tasks_with_state, explicit_order, connections, preview=preview)

    with directory.store.reading() as connection:
        store = directory.definitions(connection)
        for name, log in logs.items():
            guard = log.guard
            if guard.notice and guard.counts:
                history = states[name].guard.history
                history = history.with_size(guard.counts, now(), suspended=True)
                notice = guard.notice.replace(task=f"{process.name}/{name}")
                guard.notice = with_evidence(
                    store, task_ids.get(name), notice, history, fingerprints[name]
                )
    plans: list[Plan] = []
    for name, log in logs.items():
        unordered = [pair for pair in order.unordered if pair.clear == name]
        plans.append(as_plan(f"{process.name}/{name}", resolved[name], log, connections, unordered))
    return with_dependence(plans, [log.flow for log in logs.values()])


def check_and_order(
    tasks: Sequence[tuple[Runnable, TaskState]],
    explicit_order: Mapping[str, Sequence[str]],
    connections: Connections,
    *,
    preview: bool,
) -> CheckedTasks:
    """Check the tasks, and work out the order in which they are to run.

    For each task, `explicit_order` names the tasks that the process puts before it.
    """
    logs = check_in_turn(tasks, connections, preview=preview)
    access = {name: log.access for name, log in logs.items()}
    order = resolve_order(list(logs), explicit_order, access)
    if order.tasks != list(logs) and not order.impossible:
        # What a task finds depends on the tasks before it, so a new order needs a new check.
        by_name = {task.name: (task, state) for task, state in tasks}
        logs = check_in_turn([by_name[name] for name in order.tasks], connections, preview=preview)
    _log_order_problems(order, logs)
    return CheckedTasks(logs, order)


def check_in_turn(
    tasks: Sequence[tuple[Runnable, TaskState]],
    connections: Connections,
    *,
    preview: bool,
    worker_input: WorkerInput | None = None,
) -> dict[str, Log]:
    """Check the tasks in the given order, and return their logs by name.

    Each task is told what the tasks before it will have written and emptied.
    """
    written: set[Hashable] = set()
    emptied: set[Hashable] = set()
    logs: dict[str, Log] = {}
    for task, state in tasks:
        context = Context(
            connections, state, Log(), worker_input or WorkerInput(), preview, written, emptied
        )
        work = work_for(task, context)
        with connections, logging_failures(work.log):
            work.prepare()
        emptied = (emptied | work.log.access.empties.keys()) - work.log.access.writes.keys()
        written = written | work.log.access.writes.keys()
        logs[task.name] = work.log
    return logs


def _log_order_problems(order: Order, logs: Mapping[str, Log]) -> None:
    """Warn where Besom had to choose an order, and fail the tasks for which no order is safe."""
    for pair in order.unordered:
        logs[pair.clear].warn(str(pair))
        logs[pair.write].warn(str(pair))
    for early_read in order.early_reads:
        if early_read.rewritten and not order.impossible:
            logs[early_read.read].warn(str(early_read))

    order_warnings = {str(pair) for pair in order.unordered}
    for group in order.impossible:
        message = (
            f"In whatever order {listed(group)} run, one wipes what another writes"
            " or has yet to read. Say which comes first, with 'after'."
        )
        for name in group:
            log = logs[name]
            log.warnings = [warning for warning in log.warnings if warning not in order_warnings]
            log.errors.append(Problem(message=message))


@contextmanager
def logging_failures(log: Log) -> Iterator[None]:
    """Catch any error and log it, so that no task ends without a line that says why."""
    try:
        yield
    except (Stopped, RunLost):
        raise
    except Exception as error:
        log.fail(error)


def as_plan(
    job: str,
    task: Runnable,
    log: Log,
    connections: Connections,
    unordered: Sequence[UnorderedPair] = (),
) -> Plan:
    """Turn the log of a checked task into a plan. `job` is the task's name as PROCESS/TASK."""
    return Plan(
        task=job,
        kind=task.kind,
        file=task.package_file or None,
        status=Status.ERROR if log.errors else Status.PLANNED,
        entities=tuple(log.tallies),
        sql=tuple(log.sql),
        undo=str(task.retention) if task.retention and log.has_undo else None,
        notice=log.guard.notice,
        guard_off=task.guard_is_off,
        needs_consent=log.guard.needs_consent,
        unordered=tuple(unordered),
        production=production_targets(task, log, connections.targets),
        fingerprint=fingerprint(task, connections.targets),
        **redacted_findings(log, redactor(connections.targets)),
        **dict(log.details),
    )


def redacted_findings(log: Log, redact: Callable[[str], str]) -> dict[str, Any]:
    """Return the log's free text, as fields of a plan or a run.

    That text leaves the core in no other way, so this is where passwords are blanked.
    """
    return {
        "errors": [problem.replace(message=redact(problem.message)) for problem in log.errors],
        "warnings": [redact(warning) for warning in log.warnings],
        "stack_trace": redact(log.stack_trace) if log.stack_trace else None,
    }


def fingerprint(task: Runnable, targets: Mapping[str, Target]) -> str:
    """Return a hash that changes whenever the task or one of its targets is edited.

    The keys `production` and `pin` do not count, since they have no say in which rows go.
    """
    used_targets = [
        targets[name].replace(production=False, pin=True).whole_dict()
        for name in task.targets
        if name in targets
    ]
    return hashlib.sha256(json.dumps([task.to_dict(), used_targets]).encode()).hexdigest()
