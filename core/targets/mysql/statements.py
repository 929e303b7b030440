"""MySQL's statements that change rows and indexes."""

from collections.abc import Mapping, Sequence

from ...model.graph import components
from ...model.schema import Entity, Link
from ..base.connection import Connection
from ..base.sql import Sql, bound, leader, where
from ..base.statements import Statements
from .dialect import MySQLDialect
from .grants import Grants


class MySQLStatements(Statements):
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
        """Links are checked row by row. So a cycle is closed afterwards where it is nullable, else goes unchecked."""
        cut, rigid, children_first = self.cycle_order(list(rows), cycle)
        if rigid or (whole and cycle):
            return [
                "SET SESSION foreign_key_checks = 0",
                *super().inserting(rows),
                "SET SESSION foreign_key_checks = 1",
            ]
        values = {entity: dict(rows[entity][0]) for entity in reversed(children_first)}
        for link in cut:
            values[link.child] |= dict.fromkeys(self.catalog.nullable_columns(link), "NULL")
        return super().inserting({entity: (own, rows[entity][1]) for entity, own in values.items()})

    def deleting(self, conditions: Mapping[Entity, Sql], cycle: Sequence[Link] = ()) -> list[Sql]:
        """Links are checked row by row. So a cycle is cut where it is nullable, and else goes with the checks off."""
        cut, rigid, order = self.cycle_order(list(conditions), cycle)
        deletes = [self._delete(entity, conditions[entity]) for entity in order]
        if rigid:
            return [
                "SET SESSION foreign_key_checks = 0",
                *deletes,
                "SET SESSION foreign_key_checks = 1",
            ]
        return [*self._cutting(cut, conditions), *deletes]

    def cycle_order(
        self, entities: Sequence[Entity], cycle: Sequence[Link]
    ) -> tuple[list[Link], bool, list[Entity]]:
        """The links that NULL can cut, whether a cycle remains without them, and the entities with children first."""
        cut = [link for link in cycle if link.enforced and self._can_cut(link)]
        kept = [link for link in cycle if link.enforced and link not in cut]
        groups = components(
            entities, lambda entity: (link.child for link in kept if link.parent == entity)
        )
        rigid = len(groups) < len(entities) or any(link.child == link.parent for link in kept)
        return cut, rigid, [entity for group in groups for entity in group]

    def _delete(self, entity: Entity, condition: Sql) -> Sql:
        # Only the form for several tables turns a subquery into a join; the plain one would scan the whole table.
        rows = self.dialect.rows_where(entity, condition)
        return (
            f"DELETE {self.dialect.name(entity)} FROM {rows}"
            if "(SELECT " in rows
            else f"DELETE FROM {rows}"
        )

    def updating(
        self,
        entity: Entity,
        values: Mapping[str, Sql],
        condition: Sql,
        using: Entity | None = None,
        stamping: bool = False,
    ) -> Sql:
        """A column that stamps every update is set to itself, which keeps its value."""
        columns = self.catalog.table(entity).columns
        kept = {
            c.name: f"{self.dialect.name(entity)}.{self.dialect.quote(c.name)}"
            for c in columns
            if c.self_updating and not stamping
        }
        assignments = (
            f"{self.dialect.name(entity)}.{self.dialect.quote(name)} = {value}"
            for name, value in {**kept, **values}.items()
        )
        first, condition = leader(condition)
        first = (
            self.dialect.name(using)
            if using
            else first or "(SELECT 1) AS besom_join" * ("(SELECT " in condition)
        )
        tables = (
            f"{first} STRAIGHT_JOIN {self.dialect.name(entity)}"
            if first
            else self.dialect.name(entity)
        )
        return f"UPDATE {tables} SET {', '.join(assignments)}{where(condition)}"

    def truncating(
        self, entities: Sequence[Entity], empty_referrers: Sequence[Entity]
    ) -> list[Sql]:
        """TRUNCATE restarts the identity unasked, so the counter is put back."""
        (entity,) = entities
        statements = [f"TRUNCATE TABLE {self.dialect.name(entity)}"]
        if (counter := self._counter(entity)) > 1:
            self._grants.need("ALTER", entity, "keep its AUTO_INCREMENT through a truncation")
            statements.append(f"ALTER TABLE {self.dialect.name(entity)} AUTO_INCREMENT = {counter}")
        return statements

    def truncation_obstacles(self, entities: Sequence[Entity]) -> list[Entity]:
        links = (link for entity in entities for link in self.catalog.links_into(entity))
        return list(
            dict.fromkeys(
                link.child for link in links if link.enforced and link.child != link.parent
            )
        )

    def restarting_identity(self, entity: Entity) -> list[Sql]:
        if not self._counter(entity):
            return []
        self._grants.need("ALTER", entity, "restart its identity")
        return [f"ALTER TABLE {self.dialect.name(entity)} AUTO_INCREMENT = 1"]

    def _counter(self, entity: Entity) -> int:
        this = f"table_schema = {bound(entity.schema)} AND table_name = {bound(entity.table)}"
        return int(
            self.connection.value(
                f"SELECT auto_increment FROM information_schema.tables WHERE {this}"
            )
            or 0
        )

    def indexing(self, entity: Entity, columns: Sequence[str], name: str) -> dict[Entity, Sql]:
        parts = ", ".join(
            map(self.dialect.index_part, map(self.catalog.table(entity).column, columns))
        )
        statement = f"CREATE INDEX {self.dialect.quote(name)} ON {self.dialect.name(entity)} ({parts}) LOCK = NONE"
        return {Entity(name, entity.schema, entity.table): statement}

    def drop_index(self, index: Entity) -> None:
        this = f"table_schema = {bound(index.schema)} AND table_name = {bound(index.table)}"
        if self.connection.rows(
            f"SELECT 1 FROM information_schema.statistics WHERE {this} AND index_name = {bound(index.name)}"
        ):
            self.connection.execute(
                f"DROP INDEX {self.dialect.quote(index.name)} ON {self.dialect.name(index)}"
            )
