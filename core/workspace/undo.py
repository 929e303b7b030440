"""This service puts back what a run removed, and erases the archives that allow that."""

from dataclasses import replace

from ..model.base import validate
from ..model.cancellation import Cancellation
from ..model.definitions.process import Task
from ..model.errors import Refused
from ..model.results.run import Plan, Run
from ..model.units import now
from ..runs import planner, task_state, tidying
from ..runs.recovery import recover
from ..runs.starting import follow_up_run, start
from ..store.definitions import DefinitionStore
from ..store.notices import Notices
from ..store.records import RunRecord
from ..store.request import RunAbout, RunRequest
from ..store.runs import Runs
from ..tasks.registry import kind_named
from .service import RUN, Service, needs


class UndoService(Service):
    """In these methods, `into` names the target to use if the run's own is gone or has moved."""

    @needs(RUN)
    def plan(
        self, run_id: int, into: str | None = None, cancellation: Cancellation | None = None
    ) -> Plan:
        """Return what undoing a run would put back."""
        recover(self._directory)
        with self._reading() as store:
            run, record = _require_undoable(store, run_id)
            task = validate(Task, store.snapshot(record.snapshot_id))
            state = task_state.state_for_plan(self._directory, store, record.of_task, "")
            undoing = task_state.load_undo_request(self._directory, store, run_id, into)
            state = replace(state, undoing=undoing)
            connections = self._directory.connections_to(
                store.targets(record.request.targets), cancellation
            )
        log = planner.check_in_turn([(task, state)], connections, preview=True)[task.name]
        return planner.as_plan(run.task, task, log, connections).replace(
            kind="undo", undo=None, undoes=run_id
        )

    @needs(RUN)
    def start(self, run_id: int, into: str | None = None) -> list[Run]:
        """Start the undo of a run, and return the new run."""

        def queue(store: DefinitionStore, parent_task_id: str) -> list[int]:
            _, record = _require_undoable(store, run_id)
            run = follow_up_run(
                store,
                record,
                parent_task_id,
                kind="undo",
                request=RunRequest(into=into),
                about=RunAbout(undoes=run_id),
            )
            return [Runs(store.connection).queue(run)]

        return start(self._directory, queue)

    @needs(RUN)
    def forget(self, run_id: int) -> bool:
        """Erase a run's archive and its notice's sample rows. Return whether it had either."""
        recover(self._directory)
        with self._reading() as store:
            run = Runs(store.connection).get(run_id)
        if not tidying.erase_archive(self._directory, run_id):
            raise Refused(
                f"Run {run_id}, or an undo of it, is still running. Wait for it, or stop it."
            )
        had_archive = run.undo_until is not None
        had_sample = False
        with self._writing() as store:
            if run.notice and run.notice.id:
                had_sample = Notices(store.connection).erase_sample(run.notice.id)
            if had_archive or had_sample:
                self._audit(store, "erased", run.task, f"the archive and samples of run {run_id}")
        return had_archive or had_sample


def _require_undoable(store: DefinitionStore, run_id: int) -> tuple[Run, RunRecord]:
    """Return a run and its record, or refuse with the reason why it cannot be undone."""
    runs = Runs(store.connection)
    run = runs.get(run_id)
    record = runs.record(run_id)
    if run.status.active:
        raise Refused(
            f"Run {run_id} is still running. Wait for it, or stop it: besom stop {run_id}"
        )
    kind = kind_named(run.kind)
    if not kind.can_be_undone:
        raise Refused(kind.wording.undo_refusal(run))
    if not validate(Task, store.snapshot(record.snapshot_id)).retention:
        raise Refused(f"Run {run_id} kept no undo archive: its task had none, or 'undo: none'.")
    if run.removed and (run.undo_until is None or run.undo_until <= now()):
        reason = kind.wording.missing_archive(run)
        if kind.kept_archives:
            reason += f" A {kind.name} keeps at most its last {kind.kept_archives} archives."
        raise Refused(reason)
    return run, record
