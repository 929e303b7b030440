"""The commands `apply`, `dump`, `schema` and `snapshots` change and show the definitions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .common import (
    Json,
    Yes,
    complete_job,
    confirm,
    open_workspace,
    print_file,
    print_json,
    require_terminal,
)

if TYPE_CHECKING:
    from ..core.model.results.overview import Change
    from ..core.workspace import Workspace


def apply(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A YAML file of definitions.")],
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove what the file does not hold.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the diff.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Activate the definitions in a file, and print the diff.

    Each target, process and package is replaced whole, by name. No target is connected to: follow
    with `besom check`. If --prune would remove anything, it asks first.
    """
    from dataclasses import asdict

    service = open_workspace().definitions
    definitions = service.read_file(file)
    seen = None
    if prune and not dry_run and not yes:
        seen = service.apply(definitions, prune=True, dry_run=True)
        _confirm_removals(seen)
    changes = service.apply(definitions, prune=prune, dry_run=dry_run, seen=seen)
    if as_json:
        print_json({"dry_run": dry_run, "changes": [asdict(change) for change in changes]})
    else:
        from .render import show_changes

        show_changes(changes, dry_run)


def _confirm_removals(changes: "list[Change]") -> None:
    """Refuse unless the changes remove nothing, or a person sees them and agrees."""
    from ..core.model.wording import listed
    from .render import console, show_each_change

    removed = [f"{change.kind} {change.name}" for change in changes if change.action == "removed"]
    if removed:
        require_terminal(f"remove {listed(removed)}")
        show_each_change(console(stderr=True), changes)
        confirm(f"Remove {listed(removed)}?")


def dump(as_json: Json = False) -> None:
    """Print the active definitions as YAML, without secrets."""
    if as_json:
        print_json(open_workspace().definitions.active().to_dict())
    else:
        print_file(open_workspace().definitions.dump())


def schema(as_json: Json = False) -> None:
    """Print the JSON Schema of a file of definitions, for editors."""
    from ..core.model.definitions.file import json_schema

    print_json(json_schema())


def snapshots(
    job: Annotated[
        str | None,
        typer.Argument(metavar="[JOB]", help="PROCESS/TASK.", autocompletion=complete_job),
    ] = None,
    old: Annotated[
        int | None, typer.Argument(metavar="[OLD]", help="A snapshot to compare.")
    ] = None,
    new: Annotated[
        int | None, typer.Argument(metavar="[NEW]", help="Default: the active one.")
    ] = None,
    revert: Annotated[
        int | None, typer.Option(metavar="N", help="Activate snapshot N again.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List a task's snapshots with who activated them and when, compare two, or revert to one.

    Without JOB, list the tasks that have been removed. --revert brings one back, with its memory.
    """
    from ..core.display.outcomes import Grid
    from ..core.model.wording import absolute
    from .render import console, show_diff, table

    workspace = open_workspace()
    if job is None:
        if revert is not None:
            raise typer.BadParameter("name the task to revert, as PROCESS/TASK.")
        _list_removed(workspace, as_json)
        return
    history = workspace.snapshots.for_task(job)
    latest_number = len(history)
    if revert is not None and job in workspace.snapshots.removed():
        _bring_back(workspace, job, revert, as_json)
        return
    if revert is not None:
        workspace.processes.activate(*workspace.snapshots.revert(job, revert))
        # Show what the revert changed.
        old = latest_number
        new = revert
    if old is not None:
        diff = workspace.snapshots.compare(job, old, latest_number if new is None else new)
        if as_json:
            print_json({"diff": diff})
        else:
            show_diff(console(), diff or [" They are the same."])
    elif as_json:
        documents = [
            {
                "number": snapshot.number,
                "by": snapshot.by,
                "at": snapshot.at.isoformat(),
                "definition": snapshot.body,
            }
            for snapshot in history
        ]
        print_json(documents)
    else:
        rows = [(str(snapshot.number), absolute(snapshot.at), snapshot.by) for snapshot in history]
        console().print(table(Grid(("Snapshot", "Activated", "By"), rows, frozenset({0}))))


def _list_removed(workspace: "Workspace", as_json: bool) -> None:
    from ..core.display.outcomes import Grid
    from ..core.model.wording import absolute
    from .render import console, table

    removed = workspace.snapshots.removed()
    if as_json:
        documents = [
            {"task": job, "kind": last.body["kind"], "number": last.number}
            for job, last in removed.items()
        ]
        print_json(documents)
    elif removed:
        titles = ("Removed task", "Kind", "Last snapshot", "Activated")
        rows = [
            (job, last.body["kind"], str(last.number), absolute(last.at))
            for job, last in removed.items()
        ]
        console().print(table(Grid(titles, rows, frozenset({2}))))
        console().print("To bring one back: besom snapshots JOB --revert N")
    else:
        console().print("No task has been removed. For a task's snapshots: besom snapshots JOB")


def _bring_back(workspace: "Workspace", job: str, number: int, as_json: bool) -> None:
    from .render import console, show_diff, text

    back = workspace.snapshots.bring_back(job, number)
    diff = workspace.processes.draft_diff(back.process, back.task)
    workspace.processes.activate(back.process, back.task, diff)
    if as_json:
        print_json({"diff": diff, "notes": back.notes})
        return
    show_diff(console(), diff)
    for sentence in (f"{job} is active again, with its memory.", *back.notes):
        console().print(text(sentence))


COMMANDS = (apply, dump, schema, snapshots)
