"""This service puts back what a run removed, and erases the archives that allow that."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..model.base import validate
from ..model.cancellation import Cancellation
from ..model.definitions.process import Runnable
from ..model.errors import BesomError, Refused
from ..model.results.run import Plan, Run, Tally
from ..model.undo import UndoChoices
from ..model.units import now
from ..runs import local, planner, task_state, tidying
from ..runs.recovery import recover
from ..runs.starting import follow_up_run, start
from ..store.definitions import DefinitionStore
from ..store.forgetting import Forgetting
from ..store.records import RunRecord
from ..store.request import RunAbout, RunRequest
from ..store.runs import Runs
from ..store.starts import runs_of_start
from ..tasks.registry import kind_named
from .service import RUN, Service, needs

_ONLY_COUNTED = (
    "Its rows are counted but not tried, since the undos before it change what it will meet."
)


class UndoService(Service):
    """In these methods, `into` names the target to use if the run's own is gone or has moved.

    `where` is a filter on the archived rows of the run's first table. Each item of `fill` gives a
    value for a new column, as ENTITY.COLUMN=VALUE. With `trust_ids`, rows come back even if the
    id of their parent seems to belong to another row now.
    """

    @needs(RUN)
    def plan(
        self,
        run_id: int,
        into: str | None = None,
        cancellation: Cancellation | None = None,
        *,
        where: str | None = None,
        fill: Sequence[str] = (),
        trust_ids: bool = False,
    ) -> Plan:
        """Return what undoing a run would put back."""
        choices = validate(UndoChoices, {"where": where, "fill": fill, "trust_ids": trust_ids})
        recover(self._directory)
        return self._plan(run_id, into, choices, cancellation)

    def _plan(
        self,
        run_id: int,
        into: str | None,
        choices: UndoChoices,
        cancellation: Cancellation | None,
        *,
        only_counts: bool = False,
    ) -> Plan:
        with self._reading() as store:
            _require_undoable(store, run_id)
        # The undo starts with this too. A batch that was rolled back must not be counted as back.
        with suppress(BesomError):  # The plan then says what is wrong with the target.
            tidying.clear_up_after(self._directory, run_id)
        with self._reading() as store:
            run, record = _require_undoable(store, run_id)
            task = validate(Runnable, store.snapshot(record.snapshot_id))
            state = task_state.state_for_plan(self._directory, store, record.of_task, "")
            undoing = task_state.load_undo_request(self._directory, store, run_id, into, choices)
            state = replace(state, undoing=replace(undoing, only_counts=only_counts))
            connections = self._directory.connections_to(
                store.targets(record.request.targets), cancellation
            )
        log = planner.check_in_turn([(task, state)], connections, preview=True)[task.name]
        return planner.as_plan(run.task, task, log, connections).replace(
            kind="undo", file=None, undo=None, undoes=run_id, guard_off=False
        )

    @needs(RUN)
    def start(
        self,
        run_id: int,
        into: str | None = None,
        *,
        where: str | None = None,
        fill: Sequence[str] = (),
        trust_ids: bool = False,
    ) -> list[Run]:
        """Start the undo of a run, and return the new run."""
        choices = validate(UndoChoices, {"where": where, "fill": fill, "trust_ids": trust_ids})

        def queue(store: DefinitionStore, parent_task_id: str) -> list[int]:
            _, record = _require_undoable(store, run_id)
            run = follow_up_run(
                store,
                record,
                parent_task_id,
                kind="undo",
                request=RunRequest(into=into, choices=choices),
                about=RunAbout(undoes=run_id, filter=where),
            )
            return [Runs(store.connection).queue(run)]

        return start(self._directory, queue)

    @needs(RUN)
    def plan_process(
        self,
        run_id: int,
        into: str | None = None,
        cancellation: Cancellation | None = None,
        *,
        trust_ids: bool = False,
    ) -> list[Plan]:
        """Return the plans for undoing all runs that were started with this one, the last first."""
        choices = UndoChoices(trust_ids=trust_ids)
        recover(self._directory)
        with self._reading() as store:
            runs, warnings = _runs_to_undo(store, run_id, into)
        plans: list[Plan] = []
        for run in runs:
            plan = self._plan(run.id, into, choices, cancellation)
            if plans and (plan.errors or plan.total("skipped")):
                # What stands in its way may be gone by the time that its turn comes.
                plan = self._plan(run.id, into, choices, cancellation, only_counts=True)
                plan = plan.replace(warnings=(*plan.warnings, _ONLY_COUNTED))
            plans.append(plan)
        plans[0] = plans[0].replace(warnings=(*warnings, *plans[0].warnings))
        return plans

    @needs(RUN)
    def start_process(
        self, run_id: int, into: str | None = None, *, trust_ids: bool = False
    ) -> list[Run]:
        """Start the undos that `plan_process` plans. Each needs the one before it to succeed."""

        def queue(store: DefinitionStore, parent_task_id: str) -> list[int]:
            runs = Runs(store.connection)
            undone, warnings = _runs_to_undo(store, run_id, into)
            queued: dict[str, int] = {}
            for turn, run in enumerate(undone):
                request = RunRequest(
                    into=into,
                    choices=UndoChoices(trust_ids=trust_ids),
                    turn=turn,
                    waits_for=dict(list(queued.items())[-1:]),
                    warnings=() if queued else tuple(warnings),
                )
                undo = follow_up_run(
                    store,
                    runs.record(run.id),
                    parent_task_id,
                    kind="undo",
                    request=request,
                    about=RunAbout(undoes=run.id),
                )
                queued[f"the undo of run {run.id}"] = runs.queue(undo)
            return list(queued.values())

        return start(self._directory, queue)

    @needs(RUN)
    def forget(self, run_id: int) -> bool:
        """Erase a run's archive, and the values that the store has of it and of its undos.

        Return whether there was anything to erase. The counts stay.
        """
        recover(self._directory)
        with self._reading() as store:
            had_archive = Runs(store.connection).get(run_id).undo_until is not None
            Forgetting(store.connection).runs_of(run_id)  # It refuses before anything is erased.
        if not tidying.erase_archive(self._directory, run_id):
            raise Refused(
                f"Run {run_id}, or an undo of it, is still running. Wait for it, or stop it."
            )
        with self._writing() as store:
            runs = Runs(store.connection)
            forgetting = Forgetting(store.connection)
            records = forgetting.runs_of(run_id)
            erased = forgetting.erase(records) or had_archive
            if erased:
                detail = f"the archive and values of run {run_id}"
                self._audit(store, "erased", runs.get(run_id).task, detail)
            busy_workers = {active.parent_task_id for active in runs.active_records()}
        # A worker that crashed after its runs had ended has left its output in its lock file.
        for parent_task_id in {record.parent_task_id for record in records} - busy_workers:
            local.release(self._directory, parent_task_id)
        if not self._directory.store.erase_old_content():
            raise Refused(
                f"Run {run_id} is forgotten, but the store's free space may still hold its values:"
                " the store was busy, or its disk is full."
                f" Finish it with: besom forget {run_id}"
            )
        return erased

    @needs(RUN)
    def with_same_filter(self, run_id: int) -> list[int]:
        """Return the one-off runs that will still show this run's filter once it is forgotten."""
        recover(self._directory)
        with self._reading() as store:
            Runs(store.connection).get(run_id)  # It refuses an id that no run has.
            return Forgetting(store.connection).with_same_filter(run_id)


