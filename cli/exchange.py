"""The `exchange` commands move files in and out of the one folder that a guest may use."""

import sys
from typing import Annotated

import typer

from .common import Json, open_workspace, print_json, require_redirected_output

File = Annotated[str, typer.Argument(metavar="FILE", help="A name in your exchange folder.")]


def list_files(as_json: Json = False) -> None:
    """List its files."""
    from ..core.model.wording import size

    sizes = open_workspace().files.list_files()
    if as_json:
        print_json(sizes)
    else:
        from .render import show_table

        rows = [(name, size(byte_count)) for name, byte_count in sizes.items()]
        show_table(("File", "Size"), rows, "It is empty.")


def put(file: File, as_json: Json = False) -> None:
    """Write standard input into a file there."""
    open_workspace().files.put(file, sys.stdin.buffer)
    if as_json:
        print_json({"file": file})


def get(file: File, as_json: Json = False) -> None:
    """Write a file from there to standard output."""
    require_redirected_output()
    open_workspace().files.get(file, sys.stdout.buffer)


def remove(file: File, as_json: Json = False) -> None:
    """Remove a file from there."""
    open_workspace().files.remove(file)
    if as_json:
        print_json({"file": file})


EXCHANGE_COMMANDS = {"list": list_files, "put": put, "get": get, "remove": remove}
