"""This module gathers the state of all processes and tasks, as the app's lists show it."""

from ..model.definitions.process import Task
from ..model.results.overview import Overview, ProcessOverview, TaskOverview
from ..model.results.run import Run, Status
from ..runs.presence import living
from ..store.definitions import DefinitionStore, StoredProcess
from ..store.notices import Notices
from ..store.runs import Runs


class OverviewReader:
    """This reader fetches all tasks and their last runs at once, however many there are.

    Without `may_read_runs`, the overview has no runs and no notices.
    """

    def __init__(self, store: DefinitionStore, may_read_runs: bool) -> None:
        self._store = store
        self._may_read_runs = may_read_runs
        self._active_tasks = {
            (task.process, task.name): task for task in store.task_records() if task.snapshot_id
        }
        self._last_runs: dict[int, Run] = {}
        if may_read_runs:
            run_ids = [task.last_run_id for task in self._active_tasks.values() if task.last_run_id]
            self._last_runs = {run.id: run for run in Runs(store.connection).get_many(run_ids)}

    def read(self) -> Overview:
        """Return the processes, the targets' names and the open notices."""
        store = self._store
        notices = Notices(store.connection).waiting() if self._may_read_runs else []
        return Overview(
            tuple(self._process_state(stored) for stored in store.processes().values()),
            tuple(store.targets()),
            tuple(notices),
            bool(living(store.connection, "schedulers")),
        )

    def _process_state(self, stored: StoredProcess) -> ProcessOverview:
        tasks = tuple(
            self._task_state(stored, step.name, task)
            for step in stored.current.steps
            for task in step.tasks
        )
        return ProcessOverview(
            name=stored.name,
            definition=stored.current,
            has_draft=stored.draft is not None,
            activated=stored.active is not None,
            tasks=tasks,
            due_at=stored.due_at,
            paused=stored.paused,
        )

    def _task_state(self, stored: StoredProcess, step: str, task: Task) -> TaskOverview:
        active_name = stored.active_name(task.name)
        if active_name is None or stored.active is None:
            return TaskOverview(task, step, job=None, has_draft=True, last=None, recent=())
        record = self._active_tasks[stored.name, active_name]
        has_draft = stored.draft is not None and (
            stored.active.tasks[active_name] != task or stored.active.step_of(active_name) != step
        )
        return TaskOverview(
            task,
            step,
            job=f"{stored.name}/{active_name}",
            has_draft=has_draft,
            last=self._last_runs.get(record.last_run_id) if record.last_run_id else None,
            recent=tuple(map(Status, record.recent)) if self._may_read_runs else (),
            paused=record.paused,
            runs_hidden=not self._may_read_runs,
        )
