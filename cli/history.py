"""`runs` and `log`."""

from typing import TYPE_CHECKING, Annotated

import typer

from .common import AnyJob, Json, RunId, emit, workspace

if TYPE_CHECKING:
    from ..core.model.results.run import Run


def runs(
    job: AnyJob = None,
    page: Annotated[int, typer.Option(min=1, max=10**9, metavar="N", help="Which page of 50.")] = 1,
    status: Annotated[
        str | None, typer.Option("--status", metavar="STATUS", help="Only runs with it.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List runs, newest first."""
    from ..core.model.names import find
    from ..core.model.results.run import Status
    from ..core.workspace.history import PAGE

    wanted = Status(find(status, list(map(str, Status)), "status")) if status else None
    found = workspace().history.page(job, wanted, number=page)
    if as_json:
        emit([run.model_dump(mode="json") for run in found])
    else:
        from .render import show_history

        show_history(found, page + 1 if len(found) == PAGE else None)


def log(run_id: RunId, as_json: Json = False) -> None:
    """Show one run: its counts, errors and stack trace."""
    show_run(workspace().history.get(run_id), as_json)


def show_run(run: "Run", as_json: bool) -> None:
    if as_json:
        emit(run.model_dump(mode="json"))
    else:
        from .render import show_log

        show_log(run)


COMMANDS = (runs, log)
