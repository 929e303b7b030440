"""This module tells whether a task's backlog keeps growing.

A backlog is the due roots that a run leaves: those that are held, and those that it did not get to.
"""

from itertools import pairwise

from ..model.results.health import GROWING_RUNS
from ..model.results.run import Run, Status
from ..store.runs import Runs

_RUNS_READ = 20
"""Runs that counted nothing are passed over, so more than `GROWING_RUNS` have to be read."""


def backlog_of(run: Run) -> int | None:
    """Return a run's backlog, or None if it does not count.

    A suspended run is reported by its notice, and a release looks only at the rows of its notice.
    """
    if run.remaining is None or run.status == Status.SUSPENDED or run.decision:
        return None
    return run.remaining + run.total("held")


def growing_backlog(runs: Runs, of_task: int) -> list[int]:
    """Return the backlogs of the task's last runs, oldest first, if each was larger than the last.

    Otherwise the list is empty. Before a task's first run, its backlog counts as zero.
    """
    backlogs = (backlog_of(run) for run in reversed(runs.page([of_task], None, _RUNS_READ)))
    sizes = [0, *(size for size in backlogs if size is not None)][-GROWING_RUNS - 1 :]
    if len(sizes) > GROWING_RUNS and all(before < after for before, after in pairwise(sizes)):
        return sizes[1:]
    return []
