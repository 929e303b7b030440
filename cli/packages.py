"""`export`, `import`, `task export` and `task import`."""

import getpass
import os
import sys
from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

import typer

from .common import Detach, Json, Yes, emit, option, require_terminal, workspace
from .runs import ask_about, end_plans

T = TypeVar("T")
_VARIABLE = "BESOM_FILE_PASSWORD"
_OUTPUT_HELP = "The file, or - for standard output. Only an earlier export is ever replaced."
Encrypt = Annotated[
    bool,
    typer.Option("--encrypt", help=f"Ask for a password. ${_VARIABLE} encrypts without asking."),
]
File = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help=f"Its password, if any, is asked for or read from ${_VARIABLE}."
    ),
]


def _ask(prompt: str) -> str:
    from ..core.model.errors import Refused

    if not sys.stdin.isatty():
        raise Refused(f"A password is needed, and there is no terminal to ask at. Set {_VARIABLE}.")
    try:
        return getpass.getpass(prompt)
    except (EOFError, KeyboardInterrupt):
        raise Refused("Cancelled. Nothing was changed.") from None


def _new_password(encrypt: bool) -> str | None:
    from ..core.model.errors import Refused

    password = os.environ.get(_VARIABLE)
    if (
        password is None
        and encrypt
        and (password := _ask("Password for the file: ")) != _ask("Once more: ")
    ):
        raise Refused("The two passwords differ.")
    if password == "":
        raise Refused(
            f"The password is empty. Give one, or unset {_VARIABLE} and leave out --encrypt."
        )
    return password


def _opening(read: Callable[[str | None], T]) -> tuple[T, str | None]:
    from ..core.model.errors import PasswordNeeded

    password = os.environ.get(_VARIABLE) or None
    try:
        return read(password), password
    except PasswordNeeded as error:
        if not sys.stdin.isatty():
            raise PasswordNeeded(f"{error} Set {_VARIABLE}.") from None
        return read(password := _ask("Password of the file: ")), password


def _standard_output(file: str) -> int | None:
    """For the file `-`: a descriptor that is the file's alone. All that is printed goes to standard error."""
    from ..core.model.errors import Refused

    if file != "-":
        return None
    if sys.stdout.isatty():
        raise Refused(
            "Standard output is a terminal. Redirect it to a file; over SSH, leave out -t."
        )
    output = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return output


def export(
    package: Annotated[str, typer.Argument(metavar="PACKAGE", help="The package's name.")],
    file: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT_HELP)
    ] = None,
    tenant: Annotated[
        str | None, option("--tenant", "ID", "One tenant, by its id or its label.")
    ] = None,
    all_tenants: Annotated[
        bool, typer.Option("--all-tenants", help="Every tenant's rows.")
    ] = False,
    provider: Annotated[
        str | None, option("--provider", "P", "The provider that the tenant belongs to.")
    ] = None,
    custom: Annotated[
        list[str] | None, option("--filter", "NAME", "One of the package's custom filters.")
    ] = None,
    overview: Annotated[bool, typer.Option("--overview", help="Only count.")] = False,
    why: Annotated[
        str | None, option("--why", "ENTITY:KEY", "Only say why that row is in, or out.")
    ] = None,
    encrypt: Encrypt = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Export a package's rows, as they are at one instant, into a file.

    Example: besom export customers --tenant 7 -o tenant-7.besom
    """
    from ..core.model.errors import Refused
    from ..core.model.wording import visible
    from .watch import watch

    if custom and custom[1:]:
        raise Refused("--filter is given twice. An export takes one custom filter.")
    opened = workspace()
    service = opened.packages
    chosen = service.choose(
        service.get(package),
        tenant,
        provider,
        custom[0] if custom else None,
        all_tenants=all_tenants,
    )
    if why:
        entity, colon, row = why.partition(":")
        if not colon:
            raise Refused(
                "Write --why as ENTITY:KEY, such as invoice:98, or with a filter in place of the key."
            )
        lines = service.why(chosen, entity, row)
        emit({"path": lines}) if as_json else print("\n".join(map(visible, lines)))
    elif overview:
        end_plans([service.plan(chosen)], as_json, show=True)
    elif file is None:
        raise Refused("Say where it goes, with -o FILE. To only count, use --overview.")
    else:
        password = _new_password(encrypt)
        watch(
            opened,
            service.start_export(chosen, file, password, _standard_output(file)),
            as_json,
            detach,
        )


def import_(
    file: File,
    target: Annotated[
        str, option("--target", "TARGET", "A SQL target. Missing tables are created in it.")
    ],
    on_conflict: Annotated[
        Literal["fail", "skip"],
        typer.Option(help="What to do with a row whose key a different row has."),
    ] = "fail",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")] = False,
    yes: Yes = False,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Import a package file: all of it, or nothing. No row of the target is changed."""
    from .watch import watch

    opened, approved = workspace(), None
    request, password = _opening(
        lambda password: opened.packages.read(file, password, target, on_conflict)
    )
    if dry_run:
        end_plans([opened.packages.plan(request, password)], as_json, show=True)
        return
    if not yes:
        require_terminal("import it")
        ask_about([approved := opened.packages.plan(request, password)])
    watch(opened, opened.packages.start_import(request, password, approved), as_json, detach)


def _tell(as_json: bool, document: dict[str, object], summary: str, notes: list[str]) -> None:
    from ..core.model.wording import visible

    emit(document | {"warnings": notes}) if as_json else print(
        "\n  ".join(map(visible, [summary, *notes]))
    )


def export_task(
    job: Annotated[str, typer.Argument(metavar="PROCESS/TASK", help="An active task.")],
    file: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT_HELP)],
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
    service, password = workspace().parcels, _new_password(encrypt)
    parcel, notes = service.pack(job, with_targets, encrypted=bool(password))
    file = service.write(parcel, file, password, _standard_output(file))
    notes += [
        f"It holds the target {each.name}{', with its password' * (each.name in parcel.passwords)}: {each.url}"
        for each in parcel.targets
    ]
    document = {
        "task": job,
        "file": file,
        "encrypted": bool(password),
        "targets": list(parcel.carried),
    }
    _tell(as_json, document, f"Exported {job} to {file}{', encrypted' * bool(password)}.", notes)


def import_task(
    file: File,
    process: Annotated[str, option("--process", "P", "It is created if need be.")],
    step: Annotated[str, option("--step", "S", "It is added at the end if need be.")],
    name: Annotated[str | None, option("--name", "N", "Default: the name in the file.")] = None,
    pairs: Annotated[
        list[str] | None,
        option("--map", "THEIRS=OURS", "Use, or create, that target in its place. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Import an exported task into any process. It never overwrites a target, and never starts a run."""
    from ..core.model.errors import Refused

    if any("=" not in each for each in pairs or ()):
        raise Refused("Write --map as THEIRS=OURS, such as staging=test-db.")
    service = workspace().parcels
    parcel, _ = _opening(lambda password: service.read(file, password))
    mapping = dict(each.split("=", 1) for each in pairs or ())
    job, notes = service.unpack(parcel, process, step, name, mapping, activate=True)
    _tell(
        as_json,
        {"task": job},
        f"Imported {job}. See what it would do with: besom plan {job}",
        notes,
    )


COMMANDS = (export, import_)
TASK_COMMANDS = {"export": export_task, "import": import_task}
