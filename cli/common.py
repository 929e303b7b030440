"""All commands share these options, prompts and exit statuses, and this way to the workspace."""

import functools
import inspect
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from ..core.workspace import Workspace

EXIT_FAILED = 1
EXIT_REFUSED = 2
EXIT_SUSPENDED = 3


@dataclass
class GlobalOptions:
    """These options apply to whichever command runs."""

    workspace: Path | None = None
    """The directory that --workspace names, or None for the default."""
    guest: str | None = None
    """The person that --as names, or None for the account that owns the workspace."""


global_options = GlobalOptions()


def _set_workspace(path: Path | None) -> Path | None:
    """Record --workspace. A guest may not leave the workspace that the forced command named."""
    if path is not None:
        if global_options.guest is not None:
            raise typer.BadParameter("it cannot be chosen under --as.")
        global_options.workspace = path
    return path


def open_workspace() -> "Workspace":
    """Open the workspace that the command line names, as the person that it names."""
    from ..core.workspace import Workspace

    return Workspace(global_options.workspace, global_options.guest, may_fork=True)


def require_owner() -> Path:
    """Refuse a guest, and return the path of the workspace.

    A workspace's services check permissions themselves. A command that bypasses them calls this.
    """
    from ..core.model.errors import Forbidden
    from ..core.workspace import workspace_path

    if global_options.guest is not None:
        raise Forbidden("Only the account that owns the workspace can do that, without --as.")
    return workspace_path(global_options.workspace)


def complete_job(incomplete: str) -> list[str]:
    """Return the names of the active processes and tasks, for the shell's completion."""
    from ..core.model.errors import BesomError

    try:
        processes = open_workspace().definitions.active().processes
    except BesomError:
        return []
    jobs = []
    for process in processes:
        jobs.append(process.name)
        jobs.extend(f"{process.name}/{task}" for task in process.tasks)
    return [job for job in jobs if job.startswith(incomplete)]


_WORKSPACE_HELP = "The workspace. Default: $BESOM_WORKSPACE, else your data folder."
WorkspaceOption = Annotated[
    Path | None,
    typer.Option("--workspace", metavar="DIR", callback=_set_workspace, help=_WORKSPACE_HELP),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Yes = Annotated[
    bool, typer.Option("--yes", "-y", help="Do not ask first. Needed where there is no terminal.")
]
Detach = Annotated[bool, typer.Option("--detach", "-d", help="Start it and return at once.")]
Job = Annotated[
    str,
    typer.Argument(metavar="JOB", help="PROCESS or PROCESS/TASK.", autocompletion=complete_job),
]
OptionalJob = Annotated[
    str | None,
    typer.Argument(
        metavar="[JOB]", help="PROCESS or PROCESS/TASK. Default: all.", autocompletion=complete_job
    ),
]
RunId = Annotated[int, typer.Argument(metavar="RUN", help="A run's id, as `besom runs` lists it.")]


def option(name: str, metavar: str, description: str) -> Any:
    """Declare an option that takes a value, and whose help does not show a default."""
    return typer.Option(name, metavar=metavar, help=description, show_default=False)


def print_json(document: Any) -> None:
    """Print the one document that --json promises on standard output."""
    print_file(json.dumps(document, indent=2) + "\n")


def print_file(content: str) -> None:
    """Print text that a program will read back. It is UTF-8, whatever the locale says."""
    sys.stdout.flush()
    sys.stdout.buffer.write(content.encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()


def add_command(app: typer.Typer, function: Callable[..., None], name: str | None = None) -> None:
    """Add a function to `app` as a command, by default under the function's name.

    The command accepts --workspace after its name too. It reports a `BesomError` as a refusal,
    with a message and no traceback.
    """

    @functools.wraps(function)
    def command(*, _workspace: Path | None = None, **arguments: Any) -> None:
        from ..core.model.errors import BesomError
        from ..core.model.wording import visible

        try:
            function(**arguments)
        except BesomError as error:
            if arguments.get("as_json"):
                print_json({"error": str(error)})
            print(visible(str(error), lines=True), file=sys.stderr)
            raise typer.Exit(EXIT_REFUSED) from None
        except BrokenPipeError:
            # The reader has left, as `| head` does. Discard whatever is still buffered.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    # Typer reads a command's options from its signature, so --workspace has to appear there.
    signature = inspect.signature(function)
    workspace_parameter = inspect.Parameter(
        "_workspace", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=WorkspaceOption
    )
    parameters = [*signature.parameters.values(), workspace_parameter]
    command.__signature__ = signature.replace(parameters=parameters)  # pyright: ignore
    command.__annotations__ = {**function.__annotations__, "_workspace": WorkspaceOption}
    app.command(name or function.__name__.rstrip("_"))(command)


def require_terminal(action: str) -> None:
    """Refuse unless a person can be asked. `action` completes the hint "To ..., add --yes"."""
    from ..core.model.errors import Refused

    if not sys.stdin.isatty():
        raise Refused(f"There is no terminal to ask at. To {action}, add --yes.")


def require_redirected_output() -> None:
    """Refuse if standard output is a terminal, which would garble the bytes of a file."""
    from ..core.model.errors import Refused

    if sys.stdout.isatty():
        raise Refused(
            "Standard output is a terminal. Redirect it to a file; over SSH, leave out -t."
        )


def confirm(question: str, warning: str = "") -> None:
    """Ask a question, and refuse unless the answer is "yes".

    The whole word is needed, so that no single key deletes data. A `warning` comes first, in red.
    """
    from ..core.model.errors import Refused
    from ..core.model.wording import visible

    if warning:
        from .render import console, text

        console(stderr=True).print(text(f"\n{warning}", "bold red", lines=True), end="")
    print(f"\n{visible(question)} Type yes to go on: ", end="", file=sys.stderr, flush=True)
    with suppress(KeyboardInterrupt):
        if sys.stdin.readline().strip().lower() == "yes":
            return
    raise Refused("Cancelled. Nothing was changed.")
