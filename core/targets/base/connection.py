"""Running statements and transactions on one connection to a SQL target."""

import math
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, ClassVar

from ...model.definitions.address import Address
from ...model.definitions.target import Target
from ...model.errors import BesomError, InDoubt, Rejected, TargetError
from ...model.schema import Entity
from .capabilities import Capabilities
from .sql import Sql

LOCKED = (
    "Another session holds a lock that Besom needs,"
    " for longer than the target's lock_timeout allows"
)
TIMED_OUT = "A statement took longer than the server allows this account"
LEAST_IDLE_TRANSACTION_SECONDS = 600
"""A server's limit on idling in a transaction is raised to this, for Besom's session.

Besom syncs its undo archive and waits for other targets between statements. The limit is not
lifted, since it frees the locks of a worker that hangs.
"""
STATEMENT_TAG: Sql = "/* besom */"
"""Statements start with this comment, so that a DBA can spot them in the process list."""


class Connection(ABC):
    """Runs SQL and turns the driver's errors into Besom's. It knows nothing of the schema.

    This is the only piece of a `Database` that the other parts depend on. Outside a transaction,
    every statement commits by itself.
    """

    capabilities: ClassVar[Capabilities]
    driver_error: ClassVar[type[Exception]]
    """The base class of the errors that the driver raises."""
    begin_snapshot_statements: ClassVar[Sequence[Sql]] = ("BEGIN",)
    """The statements that start a `snapshot`."""

    def __init__(self, target: Target, address: Address) -> None:
        self.target = target
        self.in_snapshot = False
        self.unfinished_read: Generator[bytes, None, None] | None = None
        """A stream of rows that keeps the connection from doing anything else until it ends."""
        self.statement_time_limit = math.inf
        """The server breaks off a statement after this many seconds."""
        self._statement_started = time.monotonic()
        with self.translating_errors():
            self.driver_connection = self._connect(address)

    # What each engine supplies

    @abstractmethod
    def _connect(self, address: Address) -> Any:
        """Open and return the driver's own connection."""

    @abstractmethod
    def _parameters(self, statement: Sql) -> tuple[str, list[Any]]:
        """Return the statement with the driver's placeholders, and the values that go in them."""

    @abstractmethod
    def _translate_error(self, error: Any) -> TargetError:
        """Translate a `driver_error` into the fitting kind of `TargetError`."""

    @abstractmethod
    def _begin_statements(self, exclusive: Sequence[Entity]) -> list[Sql]:
        """Return the statements that start a `transaction` and lock the `exclusive` entities."""

    @abstractmethod
    def cancel(self) -> None:
        """Interrupt the statement that is running. Another thread calls this."""

    def _enable_link_checks(self) -> None:  # noqa: B027
        """Switch foreign key checks back on, in case a failure came while they were off."""

    # Statements

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Raise any error of the driver inside the block as a `TargetError`."""
        self._statement_started = time.monotonic()
        try:
            yield
        except self.driver_error as error:
            raise self._translate_error(error) from error

    @contextmanager
    def cursor(self, statement: Sql, *options: Any) -> Iterator[Any]:
        """Run a statement and yield the driver's cursor, which is created with the `options`."""
        self._abandon_unfinished_read()
        text, values = self._parameters(f"{STATEMENT_TAG} {statement}")
        with self.translating_errors():
            cursor = self.driver_connection.cursor(*options)
            try:
                cursor.execute(text, values)
                yield cursor
            finally:
                cursor.close()

    def _abandon_unfinished_read(self) -> None:
        """End a read whose consumer has failed. The rollback would otherwise wait for ever."""
        if self.unfinished_read is None:
            return
        if sys.exception() is None:
            raise RuntimeError("A statement was sent in the middle of a read.")
        self.unfinished_read.close()

    def execute(self, statement: Sql) -> int:
        """Run a statement, and return the database's count of the rows that it affected."""
        with self.cursor(statement) as cursor:
            return cursor.rowcount

    def rows(self, query: Sql) -> list[Any]:
        """Run a query, and return all its rows as tuples."""
        with self.cursor(query) as cursor:
            return list(cursor.fetchall())

    def value(self, query: Sql) -> Any:
        """Run a query, and return the first value of its first row, or None if it has no rows."""
        rows = self.rows(query)
        return rows[0][0] if rows else None

    # Transactions

    @contextmanager
    def transaction(self, exclusive: Sequence[Entity] = ()) -> Iterator[None]:
        """Run the block in a transaction, which commits unless the block raises.

        Until it ends, nobody else can write the `exclusive` entities or make a row point to them.
        """
        with self._transaction(self._begin_statements(exclusive)):
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Run the block in a transaction in which all reads see the same instant."""
        with self._transaction(self.begin_snapshot_statements):
            self.in_snapshot = True
            try:
                yield
            finally:
                self.in_snapshot = False

    def scratch_transaction(self) -> AbstractContextManager[None]:
        """Return a transaction for temporary tables only. It locks none of the target's tables."""
        return self._transaction(["BEGIN"])

    @contextmanager
    def _transaction(self, beginning: Sequence[Sql]) -> Iterator[None]:
        try:
            for statement in beginning:
                self.execute(statement)
            yield
            self.commit()
        except BaseException:
            with suppress(BesomError):  # A lost connection has rolled back by itself.
                self._roll_back()
            raise

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Undo the block if it raises `Rejected`, so that the transaction can go on."""
        self.execute("SAVEPOINT besom")
        try:
            yield
        except Rejected:
            self._enable_link_checks()
            self.execute("ROLLBACK TO SAVEPOINT besom")
            self.execute("RELEASE SAVEPOINT besom")
            raise
        self.execute("RELEASE SAVEPOINT besom")

    def commit(self) -> None:
        """Commit the open transaction. Raise `InDoubt` if the connection broke meanwhile."""
        try:
            self.execute("COMMIT")
        except TargetError as error:
            if self._is_alive():
                raise
            raise InDoubt(
                "The connection broke during the commit,"
                f" which may or may not have happened: {error}"
            ) from error

    def _is_alive(self) -> bool:
        try:
            self.rows("SELECT 1")
        except TargetError:
            return False
        return True

    def _roll_back(self) -> None:
        self._enable_link_checks()
        self.execute("ROLLBACK")

    def close(self) -> None:
        """Close the connection. It is no error if the connection is already closed or lost."""
        with suppress(self.driver_error):
            self.driver_connection.close()
