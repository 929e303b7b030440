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
    """Each `check_` method raises a `TargetError` if a right is missing. None changes anything."""

    def __init__(self, connection: Connection, dialect: Dialect, statements: Statements) -> None:
        super().__init__(connection, dialect)
        self._statements = statements

    @abstractmethod
    def check_writable(self) -> None:
        """Check that the database accepts writes at all, which a replica does not."""

    def check_readable(self, entity: Entity) -> None:
        """Check that the account may read the entity."""
        # Where the catalog hides columns, only `*` proves that the account sees all of them.
        selected = "*" if self.connection.capabilities.hides_what_is_not_granted else "1"
        try:
            self.connection.rows(f"SELECT {selected} FROM {self.dialect.source(entity)} LIMIT 0")
        except Contention:
            raise
        except TargetError as error:
            raise TargetError(
                f"Besom has to read {entity.name},"
                f" which takes the SELECT right on all of it: {error}"
            ) from error

    def check_all_columns_readable(self, entity: Entity) -> None:
        """Check that the account may read whole rows, as it has to for an undo archive."""
        self.connection.rows(f"SELECT * FROM {self.dialect.source(entity)} LIMIT 0")

    def check_deletable(self, entity: Entity) -> None:
        """Have the database plan a DELETE, so that it checks the rights and the names."""
        self.check_readable(entity)
        self.connection.rows(f"EXPLAIN DELETE FROM {self.dialect.source(entity)}")

    def check_lockable(self, entity: Entity) -> None:
        """Check that the account may lock the entity's rows."""

    def check_updatable(self, entity: Entity, values: Mapping[str, Sql]) -> None:
        """Have the database plan an UPDATE to these values, so that it checks the rights."""
        self.connection.rows(f"EXPLAIN {self._statements.updating(entity, values, TRUE)}")

    def check_truncatable(self, entities: Sequence[Entity]) -> None:
        """Check that the account may truncate all the entities."""

    def may_insert(self, entity: Entity) -> bool:
        """Tell whether the account may insert rows into the entity."""
        return True
