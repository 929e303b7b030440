"""The commands `runs` and `log` show the history of runs."""

from typing import TYPE_CHECKING, Annotated

import typer

from .common import Json, OptionalJob, RunId, open_workspace, print_json

if TYPE_CHECKING:
    from ..core.model.results.run import Run


def runs(
    job: OptionalJob = None,
    page: Annotated[int, typer.Option(min=1, max=10**9, metavar="N", help="Which page of 50.")] = 1,
    status: Annotated[
        str | None, typer.Option("--status", metavar="STATUS", help="Only runs with it.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List runs, newest first."""
    from ..core.model.names import find
    from ..core.model.results.run import Status
    from ..core.workspace.history import PAGE_SIZE

    status_filter = Status(find(status, list(map(str, Status)), "status")) if status else None
    page_runs = open_workspace().history.page(job, status_filter, number=page)
    if as_json:
        print_json([run.model_dump(mode="json") for run in page_runs])
    else:
        from .render import show_history

        show_history(page_runs, page + 1 if len(page_runs) == PAGE_SIZE else None)


def log(run_id: RunId, as_json: Json = False) -> None:
    """Show one run: its counts, errors and stack trace."""
    show_run(open_workspace().history.get(run_id), as_json)


def show_run(run: "Run", as_json: bool) -> None:
    """Print the whole log of one run, as JSON or for a person."""
    if as_json:
        print_json(run.model_dump(mode="json"))
    else:
        from .render import show_log

        show_log(run)


COMMANDS = (runs, log)
