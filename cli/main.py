"""This module assembles the `besom` command from the modules of commands, and runs it.

Nothing here may import the core at the top, so that help and completion start at once.
"""

import gc
import io
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated

import typer

from . import (
    definitions,
    exchange,
    history,
    notices,
    operations,
    packages,
    people,
    purge,
    runs,
    schedules,
    task_exports,
    trust,
    undo,
)
from .common import (
    EXIT_REFUSED,
    Json,
    WorkspaceOption,
    add_command,
    global_options,
    print_json,
    require_owner,
)
from .forced_command import apply_forced_command, refuse_misplaced_as

# Imports make many objects and no garbage, so the collector should seldom run.
_GC_THRESHOLD = 100_000

app = typer.Typer(
    name="besom",
    rich_markup_mode=None,
    # Pretty exceptions print local variables, and passwords are among them.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=(
        "Exit status: 0 done; 1 a run ended in error; 2 refused before anything ran; "
        "3 a cleanup is suspended."
    ),
)


def _print_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        print(f"besom {version('besom')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    _workspace: WorkspaceOption = None,
    _guest: Annotated[
        str | None,
        typer.Option(
            "--as",
            metavar="NAME",
            callback=refuse_misplaced_as,
            help="Act as that person, for SSH.",
        ),
    ] = None,
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Delete production data safely: previewed, guarded, logged and undoable.

    With no command, Besom opens its full-screen app. New here? Try: besom demo
    """
    if context.invoked_subcommand is None:
        _open_app(global_options.workspace)


def _open_app(workspace: Path | None) -> None:
    """Run the full-screen app, and exit with its status."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        print(
            "The app needs a terminal. Over SSH, add -t. For commands, see: besom --help",
            file=sys.stderr,
        )
        raise typer.Exit(EXIT_REFUSED)
    from ..tui.app import run_app

    raise typer.Exit(run_app(workspace, global_options.guest))


def demo(
    no_ui: Annotated[
        bool, typer.Option("--no-ui", help="Only build it, and print where it is.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Build a sample workspace of its own, and open it.

    It is built afresh each time, in --workspace if that is given and empty, else in the cache
    folder.
    """
    from ..core.workspace.demo import build_demo

    require_owner()
    path = build_demo(global_options.workspace).path
    if as_json:
        print_json({"workspace": str(path)})
    elif no_ui:
        print(f"The demo is ready. Open it with: besom --workspace {path}")
    else:
        _open_app(path)


def _add_group(name: str, description: str, commands: Mapping[str, Callable[..., None]]) -> None:
    """Add a command that has subcommands, such as `besom user`."""
    group = typer.Typer(rich_markup_mode=None, no_args_is_help=True)
    for command_name, function in commands.items():
        add_command(group, function, command_name)
    app.add_typer(group, name=name, help=description)


# --help lists the commands in the order in which they are added.
add_command(app, demo)
for module in (
    definitions,
    trust,
    runs,
    purge,
    undo,
    notices,
    history,
    packages,
    schedules,
    operations,
    people,
):
    for function in module.COMMANDS:
        add_command(app, function)
_add_group("task", "Export a task into a file, or import one.", task_exports.TASK_COMMANDS)
_add_group("user", "People and their permissions.", people.USER_COMMANDS)
_add_group(
    "exchange", "Under --as: the one folder whose files you can use.", exchange.EXCHANGE_COMMANDS
)
_add_group("store", "The workspace's store.", operations.STORE_COMMANDS)


def _set_encodings() -> None:
    """Leave a terminal the encoding of its locale, and use UTF-8 for every file and pipe."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A terminal that cannot show ✓ must not turn a success into a crash.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    _set_encodings()
    gc.set_threshold(_GC_THRESHOLD)
    arguments = sys.argv[1:]
    try:
        arguments = apply_forced_command(arguments)
        status = app(arguments, standalone_mode=False)
    except typer.Abort:
        status = EXIT_REFUSED
    except typer.TyperException as error:  # A usage error is a refusal like any other.
        if "--json" in arguments:
            print_json({"error": error.format_message()})
        error.show()  # pyright: ignore[reportAttributeAccessIssue]
        status = EXIT_REFUSED
    gc.freeze()  # Collecting garbage at the exit would only delay it.
    sys.exit(status)
