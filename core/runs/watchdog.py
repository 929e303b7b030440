"""The watchdog is the thread that runs beside a worker's work."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..model.cancellation import Cancellation
from ..model.errors import BesomError
from ..store.runs import Runs
from ..store.store import StoreError
from .journal import Journal
from .workspace_directory import WorkspaceDirectory

_TICK_SECONDS = 0.2
_HEARTBEAT_SECONDS = 5.0


class Watchdog:
    """A watchdog sends heartbeats, stores the progress of the work, and breaks it off when asked.

    That takes a thread of its own, because the work may be inside one statement for a long time.
    """

    def __init__(
        self, directory: WorkspaceDirectory, parent_task_id: str, stopping: threading.Event
    ) -> None:
        self.journal: Journal | None = None
        """The journal of the run that is under way, if one is."""
        self._store = directory.store
        self._parent_task_id = parent_task_id
        self._stopping = stopping
        self._cancellation = Cancellation()

    def new_cancellation(self) -> Cancellation:
        """Return the cancellation through which the next piece of work will be broken off."""
        self._cancellation = Cancellation()
        return self._cancellation

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep the thread running for the length of the block."""
        done = threading.Event()
        threading.Thread(target=self._watch, args=[done], daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _watch(self, done: threading.Event) -> None:
        last_heartbeat = time.monotonic()
        while not done.wait(_TICK_SECONDS):
            # The main thread replaces both of these when it goes on to the next run.
            journal = self.journal
            cancellation = self._cancellation
            try:
                if time.monotonic() - last_heartbeat > _HEARTBEAT_SECONDS:
                    with self._store.writing() as connection:
                        Runs(connection).record_heartbeat(self._parent_task_id)
                    last_heartbeat = time.monotonic()
                if journal:
                    journal.flush()
                must_stop = self._stop_requested(journal)
            except StoreError:
                continue  # The work finds out at its next checkpoint, before it commits.
            except BesomError:
                must_stop = True  # The run has been taken from this worker.
            if must_stop:
                cancellation.request()

    def _stop_requested(self, journal: Journal | None) -> bool:
        """Return whether the whole worker, or the run that is under way, was asked to stop."""
        with self._store.reading() as connection:
            if self._stopping.is_set():
                return True
            return journal is not None and Runs(connection).stop_requested(journal.run_id)
