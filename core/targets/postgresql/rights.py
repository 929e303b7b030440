"""Checks of what a PostgreSQL account may do."""

from collections.abc import Sequence

from ...model.errors import TargetError
from ...model.schema import Entity
from ..base.rights import Rights
from ..base.sql import Sql, number
from .catalog import PostgreSQLCatalog


class PostgreSQLRights(Rights):
    """Asks the server's own privilege functions, which take roles into account."""

    catalog: PostgreSQLCatalog

    def check_writable(self) -> None:
        if self.connection.value("SELECT current_setting('transaction_read_only')") == "on":
            raise TargetError("The server accepts no writes on this connection. Is it a standby?")

    def check_lockable(self, entity: Entity) -> None:
        if not self._has_on_any_column(entity, "UPDATE"):
            raise TargetError(
                f"To lock rows of {entity.name},"
                " the account needs the UPDATE right on one of its columns."
            )

    def check_truncatable(self, entities: Sequence[Entity]) -> None:
        for entity in entities:
            oid = number(self.catalog.oid(entity))
            if not self.connection.value(f"SELECT has_table_privilege({oid}, 'TRUNCATE')"):
                raise TargetError(
                    f"The account lacks the TRUNCATE right on {entity.name}."
                    " Grant it, or use mode delete."
                )

    def may_insert(self, entity: Entity) -> bool:
        return self._has_on_any_column(entity, "INSERT")

    def _has_on_any_column(self, entity: Entity, right: Sql) -> bool:
        oid = number(self.catalog.oid(entity))
        return self.connection.value(f"SELECT has_any_column_privilege({oid}, '{right}')")
