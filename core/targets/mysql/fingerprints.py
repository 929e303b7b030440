"""Describe the structure of some tables, cheaply enough to do so before every commit.

The hard part is to find the links into a table, which may come from any database. MySQL has an
index for that. MariaDB has to open every table of the server, unless the account may read InnoDB's
own list. So the fingerprints are kept for as long as no definition can have changed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ...model.errors import Contention
from ...model.schema import Entity
from ..base.sql import Sql, bound
from .grants import Grants
from .innodb_links import InnoDBLinks
from .variables import Variables

_COUNTERS: Sql = (
    "('Open_tables', 'Opened_tables', 'Opened_table_definitions', 'Table_open_cache_overflows')"
)
_TABLE_WAS_SKIPPED = 1684
"""With this warning, information_schema leaves out a table that is being altered."""

_Location: TypeAlias = tuple[str, str]
"""A table's location is its schema and its name."""


class _SignsOfChange(NamedTuple):
    """Two numbers from the server's status, of which any change to a table moves at least one.

    The counters of statements would not do, because they move when an ALTER TABLE starts, and that
    may be hours before it ends.
    """

    definitions_read_by_others: int
    """This moves when another session creates a table, or starts to alter one."""
    tables_closed: int
    """This moves when a change to a table ends. It leaves out what a full cache has closed."""


class Fingerprints:
    """Reads each table's columns and triggers, and the links into it."""

    def __init__(
        self,
        rows: Callable[[Sql], list[Any]],
        grants: Grants,
        variables: Variables,
        *,
        mariadb: bool,
    ) -> None:
        self._rows = rows
        self._grants = grants
        self._variables = variables
        self._mariadb = mariadb
        self._innodb = InnoDBLinks(rows, variables, mariadb=mariadb)
        self._kept: dict[Entity, object] = {}
        self._kept_children: dict[_Location, set[_Location]] | None = None
        self._kept_for: _SignsOfChange | None = None

    def read(self, entities: Sequence[Entity]) -> dict[Entity, object]:
        """Return the fingerprint that each entity has now."""
        signs = self.signs_of_change()
        if signs != self._kept_for:
            self._kept = {}
            self._kept_children = None
            self._kept_for = signs
        missing = [entity for entity in entities if entity not in self._kept]
        if missing:
            self._kept.update(self._read_afresh(missing))
        return {entity: self._kept[entity] for entity in entities}

    def signs_of_change(self) -> _SignsOfChange:
        """Return a value that differs from an earlier one if any table may have been altered."""
        server = self._read_status("GLOBAL")
        session = self._read_status("SESSION")
        return _SignsOfChange(
            server["Opened_table_definitions"] - session["Opened_table_definitions"],
            server["Opened_tables"] - server["Table_open_cache_overflows"] - server["Open_tables"],
        )

    def _read_status(self, scope: Sql) -> dict[str, int]:
        """Any account may read these counters."""
        rows = self._rows(f"SHOW {scope} STATUS WHERE Variable_name IN {_COUNTERS}")
        return {name: int(value) for name, value in rows}

    def _read_afresh(self, entities: Sequence[Entity]) -> dict[Entity, object]:
        if self._grants.has_on_server("PROCESS"):
            links = self._links_in_innodb(entities)
        else:
            links = {entity: self._visible_links(entity) for entity in entities}
        return {
            entity: (self._columns(entity), self._triggers(entity), links[entity])
            for entity in entities
        }

    def _columns(self, entity: Entity) -> set[Any]:
        return set(
            self._rows(
                "SELECT column_name, column_type, collation_name, generation_expression"
                f" FROM information_schema.columns WHERE table_schema = {bound(entity.schema)}"
                f" AND table_name = {bound(entity.table)}"
            )
        )

    def _triggers(self, entity: Entity) -> set[Any]:
        """The time of creation stands in for a trigger's text, which the account may not see."""
        return set(
            self._rows(
                "SELECT trigger_name, event_manipulation, created FROM information_schema.triggers"
                f" WHERE event_object_schema = {bound(entity.schema)}"
                f" AND event_object_table = {bound(entity.table)}"
            )
        )

    # Links

    def _links_in_innodb(self, entities: Sequence[Entity]) -> dict[Entity, set[Any]]:
        """Return each entity's links with their rules and columns, those of hidden tables too."""
        links = self._innodb.read(entities)
        columns_by_link: dict[str, set[Any]] = defaultdict(set)
        if links:
            view = "innodb_sys_foreign_cols" if self._mariadb else "innodb_foreign_cols"
            for name, *column in self._rows(
                f"SELECT id, pos, for_col_name, ref_col_name FROM information_schema.{view}"
                f" WHERE id IN ({', '.join(bound(link.name) for link in links)})"
            ):
                columns_by_link[name].add(tuple(column))
        by_parent: dict[str, set[Any]] = defaultdict(set)
        for link in links:
            by_parent[link.parent].add((link, frozenset(columns_by_link[link.name])))
        return {entity: by_parent[self._innodb.name_of(entity)] for entity in entities}

    def _visible_links(self, entity: Entity) -> set[Any]:
        """Return the rules and the columns of the links that the account can see."""
        to_entity = f"referenced_table_name = {bound(self._variables.fold(entity.table))}"
        links: set[Any] = set()
        for schema, table in self._children(entity):
            from_child = f"table_name = {bound(table)} AND {to_entity}"
            links.update(
                self._rows(
                    "SELECT constraint_schema, constraint_name, delete_rule, update_rule"
                    " FROM information_schema.referential_constraints"
                    f" WHERE constraint_schema = {bound(schema)} AND {from_child}"
                ),
                self._rows(
                    "SELECT table_schema, table_name, constraint_name, column_name,"
                    " referenced_column_name FROM information_schema.key_column_usage"
                    f" WHERE table_schema = {bound(schema)} AND {from_child}"
                ),
            )
        return links

    def _children(self, entity: Entity) -> Iterable[_Location]:
        """Return the visible tables that point to the entity."""
        fold = self._variables.fold
        if not self._mariadb:
            return self._rows(
                "SELECT DISTINCT constraint_schema, table_name"
                " FROM information_schema.referential_constraints"
                f" WHERE unique_constraint_schema = {bound(fold(entity.schema))}"
                f" AND referenced_table_name = {bound(fold(entity.table))}"
            )
        if self._kept_children is None:
            self._kept_children = self._scan_for_children()
        return self._kept_children.get((fold(entity.schema), fold(entity.table)), ())

    def _scan_for_children(self) -> dict[_Location, set[_Location]]:
        """Open every table. Unlike referential_constraints, this view needs no right but SELECT."""
        rows = self._rows(
            "SELECT referenced_table_schema, referenced_table_name, table_schema, table_name"
            " FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL"
            " AND table_schema NOT IN ('sys', 'information_schema', 'performance_schema')"
        )
        if any(code == _TABLE_WAS_SKIPPED for _, code, _ in self._rows("SHOW WARNINGS")):
            raise Contention("A table is being altered, so its links cannot be read.")
        fold = self._variables.fold
        children: dict[_Location, set[_Location]] = defaultdict(set)
        for parent_schema, parent_table, schema, table in rows:
            children[fold(parent_schema), fold(parent_table)].add((schema, table))
        return children
