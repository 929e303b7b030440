"""The commands `task export` and `task import` carry a task's definition between workspaces."""

from typing import Annotated

import typer

from .common import Json, open_workspace, option, print_json
from .transfer_files import (
    OUTPUT_HELP,
    Encrypt,
    InputFile,
    choose_password,
    read_with_password,
    reserve_standard_output,
)


def export_task(
    job: Annotated[str, typer.Argument(metavar="PROCESS/TASK", help="An active task.")],
    file: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help=OUTPUT_HELP)],
    with_targets: Annotated[
        bool,
        typer.Option(
            "--with-targets", help="Include its targets; their passwords too, if it is encrypted."
        ),
    ] = False,
    encrypt: Encrypt = False,
    as_json: Json = False,
) -> None:
    """Export a cleaner, or any other task, into a file."""
    service = open_workspace().task_exports
    password = choose_password(encrypt)
    encrypted = bool(password)
    task_export, notes = service.prepare_export(job, with_targets, encrypted=encrypted)
    path = service.write(task_export, file, password, reserve_standard_output(file))
    for target in task_export.targets:
        with_password = ", with its password" if target.name in task_export.passwords else ""
        notes.append(f"It holds the target {target.name}{with_password}: {target.url}")
    document = {
        "task": job,
        "file": path,
        "encrypted": encrypted,
        "targets": list(task_export.targets_by_name),
    }
    ending = ", encrypted" if encrypted else ""
    _report(document, f"Exported {job} to {path}{ending}.", notes, as_json)


def import_task(
    file: InputFile,
    process: Annotated[str, option("--process", "P", "It is created if need be.")],
    step: Annotated[str, option("--step", "S", "It is added at the end if need be.")],
    name: Annotated[str | None, option("--name", "N", "Default: the name in the file.")] = None,
    target_pairs: Annotated[
        list[str] | None,
        option("--map", "THEIRS=OURS", "Use, or create, that target in its place. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Import an exported task into any process. It never overwrites a target, and never starts a
    run.
    """
    from ..core.model.errors import Refused

    target_pairs = target_pairs or []
    if any("=" not in pair for pair in target_pairs):
        raise Refused("Write --map as THEIRS=OURS, such as staging=test-db.")
    mapping = dict(pair.split("=", 1) for pair in target_pairs)
    service = open_workspace().task_exports
    task_export, _ = read_with_password(lambda password: service.read(file, password))
    job, notes = service.import_task(task_export, process, step, name, mapping, activate=True)
    summary = f"Imported {job}. See what it would do with: besom plan {job}"
    _report({"task": job}, summary, notes, as_json)


def _report(document: dict[str, object], summary: str, notes: list[str], as_json: bool) -> None:
    """Print the document for --json, or else the summary. The notes go with either."""
    from ..core.model.wording import visible

    if as_json:
        print_json(document | {"warnings": notes})
    else:
        print("\n  ".join(map(visible, [summary, *notes])))


TASK_COMMANDS = {"export": export_task, "import": import_task}
