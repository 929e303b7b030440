"""One connection to a SQL target. What is standard SQL is here; each driver overrides what is not."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime

from ...model.definitions.address import Address
from ...model.definitions.target import Target
from ...model.errors import BesomError, Refused
from ...model.schema import Entity
from .building import TableBuilder
from .catalog import Catalog
from .connection import Connection
from .conversion import Conversion
from .dialect import Dialect
from .paging import Paging
from .rights import Rights
from .scratch import Scratch
from .sql import TRUE, Sql
from .statements import Statements
from .transfer import Transfer


class Database(Connection):
    catalog: Catalog
    dialect: Dialect
    statements: Statements
    rights: Rights
    paging: Paging
    scratch: Scratch
    transfer: Transfer
    conversion: Conversion
    builder: TableBuilder
    version: str
    instance: str
    """Equal for two connections if, and only if, a schema and table mean the same rows in both."""

    uses_index_lookups = False

    def __init__(self, target: Target, address: Address) -> None:
        super().__init__(target, address)
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    @abstractmethod
    def _start(self) -> None:
        """Pin the connection's settings, and set the attributes that are declared above."""

    @property
    def identity(self) -> str:
        """As `instance`, but it outlasts a restart."""
        return self.instance

    def clock(self) -> datetime | None:
        """A server's own time."""
        return None

    def may_be_at(self, address: Address) -> bool:
        """False where another address is certain to reach another database."""
        return address.driver == self.target.address.driver

    def default_schema_at(self, address: Address) -> str:
        return self.catalog.default_schema

    def count(self, entity: Entity, condition: Sql = TRUE, most: int | None = None) -> int:
        rows = self.dialect.rows_where(entity, condition)
        rows = rows if most is None else f"(SELECT 1 AS one FROM {rows} LIMIT {most}) AS besom_some"
        return self.value(f"SELECT count(*) FROM {rows}")

    def count_each(self, entity: Entity, conditions: Sequence[Sql], among: Sql = TRUE) -> list[int]:
        """In one pass."""
        counts = (
            "count(*)" if each == TRUE else f"count(CASE WHEN {each} THEN 1 END)"
            for each in conditions
        )
        return list(
            self.rows(f"SELECT {', '.join(counts)} FROM {self.dialect.rows_where(entity, among)}")[
                0
            ]
        )

    def lock(self, entity: Entity, condition: Sql) -> int:
        rows = f"SELECT 1 AS one FROM {self.dialect.rows_where(entity, condition)}{self.dialect.for_update}"
        return self.value(f"SELECT count(*) FROM ({rows}) AS besom_locked")

    def exists(self, entity: Entity, condition: Sql = TRUE) -> bool:
        return bool(
            self.rows(f"SELECT 1 FROM {self.dialect.rows_where(entity, condition)} LIMIT 1")
        )

    def wait_briefly(self) -> None:
        """From now on give up on a lock soon, so that the locks already held are not held for long."""

    @contextmanager
    def index_lookups(self, enabled: bool) -> Iterator[None]:
        """Have rows looked up by their keys, even where stale or skewed statistics favour a scan.

        The previous state is restored at the end of the block, however the block ends.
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
        self.uses_index_lookups = enabled

    def lag_behind(self, primary: "Database") -> float:
        """Seconds by which this replica is behind; infinite while it does not replicate."""
        raise Refused("It is not a replica.")
