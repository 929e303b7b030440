"""One connection to a SQL target. What is standard SQL is here; each driver overrides what is not."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar

from ...model.definitions.address import Address
from ...model.definitions.target import Target
from ...model.errors import BesomError, Contention, InDoubt, Refused, Rejected, TargetError
from ...model.schema import TIMES, Column, Entity, Kind, Link
from .dialect import Dialect, Field
from .sql import TRUE, Bindable, where

if TYPE_CHECKING:
    from .building import TableBuilder
    from .conversion import Conversion
    from .scratch import Scratch
    from .transfer import Transfer


LOCKED = "Another session holds a lock that Besom needs, for longer than the target's lock_timeout allows"
ORDERED: tuple[Kind, ...] = ("integer", "decimal", "text", "uuid", "binary", *TIMES)
"""Kinds whose values sort as they compare, and survive being read and bound again."""


class Database(Dialect):
    scratch: "Scratch"
    transfer: "Transfer"
    conversion: "Conversion"
    builder: "TableBuilder"
    version: str
    instance: str
    """Equal for two connections if, and only if, a schema and table mean the same rows in both."""

    seeking = False
    in_snapshot = False

    driver_error: ClassVar[type[Exception]]
    for_update: ClassVar[str] = " FOR UPDATE"
    beginning_snapshot: ClassVar[Sequence[str]] = ("BEGIN",)
    copies_from_snapshot: ClassVar[bool] = True
    """False where INSERT … SELECT locks and reads the latest rows, even in a snapshot."""
    checks_row_by_row: ClassVar[bool] = False
    """Whether links are checked after each row, and not after each statement."""
    hides_what_is_not_granted: ClassVar[bool] = False
    """Whether the catalog leaves out the columns and links that the account has no right on."""
    has_truncate: ClassVar[bool] = True
    always_checks_links: ClassVar[bool] = True
    one_writer: ClassVar[bool] = False
    """Whether a transaction that writes keeps all other writers out."""

    def __init__(self, target: Target, address: Address) -> None:
        self.target = target
        with self.translated():
            self.connection = self._connect(address)
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    # What a driver must supply

    @abstractmethod
    def _connect(self, address: Address) -> Any: ...

    @abstractmethod
    def _start(self) -> None:
        """Pin the connection's settings, and set the attributes that are declared above."""

    @abstractmethod
    def _parameters(self, statement: str) -> tuple[str, list[Any]]: ...

    @abstractmethod
    def _error(self, error: Any) -> TargetError: ...

    @abstractmethod
    def _beginning(self, exclusive: Sequence[Entity]) -> list[str]: ...

    @abstractmethod
    def cancel(self) -> None:
        """Break off the statement under way. Called from another thread."""

    @abstractmethod
    def check_writable(self) -> None: ...

    def truncating(
        self, entities: Sequence[Entity], empty_referrers: Sequence[Entity]
    ) -> list[str]:
        """For an engine that `has_truncate`."""
        raise NotImplementedError

    @abstractmethod
    def restarting_identity(self, entity: Entity) -> list[str]: ...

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

    # Statements

    @contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except self.driver_error as error:
            raise self._error(error) from error

    @contextmanager
    def cursor(self, statement: str, *options: Any) -> Iterator[Any]:
        text, values = self._parameters(f"/* besom */ {statement}")
        with self.translated():
            cursor = self.connection.cursor(*options)
            try:
                cursor.execute(text, values)
                yield cursor
            finally:
                cursor.close()

    def execute(self, statement: str) -> int:
        with self.cursor(statement) as cursor:
            return cursor.rowcount

    def rows(self, query: str) -> list[Any]:
        with self.cursor(query) as cursor:
            return list(cursor.fetchall())

    def value(self, query: str) -> Any:
        rows = self.rows(query)
        return rows[0][0] if rows else None

    def count(self, entity: Entity, condition: str = TRUE, most: int | None = None) -> int:
        rows = self.rows_where(entity, condition)
        rows = rows if most is None else f"(SELECT 1 AS one FROM {rows} LIMIT {most}) AS besom_some"
        return self.value(f"SELECT count(*) FROM {rows}")

    def count_each(self, entity: Entity, conditions: Sequence[str], among: str = TRUE) -> list[int]:
        """In one pass."""
        counts = (
            "count(*)" if each == TRUE else f"count(CASE WHEN {each} THEN 1 END)"
            for each in conditions
        )
        return list(
            self.rows(f"SELECT {', '.join(counts)} FROM {self.rows_where(entity, among)}")[0]
        )

    def lock(self, entity: Entity, condition: str) -> None:
        rows = f"SELECT 1 AS one FROM {self.rows_where(entity, condition)}{self.for_update}"
        self.value(f"SELECT count(*) FROM ({rows}) AS besom_locked")

    def exists(self, entity: Entity, condition: str = TRUE) -> bool:
        return bool(self.rows(f"SELECT 1 FROM {self.rows_where(entity, condition)} LIMIT 1"))

    @contextmanager
    def transaction(self, exclusive: Sequence[Entity] = ()) -> Iterator[None]:
        """While it lasts, nobody else writes the `exclusive` entities, or makes a row point to them."""
        with self._transaction(self._beginning(exclusive)):
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """All that is read in it comes from one instant."""
        with self._transaction(self.beginning_snapshot):
            self.in_snapshot = True
            try:
                yield
            finally:
                self.in_snapshot = False

    def scratch_transaction(self) -> AbstractContextManager[None]:
        """For temporary tables alone: it locks nothing of the target's."""
        return self._transaction(["BEGIN"])

    @contextmanager
    def _transaction(self, beginning: Sequence[str]) -> Iterator[None]:
        try:
            for statement in beginning:
                self.execute(statement)
            yield
            self._commit()
        except BaseException:
            with suppress(BesomError):  # A lost connection has rolled back by itself.
                self._roll_back()
            raise

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        self.execute("SAVEPOINT besom")
        try:
            yield
        except Rejected:
            self._checks_on()
            self.execute("ROLLBACK TO SAVEPOINT besom")
            self.execute("RELEASE SAVEPOINT besom")
            raise
        self.execute("RELEASE SAVEPOINT besom")

    def wait_briefly(self) -> None:
        """From now on give up on a lock soon, so that the locks already held are not held for long."""

    def seek(self, on: bool) -> None:
        """While on, rows are looked up by their keys even where stale or skewed statistics speak for a full scan."""
        self.seeking = on

    def _commit(self) -> None:
        try:
            self.execute("COMMIT")
        except TargetError as error:
            try:
                self.rows("SELECT 1")
            except TargetError:
                raise InDoubt(
                    f"The connection broke during the commit, which may or may not have happened: {error}"
                ) from error
            raise

    def _checks_on(self) -> None:
        """After a failure between statements that switch them off and on."""

    def _roll_back(self) -> None:
        self._checks_on()
        self.execute("ROLLBACK")

    def close(self) -> None:
        with suppress(self.driver_error):
            self.connection.close()

    # Paging

    def position(self, entity: Entity) -> list[Field]:
        """What a large table can be cut into ranges by: its key, else anything that the engine can seek to."""
        key = self.fields(entity, self.catalog.table(entity).key)
        return (
            key
            if key and all(column.kind in ORDERED for _, column in key)
            else self._address_of_rows(entity)
        )

    @abstractmethod
    def _address_of_rows(self, entity: Entity) -> list[Field]: ...

    def landmarks(
        self, entity: Entity, position: Sequence[Field]
    ) -> list[tuple[Bindable, ...]] | None:
        """Evenly spread positions, where sorting by position would be too slow to find them."""
        return None

    # Indexes and replicas

    def indexing(self, entity: Entity, columns: Sequence[str], name: str) -> dict[Entity, str]:
        """Statements that index the columns and lock out nobody, if the engine can; each under the index it makes."""
        statement = f"CREATE INDEX {self.quote(name)} ON {self.name(entity)} ({', '.join(map(self.quote, columns))})"
        return {replace(entity, name=name): statement}

    @abstractmethod
    def drop_index(self, index: Entity) -> None:
        """If it exists. `index` has the index's name, and its table's schema and table."""

    def lag_behind(self, primary: "Database") -> float:
        """Seconds by which this replica is behind; infinite while it does not replicate."""
        raise Refused("It is not a replica.")

    # Checks

    def check_readable(self, entity: Entity) -> None:
        try:
            self.rows(
                f"SELECT {'*' if self.hides_what_is_not_granted else '1'} FROM {self.source(entity)} LIMIT 0"
            )
        except Contention:
            raise
        except TargetError as error:
            raise TargetError(
                f"Besom has to read {entity.name}, which takes the SELECT right on all of it: {error}"
            ) from error

    def check_deletable(self, entity: Entity) -> None:
        """Have the database check rights and names, and delete nothing."""
        self.check_readable(entity)
        self.rows(f"EXPLAIN DELETE FROM {self.source(entity)}")

    def check_lockable(self, entity: Entity) -> None:
        """Raise if the account may not lock its rows."""

    def check_updatable(self, entity: Entity, values: Mapping[str, str]) -> None:
        self.rows(f"EXPLAIN {self.updating(entity, values, TRUE)}")

    def may_insert(self, entity: Entity) -> bool:
        return True

    def check_truncatable(self, entities: Sequence[Entity]) -> None:
        """Raise if a right is missing."""

    def truncation_obstacles(self, entities: Sequence[Entity]) -> list[Entity]:
        """Other entities whose links forbid a truncation, even while they are empty."""
        return []

    truncates_referrers: ClassVar[bool] = False
    """Whether such obstacles can be overcome by truncating them along."""

    # Deleting

    def deleting(self, conditions: Mapping[Entity, str], cycle: Sequence[Link] = ()) -> list[str]:
        """Statements that delete rows of one entity, or of several that point to each other through `cycle`."""
        return [
            f"DELETE FROM {self.rows_where(entity, condition)}"
            for entity, condition in conditions.items()
        ]

    def updating(
        self,
        entity: Entity,
        values: Mapping[str, str],
        condition: str,
        using: Entity | None = None,
        stamping: bool = False,
    ) -> str:
        """`values` and `condition` may name the columns of `using`. Only `stamping` lets a column update itself."""
        assignments = ", ".join(f"{self.quote(name)} = {value}" for name, value in values.items())
        joined = f" FROM {self.source(using)}" if using else ""
        return f"UPDATE {self.source(entity)} SET {assignments}{joined}{where(condition)}"

    def default_of(self, column: Column) -> str:
        return f"({column.default})" if column.default else "NULL"

    def nullable(self, link: Link) -> list[str]:
        """The link's columns that can be set to NULL. One is enough to cut it."""
        columns = (self.catalog.table(link.child).column(name) for name in link.columns)
        return [column.name for column in columns if column.nullable and not column.generated]

    def _can_cut(self, link: Link) -> bool:
        """Whether rows that are about to go can have the link set to NULL first, with nothing else set off."""
        table = self.catalog.table(link.child)
        return (
            bool(self.nullable(link))
            and not table.checked
            and all("update" not in t.events for t in table.triggers)
        )

    def _cutting(self, links: Sequence[Link], conditions: Mapping[Entity, str]) -> list[str]:
        return [
            self.updating(
                link.child, dict.fromkeys(self.nullable(link), "NULL"), conditions[link.child]
            )
            for link in links
        ]
