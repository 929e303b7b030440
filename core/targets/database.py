"""One connection to a SQL target. What is standard SQL is here; each driver overrides what is not."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

from ..model.address import Address
from ..model.errors import BesomError, InDoubt, Refused, TargetError
from ..model.schema import TIMES, Column, Entity, Link
from ..model.target import Target
from .catalog import Catalog
from .sql import TRUE, bound, where


class Database(ABC):
    catalog: Catalog
    version: str
    instance: str
    """Equal for two connections if, and only if, a schema and table mean the same rows in both."""

    driver_error: ClassVar[type[Exception]]
    quote_mark: ClassVar[str] = '"'

    def __init__(self, target: Target, address: Address) -> None:
        self.target = target
        with self._translated():
            self._connection = self._connect(address)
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
        """Pin the connection's settings, and set `catalog`, `version` and `instance`."""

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

    @abstractmethod
    def truncating(self, entities: Sequence[Entity], empty_referrers: Sequence[Entity]) -> list[str]: ...

    @abstractmethod
    def restarting_identity(self, entity: Entity) -> list[str]: ...

    def may_be_at(self, address: Address) -> bool:
        """False where another address is certain to reach another database."""
        return address.driver == self.target.address.driver

    def default_schema_at(self, address: Address) -> str:
        return self.catalog.default_schema

    # Statements

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except self.driver_error as error:
            raise self._error(error) from error

    @contextmanager
    def _cursor(self, statement: str) -> Iterator[Any]:
        text, values = self._parameters(f"/* besom */ {statement}")
        with self._translated():
            cursor = self._connection.cursor()
            try:
                cursor.execute(text, values)
                yield cursor
            finally:
                cursor.close()

    def execute(self, statement: str) -> int:
        with self._cursor(statement) as cursor:
            return cursor.rowcount

    def rows(self, query: str) -> list[Any]:
        with self._cursor(query) as cursor:
            return list(cursor.fetchall())

    def value(self, query: str) -> Any:
        rows = self.rows(query)
        return rows[0][0] if rows else None

    def count(self, entity: Entity, condition: str = TRUE) -> int:
        return self.value(f"SELECT count(*) FROM {self.source(entity)}{where(condition)}")

    def exists(self, entity: Entity, condition: str = TRUE) -> bool:
        return bool(self.rows(f"SELECT 1 FROM {self.source(entity)}{where(condition)} LIMIT 1"))

    @contextmanager
    def transaction(self, exclusive: Sequence[Entity] = ()) -> Iterator[None]:
        """While it lasts, nobody else writes the `exclusive` entities, or makes a row point to them."""
        try:
            for statement in self._beginning(exclusive):
                self.execute(statement)
            yield
            self._commit()
        except BaseException:
            with suppress(BesomError):  # A lost connection has rolled back by itself.
                self._roll_back()
            raise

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

    def _roll_back(self) -> None:
        self.execute("ROLLBACK")

    def close(self) -> None:
        with suppress(self.driver_error):
            self._connection.close()

    # Names

    def quote(self, name: str) -> str:
        if "\0" in name:
            raise Refused("A name cannot hold the NUL character.")
        return self.quote_mark + name.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark

    def name(self, entity: Entity) -> str:
        return f"{self.quote(entity.schema)}.{self.quote(entity.table)}"

    def source(self, entity: Entity) -> str:
        """The entity after FROM or UPDATE: its own rows and no others."""
        return self.name(entity)

    def columns(self, qualifier: str, names: Sequence[str]) -> list[str]:
        return [f"{qualifier}.{self.quote(name)}" for name in names]

    # Checks

    def check_deletable(self, entity: Entity) -> None:
        """Have the database check rights and names, and delete nothing."""
        self.rows(f"SELECT 1 FROM {self.source(entity)} LIMIT 0")
        self.rows(f"EXPLAIN DELETE FROM {self.source(entity)}")

    def check_truncatable(self, entities: Sequence[Entity]) -> None:  # noqa: B027
        """Raise if a right is missing."""

    def truncation_obstacles(self, entities: Sequence[Entity]) -> list[Entity]:
        """Other entities whose links forbid a truncation, even while they are empty."""
        return []

    truncates_referrers: ClassVar[bool] = False
    """Whether such obstacles can be overcome by truncating them along."""

    # Deleting

    def deleting(self, conditions: Mapping[Entity, str], cycle: Sequence[Link] = ()) -> list[str]:
        """Statements that delete rows of one entity, or of several that point to each other through `cycle`."""
        return [f"DELETE FROM {self.source(entity)}{where(condition)}" for entity, condition in conditions.items()]

    def delete(self, conditions: Mapping[Entity, str], cycle: Sequence[Link] = ()) -> dict[Entity, int]:
        statements = self.deleting(conditions, cycle)
        if not cycle:
            return dict(zip(conditions, map(self.execute, statements), strict=True))
        # Inside a cycle one statement's cascade can take another's rows, so row counts would be too low.
        before = {entity: self.count(entity, condition) for entity, condition in conditions.items()}
        for statement in statements:
            self.execute(statement)
        return {entity: before[entity] - self.count(entity, condition) for entity, condition in conditions.items()}

    def updating(self, entity: Entity, values: Mapping[str, str], condition: str) -> str:
        assignments = ", ".join(f"{self.quote(name)} = {value}" for name, value in values.items())
        return f"UPDATE {self.source(entity)} SET {assignments}{where(condition)}"

    def nullable(self, link: Link) -> list[str]:
        """The link's columns that can be set to NULL. One is enough to cut it."""
        columns = (self.catalog.table(link.child).column(name) for name in link.columns)
        return [column.name for column in columns if column.nullable and not column.generated]

    def _cutting(self, links: Sequence[Link], conditions: Mapping[Entity, str]) -> list[str]:
        return [
            self.updating(link.child, dict.fromkeys(self.nullable(link), "NULL"), conditions[link.child])
            for link in links
        ]

    # Comparing

    def referring(self, link: Link, qualifier: str) -> list[str]:
        """The link's columns, to be compared with its references as the foreign key compares them."""
        return self.columns(qualifier, link.columns)

    def in_partitions(self, qualifier: str, partitions: Sequence[int]) -> str:
        return TRUE

    def as_number(self, expression: str) -> str:
        return expression

    def as_text(self, expression: str, column: Column) -> str:
        return expression

    def exactly(self, text: str) -> str:
        """Text that equals no other, whatever its collation."""
        return text

    def like(self, text: str, pattern: str, exact: bool) -> str:
        return f"{self.exactly(text) if exact else text} LIKE {bound(pattern)}"

    def holds_times(self, column: Column) -> bool:
        return column.kind in TIMES

    def as_time(self, expression: str, column: Column) -> str:
        """Comparable, and NULL where the value is not a time."""
        return expression

    @abstractmethod
    def compare_time(self, expression: str, column: Column, operator: str, instant: datetime, zone: ZoneInfo) -> str:
        """`zone` is that of values which have none."""
