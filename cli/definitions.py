"""The commands `apply`, `dump`, `schema` and `snapshots` change and show the definitions."""

from pathlib import Path
from typing import Annotated

import typer

from .common import Job, Json, open_workspace, print_file, print_json


def apply(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A YAML file of definitions.")],
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove what the file does not hold.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the diff.")] = False,
    as_json: Json = False,
) -> None:
    """Activate the definitions in a file, and print the diff.

    Each target, process and package is replaced whole, by name. No target is connected to: follow
    with `besom check`.
    """
    from dataclasses import asdict

    service = open_workspace().definitions
    changes = service.apply(service.read_file(file), prune=prune, dry_run=dry_run)
    if as_json:
        print_json({"dry_run": dry_run, "changes": [asdict(change) for change in changes]})
    else:
        from .render import show_changes

        show_changes(changes, dry_run)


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
    job: Job,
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
    """List a task's snapshots with who activated them and when, compare two, or revert to one."""
    from ..core.display.outcomes import Grid
    from ..core.model.wording import absolute
    from .render import console, show_diff, table

    workspace = open_workspace()
    history = workspace.snapshots.for_task(job)
    latest_number = len(history)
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


COMMANDS = (apply, dump, schema, snapshots)
