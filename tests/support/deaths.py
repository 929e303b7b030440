"""A worker in this process that dies around a commit, and leaves what a killed one would."""

from contextlib import ExitStack, contextmanager, suppress
from unittest import mock

from besom.core.archive.record import Record
from besom.core.archive.undo import Batch
from besom.core.runs.journal import Journal
from besom.core.workspace import worker

MOMENTS = ("before the commit", "after the commit", "after counting", "after recording")


class _Killed(BaseException):
    """No handler of the product logs it or ends the run for it."""


class Death:
    """Kills the worker when it reaches a moment for the nth time."""

    def __init__(self, moment, commit):
        self.moment = moment
        self.commit = commit
        self.has_happened = False
        self._times_reached = 0

    @contextmanager
    def awaiting(self, *, undo):
        """The worker that runs in this block is a purge's, or with `undo` an undo's."""
        owner, name = {
            "before the commit": (Record, "announce") if undo else (Journal, "before_commit"),
            "after the commit": (Journal, "after_commit"),
            "after counting": (Journal, "after_commit"),
            "after recording": (Record, "confirm") if undo else (Batch, "mark"),
        }[self.moment]
        step, discard, work = getattr(owner, name), Batch.discard, worker.work

        def step_or_die(*arguments):
            self._times_reached += 1
            is_due = self._times_reached == self.commit
            if not (is_due and self.moment == "after the commit"):
                step(*arguments)
            if is_due:
                self.has_happened = True
                raise _Killed

        def discard_while_alive(batch):
            if not self.has_happened:
                discard(batch)

        def work_until_killed(*arguments, **options):
            with suppress(_Killed):
                work(*arguments, **options)

        with ExitStack() as patches:
            patches.enter_context(mock.patch.object(owner, name, step_or_die))
            patches.enter_context(mock.patch.object(Batch, "discard", discard_while_alive))
            patches.enter_context(mock.patch.object(worker, "work", work_until_killed))
            yield
