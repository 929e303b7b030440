"""Checks of what a MySQL account may do."""

import re
from collections.abc import Sequence
from functools import cached_property

from ...model.errors import TargetError
from ...model.schema import Entity
from ..base.connection import Connection
from ..base.dialect import Dialect
from ..base.rights import Rights
from ..base.statements import Statements
from .grants import Grants


class MySQLRights(Rights):
    def __init__(
        self,
        connection: Connection,
        dialect: Dialect,
        statements: Statements,
        grants: Grants,
        *,
        mariadb: bool,
    ) -> None:
        super().__init__(connection, dialect, statements)
        self._grants = grants
        self._mariadb = mariadb

    def check_writable(self) -> None:
        exempt = self._grants.has("READ_ONLY ADMIN" if self._mariadb else "SUPER", "*")
        if self.connection.value("SELECT @@read_only") not in (0, "OFF") and not exempt:
            raise TargetError("The server is read-only. Is it a replica?")

    def check_deletable(self, entity: Entity) -> None:
        """The catalog hides the links of tables that the account cannot see, and they cascade all the same."""
        super().check_deletable(entity)
        referrers = self._all_referrers
        if referrers is None and not self._grants.sees_all_of(entity.schema):
            raise TargetError(
                f"The account cannot see every table of {entity.schema}, so a link that cascades could go unseen."
                f" Run: GRANT REFERENCES ON {self.dialect.quote(entity.schema)}.* TO the account."
            )
        seen = {(link.child.schema, link.child.table) for link in self.catalog.links_into(entity)}
        for hidden in (referrers or {}).get((entity.schema, entity.table), set()) - seen:
            raise TargetError(
                f"{'.'.join(hidden)} points to it, but the account cannot see that table. Grant SELECT."
            )

    @cached_property
    def _all_referrers(self) -> dict[tuple[str, ...], set[tuple[str, ...]]] | None:
        """InnoDB's own list of links, which takes the PROCESS right. It writes unusual names in a code of its own."""
        if not self._grants.has("PROCESS", "*"):
            return None
        view = "innodb_sys_foreign" if self._mariadb else "innodb_foreign"
        found: dict[tuple[str, ...], set[tuple[str, ...]]] = {}
        for names in self.connection.rows(
            f"SELECT for_name, ref_name FROM information_schema.{view}"
        ):
            child, parent = (tuple(_decoded(part) for part in name.split("/")) for name in names)
            if not any("@" in part or "#sql" in part for part in child):
                found.setdefault(parent, set()).add(child)
        return found

    def may_insert(self, entity: Entity) -> bool:
        return self._grants.has("INSERT", entity.schema, entity.table)

    def check_truncatable(self, entities: Sequence[Entity]) -> None:
        for entity in entities:
            self._grants.need("DROP", entity, "truncate it")


def _decoded(name: str) -> str:
    return re.sub(r"@([0-9a-f]{4})", lambda match: chr(int(match[1], 16)), name)
