"""Exports and imports, of packages and of tasks, share this handling of files and passwords."""

import getpass
import os
import sys
from collections.abc import Callable
from typing import Annotated, TypeVar

import typer

from .common import require_redirected_output

T = TypeVar("T")

_PASSWORD_VARIABLE = "BESOM_FILE_PASSWORD"
OUTPUT_HELP = "The file, or - for standard output. Only an earlier export is ever replaced."
Encrypt = Annotated[
    bool,
    typer.Option(
        "--encrypt", help=f"Ask for a password. ${_PASSWORD_VARIABLE} encrypts without asking."
    ),
]
InputFile = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help=f"Its password, if any, is asked for or read from ${_PASSWORD_VARIABLE}.",
    ),
]


def choose_password(encrypt: bool) -> str | None:
    """Return the password for a new file, or None if the file is not to be encrypted.

    The environment variable encrypts even without --encrypt. Otherwise the person is asked twice.
    """
    from ..core.model.errors import Refused

    password = os.environ.get(_PASSWORD_VARIABLE)
    if password is None and encrypt:
        password = _ask_password("Password for the file: ")
        if _ask_password("Once more: ") != password:
            raise Refused("The two passwords differ.")
    if password == "":
        raise Refused(
            "The password is empty. "
            f"Give one, or unset {_PASSWORD_VARIABLE} and leave out --encrypt."
        )
    return password


def read_with_password(read: Callable[[str | None], T]) -> tuple[T, str | None]:
    """Call `read` with a file's password, and return its result and the password that worked.

    The person is asked only if the file needs a password and the environment gives none.
    """
    from ..core.model.errors import PasswordNeeded

    password = os.environ.get(_PASSWORD_VARIABLE) or None
    try:
        return read(password), password
    except PasswordNeeded as error:
        if not sys.stdin.isatty():
            raise PasswordNeeded(f"{error} Set {_PASSWORD_VARIABLE}.") from None
        password = _ask_password("Password of the file: ")
        return read(password), password


def reserve_standard_output(file: str) -> int | None:
    """If the file is `-`, return a descriptor of standard output. Otherwise return None.

    Whatever is printed afterwards goes to standard error, so that it cannot corrupt the file.
    """
    if file != "-":
        return None
    require_redirected_output()
    descriptor = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return descriptor


def _ask_password(prompt: str) -> str:
    from ..core.model.errors import Refused

    if not sys.stdin.isatty():
        raise Refused(
            f"A password is needed, and there is no terminal to ask at. Set {_PASSWORD_VARIABLE}."
        )
    try:
        return getpass.getpass(prompt)
    except (EOFError, KeyboardInterrupt):
        raise Refused("Cancelled. Nothing was changed.") from None
