"""What the store knows of undo archives, and of what runs have left to clear up."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from .records import ArchiveRecord, read_records
from .tables import archives, leftovers, runs


@dataclass(frozen=True)
class Archives:
    connection: sa.Connection

    def add(self, run_id: int, name: str, expires_at: datetime) -> None:
        self.connection.execute(
            archives.insert().values(run_id=run_id, name=name, expires_at=expires_at)
        )
        self._put_leftovers(run_id, self.temporary_indexes(run_id) or [])

    def get(self, run_id: int) -> ArchiveRecord | None:
        return next(iter(self._records(archives.c.run_id == run_id)), None)

    def after(self, run_id: int) -> list[ArchiveRecord]:
        return self._records(archives.c.run_id > run_id)

    def keep_until(self, run_id: int, expires_at: datetime) -> None:
        self.connection.execute(
            archives.update().where(archives.c.run_id == run_id).values(expires_at=expires_at)
        )

    def expired(self, instant: datetime) -> list[ArchiveRecord]:
        return self._records(archives.c.expires_at <= instant)

    def _records(self, condition: sa.ColumnElement[bool]) -> list[ArchiveRecord]:
        return read_records(self.connection, ArchiveRecord, archives, condition)

    def remove(self, run_id: int) -> None:
        self.connection.execute(archives.delete().where(archives.c.run_id == run_id))

    def temporary_indexes(self, run_id: int) -> list[dict[str, str]] | None:
        """The run's temporary indexes. None once it has been cleared up after."""
        return self.connection.scalar(
            sa.select(leftovers.c.indexes).where(leftovers.c.run_id == run_id)
        )

    def add_temporary_index(self, run_id: int, index: dict[str, str]) -> None:
        """Record an index that the run is about to create, so that it is dropped in any case."""
        self._put_leftovers(run_id, [*(self.temporary_indexes(run_id) or []), index])

    def mark_cleared_up(self, run_id: int) -> None:
        """Record that the run has no pending batches and no temporary indexes any more."""
        self.connection.execute(leftovers.delete().where(leftovers.c.run_id == run_id))

    def _put_leftovers(self, run_id: int, indexes: list[dict[str, str]]) -> None:
        self.connection.execute(leftovers.delete().where(leftovers.c.run_id == run_id))
        self.connection.execute(leftovers.insert().values(run_id=run_id, indexes=indexes))

    def runs_to_clear_up(self, of_task: int | None = None) -> list[int]:
        """Runs that have ended, and still have to be cleared up after."""
        ids = self.connection.scalars(sa.select(leftovers.c.run_id)).all()
        query = (
            sa.select(runs.c.id, runs.c.of_task, runs.c.holds_task)
            .where(runs.c.id.in_(ids))
            .order_by(runs.c.id)
        )
        return [
            run.id
            for run in self.connection.execute(query)
            if run.holds_task is None and of_task in (None, run.of_task)
        ]
