"""The scheduler, and holding schedules."""

import os
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from ..model.errors import BesomError, Refused
from ..model.results.run import Run
from ..runs import local, presence, scheduler, tidying
from ..runs.recovery import recover
from .service import OWNER, RUN, Service, find_process, needs

_TICK = 1.0
_TIDY = 60.0
_BETWEEN_CALLS = timedelta(minutes=65)
"""For how long a call from cron counts as a living scheduler."""


class ScheduleService(Service):
    @needs(RUN)
    def pause(self, job: str, paused: bool = True) -> str:
        """A paused task is left out of its process's scheduled runs. Returns the job's exact name."""
        name, _, task = job.partition("/")
        with self._writing() as store:
            stored = find_process(store, name)
            if stored.active is None or (paused and stored.active.schedule is None):
                raise Refused(f"{stored.name} has no active schedule.")
            task = task and stored.active.task(task).name
            job = f"{stored.name}/{task}" if task else stored.name
            if store.put_paused(stored.name, task or None, paused):
                self._audit(store, "paused" if paused else "resumed", job)
            return job

    @needs(*OWNER)
    def once(self) -> list[Run]:
        """Start what is due now, each process once. Where there is no room for all, it waits for that."""
        presence.announce(self._directory, "schedulers", "cron", _BETWEEN_CALLS)
        started: list[Run] = []
        with self._reading() as store:
            schedules = store.schedules()
            waiting = {name: schedules[name] for name in scheduler.due(store)}
        while waiting:
            started += (new := scheduler.start_due(self._directory, waiting))
            with self._reading() as store:
                due = store.schedules()
                waiting = {
                    name: at
                    for name, at in waiting.items()
                    if due.get(name) == at and not store.running(name)
                }
            time.sleep(0.1 * bool(waiting and not new))
        self._tidy()
        return started

    @needs(*OWNER)
    def serve(self, stopping: threading.Event, tell: Callable[[Run | BesomError], None]) -> None:
        """Until `stopping` is set. `tell` is given each run as it starts and as it ends, and what went wrong."""
        from .history import HistoryService

        name, watched = f"{local.HOST}:{os.getpid()}", set[int]()
        announced = tidied = -float("inf")
        tidier: threading.Thread | None = None
        while not stopping.is_set():
            started: list[Run] = []
            try:
                if time.monotonic() - announced > presence.EVERY:
                    presence.announce(self._directory, "schedulers", name)
                    announced = time.monotonic()
                for run in HistoryService(self._directory).several(watched):
                    if not run.status.active:
                        watched.remove(run.id)
                        tell(run)
                for run in (started := scheduler.start_due(self._directory)):
                    watched.add(run.id)
                    tell(run)
                if time.monotonic() - tidied > _TIDY and not (tidier and tidier.is_alive()):
                    # It may wait for the network, and schedules must not.
                    (
                        tidier := threading.Thread(
                            target=self._tidy_beside, args=[tell], daemon=True
                        )
                    ).start()
                    tidied = time.monotonic()
            except BesomError as error:
                tell(error)
                stopping.wait(5 * _TICK)
            stopping.wait(0 if started else _TICK)
        presence.announce(self._directory, "schedulers", name, timedelta(0))

    def _tidy(self) -> None:
        recover(self._directory)
        scheduler.bring_forward(self._directory)
        tidying.tidy(self._directory)

    def _tidy_beside(self, tell: Callable[[BesomError], None]) -> None:
        try:
            self._tidy()
        except BesomError as error:
            tell(error)
