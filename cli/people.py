"""`user`, `audit` and `exchange`."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from .common import Json, emit, option, workspace

if TYPE_CHECKING:
    from ..core.model.people import Person

_PERMISSIONS = (
    "execution_read",
    "execution_full",
    "editing",
    "predef_target_management",
    "administration",
)
Name = Annotated[str, typer.Argument(metavar="NAME", help="The person.")]
File = Annotated[str, typer.Argument(metavar="FILE", help="A name in your exchange folder.")]


def _permissions(metavar: str) -> object:
    return typer.Argument(
        metavar=metavar, help=", ".join(_PERMISSIONS), autocompletion=lambda: list(_PERMISSIONS)
    )


def _print(titles: tuple[str, ...], rows: list[tuple[str, ...]], empty: str) -> None:
    from ..core.display.outcomes import Grid
    from .render import console, table

    console().print(table(Grid(titles, rows)) if rows else empty)


def _tell(person: "Person", as_json: bool) -> None:
    has = ", ".join(person.permissions) or "no permission any more"
    emit(person.model_dump(mode="json")) if as_json else print(f"{person.name} has {has}.")


def grant(
    name: Name,
    permissions: Annotated[list[str], _permissions("PERMISSION…")],
    as_json: Json = False,
) -> None:
    """Give a person permissions. To let them in, follow with `besom user key`."""
    _tell(workspace().people.change(name, grant=permissions), as_json)


def revoke(
    name: Name,
    permissions: Annotated[list[str] | None, _permissions("[PERMISSION…]")] = None,
    as_json: Json = False,
) -> None:
    """Take permissions away; with none named, all. That holds at once, in an open app too."""
    _tell(workspace().people.change(name, revoke=permissions or _PERMISSIONS), as_json)


def list_people(as_json: Json = False) -> None:
    """List people with their permissions."""
    people = workspace().people.all()
    if as_json:
        emit([person.model_dump(mode="json") for person in people])
    else:
        rows = [(person.name, ", ".join(person.permissions)) for person in people]
        _print(
            ("Person", "Permissions"),
            rows,
            "Nobody yet. Add someone with: besom user grant NAME execution_read",
        )


def key(
    name: Name,
    public_key: Annotated[
        str | None,
        typer.Argument(metavar="[KEY]", help="A .pub file, or its line. Default: standard input."),
    ] = None,
    program: Annotated[
        str | None,
        option("--command", "PATH", "A wrapper that sets the environment, and runs besom."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Print the line for ~/.ssh/authorized_keys that lets a key in as that person, and as nobody else."""
    opened = workspace()
    if public_key is None:
        public_key = sys.stdin.read(20_000)
    elif " AAAA" not in public_key:
        public_key = opened.files.read_text(public_key)
    if not program and {"BESOM_STORE_URL", "BESOM_BROKER_URL"} & os.environ.keys():
        print(
            "A forced command gets no BESOM_STORE_URL or BESOM_BROKER_URL. Name a wrapper: --command",
            file=sys.stderr,
        )
    line = opened.people.key_line(name, str(public_key), program)
    emit({"line": line}) if as_json else print(line)


def audit(
    person: Annotated[str | None, option("--person", "NAME", "Only what that person did.")] = None,
    page: Annotated[
        int, typer.Option(min=1, max=10**9, metavar="N", help="Which page of 100.")
    ] = 1,
    as_json: Json = False,
) -> None:
    """List who activated, ran, stopped, decided, undid, exported or granted what, newest first."""
    from ..core.model.wording import absolute

    events = workspace().people.events(page, person)
    if as_json:
        emit([event.model_dump(mode="json") for event in events])
    else:
        rows = [
            (absolute(each.at, zone=False), each.person, each.action, each.subject, each.detail)
            for each in events
        ]
        _print(("When", "Who", "Did", "What", "Detail"), rows, "Nothing.")


def list_files(as_json: Json = False) -> None:
    """List its files."""
    from ..core.model.wording import size

    found = workspace().files.listed()
    emit(found) if as_json else _print(
        ("File", "Size"), [(name, size(n)) for name, n in found.items()], "It is empty."
    )


def put(file: File, as_json: Json = False) -> None:
    """Write standard input into a file there."""
    workspace().files.put(file, sys.stdin.buffer)
    if as_json:
        emit({"file": file})


def get(file: File, as_json: Json = False) -> None:
    """Write a file from there to standard output."""
    from ..core.model.errors import Refused

    if sys.stdout.isatty():
        raise Refused(
            "Standard output is a terminal. Redirect it to a file; over SSH, leave out -t."
        )
    workspace().files.get(file, sys.stdout.buffer)


def remove(file: File, as_json: Json = False) -> None:
    """Remove a file from there."""
    workspace().files.remove(file)
    if as_json:
        emit({"file": file})


COMMANDS = (audit,)
USER_COMMANDS = {"grant": grant, "revoke": revoke, "list": list_people, "key": key}
EXCHANGE_COMMANDS = {"list": list_files, "put": put, "get": get, "remove": remove}
