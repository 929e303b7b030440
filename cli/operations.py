"""`status`, `worker` and `store move`."""

from typing import Annotated

import typer

from .common import FAILED, SUSPENDED, Json, emit, option, owners_folder, workspace


def status(
    prometheus: Annotated[
        bool, typer.Option("--prometheus", help="Print gauges in its text format, and exit 0.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Say whether schedulers and workers are alive, what is overdue or waits, and what the archives take.

    Exit status: 0 all is well; 1 something is wrong; 3 nothing is, but a notice is open.
    """
    health = workspace().operations.health()
    if prometheus:
        print(health.prometheus(), end="")
        return
    if as_json:
        emit(health.model_dump(mode="json"))
    else:
        from .render import console, pairs, text

        out = console()
        for problem in health.problems:
            out.print(text(f"✗ {problem}", "red"))
        if not health.problems:
            out.print(
                text("▲ A cleanup waits for a decision.", "dark_orange")
                if health.notices
                else text("✓ All is well.", "green")
            )
        out.print(pairs(health.facts))
    raise typer.Exit(FAILED if health.problems else SUSPENDED if health.notices else 0)


def worker(
    queues: Annotated[
        list[str] | None, option("--queue", "NAME", "A queue to serve. Repeatable. Default: besom.")
    ] = None,
    concurrency: Annotated[
        int, typer.Option(min=1, max=256, metavar="N", help="Runs side by side.")
    ] = 2,
    as_json: Json = False,
) -> None:
    """Run a Celery worker for $BESOM_BROKER_URL. On SIGTERM it takes no more runs, and waits for those it has."""
    path = owners_folder()
    from ..core.workspace.celery_worker import serve

    result = serve(path, queues or (), concurrency)
    if as_json:
        emit({"status": "stopped"})
    raise typer.Exit(result)


def move(as_json: Json = False) -> None:
    """Move the store from the workspace's file to the PostgreSQL database in $BESOM_STORE_URL."""
    from ..core.workspace.operations import move_store

    counts = move_store(owners_folder())
    if as_json:
        emit({"moved": counts})
    else:
        print(
            f"The store has moved, with {counts['runs']:,} runs. From now on every command needs BESOM_STORE_URL."
        )


COMMANDS = (status, worker)
STORE_COMMANDS = {"move": move}
