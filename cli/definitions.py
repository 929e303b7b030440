"""`apply` and `dump`."""

from pathlib import Path
from typing import Annotated

import typer

from .common import Json, emit, workspace


def apply(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A YAML file of targets and processes.")],
    prune: Annotated[bool, typer.Option("--prune", help="Remove what the file does not hold.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the diff.")] = False,
    as_json: Json = False,
) -> None:
    """Activate the definitions in a file, and print the diff.

    Each target and process is replaced whole, by name. No target is connected to: follow with `besom check`.
    """
    from dataclasses import asdict

    from ..core.model.definitions import read_definitions

    definitions = read_definitions(file)
    changes = workspace().definitions.apply(definitions, prune=prune, dry_run=dry_run)
    if as_json:
        emit({"dry_run": dry_run, "changes": [asdict(change) for change in changes]})
    else:
        from .render import show_changes

        show_changes(changes, dry_run)


def dump(as_json: Json = False) -> None:
    """Print the active definitions as YAML, without secrets."""
    if as_json:
        emit(workspace().definitions.active().plain())
    else:
        print(workspace().definitions.dump(), end="")


COMMANDS = (apply, dump)
