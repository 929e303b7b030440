"""One connection to a SQL target, with the parts that do the work on it.

The classes in this package implement standard SQL. Each engine's package subclasses them, and
overrides what the engine does differently.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from ...model.definitions.address import Address
from ...model.definitions.target import Target
from ...model.errors import BesomError, Refused
from ...model.schema import Entity
from ...model.trust import ReachedDatabase
from ...model.units import now
from .building import TableBuilder
from .catalog import Catalog
from .change_counter import ChangeCounter
from .connection import Connection
from .conversion import Conversion
from .dialect import Dialect
from .large_objects import LargeObjects
from .paging import Paging
from .rights import Rights
from .scratch import Scratch
from .sequences import Sequences
from .sql import TRUE, Sql, number
from .statements import Statements
from .transfer import Transfer
from .zones import ServerZone


class Database(Connection):
    """A connection that knows which database it reaches, and that holds one part for each job."""

    catalog: Catalog
    dialect: Dialect
    statements: Statements
    rights: Rights
    paging: Paging
    scratch: Scratch
    transfer: Transfer
    conversion: Conversion
    builder: TableBuilder
    changes: ChangeCounter
    zone: ServerZone
    large_objects: LargeObjects
    sequences: Sequences
    version: str
    """The engine's name and version, for people to read."""
    name: str
    """The database's name as its server knows it, or the real path of its file."""
    instance: str
    """Two connections have the same instance exactly if a table means the same rows in both."""

    def __init__(self, target: Target, address: Address) -> None:
        super().__init__(target, address)
        self.uses_index_lookups = False
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    @abstractmethod
    def _start(self) -> None:
        """Pin the connection's settings, and set the attributes that the class declares."""

    # Which database this is

    @property
    @abstractmethod
    def server(self) -> str:
        """The server's identity, which outlasts a restart, in words. A file has no server."""

    @property
    @abstractmethod
    def identity(self) -> str:
        """A value that stands for this exact database, under any URL and after a restart.

        Whatever is recorded about a database's rows belongs to this value. It is stored, so its
        form must not change. As far as the engine can tell, it stays when the database is renamed,
        and another database that takes the name has another one.
        """

    def identity_of(self, entity: Entity) -> str:
        """Return the `identity` of the database that holds the entity."""
        return self.identity

    def as_reached(self) -> ReachedDatabase:
        """Return what a target remembers of this database."""
        return ReachedDatabase(
            server=self.server,
            database=self.name,
            version=self.version,
            instance=self.instance,
            since=now(),
        )

    def may_be_at(self, address: Address) -> bool:
        """Return False if the address is certain to reach another database."""
        return address.driver == self.target.address.driver

    def default_schema_at(self, address: Address) -> str:
        """Guess the default schema of another address of this database, without connecting."""
        return self.catalog.default_schema

    def clock(self) -> datetime | None:
        """Return the server's own time, or None if the engine has no server."""
        return None

    def lag_behind(self, primary: "Database") -> float:
        """Return how many seconds this replica is behind, or infinity while it does not replicate.

        Raise `Refused` if this database is no replica.
        """
        raise Refused("It is not a replica.")

    # Commits in doubt

    def transaction_token(self) -> str | None:
        """Return a name of the open transaction for `has_committed`, if the engine has one."""
        return None

    def has_committed(self, token: str) -> bool | None:
        """Tell whether another connection's transaction was committed, or None if that is unknown.

        Raise `Contention` if the transaction does not end within the target's `lock_timeout`.
        """
        return None

    # Counting and locking rows

    def count(self, entity: Entity, condition: Sql = TRUE, most: int | None = None) -> int:
        """Count the rows that meet the condition, and stop at `most` if that is given."""
        source = self.dialect.rows_where(entity, condition)
        if most is not None:
            source = f"(SELECT 1 AS one FROM {source} LIMIT {number(most)}) AS besom_some"
        return self.value(f"SELECT count(*) FROM {source}")

    def count_each(
        self, entity: Entity, conditions: Sequence[Sql], among: Sql = TRUE, also: Sql | None = None
    ) -> list[Any]:
        """Count the rows for each condition, in one pass over the rows that meet `among`.

        `also` is one more aggregate for that pass. Its value follows the counts.
        """
        counts: Sql = ", ".join(
            "count(*)" if condition == TRUE else f"count(CASE WHEN {condition} THEN 1 END)"
            for condition in conditions
        )
        if also:
            counts += f", {also}"
        source = self.dialect.rows_where(entity, among)
        return list(self.rows(f"SELECT {counts} FROM {source}")[0])

    def exists(self, entity: Entity, condition: Sql = TRUE) -> bool:
        """Tell whether any row meets the condition."""
        source = self.dialect.rows_where(entity, condition)
        return bool(self.rows(f"SELECT 1 FROM {source} LIMIT 1"))

    def lock(self, entity: Entity, condition: Sql) -> int:
        """Lock the rows that meet the condition until the transaction ends. Return their number."""
        source = self.dialect.rows_where(entity, condition)
        locking = f"SELECT 1 AS one FROM {source}{self.dialect.for_update}"
        return self.value(f"SELECT count(*) FROM ({locking}) AS besom_locked")

    # Session settings

    def shorten_lock_timeout(self) -> None:
        """From now on give up on a lock soon, so that the locks already taken are not held long."""

    @contextmanager
    def index_lookups(self, enabled: bool) -> Iterator[None]:
        """Have rows looked up by their keys, even where stale or skewed statistics favour a scan.

        Code that writes a condition reads the current state from `uses_index_lookups`. The previous
        state is restored at the end of the block, however the block ends.
        """
        previous = self.uses_index_lookups
        try:
            self._set_index_lookups(enabled)
            yield
        except BaseException:
            # A lost connection has no settings, and a failed transaction's rollback restores them.
            with suppress(BesomError):
                self._set_index_lookups(previous)
            raise
        self._set_index_lookups(previous)

    def _set_index_lookups(self, enabled: bool) -> None:
        """Record the state. An engine whose planner has a setting for it also changes that."""
        self.uses_index_lookups = enabled
