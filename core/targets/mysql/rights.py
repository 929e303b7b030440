"""Check what a MySQL account may do, before anything is written."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

from ...model.errors import TargetError
from ...model.schema import Entity
from ..base.connection import Connection
from ..base.dialect import Dialect
from ..base.rights import Rights
from ..base.statements import Statements
from .grants import Grants

_TableName: TypeAlias = tuple[str, ...]
"""A table is named by its schema and its own name."""


class MySQLRights(Rights):
    """Checks rights by the account's grants, and looks for links that the account cannot see."""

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
        overriding_right = "READ_ONLY ADMIN" if self._mariadb else "SUPER"
        may_override = self._grants.has(overriding_right, "*")
        read_only = self.connection.value("SELECT @@read_only") not in (0, "OFF")
        if read_only and not may_override:
            raise TargetError("The server is read-only. Is it a replica?")

    def check_deletable(self, entity: Entity) -> None:
        """Also make sure that no table which the account cannot see points to the entity.

        The catalog hides the links of such tables, but they cascade all the same.
        """
        super().check_deletable(entity)
        if self._grants.has("PROCESS", "*"):
            self._check_no_hidden_children(entity)
        elif not self._grants.sees_all_of(entity.schema):
            raise TargetError(
                f"The account cannot see every table of {entity.schema},"
                " so a link that cascades could go unseen."
                f" Run: GRANT REFERENCES ON {self.dialect.quote(entity.schema)}.* TO the account."
            )

    def _check_no_hidden_children(self, entity: Entity) -> None:
        children = self._children_by_parent.get((entity.schema, entity.table), set())
        links = self.catalog.links_into(entity)
        hidden = children - {(link.child.schema, link.child.table) for link in links}
        if hidden:
            raise TargetError(
                f"{'.'.join(min(hidden))} points to it, but the account cannot see that table."
                " Grant SELECT."
            )

    @cached_property
    def _children_by_parent(self) -> dict[_TableName, set[_TableName]]:
        """Read all links from InnoDB's own list, which hides none but needs the PROCESS right."""
        view = "innodb_sys_foreign" if self._mariadb else "innodb_foreign"
        rows = self.connection.rows(f"SELECT for_name, ref_name FROM information_schema.{view}")
        children: dict[_TableName, set[_TableName]] = {}
        for child_name, parent_name in rows:
            child = _parse_innodb_name(child_name)
            # Skip a name that could not be decoded, and the working copy of an ALTER TABLE.
            if not any("@" in part or "#sql" in part for part in child):
                children.setdefault(_parse_innodb_name(parent_name), set()).add(child)
        return children

    def may_insert(self, entity: Entity) -> bool:
        return self._grants.has("INSERT", entity.schema, entity.table)

    def check_truncatable(self, entities: Sequence[Entity]) -> None:
        for entity in entities:
            self._grants.require("DROP", entity, "truncate it")


def _parse_innodb_name(name: str) -> _TableName:
    """Split `schema/table`, in which InnoDB writes an unusual character as @ and its hex code."""
    return tuple(
        re.sub(r"@([0-9a-f]{4})", lambda match: chr(int(match[1], 16)), part)
        for part in name.split("/")
    )
