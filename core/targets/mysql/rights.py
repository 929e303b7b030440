"""Check what a MySQL account may do, before anything is written."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from ...model.errors import Refused, TargetError
from ...model.schema import Entity
from ..base.connection import Connection
from ..base.dialect import Dialect
from ..base.rights import Rights
from ..base.sql import Sql
from ..base.statements import Statements
from .catalog import MySQLCatalog
from .grants import Grants
from .innodb_links import InnoDBLink, InnoDBLinks
from .variables import Variables

LOGS_STATEMENTS = (
    "The server has binlog_format=STATEMENT, so it cannot log changes at READ COMMITTED, the"
    " isolation level that Besom needs. Set binlog_format to MIXED or ROW."
)


class MySQLRights(Rights):
    """Checks rights by the account's grants, and looks for links that the account cannot see."""

    catalog: MySQLCatalog

    def __init__(
        self,
        connection: Connection,
        dialect: Dialect,
        statements: Statements,
        grants: Grants,
        variables: Variables,
        *,
        mariadb: bool,
    ) -> None:
        super().__init__(connection, dialect, statements)
        self._grants = grants
        self._variables = variables
        self._mariadb = mariadb
        self._innodb = InnoDBLinks(connection.rows, variables, mariadb=mariadb)

    def check_writable(self) -> None:
        overriding_rights = ["READ_ONLY ADMIN"] if self._mariadb else ["SUPER", "CONNECTION_ADMIN"]
        may_override = any(map(self._grants.has_on_server, overriding_rights))
        read_only = self.connection.value("SELECT @@read_only") not in (0, "OFF")
        if self._variables.read_only_for_all or (read_only and not may_override):
            raise TargetError("The server is read-only. Is it a replica?")
        if self._variables.logs_statements:
            raise Refused(LOGS_STATEMENTS)

    def check_deletable(self, entity: Entity) -> None:
        super().check_deletable(entity)
        self._check_has_own_rows(entity)
        self._check_sees_children(entity, lambda link: True)
        if not self._grants.sees_all_of(entity.schema):
            # With rights on single columns, an invisible one could be missing from the archive.
            self._grants.require("SELECT", entity, "see all its columns")

    def check_updatable(self, entity: Entity, values: Mapping[str, Sql]) -> None:
        """A link can only point to indexed columns, so only those can set off a hidden one."""
        super().check_updatable(entity, values)
        self._check_has_own_rows(entity)
        table = self.catalog.table(entity)
        changed = {*values, *(column.name for column in table.columns if column.generated)}
        if changed & self.catalog.indexed_columns(entity):
            self._check_sees_children(entity, lambda link: link.acts_on_update)

    def _check_has_own_rows(self, entity: Entity) -> None:
        if self.catalog.is_merge_table(entity):
            raise Refused(
                "It is a MERGE table, whose rows belong to other tables. Name those tables."
            )

    def _check_sees_children(self, entity: Entity, matters: Callable[[InnoDBLink], bool]) -> None:
        """Make sure that no table which the account cannot see points to the entity.

        The catalog hides the links of such tables, but they cascade all the same. Without the
        PROCESS right, this can only be known for the entity's own database.
        """
        if self._grants.has_on_server("PROCESS"):
            self._check_no_hidden_children(entity, matters)
        elif not self._grants.sees_all_of(entity.schema):
            raise TargetError(
                f"The account cannot see every table of {entity.schema},"
                " so a link that cascades could go unseen."
                f" Run: GRANT REFERENCES ON {self.dialect.quote(entity.schema)}.* TO the account."
            )

    def _check_no_hidden_children(
        self, entity: Entity, matters: Callable[[InnoDBLink], bool]
    ) -> None:
        visible = [
            self._innodb.name_of(link.child)
            for link in self.catalog.links_into(entity)
            if link.enforced
        ]
        for link in filter(matters, self._links_by_parent[self._innodb.name_of(entity)]):
            if link.from_working_copy:
                if link.acts_on_delete or link.acts_on_update:
                    raise Refused("A table that points to it is being altered. Run it again later.")
            elif link.child not in visible:
                raise TargetError(
                    f"{link.child.replace('/', '.', 1)} points to it,"
                    " but the account cannot see that table. Grant SELECT."
                )

    @cached_property
    def _links_by_parent(self) -> defaultdict[str, list[InnoDBLink]]:
        links: defaultdict[str, list[InnoDBLink]] = defaultdict(list)
        for link in self._innodb.read():
            links[link.parent].append(link)
        return links

    def may_insert(self, entity: Entity) -> bool:
        return self._grants.has("INSERT", entity.schema, entity.table)

    def check_truncatable(self, entities: Sequence[Entity]) -> None:
        for entity in entities:
            self._check_has_own_rows(entity)
            if self.catalog.is_system_versioned(entity):
                raise Refused(
                    f"{entity.name} is system-versioned, and MariaDB cannot truncate such a table."
                    " Use mode delete."
                )
            self._grants.require("DROP", entity, "truncate it")
