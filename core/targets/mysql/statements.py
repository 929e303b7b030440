"""Write the statements that change rows and indexes in MySQL and MariaDB.

These engines check a link after each row, and cannot defer the check. Rows that point to each other
in a cycle therefore need special care, when they are inserted and when they are deleted.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...model.graph import components
from ...model.schema import Entity, Link
from ..base.connection import Connection
from ..base.sql import Sql, bound, leader, number, where
from ..base.statements import Statements
from .catalog import names_table
from .dialect import MySQLDialect
from .grants import Grants

LINK_CHECKS_ON: Sql = "SET SESSION foreign_key_checks = 1"


@dataclass(frozen=True)
class _CyclePlan:
    """How to write to entities that point to each other."""

    links_to_cut: list[Link]
    """These links can be set to NULL for the time being."""
    cycle_remains: bool
    """This is true if the other links still form a cycle, so that no order satisfies them."""
    children_first: list[Entity]


class MySQLStatements(Statements):
    """Orders the statements for a cycle, and steers the server towards joins that use indexes."""

    dialect: MySQLDialect

    def __init__(self, connection: Connection, dialect: MySQLDialect, grants: Grants) -> None:
        super().__init__(connection, dialect)
        self._grants = grants

    def inserting(
        self,
        rows: Mapping[Entity, tuple[Mapping[str, Sql], Sql]],
        cycle: Sequence[Link] = (),
        *,
        whole: bool = False,
    ) -> list[Sql]:
        """Insert NULL for a cycle's nullable links. If that is not enough, switch checks off."""
        plan = self._plan_cycle(list(rows), cycle)
        if plan.cycle_remains or (whole and cycle):
            return without_link_checks(super().inserting(rows))
        parents_first: dict[Entity, tuple[dict[str, Sql], Sql]] = {}
        for entity in reversed(plan.children_first):
            values, source = rows[entity]
            parents_first[entity] = (dict(values), source)
        for link in plan.links_to_cut:
            values, _ = parents_first[link.child]
            for name in self.catalog.nullable_columns(link):
                values[name] = "NULL"
        return super().inserting(parents_first)

    def deleting(self, conditions: Mapping[Entity, Sql], cycle: Sequence[Link] = ()) -> list[Sql]:
        """Set a cycle's nullable links to NULL first. If that is not enough, switch checks off."""
        plan = self._plan_cycle(list(conditions), cycle)
        deletes: list[Sql] = [
            self._delete_statement(entity, conditions[entity]) for entity in plan.children_first
        ]
        if plan.cycle_remains:
            return without_link_checks(deletes)
        return [*self._cutting(plan.links_to_cut, conditions), *deletes]

    def _plan_cycle(self, entities: Sequence[Entity], cycle: Sequence[Link]) -> _CyclePlan:
        enforced = [link for link in cycle if link.enforced]
        to_cut = [link for link in enforced if self._can_cut(link)]
        remaining = [link for link in enforced if link not in to_cut]
        groups = components(
            entities, lambda entity: (link.child for link in remaining if link.parent == entity)
        )
        has_self_link = any(link.child == link.parent for link in remaining)
        return _CyclePlan(
            links_to_cut=to_cut,
            cycle_remains=len(groups) < len(entities) or has_self_link,
            children_first=[entity for group in groups for entity in group],
        )

    def _delete_statement(self, entity: Entity, condition: Sql) -> Sql:
        rows = self.dialect.rows_where(entity, condition)
        if _has_subquery(rows):
            return f"DELETE {self.dialect.name(entity)} FROM {rows}"
        return f"DELETE FROM {rows}"

    def updating(
        self,
        entity: Entity,
        values: Mapping[str, Sql],
        condition: Sql,
        using: Entity | None = None,
        stamping: bool = False,
    ) -> Sql:
        """Unless `stamping`, keep an ON UPDATE CURRENT_TIMESTAMP column by assigning its value."""
        table = self.dialect.name(entity)
        new_values: dict[str, Sql] = {}
        for column in self.catalog.table(entity).columns:
            if column.self_updating and not stamping:
                new_values[column.name] = f"{table}.{self.dialect.quote(column.name)}"
        new_values.update(values)
        assignments = ", ".join(
            f"{table}.{self.dialect.quote(name)} = {value}" for name, value in new_values.items()
        )
        first_table, condition = leader(condition)
        if using:
            first_table = self.dialect.name(using)
        elif not first_table and _has_subquery(condition):
            first_table = "(SELECT 1) AS besom_join"
        tables = f"{first_table} STRAIGHT_JOIN {table}" if first_table else table
        return f"UPDATE {tables} SET {assignments}{where(condition)}"

    def truncating(
        self, entities: Sequence[Entity], empty_referrers: Sequence[Entity]
    ) -> list[Sql]:
        """Put the AUTO_INCREMENT counter back afterwards, since TRUNCATE always restarts it."""
        (entity,) = entities
        statements: list[Sql] = [f"TRUNCATE TABLE {self.dialect.name(entity)}"]
        counter = self._read_counter(entity)
        if counter > 1:
            self._grants.require("ALTER", entity, "keep its AUTO_INCREMENT through a truncation")
            statements.append(self._setting_counter(entity, counter))
        return statements

    def truncation_obstacles(self, entities: Sequence[Entity]) -> list[Entity]:
        children = [
            link.child
            for entity in entities
            for link in self.catalog.links_into(entity)
            if link.enforced and link.child != link.parent
        ]
        return list(dict.fromkeys(children))

    def restarting_identity(self, entity: Entity) -> list[Sql]:
        if not self._read_counter(entity):
            return []
        self._grants.require("ALTER", entity, "restart its identity")
        return [self._setting_counter(entity, 1)]

    def _read_counter(self, entity: Entity) -> int:
        """Return the table's next AUTO_INCREMENT value, or 0 if it has no such column."""
        counter = self.connection.value(
            f"SELECT auto_increment FROM information_schema.tables WHERE {names_table(entity)}"
        )
        return int(counter or 0)

    def _setting_counter(self, entity: Entity, counter: int) -> Sql:
        return f"ALTER TABLE {self.dialect.name(entity)} AUTO_INCREMENT = {number(counter)}"

    def indexing(self, entity: Entity, columns: Sequence[str], name: str) -> dict[Entity, Sql]:
        parts = self.dialect.index_parts(self.catalog.table(entity), columns)
        statement = (
            f"CREATE INDEX {self.dialect.quote(name)} ON {self.dialect.name(entity)} ({parts})"
            " LOCK = NONE"
        )
        return {Entity(name, entity.schema, entity.table): statement}

    def drop_index(self, index: Entity) -> None:
        exists = self.connection.rows(
            "SELECT 1 FROM information_schema.statistics"
            f" WHERE {names_table(index)} AND index_name = {bound(index.name)}"
        )
        if exists:
            self.connection.execute(
                f"DROP INDEX {self.dialect.quote(index.name)} ON {self.dialect.name(index)}"
            )


def without_link_checks(statements: Sequence[Sql]) -> list[Sql]:
    """Put the statements between two that switch the foreign key checks off and on again."""
    return ["SET SESSION foreign_key_checks = 0", *statements, LINK_CHECKS_ON]


def _has_subquery(text: Sql) -> bool:
    """Tell whether a DELETE or UPDATE with this text needs its form for several tables.

    Only that form turns a subquery into a join. The plain one would scan the whole table.
    """
    return "(SELECT " in text
