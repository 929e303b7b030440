"""This module decides which runs are worth a notification, and puts those into the outbox.

An incident lasts for as long as a task keeps failing, stays suspended, or has a backlog that keeps
growing. People are told when it starts and when it ends, and not about each run in between.
"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from ..model.definitions.notify import Event
from ..model.results.notice import Notice
from ..model.results.run import Run, Status
from ..model.wording import visible
from ..store.definitions import DefinitionStore
from ..store.notices import Notices
from ..store.outbox import Outbox
from ..store.runs import Runs
from ..tasks.registry import kind_named
from .backlog import backlog_of, growing_backlog
from .workspace_directory import WorkspaceDirectory

_MAX_ERRORS_SHOWN = 5


@dataclass(frozen=True)
class _Message:
    event: Event
    title: str
    body: str


def record_outcome(directory: WorkspaceDirectory, store: DefinitionStore, run_id: int) -> None:
    """Update the task's incidents and queue notifications, in the transaction that ends a run."""
    runs = Runs(store.connection)
    run = runs.get(run_id)
    if run.is_undo or run.status not in (Status.ERROR, Status.SUSPENDED, Status.SUCCESS):
        return

    of_task = runs.record(run_id).of_task
    previous = set(store.task_record(of_task).incidents or ())
    current: set[str] = set()
    if run.status == Status.ERROR:
        current.add("error")
    if Notices(store.connection).open_record(of_task):
        current.add("suspended")
    may_be_growing = backlog_of(run) or "backlog" in previous
    backlogs = growing_backlog(runs, of_task) if may_be_growing else []
    if backlogs:
        current.add("backlog")
    store.put_incidents(of_task, sorted(current))

    command = f"besom --workspace {shlex.quote(str(directory.path))}"
    begun = current - previous
    messages: list[_Message] = []
    if "error" in begun:
        messages.append(_error_message(run, command))
    if "suspended" in begun and run.notice:
        messages.append(_suspension_message(run, run.notice, command))
    if "backlog" in begun:
        messages.append(_backlog_message(run, backlogs, command))
    if previous and not current:
        body = f"Run {run.id}: {_headline(run)}."
        messages.append(_Message("recovered", f"{run.task} has recovered", body))
    started_together = runs.get_many([record.id for record in runs.records(run.parent_task_id)])
    if all(sibling.status == Status.SUCCESS for sibling in started_together):
        messages.append(_success_message(run, started_together))
    if messages:
        _add_to_outbox(store, run, messages)


def _error_message(run: Run, command: str) -> _Message:
    lines = [str(error) for error in run.errors[:_MAX_ERRORS_SHOWN]]
    lines.append(f"See: {command} log {run.id}")
    return _Message("error", f"{run.task} failed", "\n".join(lines))


def _suspension_message(run: Run, notice: Notice, command: str) -> _Message:
    lines = [
        f"{notice.all_counts}. {notice.reason}",
        notice.cause,
        f"Evidence: {command} notices {notice.id}",
        f"In that workspace, decide with: besom decide {notice.id} release,"
        f" or besom decide {notice.id} discard",
    ]
    return _Message("suspended", f"{run.task}: cleanup suspended", "\n".join(lines))


def _backlog_message(run: Run, backlogs: Sequence[int], command: str) -> _Message:
    sizes = ", then ".join(f"{size:,}" for size in backlogs)
    lines = [
        f"Its last runs left ever more due roots: {sizes}.",
        f"Run {run.id}: {_headline(run)}.",
        f"See: {command} log {run.id}",
    ]
    return _Message("backlog", f"{run.task}: its backlog grows", "\n".join(lines))


def _success_message(last_run: Run, started_together: Sequence[Run]) -> _Message:
    subject = last_run.process_name if len(started_together) > 1 else last_run.task
    lines = [f"{run.task}: {_headline(run)}" for run in started_together]
    return _Message("success", f"{subject} succeeded", "\n".join(lines))


def _headline(run: Run) -> str:
    return kind_named(run.kind).wording.headline(run)


def _add_to_outbox(store: DefinitionStore, run: Run, messages: Sequence[_Message]) -> None:
    """Queue each message once for every variable that the run's process names for its event."""
    stored = store.processes(run.process_name).get(run.process_name)
    if stored is None or stored.active is None:
        return
    for message in messages:
        variables = [rule.url_env for rule in stored.active.notify if message.event in rule.events]
        for variable in dict.fromkeys(variables):
            Outbox(store.connection).add(
                run_id=run.id,
                event=message.event,
                url_env=variable,
                title=visible(f"Besom: {message.title}"),
                body=visible(message.body, lines=True),
            )
