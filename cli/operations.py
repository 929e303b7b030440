"""The commands `status`, `worker` and `store move` serve whoever operates Besom itself."""

from typing import Annotated

import typer

from .common import (
    EXIT_FAILED,
    EXIT_SUSPENDED,
    Json,
    open_workspace,
    option,
    print_json,
    require_owner,
)


def status(
    prometheus: Annotated[
        bool, typer.Option("--prometheus", help="Print gauges in its text format, and exit 0.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Say whether schedulers and workers are alive, what is overdue or waits, and what the
    archives take.

    Exit status: 0 all is well; 1 something is wrong; 3 nothing is, but a notice is open.
    """
    health = open_workspace().operations.health()
    if prometheus:
        from ..core.display.health import prometheus_metrics

        print(prometheus_metrics(health), end="")
        return
    if as_json:
        print_json(health.model_dump(mode="json"))
    else:
        from .render import show_health

        show_health(health)
    if health.problems:
        raise typer.Exit(EXIT_FAILED)
    if health.notices:
        raise typer.Exit(EXIT_SUSPENDED)


def worker(
    queues: Annotated[
        list[str] | None, option("--queue", "NAME", "A queue to serve. Repeatable. Default: besom.")
    ] = None,
    concurrency: Annotated[
        int, typer.Option(min=1, max=256, metavar="N", help="Runs side by side.")
    ] = 2,
    as_json: Json = False,
) -> None:
    """Run a Celery worker for $BESOM_BROKER_URL. On SIGTERM it takes no more runs, and waits for
    those it has.
    """
    path = require_owner()
    from ..core.workspace.celery_worker import serve

    exit_status = serve(path, queues or (), concurrency)
    if as_json:
        print_json({"status": "stopped"})
    raise typer.Exit(exit_status)


def move(as_json: Json = False) -> None:
    """Move the store from the workspace's file to the PostgreSQL database in $BESOM_STORE_URL."""
    from ..core.workspace.operations import move_store

    counts = move_store(require_owner())
    if as_json:
        print_json({"moved": counts})
    else:
        print(
            f"The store has moved, with {counts['runs']:,} runs. "
            "From now on every command needs BESOM_STORE_URL."
        )


COMMANDS = (status, worker)
STORE_COMMANDS = {"move": move}
