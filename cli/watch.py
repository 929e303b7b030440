"""This module watches runs until they end, and reports how they ended.

A detached worker does the work. The watcher only reads the store, and passes Ctrl-C on as a stop.
"""

import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from ..core.model.results.run import Run, Status, overall, report
from ..core.model.wording import listed, visible
from ..core.workspace import Workspace
from .common import EXIT_FAILED, EXIT_SUSPENDED, print_json

_NOTIFICATION_WAIT_SECONDS = 15
_NOTIFICATION_POLL_SECONDS = 0.05
_MIN_POLL_SECONDS = 0.02
_MAX_POLL_SECONDS = 0.25
_POLL_SHARE_OF_ELAPSED = 0.005
_PROGRESS_LINE_SECONDS = 10
_EXIT_STATUSES = {
    Status.ERROR: EXIT_FAILED,
    Status.STOPPED: EXIT_FAILED,
    Status.SUSPENDED: EXIT_SUSPENDED,
}

_ShowProgress = Callable[[list[Run]], None]


def watch(
    workspace: Workspace,
    runs: list[Run],
    as_json: bool,
    detach: bool = False,
    *,
    may_ask: bool = False,
) -> NoReturn:
    """Wait for runs unless `detach` is set, print their results, and exit with their status.

    `may_ask` says that a person is at the terminal, who is then asked about each suspended run.
    """
    if not detach:
        runs = wait_for_runs(workspace, runs)
        runs.sort(key=lambda run: run.started_at or run.finished_at or run.queued_at)
    if as_json:
        print_json(report(runs))
    else:
        from .render import show_results

        show_results(runs)
        if may_ask and not detach:
            decided = [_offer_decision(workspace, run) for run in runs]
            skipped = [run.task for run in runs if run.status == Status.SKIPPED]
            if not skipped:
                runs = decided
            elif decided != runs:  # A release does not make up for the tasks that waited for it.
                print(visible(f"These have yet to be run: {listed(skipped)}."), file=sys.stderr)
                runs += decided
    raise typer.Exit(_EXIT_STATUSES.get(overall(runs), 0))


def _offer_decision(workspace: Workspace, run: Run) -> Run:
    """Ask about the run's open notice, if any. Return its release, or else the run itself."""
    if not run.notice or run.notice.id is None:
        return run
    notice = workspace.notices.get(run.notice.id)
    if notice.state != "open":
        return run
    from .deciding import ask_for_decision
    from .render import show_results

    answer = ask_for_decision(notice)
    if answer == "release":
        releases = wait_for_runs(workspace, workspace.notices.release(run.notice.id))
        show_results(releases)
        return releases[0]
    if answer == "discard":
        show_results(workspace.notices.discard(run.notice.id))
    return run


def wait_for_runs(workspace: Workspace, runs: list[Run]) -> list[Run]:
    """Show the progress of runs until all have ended, and return their final state.

    The first Ctrl-C asks the runs to stop. The second exits without waiting for them.
    """
    run_ids = [run.id for run in runs]
    interrupts = _InterruptCounter()
    stop_requested = False
    started = time.monotonic()
    _print_queue_warnings(runs)
    progress_display = _progress_bars() if sys.stderr.isatty() else _progress_lines()
    with progress_display as show_progress:
        while any(run.status.active for run in runs):
            if interrupts.count > 1:
                print(
                    f"\nNo longer watching. See how it ends with: besom log {run_ids[0]}",
                    file=sys.stderr,
                )
                raise typer.Exit(EXIT_FAILED)
            if interrupts.count and not stop_requested:
                stop_requested = True
                workspace.runs.stop(run_ids)
                print("\nStopping. Press Ctrl-C again to leave without waiting.", file=sys.stderr)
            show_progress(runs)
            time.sleep(_poll_interval(time.monotonic() - started))
            runs = workspace.history.get_many(run_ids)
    _wait_for_notifications(workspace, run_ids, interrupts)
    return workspace.history.get_many(run_ids)


class _InterruptCounter:
    """Once this counter exists, Ctrl-C raises its count and no `KeyboardInterrupt`."""

    def __init__(self) -> None:
        self.count = 0
        signal.signal(signal.SIGINT, self._on_interrupt)

    def _on_interrupt(self, *_: object) -> None:
        self.count += 1


def _poll_interval(elapsed_seconds: float) -> float:
    """Poll less often as time passes: a short run is noticed at once, and a long one is cheap."""
    return min(_MAX_POLL_SECONDS, _MIN_POLL_SECONDS + elapsed_seconds * _POLL_SHARE_OF_ELAPSED)


def _print_queue_warnings(runs: list[Run]) -> None:
    """Print each distinct warning of the runs that are still queued."""
    warnings = [warning for run in runs if run.status == Status.QUEUED for warning in run.warnings]
    for warning in dict.fromkeys(warnings):
        print(visible(warning), file=sys.stderr)


def _wait_for_notifications(
    workspace: Workspace, run_ids: list[int], interrupts: _InterruptCounter
) -> None:
    """Wait a while for the runs' notifications, so that the results say whether they were sent."""
    deadline = time.monotonic() + _NOTIFICATION_WAIT_SECONDS
    while workspace.history.has_pending_notifications(run_ids):
        if interrupts.count or time.monotonic() >= deadline:
            return
        time.sleep(_NOTIFICATION_POLL_SECONDS)


@contextmanager
def _progress_bars() -> Iterator[_ShowProgress]:
    """Yield a function that draws progress bars, which suit a terminal."""
    from rich.live import Live

    from .render import console, progress_table

    with Live(console=console(stderr=True), transient=True, auto_refresh=False) as live:
        yield lambda runs: live.update(progress_table(runs), refresh=True)


@contextmanager
def _progress_lines() -> Iterator[_ShowProgress]:
    """Yield a function that prints a line of progress now and then, which suits a log file."""
    next_line_at = time.monotonic() + _PROGRESS_LINE_SECONDS

    def show_progress(runs: list[Run]) -> None:
        nonlocal next_line_at
        if time.monotonic() < next_line_at:
            return
        next_line_at += _PROGRESS_LINE_SECONDS
        for run in runs:
            if run.status == Status.RUNNING and run.progress:
                print(visible(f"{run.task}: {run.progress}"), file=sys.stderr)

    yield show_progress
