"""Checks of what the account may do, made before anything is written."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

from ...model.errors import Contention, TargetError
from ...model.schema import Entity
from .connection import Connection
from .dialect import Dialect
from .part import Part
from .sql import TRUE, Sql
from .statements import Statements


class Rights(Part):
    def __init__(self, connection: Connection, dialect: Dialect, statements: Statements) -> None:
        super().__init__(connection, dialect)
        self._statements = statements

    @abstractmethod
    def check_writable(self) -> None: ...

    def check_readable(self, entity: Entity) -> None:
        try:
            self.connection.rows(
                f"SELECT {'*' if self.connection.capabilities.hides_what_is_not_granted else '1'} FROM {self.dialect.source(entity)} LIMIT 0"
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
        self.connection.rows(f"EXPLAIN DELETE FROM {self.dialect.source(entity)}")

    def check_lockable(self, entity: Entity) -> None:
        """Raise if the account may not lock its rows."""

    def check_updatable(self, entity: Entity, values: Mapping[str, Sql]) -> None:
        self.connection.rows(f"EXPLAIN {self._statements.updating(entity, values, TRUE)}")

    def may_insert(self, entity: Entity) -> bool:
        return True

    def check_truncatable(self, entities: Sequence[Entity]) -> None:
        """Raise if a right is missing."""
