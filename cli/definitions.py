"""`apply`, `dump`, `schema` and `snapshots`."""

from pathlib import Path
from typing import Annotated

import typer

from .common import Job, Json, emit, workspace


def apply(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A YAML file of definitions.")],
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove what the file does not hold.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the diff.")] = False,
    as_json: Json = False,
) -> None:
    """Activate the definitions in a file, and print the diff.

    Each target, process and package is replaced whole, by name. No target is connected to: follow with `besom check`.
    """
    from dataclasses import asdict

    service = workspace().definitions
    changes = service.apply(service.read(file), prune=prune, dry_run=dry_run)
    if as_json:
        emit({"dry_run": dry_run, "changes": [asdict(change) for change in changes]})
    else:
        from .render import show_changes

        show_changes(changes, dry_run)


def dump(as_json: Json = False) -> None:
    """Print the active definitions as YAML, without secrets."""
    if as_json:
        emit(workspace().definitions.active().to_dict())
    else:
        print(workspace().definitions.dump(), end="")


def schema(as_json: Json = False) -> None:
    """Print the JSON Schema of a file of definitions, for editors."""
    from ..core.model.definitions.file import json_schema

    emit(json_schema())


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

    opened = workspace()
    found = opened.snapshots.of(job)
    if revert is not None:
        old, new = len(found), revert
        opened.processes.activate(*opened.snapshots.revert(job, revert))
    if old is not None:
        lines = opened.snapshots.compare(job, old, len(found) if new is None else new)
        emit({"diff": lines}) if as_json else show_diff(console(), lines or [" They are the same."])
    elif as_json:
        emit(
            [
                {"number": s.number, "by": s.by, "at": s.at.isoformat(), "definition": s.body}
                for s in found
            ]
        )
    else:
        rows = [(str(each.number), absolute(each.at), each.by) for each in found]
        console().print(table(Grid(("Snapshot", "Activated", "By"), rows, frozenset({0}))))


COMMANDS = (apply, dump, schema, snapshots)
