"""`--as`: the forced command says who and where, and SSH_ORIGINAL_COMMAND may say nothing but what."""

import os
import shlex
from pathlib import Path, PurePath

import typer

from .common import chosen

_OWN = ("--workspace", "--as")
_WRITING_FILES = ("--install-completion", "--show-completion")


def admit(arguments: list[str]) -> list[str]:
    """Takes the leading --workspace and --as. Returns the arguments to carry out."""
    given, rest = {}, list(arguments)
    while rest and (name := rest[0].partition("=")[0]) in _OWN and name not in given:
        words = rest[0].split("=", 1) if "=" in rest[0] else rest[:2]
        given[name], rest = "".join(words[1:]), rest[1 if "=" in rest[0] else 2 :]
    if "--as" not in given:
        return arguments
    chosen.guest, chosen.workspace = (
        given["--as"],
        Path(given["--workspace"]) if "--workspace" in given else None,
    )
    if not rest:
        try:
            rest = shlex.split(os.environ.get("SSH_ORIGINAL_COMMAND", ""))
        except ValueError as error:
            raise typer.BadParameter(f"{error}.", param_hint="the command") from None
        rest = rest[1:] if rest and PurePath(rest[0]).name == "besom" else rest
    if any(argument.partition("=")[0] in _WRITING_FILES for argument in rest):
        raise typer.BadParameter("it cannot be set up under --as.", param_hint="completion")
    return rest


def refuse_another(name: str | None) -> None:
    """An --as that `admit` has left is a second one, or stands in the wrong place."""
    if name is not None:
        raise typer.BadParameter(
            "it is given once, at the start, and cannot be changed under --as."
        )
