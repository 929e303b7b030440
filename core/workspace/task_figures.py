"""This module gathers each task's figures for monitoring, from the store alone."""

from ..model.results.health import TaskFigures
from ..model.results.run import Run, Status
from ..store.definitions import DefinitionStore
from ..store.last_runs import last_runs
from ..store.runs import Runs


def task_figures(store: DefinitionStore) -> tuple[TaskFigures, ...]:
    """Return the figures of each active task of a process, sorted by its name."""
    latest = last_runs(store.connection)
    run_ids = [task.last_run_id for task in latest if task.last_run_id]
    runs = {run.id: run for run in Runs(store.connection).get_many(run_ids)}
    figures = []
    for task in latest:
        of_task = TaskFigures(task=task.job, last_success=task.succeeded_at)
        if task.last_run_id:
            run = runs[task.last_run_id]
            of_task = of_task.replace(
                removed=run.removed,
                held=run.total("held"),
                remaining=_remaining(run),
                oldest_due=run.oldest_due,
            )
        figures.append(of_task)
    return tuple(sorted(figures, key=lambda of_task: of_task.task))


def _remaining(run: Run) -> int | None:
    """Return what the run left. Only a purge counts that, but the status of others may tell."""
    if run.remaining is not None:
        return run.remaining
    if run.status == Status.SUSPENDED and run.notice:
        return run.notice.rows
    return 0 if run.status == Status.SUCCESS else None
