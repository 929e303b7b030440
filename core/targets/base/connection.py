"""Running statements and transactions on one connection to a SQL target."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, ClassVar

from ...model.definitions.address import Address
from ...model.definitions.target import Target
from ...model.errors import BesomError, InDoubt, Rejected, TargetError
from ...model.schema import Entity
from .capabilities import Capabilities
from .sql import Sql

LOCKED = "Another session holds a lock that Besom needs, for longer than the target's lock_timeout allows"


class Connection(ABC):
    capabilities: ClassVar[Capabilities]
    driver_error: ClassVar[type[Exception]]
    beginning_snapshot: ClassVar[Sequence[Sql]] = ("BEGIN",)
    in_snapshot = False

    def __init__(self, target: Target, address: Address) -> None:
        self.target = target
        with self.translated():
            self.driver_connection = self._connect(address)

    @abstractmethod
    def _connect(self, address: Address) -> Any: ...

    @abstractmethod
    def _parameters(self, statement: Sql) -> tuple[str, list[Any]]: ...

    @abstractmethod
    def _error(self, error: Any) -> TargetError: ...

    @abstractmethod
    def _beginning(self, exclusive: Sequence[Entity]) -> list[Sql]: ...

    @abstractmethod
    def cancel(self) -> None:
        """Break off the statement under way. Called from another thread."""

    @contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except self.driver_error as error:
            raise self._error(error) from error

    @contextmanager
    def cursor(self, statement: Sql, *options: Any) -> Iterator[Any]:
        text, values = self._parameters(f"/* besom */ {statement}")
        with self.translated():
            cursor = self.driver_connection.cursor(*options)
            try:
                cursor.execute(text, values)
                yield cursor
            finally:
                cursor.close()

    def execute(self, statement: Sql) -> int:
        with self.cursor(statement) as cursor:
            return cursor.rowcount

    def rows(self, query: Sql) -> list[Any]:
        with self.cursor(query) as cursor:
            return list(cursor.fetchall())

    def value(self, query: Sql) -> Any:
        rows = self.rows(query)
        return rows[0][0] if rows else None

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
        self.execute("SAVEPOINT besom")
        try:
            yield
        except Rejected:
            self._checks_on()
            self.execute("ROLLBACK TO SAVEPOINT besom")
            self.execute("RELEASE SAVEPOINT besom")
            raise
        self.execute("RELEASE SAVEPOINT besom")

    def commit(self) -> None:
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

    def _checks_on(self) -> None:  # noqa: B027
        """After a failure between statements that switch them off and on."""

    def _roll_back(self) -> None:
        self._checks_on()
        self.execute("ROLLBACK")

    def close(self) -> None:
        with suppress(self.driver_error):
            self.driver_connection.close()
