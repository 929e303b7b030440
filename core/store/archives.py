"""This module records undo archives, and what runs may have left behind to be cleared up."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from .records import ArchiveRecord, read_records
from .tables import archives, leftovers, runs


@dataclass(frozen=True)
class Archives:
    """The store's list of undo archives. Their rows are in files, which this class never opens.

    An undo, and a run that creates an archive or a temporary index, gets a row in `leftovers`.
    That row stays until the run has been cleared up after, so it outlives a crash.
    """

    connection: sa.Connection

    def add(self, run_id: int, name: str, expires_at: datetime) -> None:
        """Record a run's new archive, and that the run will have to be cleared up after."""
        self.connection.execute(
            archives.insert().values(run_id=run_id, name=name, expires_at=expires_at)
        )
        self.expect_leftovers(run_id)

    def get(self, run_id: int) -> ArchiveRecord | None:
        """Return the run's archive, or None if it has none."""
        return next(iter(self._records(archives.c.run_id == run_id)), None)

    def after(self, run_id: int) -> list[ArchiveRecord]:
        """Return the archives of all runs that were queued after this one."""
        return self._records(archives.c.run_id > run_id)

    def expired(self, instant: datetime) -> list[ArchiveRecord]:
        """Return the archives whose time is up at that instant."""
        return self._records(archives.c.expires_at <= instant)

    def _records(self, condition: sa.ColumnElement[bool]) -> list[ArchiveRecord]:
        return read_records(self.connection, ArchiveRecord, archives, condition)

    def keep_until(self, run_id: int, expires_at: datetime) -> None:
        """Set when the run's archive expires, if it has one."""
        self.connection.execute(
            archives.update().where(archives.c.run_id == run_id).values(expires_at=expires_at)
        )

    def expire_all_but_last(self, of_task: int, count: int, instant: datetime) -> None:
        """Let all of a task's archives expire at that instant, except for the last `count`."""
        older = self.connection.scalars(
            sa.select(archives.c.run_id)
            .join(runs, runs.c.id == archives.c.run_id)
            .where(runs.c.of_task == of_task)
            .order_by(archives.c.run_id.desc())
        ).all()[count:]
        for run_id in older:
            self.keep_until(run_id, instant)

    def remove(self, run_id: int) -> None:
        """Forget the run's archive. The caller erases its files."""
        self.connection.execute(archives.delete().where(archives.c.run_id == run_id))

    # What runs have left behind

    def temporary_indexes(self, run_id: int) -> list[dict[str, str]] | None:
        """Return the run's temporary indexes, or None if nothing at all is left to clear up."""
        return self.connection.scalar(
            sa.select(leftovers.c.indexes).where(leftovers.c.run_id == run_id)
        )

    def expect_leftovers(self, run_id: int) -> None:
        """Record that the run will have to be cleared up after."""
        self._put_leftovers(run_id, self.temporary_indexes(run_id) or [])

    def add_temporary_index(self, run_id: int, index: dict[str, str]) -> None:
        """Record an index that the run is about to create, so that it is dropped in any case."""
        indexes = self.temporary_indexes(run_id) or []
        self._put_leftovers(run_id, [*indexes, index])

    def mark_cleared_up(self, run_id: int) -> None:
        """Record that the run has no pending batches and no temporary indexes any more."""
        self.connection.execute(leftovers.delete().where(leftovers.c.run_id == run_id))

    def _put_leftovers(self, run_id: int, indexes: list[dict[str, str]]) -> None:
        self.connection.execute(leftovers.delete().where(leftovers.c.run_id == run_id))
        self.connection.execute(leftovers.insert().values(run_id=run_id, indexes=indexes))

    def runs_to_clear_up(self, of_task: int | None = None) -> list[int]:
        """Return the ended runs, of one task or of all, that still have to be cleared up after."""
        run_ids = self.connection.scalars(sa.select(leftovers.c.run_id)).all()
        query = (
            sa.select(runs.c.id, runs.c.of_task, runs.c.holds_task)
            .where(runs.c.id.in_(run_ids))
            .order_by(runs.c.id)
        )
        return [
            run.id
            for run in self.connection.execute(query)
            if run.holds_task is None and of_task in (None, run.of_task)
        ]
