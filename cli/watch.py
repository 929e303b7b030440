"""Watching runs until they end. The work is a detached worker's; this only reads the store."""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from ..core.model.results.run import Run, Status, overall, report
from ..core.model.wording import visible
from ..core.workspace import Workspace
from .common import FAILED, SUSPENDED, emit

_NOTIFYING = 15
_EXIT = {Status.ERROR: FAILED, Status.STOPPED: FAILED, Status.SUSPENDED: SUSPENDED}


def watch(workspace: Workspace, runs: list[Run], as_json: bool, detach: bool = False) -> None:
    """Print the result, and exit with its status."""
    if not detach:
        runs = sorted(
            follow(workspace, runs),
            key=lambda run: run.started_at or run.finished_at or run.queued_at,
        )
    if as_json:
        emit(report(runs))
    else:
        from .render import show_results

        show_results(runs)
    raise typer.Exit(_EXIT.get(overall(runs), 0))


def follow(workspace: Workspace, runs: list[Run]) -> list[Run]:
    ids, interrupts, stopping = [run.id for run in runs], [], False
    signal.signal(signal.SIGINT, lambda *_: interrupts.append(True))
    started = time.monotonic()
    for warning in dict.fromkeys(
        warning for run in runs if run.status == Status.QUEUED for warning in run.warnings
    ):
        print(visible(warning), file=sys.stderr)
    with _bars() if sys.stderr.isatty() else _lines() as show:
        while any(run.status.active for run in runs):
            if len(interrupts) > 1:
                print(
                    f"\nNo longer watching. See how it ends with: besom log {ids[0]}",
                    file=sys.stderr,
                )
                raise typer.Exit(FAILED)
            if interrupts and not stopping:
                stopping = True
                workspace.runs.stop(ids)
                print("\nStopping. Press Ctrl-C again to leave without waiting.", file=sys.stderr)
            show(runs)
            # Short runs are noticed at once, and long ones cost next to nothing.
            time.sleep(min(0.25, 0.02 + (time.monotonic() - started) / 200))
            runs = workspace.history.several(ids)
    # So that what is printed says whether its notifications got through.
    deadline = time.monotonic() + _NOTIFYING
    while workspace.history.still_notifying(ids) and time.monotonic() < deadline and not interrupts:
        time.sleep(0.05)
    return workspace.history.several(ids)


@contextmanager
def _bars() -> Iterator[Callable[[list[Run]], None]]:
    from rich.live import Live

    from .render import console, progress

    with Live(console=console(stderr=True), transient=True, auto_refresh=False) as live:
        yield lambda runs: live.update(progress(runs), refresh=True)


@contextmanager
def _lines() -> Iterator[Callable[[list[Run]], None]]:
    """For a log file: a line every ten seconds."""
    due = time.monotonic() + 10

    def show(runs: list[Run]) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due += 10
            for run in runs:
                if run.status == Status.RUNNING and run.progress:
                    print(visible(f"{run.task}: {run.progress}"), file=sys.stderr)

    yield show
