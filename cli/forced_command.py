"""This module handles `--as`, with which an SSH forced command lets a guest in.

A line of authorized_keys runs `besom --workspace DIR --as NAME`, and so fixes who the guest is and
which workspace they use. What the guest typed arrives in SSH_ORIGINAL_COMMAND. It chooses the
command, and must be able to change neither the person nor the workspace.
"""

import os
import shlex
from pathlib import Path, PurePath

import typer

from .common import global_options

_FORCED_OPTIONS = ("--workspace", "--as")
# These options could write files in the home directory of the workspace's owner.
_COMPLETION_OPTIONS = ("--install-completion", "--show-completion")


def apply_forced_command(arguments: list[str]) -> list[str]:
    """Record a leading --as and --workspace, and return the arguments that are left to run.

    Without a leading --as, the arguments are returned unchanged. If nothing follows the two
    options, the command is the one that the guest gave to ssh.
    """
    options, command = _split_leading_options(arguments)
    if "--as" not in options:
        return arguments
    global_options.guest = options["--as"]
    global_options.workspace = Path(options["--workspace"]) if "--workspace" in options else None
    if not command:
        command = _original_ssh_command()
    if any(argument.partition("=")[0] in _COMPLETION_OPTIONS for argument in command):
        raise typer.BadParameter("it cannot be set up under --as.", param_hint="completion")
    return command


def _split_leading_options(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """Return the values of the leading --workspace and --as, and the remaining arguments.

    Each option is taken once at most. A repeated one stays among the remaining arguments.
    """
    options: dict[str, str] = {}
    remaining = list(arguments)
    while remaining:
        name, equals_sign, value = remaining[0].partition("=")
        if name not in _FORCED_OPTIONS or name in options:
            break
        del remaining[0]
        if not equals_sign and remaining:
            value = remaining.pop(0)
        options[name] = value
    return options, remaining


def _original_ssh_command() -> list[str]:
    """Return the arguments that the guest gave to ssh, without a leading `besom`."""
    try:
        words = shlex.split(os.environ.get("SSH_ORIGINAL_COMMAND", ""))
    except ValueError as error:
        raise typer.BadParameter(f"{error}.", param_hint="the command") from None
    if words and PurePath(words[0]).name == "besom":
        return words[1:]
    return words


def refuse_misplaced_as(name: str | None) -> None:
    """Refuse any --as that reaches Typer.

    `apply_forced_command` removes the valid one, so this one is repeated or in the wrong place.
    """
    if name is not None:
        raise typer.BadParameter(
            "it is given once, at the start, and cannot be changed under --as."
        )
