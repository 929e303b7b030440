"""The scheduler, and holding schedules."""

import os
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from ..model.errors import BesomError, Refused
from ..model.run import Run
from ..runs import local, scheduler, tidying
from ..runs.recovery import recover
from .service import Service, stored_process

_TICK = 1.0
_HEARTBEAT = 10.0
_TIDY = 60.0
_BETWEEN_CALLS = timedelta(minutes=65)
"""For how long a call from cron counts as a living scheduler."""


class ScheduleService(Service):
    def pause(self, job: str, paused: bool = True) -> str:
        """A paused task is left out of its process's scheduled runs. Returns the job's exact name."""
        name, _, task = job.partition("/")
        with self._writing() as store:
            stored = stored_process(store, name)
            if stored.active is None or (paused and stored.active.schedule is None):
                raise Refused(f"{stored.name} has no active schedule.")
            task = task and stored.active.task(task).name
            store.put_paused(stored.name, task or None, paused)
            return f"{stored.name}/{task}" if task else stored.name

    def once(self) -> list[Run]:
        """Start what is due now."""
        scheduler.announce(self._folder, "once", _BETWEEN_CALLS)
        recover(self._folder)
        started = scheduler.start_due(self._folder)
        tidying.tidy(self._folder)
        return started

    def serve(self, stopping: threading.Event, tell: Callable[[Run | BesomError], None]) -> None:
        """Until `stopping` is set. `tell` is given each run as it starts and as it ends, and what went wrong."""
        from .history import HistoryService

        name, watched = f"{local.HOST}:{os.getpid()}", set[int]()
        announced = tidied = -float("inf")
        tidier: threading.Thread | None = None
        while not stopping.is_set():
            try:
                if time.monotonic() - announced > _HEARTBEAT:
                    scheduler.announce(self._folder, name, timedelta(seconds=3 * _HEARTBEAT))
                    announced = time.monotonic()
                for run in HistoryService(self._folder).several(watched):
                    if not run.status.active:
                        watched.remove(run.id)
                        tell(run)
                for run in scheduler.start_due(self._folder):
                    watched.add(run.id)
                    tell(run)
                if time.monotonic() - tidied > _TIDY and not (tidier and tidier.is_alive()):
                    # It may wait for the network, and schedules must not.
                    (tidier := threading.Thread(target=self._tidy, args=[tell], daemon=True)).start()
                    tidied = time.monotonic()
            except BesomError as error:
                tell(error)
                stopping.wait(5 * _TICK)
            stopping.wait(_TICK)
        scheduler.announce(self._folder, name, timedelta(0))

    def _tidy(self, tell: Callable[[BesomError], None]) -> None:
        try:
            tidying.tidy(self._folder)
        except BesomError as error:
            tell(error)
