"""`serve`, `pause` and `resume`."""

import signal
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .common import Job, Json, emit, owners_folder, workspace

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

    A process is first due one period after its activation. Times that were missed collapse into one run.
    """
    from .watch import watch

    owners_folder()
    opened = workspace()
    for change in (
        opened.definitions.apply(opened.definitions.read(seed), seed=True) if seed else ()
    ):
        _say(f"Seeded {change.kind} {change.name}.")
    if once:
        watch(opened, opened.schedules.once(), as_json)
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    _say(f"The scheduler is running for {opened.path}.")
    opened.schedules.serve(stopping, _tell)
    _say("The scheduler has stopped. Runs under way go on.")
    if as_json:
        emit({"status": "stopped"})


def _tell(event: "Run | BesomError") -> None:
    from ..core.display.outcomes import result

    if isinstance(event, Exception):
        _say(str(event))
    else:
        details = "; ".join([] if event.status.active else [result(event), *map(str, event.errors)])
        _say(f"{event.task} (run {event.id}): {event.status}{f': {details}' if details else ''}")


def _say(text: str) -> None:
    from ..core.model.units import now
    from ..core.model.wording import absolute, visible

    print(f"{absolute(now())}  {visible(text)}", file=sys.stderr, flush=True)


def pause(job: Job, as_json: Json = False) -> None:
    """Hold a process's schedule, or leave one task out of it. It can still be run by hand."""
    job = workspace().schedules.pause(job)
    emit({"job": job, "paused": True}) if as_json else print(
        f"{job} is paused. Go on with: besom resume {job}"
    )


def resume(job: Job, as_json: Json = False) -> None:
    """End a pause. A process that fell due meanwhile runs once, now."""
    job = workspace().schedules.pause(job, paused=False)
    emit({"job": job, "paused": False}) if as_json else print(f"{job} is not paused.")


COMMANDS = (serve, pause, resume)
