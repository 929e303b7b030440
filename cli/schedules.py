"""The commands `serve`, `pause` and `resume` run the scheduler and control what it starts."""

import signal
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .common import Job, Json, open_workspace, print_json, require_owner

if TYPE_CHECKING:
    from ..core.model.errors import BesomError
    from ..core.model.results.run import Run


def serve(
    once: Annotated[
        bool, typer.Option("--once", help="Run what is due, wait for it, and exit. For cron.")
    ] = False,
    seed: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="First add its definitions that do not exist."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Run the scheduler.

    A process is first due one period after its activation. Times that were missed collapse into
    one run.
    """
    from .watch import watch

    require_owner()
    workspace = open_workspace()
    if seed:
        seed_definitions = workspace.definitions.read_file(seed)
        for change in workspace.definitions.apply(seed_definitions, seed=True):
            _log(f"Seeded {change.kind} {change.name}.")
    if once:
        watch(workspace, workspace.schedules.start_due(), as_json)  # This exits.
    stopping = threading.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: stopping.set())
    _log(f"The scheduler is running for {workspace.path}.")
    workspace.schedules.serve(stopping, _log_event)
    _log("The scheduler has stopped. Runs under way go on.")
    if as_json:
        print_json({"status": "stopped"})


def _log_event(event: "Run | BesomError") -> None:
    """Log a run that the scheduler started or saw end, or an error that the scheduler met."""
    from ..core.display.outcomes import headline

    if isinstance(event, Exception):
        _log(str(event))
        return
    line = f"{event.task} (run {event.id}): {event.status}"
    if not event.status.active:
        details = "; ".join([headline(event), *map(str, event.errors)])
        if details:
            line += f": {details}"
    _log(line)


def _log(text: str) -> None:
    """Write one line, with the time, to standard error."""
    from ..core.model.units import now
    from ..core.model.wording import absolute, visible

    print(f"{absolute(now())}  {visible(text)}", file=sys.stderr, flush=True)


def pause(job: Job, as_json: Json = False) -> None:
    """Hold a process's schedule, or leave one task out of it. It can still be run by hand."""
    job = open_workspace().schedules.set_paused(job)
    if as_json:
        print_json({"job": job, "paused": True})
    else:
        print(f"{job} is paused. Go on with: besom resume {job}")


def resume(job: Job, as_json: Json = False) -> None:
    """End a pause. A process that fell due meanwhile runs once, now."""
    job = open_workspace().schedules.set_paused(job, paused=False)
    if as_json:
        print_json({"job": job, "paused": False})
    else:
        print(f"{job} is not paused.")


COMMANDS = (serve, pause, resume)