def _runs_to_undo(
    store: DefinitionStore, run_id: int, into: str | None
) -> tuple[list[Run], list[str]]:
    """Return the runs of one start that have an archive, the last first, and any warnings.

    Refuse them all if one has removed rows that cannot come back, since the others may need those.
    """
    runs = Runs(store.connection)
    named = runs.get(run_id)
    if not kind_named(named.kind).can_be_undone:
        raise Refused(kind_named(named.kind).wording.undo_refusal(named))
    records = runs_of_start(store.connection, run_id)
    last_first = [runs.get(record.id) for record in reversed(records)]
    archived = [run for run in last_first if run.undo_until]
    warnings: list[str] = []
    for run in last_first:
        if run.status.active:
            _require_undoable(store, run.id)
        elif run.undo_until or run.removed:
            try:
                _require_undoable(store, run.id)
            except Refused as error:
                others = [str(other.id) for other in archived if other.id != run.id]
                advice = f" Undo the others one by one: run {', then '.join(others)}."
                raise Refused(f"{error}{advice if others else ''}") from None
        elif run.total("written"):
            warnings.append(f"What run {run.id} ({run.task}) wrote stays, as it has no archive.")
    if not archived:
        raise Refused(f"None of the runs that were started with run {run_id} has an undo archive.")
    if len({run.task for run in archived}) < len(archived):  # A task has one run at a time.
        order = ", then ".join(str(run.id) for run in archived)
        raise Refused(f"One task has several of these runs. Undo them one by one: run {order}.")
    targets = {tally.target for run in archived for tally in run.entities if _has_changed(tally)}
    if into and len(targets) > 1:
        raise Refused("The runs changed several targets, so one cannot stand in for them.")
    return archived, warnings


def _has_changed(tally: Tally) -> bool:
    return any((tally.deleted, tally.unlinked, tally.deactivated, tally.written))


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
    if run.forgotten_at:  # The definition of a one-off run is gone too.
        raise Refused(kind.wording.missing_archive(run))
    if not validate(Runnable, store.snapshot(record.snapshot_id)).retention:
        raise Refused(f"Run {run_id} kept no undo archive: its task had none, or 'undo: none'.")
    changed_rows = run.removed or kind.wording.undoable_rows(run)
    if changed_rows and (run.undo_until is None or run.undo_until <= now()):
        reason = kind.wording.missing_archive(run)
        if kind.kept_archives:
            reason += f" A {kind.name} keeps at most its last {kind.kept_archives} archives."
        raise Refused(reason)
    return run, record
