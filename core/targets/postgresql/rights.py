"""What a PostgreSQL account may do."""

from collections.abc import Sequence

from ...model.errors import TargetError
from ...model.schema import Entity
from ..base.rights import Rights
from .catalog import PostgreSQLCatalog


class PostgreSQLRights(Rights):
    catalog: PostgreSQLCatalog

    def check_writable(self) -> None:
        if self.connection.value("SELECT current_setting('transaction_read_only')") == "on":
            raise TargetError("The server accepts no writes on this connection. Is it a standby?")

    def check_lockable(self, entity: Entity) -> None:
        if not self.connection.value(
            f"SELECT has_any_column_privilege({self.catalog.oid(entity)}, 'UPDATE')"
        ):
            raise TargetError(
                f"To lock rows of {entity.name}, the account needs the UPDATE right on one of its columns."
            )

    def may_insert(self, entity: Entity) -> bool:
        return self.connection.value(
            f"SELECT has_any_column_privilege({self.catalog.oid(entity)}, 'INSERT')"
        )

    def check_truncatable(self, entities: Sequence[Entity]) -> None:
        for entity in entities:
            if not self.connection.value(
                f"SELECT has_table_privilege({self.catalog.oid(entity)}, 'TRUNCATE')"
            ):
                raise TargetError(
                    f"The account lacks the TRUNCATE right on {entity.name}. Grant it, or use mode delete."
                )
