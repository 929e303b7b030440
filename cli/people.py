"""The commands `user` and `audit` manage people's permissions, and show what people did."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from .common import Json, open_workspace, option, print_json

if TYPE_CHECKING:
    from ..core.model.people import Person

# The model defines these names too, but importing it here would slow down --help.
_PERMISSIONS = (
    "execution_read",
    "execution_full",
    "editing",
    "predef_target_management",
    "administration",
)
Name = Annotated[str, typer.Argument(metavar="NAME", help="The person.")]
_MAX_KEY_CHARACTERS = 20_000


def _permissions_argument(metavar: str) -> object:
    """Declare an argument that lists the permissions in its help, and completes them."""
    return typer.Argument(
        metavar=metavar, help=", ".join(_PERMISSIONS), autocompletion=lambda: list(_PERMISSIONS)
    )


def _show_permissions(person: "Person", as_json: bool) -> None:
    if as_json:
        print_json(person.model_dump(mode="json"))
    else:
        permissions = ", ".join(person.permissions) or "no permission any more"
        print(f"{person.name} has {permissions}.")


def grant(
    name: Name,
    permissions: Annotated[list[str], _permissions_argument("PERMISSION…")],
    as_json: Json = False,
) -> None:
    """Give a person permissions. To let them in, follow with `besom user key`."""
    _show_permissions(open_workspace().people.change_permissions(name, grant=permissions), as_json)


def revoke(
    name: Name,
    permissions: Annotated[list[str] | None, _permissions_argument("[PERMISSION…]")] = None,
    as_json: Json = False,
) -> None:
    """Take permissions away; with none named, all. That holds at once, in an open app too."""
    _show_permissions(
        open_workspace().people.change_permissions(name, revoke=permissions or _PERMISSIONS),
        as_json,
    )


def list_people(as_json: Json = False) -> None:
    """List people with their permissions."""
    people = open_workspace().people.all()
    if as_json:
        print_json([person.model_dump(mode="json") for person in people])
    else:
        from .render import show_table

        rows = [(person.name, ", ".join(person.permissions)) for person in people]
        show_table(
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
    """Print the line for ~/.ssh/authorized_keys that lets a key in as that person, and as nobody
    else.
    """
    workspace = open_workspace()
    if public_key is None:
        public_key = sys.stdin.read(_MAX_KEY_CHARACTERS)
    elif " AAAA" not in public_key:
        # The data of every SSH key starts with AAAA, so this is the name of a file.
        public_key = workspace.files.read_text(public_key)
    if not program and {"BESOM_STORE_URL", "BESOM_BROKER_URL"} & os.environ.keys():
        print(
            "A forced command gets no BESOM_STORE_URL or BESOM_BROKER_URL. "
            "Name a wrapper: --command",
            file=sys.stderr,
        )
    line = workspace.people.authorized_keys_line(name, str(public_key), program)
    if as_json:
        print_json({"line": line})
    else:
        print(line)


def audit(
    person: Annotated[str | None, option("--person", "NAME", "Only what that person did.")] = None,
    page: Annotated[
        int, typer.Option(min=1, max=10**9, metavar="N", help="Which page of 100.")
    ] = 1,
    as_json: Json = False,
) -> None:
    """List who activated, ran, stopped, decided, undid, exported or granted what, newest first."""
    from ..core.model.wording import absolute

    events = open_workspace().people.audit_log(page, person)
    if as_json:
        print_json([event.model_dump(mode="json") for event in events])
    else:
        from .render import show_table

        rows = [
            (
                absolute(event.at, zone=False),
                event.person,
                event.action,
                event.subject,
                event.detail,
            )
            for event in events
        ]
        show_table(("When", "Who", "Did", "What", "Detail"), rows, "Nothing.")


COMMANDS = (audit,)
USER_COMMANDS = {"grant": grant, "revoke": revoke, "list": list_people, "key": key}
