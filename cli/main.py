"""The `besom` command. Commands import the core when they run, so that help and completion start at once."""

import gc
import io
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated

import typer

from . import definitions, history, notices, operations, packages, people, purge, runs, schedules
from .common import REFUSED, Json, WorkspaceOption, chosen, emit, owners_folder, registrar
from .forced_command import admit, refuse_another

app = typer.Typer(
    name="besom",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # They print local variables, passwords among them.
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 done; 1 a run ended in error; 2 refused before anything ran; 3 a cleanup is suspended.",
)
command = registrar(app)


def _version(wanted: bool) -> None:
    if wanted:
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
            "--as", metavar="NAME", callback=refuse_another, help="Act as that person, for SSH."
        ),
    ] = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Delete production data safely: previewed, guarded, logged and undoable.

    With no command, Besom opens its full-screen app. New here? Try: besom demo
    """
    if context.invoked_subcommand is None:
        _open_app(chosen.workspace)


def _open_app(workspace: Path | None) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        print(
            "The app needs a terminal. Over SSH, add -t. For commands, see: besom --help",
            file=sys.stderr,
        )
        raise typer.Exit(REFUSED)
    from ..tui.app import run_app

    raise typer.Exit(run_app(workspace, chosen.guest))


@command
def demo(
    no_ui: Annotated[
        bool, typer.Option("--no-ui", help="Only build it, and print where it is.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Build a sample workspace of its own, and open it.

    It is built afresh each time, in --workspace if that is given and empty, else in the cache folder.
    """
    from ..core.workspace.demo import build_demo

    owners_folder()
    path = build_demo(chosen.workspace).path
    if as_json:
        emit({"workspace": str(path)})
    elif no_ui:
        print(f"The demo is ready. Open it with: besom --workspace {path}")
    else:
        _open_app(path)


for module in (
    definitions,
    runs,
    purge,
    notices,
    history,
    packages,
    schedules,
    operations,
    people,
):
    for function in module.COMMANDS:
        command(function)


def _group(name: str, about: str, commands: Mapping[str, Callable[..., None]]) -> None:
    app.add_typer(
        group := typer.Typer(rich_markup_mode=None, no_args_is_help=True), name=name, help=about
    )
    for own_name, function in commands.items():
        registrar(group)(function, own_name)


_group("task", "Export a task into a file, or import one.", packages.TASK_COMMANDS)
_group("user", "People and their permissions.", people.USER_COMMANDS)
_group("exchange", "Under --as: the one folder whose files you can use.", people.EXCHANGE_COMMANDS)
_group("store", "The workspace's store.", operations.STORE_COMMANDS)


def main() -> None:
    for stream in (
        sys.stdout,
        sys.stderr,
    ):  # A terminal without ✓ must not turn a success into a crash.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    arguments = sys.argv[1:]
    try:
        status = app(arguments := admit(arguments), standalone_mode=False)
    except typer.Abort:
        status = REFUSED
    except typer.TyperException as error:  # A usage error is a refusal like any other.
        if "--json" in arguments:
            emit({"error": error.format_message()})
        error.show()  # pyright: ignore[reportAttributeAccessIssue]
        status = REFUSED
    gc.freeze()  # Nor is there any point in collecting at the exit.
    sys.exit(status)
