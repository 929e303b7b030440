"""This module checks the runs of a process together, before any of them starts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..model.errors import Stopped
from ..model.results.run import Status
from ..model.wording import listed
from ..store.records import RunRecord
from ..store.runs import Runs
from ..tasks.log import Log
from .notifying import deliver
from .planner import check_and_order
from .queue_order import needs_check
from .run_group import RunGroup
from .task_order import Order
from .watchdog import Watchdog


def check_process(group: RunGroup, watchdog: Watchdog) -> None:
    """Check all runs of the group and give each its turn. If any fails its checks, none runs."""
    all_records = group.records()
    if not needs_check(all_records):
        return
    loaded = [(group.load_task(record), record) for record in all_records]
    tasks = {task.name: task for task, _ in loaded}
    records = {task.name: record for task, record in loaded}

    tasks_with_state = [(task, group.load_state(record, task)) for task, record in loaded]
    explicit_order = {name: record.request.after for name, record in records.items()}
    connections = group.new_connections(watchdog.new_cancellation())
    try:
        logs, order = check_and_order(tasks_with_state, explicit_order, connections, preview=False)
    except Stopped:
        for record in all_records:
            group.stop_unstarted(record)
        return

    for name, log in logs.items():
        group.check_approval(records[name].request, tasks[name], log)
    failed = [name for name, log in logs.items() if log.errors]
    if failed:
        _end_all(group, records, logs, failed)
    else:
        _assign_turns(group, records, logs, order)


def _end_all(
    group: RunGroup,
    records: Mapping[str, RunRecord],
    logs: Mapping[str, Log],
    failed: Sequence[str],
) -> None:
    """Skip the runs that passed their checks, and then end the others with their errors."""
    for name in logs:
        if name not in failed:
            group.skip(records[name], f"Nothing ran: {listed(failed)} failed the checks.")
    for name in failed:
        with group.claiming(records[name]) as claimed:
            if claimed:
                group.new_journal(records[name], logs[name]).finish(Status.ERROR)
    deliver(group.directory)


def _assign_turns(
    group: RunGroup, records: Mapping[str, RunRecord], logs: Mapping[str, Log], order: Order
) -> None:
    """Write into each run's request when it comes, and what it waits for. `logs` is in order."""
    warnings = _order_warnings(order)
    with group.directory.store.writing() as connection:
        for turn, name in enumerate(logs):
            record = records[name]
            # A task that empties an entity also waits for the tasks that read the old content.
            readers = [early.read for early in order.early_reads if early.clear == name]
            predecessors = [*record.request.after, *readers]
            request = record.request.replace(
                turn=turn,
                waits_for={other: records[other].id for other in predecessors},
                warnings=tuple(warnings[name]),
            )
            Runs(connection).amend_queued(record.id, request)


def _order_warnings(order: Order) -> defaultdict[str, list[str]]:
    """Return the warnings about the order, by task. A run that plans alone cannot find them."""
    warnings: defaultdict[str, list[str]] = defaultdict(list)
    for pair in order.unordered:
        warnings[pair.clear].append(str(pair))
        warnings[pair.write].append(str(pair))
    for early_read in order.early_reads:
        if early_read.rewritten:
            warnings[early_read.read].append(str(early_read))
    return warnings
