"""What is worth a notification: the start and the end of an incident, and not each run in between."""

import shlex

from ..model.definitions.notify import Event
from ..model.results.run import Run, Status
from ..model.wording import visible
from ..store.definitions import DefinitionStore
from ..store.notices import Notices
from ..store.outbox import Outbox
from ..store.runs import Runs
from ..tasks.registry import kind_named
from .workspace_directory import WorkspaceDirectory


def note(folder: WorkspaceDirectory, store: DefinitionStore, run_id: int) -> None:
    """In the transaction that ended the run."""
    runs = Runs(store.connection)
    run, of_task = runs.get(run_id), runs.record(run_id).of_task
    if run.is_undo or run.status not in (Status.ERROR, Status.SUSPENDED, Status.SUCCESS):
        return
    before = set(store.identity(of_task).incidents or ())
    going_on = {"error"} if run.status == Status.ERROR else set()
    going_on |= {"suspended"} if Notices(store.connection).open_record(of_task) else set()
    store.put_incidents(of_task, sorted(going_on))
    besom = f"besom --workspace {shlex.quote(str(folder.path))}"
    events: list[tuple[Event, str, str]] = []
    if "error" in going_on - before:
        lines = [*map(str, run.errors[:5]), f"See: {besom} log {run.id}"]
        events.append(("error", f"{run.task} failed", "\n".join(lines)))
    if "suspended" in going_on - before and (notice := run.notice):
        lines = [
            f"{notice.headline}. {notice.reason}",
            notice.cause,
            f"Evidence: {besom} notices {notice.id}",
        ]
        lines.append(
            f"In that workspace, decide with: besom decide {notice.id} release, or besom decide {notice.id} discard"
        )
        events.append(("suspended", f"{run.task}: cleanup suspended", "\n".join(lines)))
    if before and not going_on:
        events.append(
            ("recovered", f"{run.task} has recovered", f"Run {run.id}: {_headline(run)}.")
        )
    whole = runs.several([record.id for record in runs.records(run.parent_task_id)])
    if all(each.status == Status.SUCCESS for each in whole):
        what = run.process_name if whole[1:] else run.task
        events.append(
            (
                "success",
                f"{what} succeeded",
                "\n".join(f"{each.task}: {_headline(each)}" for each in whole),
            )
        )
    _post(store, run, events)


def _headline(run: Run) -> str:
    return kind_named(run.kind).wording.headline(run)


def _post(store: DefinitionStore, run: Run, events: list[tuple[Event, str, str]]) -> None:
    stored = store.processes(run.process_name).get(run.process_name) if events else None
    for event, title, body in events:
        listening = stored.active.notify if stored and stored.active else ()
        for variable in dict.fromkeys(each.url_env for each in listening if event in each.events):
            text = {"title": visible(f"Besom: {title}"), "body": visible(body, lines=True)}
            Outbox(store.connection).add(run_id=run.id, event=event, url_env=variable, **text)
