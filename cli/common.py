"""What every command shares: its options, its workspace, its errors and its exit status."""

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

FAILED, REFUSED, SUSPENDED = 1, 2, 3


@dataclass
class _Chosen:
    workspace: Path | None = None
    guest: str | None = None


chosen = _Chosen()


def _choose(path: Path | None) -> Path | None:
    if path and chosen.guest is not None:
        raise typer.BadParameter("it cannot be chosen under --as.")
    chosen.workspace = path or chosen.workspace
    return path


def workspace() -> "Workspace":
    from ..core.workspace import Workspace

    return Workspace(chosen.workspace, chosen.guest, may_fork=True)


def owners_folder() -> Path:
    """For commands that do not go through a workspace's services."""
    from ..core.model.errors import Forbidden
    from ..core.workspace import located

    if chosen.guest is not None:
        raise Forbidden("Only the account that owns the workspace can do that, without --as.")
    return located(chosen.workspace)


def _jobs(incomplete: str) -> list[str]:
    from ..core.model.errors import BesomError

    with suppress(BesomError):
        processes = workspace().definitions.active().processes
        jobs = [
            job for p in processes for job in (p.name, *(f"{p.name}/{task}" for task in p.tasks))
        ]
        return [job for job in jobs if job.startswith(incomplete)]
    return []


_WORKSPACE_HELP = "The workspace. Default: $BESOM_WORKSPACE, else your data folder."
WorkspaceOption = Annotated[
    Path | None, typer.Option("--workspace", metavar="DIR", callback=_choose, help=_WORKSPACE_HELP)
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Yes = Annotated[
    bool, typer.Option("--yes", "-y", help="Do not ask first. Needed where there is no terminal.")
]
Detach = Annotated[bool, typer.Option("--detach", "-d", help="Start it and return at once.")]
Job = Annotated[
    str, typer.Argument(metavar="JOB", help="PROCESS or PROCESS/TASK.", autocompletion=_jobs)
]
AnyJob = Annotated[
    str | None,
    typer.Argument(
        metavar="[JOB]", help="PROCESS or PROCESS/TASK. Default: all.", autocompletion=_jobs
    ),
]
RunId = Annotated[int, typer.Argument(metavar="RUN", help="A run's id, as `besom runs` lists it.")]


def option(name: str, metavar: str, description: str) -> Any:
    return typer.Option(name, metavar=metavar, help=description, show_default=False)


def emit(document: Any) -> None:
    print(json.dumps(document, indent=2))


def registrar(app: typer.Typer) -> Callable[..., None]:
    """Adds commands that take --workspace after their name too, and that turn Besom's errors into refusals."""

    def register(function: Callable[..., None], name: str | None = None) -> None:
        @functools.wraps(function)
        def command(*, _workspace: Path | None = None, **arguments: Any) -> None:
            from ..core.model.errors import BesomError
            from ..core.model.wording import visible

            try:
                function(**arguments)
            except BesomError as error:
                if arguments.get("as_json"):
                    emit({"error": str(error)})
                print(visible(str(error), lines=True), file=sys.stderr)
                raise typer.Exit(REFUSED) from None
            except BrokenPipeError:  # As after `| head`.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

        signature = inspect.signature(function)
        extra = inspect.Parameter(
            "_workspace", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=WorkspaceOption
        )
        command.__signature__ = signature.replace(
            parameters=[*signature.parameters.values(), extra]
        )  # pyright: ignore
        command.__annotations__ = {**function.__annotations__, "_workspace": WorkspaceOption}
        app.command(name or function.__name__.rstrip("_"))(command)

    return register


def require_terminal(what: str) -> None:
    from ..core.model.errors import Refused

    if not sys.stdin.isatty():
        raise Refused(f"There is no terminal to ask at. To {what}, add --yes.")


def confirm(question: str) -> None:
    """Only the whole word agrees: no single key deletes data."""
    from ..core.model.errors import Refused
    from ..core.model.wording import visible

    print(f"\n{visible(question)} Type yes to go on: ", end="", file=sys.stderr, flush=True)
    with suppress(KeyboardInterrupt):
        if sys.stdin.readline().strip().lower() == "yes":
            return
    raise Refused("Cancelled. Nothing was changed.")
