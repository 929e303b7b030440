"""This service runs the scheduler, and pauses and resumes schedules."""

import math
import os
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from ..model.errors import BesomError, Refused
from ..model.results.run import Run
from ..runs import local, presence, scheduler, tidying
from ..runs.recovery import recover
from .history import HistoryService
from .service import OWNER, RUN, Service, find_process, needs

_TICK_SECONDS = 1.0
_WAIT_AFTER_ERROR_SECONDS = 5.0
_WAIT_FOR_ROOM_SECONDS = 0.1
_TIDY_EVERY_SECONDS = 60.0
_CRON_COUNTS_AS_ALIVE = timedelta(minutes=65)
"""A call from cron counts as a living scheduler for this long."""


class ScheduleService(Service):
    """Only the owner of the workspace may run the scheduler. Guests may pause and resume."""

    @needs(RUN)
    def set_paused(self, job: str, paused: bool = True) -> str:
        """Pause or resume a process or one task, and return the job's exact name.

        A paused task is left out of the scheduled runs of its process.
        """
        name, _, task = job.partition("/")
        with self._writing() as store:
            stored = find_process(store, name)
            if stored.active is None or (paused and stored.active.schedule is None):
                raise Refused(f"{stored.name} has no active schedule.")
            job = stored.name
            if task:
                task = stored.active.task(task).name
                job += f"/{task}"
            if store.put_paused(stored.name, task or None, paused):
                self._audit(store, "paused" if paused else "resumed", job)
            return job

    @needs(*OWNER)
    def start_due(self) -> list[Run]:
        """Start each process that is due now, once, and return the runs.

        If there is no room to start them all, this waits until there is.
        """
        presence.announce(self._directory, "schedulers", "cron", _CRON_COUNTS_AS_ALIVE)
        started: list[Run] = []
        with self._reading() as store:
            schedules = store.schedules()
            waiting = {name: schedules[name] for name in scheduler.due_processes(store)}
        while waiting:
            new_runs = scheduler.start_due(self._directory, waiting)
            started += new_runs
            with self._reading() as store:
                schedules = store.schedules()
                # Starting a process moves its due time on.
                waiting = {
                    name: due_at
                    for name, due_at in waiting.items()
                    if schedules.get(name) == due_at and not store.running(name)
                }
            if waiting and not new_runs:
                time.sleep(_WAIT_FOR_ROOM_SECONDS)
        self._tidy()
        return started

    @needs(*OWNER)
    def serve(self, stopping: threading.Event, report: Callable[[Run | BesomError], None]) -> None:
        """Start processes as they fall due, until `stopping` is set.

        `report` is called with each run as it starts and as it ends, and with each error.
        """
        scheduler_name = f"{local.HOST}:{os.getpid()}"
        watched_ids: set[int] = set()
        announced_at = -math.inf
        tidied_at = -math.inf
        tidier: threading.Thread | None = None
        while not stopping.is_set():
            started: list[Run] = []
            try:
                if time.monotonic() - announced_at > presence.INTERVAL_SECONDS:
                    presence.announce(self._directory, "schedulers", scheduler_name)
                    announced_at = time.monotonic()
                for run in HistoryService(self._directory).get_many(watched_ids):
                    if not run.status.active:
                        watched_ids.remove(run.id)
                        report(run)
                started = scheduler.start_due(self._directory)
                for run in started:
                    watched_ids.add(run.id)
                    report(run)
                still_tidying = tidier is not None and tidier.is_alive()
                if time.monotonic() - tidied_at > _TIDY_EVERY_SECONDS and not still_tidying:
                    tidier = self._tidy_in_background(report)
                    tidied_at = time.monotonic()
            except BesomError as error:
                report(error)
                stopping.wait(_WAIT_AFTER_ERROR_SECONDS)
            if not started:
                stopping.wait(_TICK_SECONDS)
        presence.announce(self._directory, "schedulers", scheduler_name, timedelta(0))

    def _tidy(self) -> None:
        recover(self._directory)
        scheduler.correct_due_times(self._directory)
        tidying.tidy(self._directory)

    def _tidy_in_background(self, report: Callable[[BesomError], None]) -> threading.Thread:
        """Tidy in a thread, because tidying may wait for the network and schedules must not."""

        def tidy() -> None:
            try:
                self._tidy()
            except BesomError as error:
                report(error)

        thread = threading.Thread(target=tidy, daemon=True)
        thread.start()
        return thread
