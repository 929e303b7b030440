"""PostgreSQL's statements that change rows and indexes."""

from collections.abc import Mapping, Sequence

from ...model.errors import TargetError
from ...model.graph import reachable
from ...model.schema import Entity, Link
from ..base.sql import Sql, number, trusted
from ..base.statements import Statements
from .catalog import PostgreSQLCatalog


class PostgreSQLStatements(Statements):
    """PostgreSQL checks links when a statement ends, so a whole cycle goes in one statement."""

    catalog: PostgreSQLCatalog
    overriding = " OVERRIDING SYSTEM VALUE"

    def inserting(
        self,
        rows: Mapping[Entity, tuple[Mapping[str, Sql], Sql]],
        cycle: Sequence[Link] = (),
        *,
        whole: bool = False,
    ) -> list[Sql]:
        return [_as_one_statement(super().inserting(rows))]

    def deleting(self, conditions: Mapping[Entity, Sql], cycle: Sequence[Link] = ()) -> list[Sql]:
        statements = super().deleting(conditions)
        return [_as_one_statement(statements)] if cycle else statements

    def truncating(
        self, entities: Sequence[Entity], empty_referrers: Sequence[Entity]
    ) -> list[Sql]:
        tables = ", ".join(map(self.dialect.source, [*entities, *empty_referrers]))
        return [f"TRUNCATE {tables}"]

    def truncation_obstacles(self, entities: Sequence[Entity]) -> list[Entity]:
        def children(entity: Entity) -> list[Entity]:
            return [link.child for link in self.catalog.links_into(entity) if link.enforced]

        # What is reachable starts with the entities themselves.
        return reachable(entities, children)[len(entities) :]

    def restarting_identity(self, entity: Entity) -> list[Sql]:
        """Restart the entity's sequences, except those that another table draws from too."""
        oid = number(self.catalog.oid(entity))
        sequences = self.connection.rows(
            f"""SELECT s.oid::regclass::text, pg_has_role(s.relowner, 'USAGE') FROM pg_class s
            WHERE s.relkind = 'S' AND s.oid IN (
                SELECT objid FROM pg_depend
                WHERE classid = 'pg_class'::regclass AND refobjid = {oid}
                UNION SELECT d.refobjid FROM pg_depend d JOIN pg_attrdef a ON a.oid = d.objid
                WHERE d.classid = 'pg_attrdef'::regclass AND a.adrelid = {oid}
            ) AND NOT EXISTS (
                SELECT 1 FROM pg_depend d JOIN pg_attrdef a ON a.oid = d.objid
                WHERE d.classid = 'pg_attrdef'::regclass AND d.refobjid = s.oid
                    AND coalesce(pg_partition_root(a.adrelid)::oid, a.adrelid) <> {oid})"""
        )
        statements: list[Sql] = []
        for sequence, is_owner in sequences:
            if not is_owner:
                raise TargetError(
                    f"Only its owner can restart the sequence {sequence}."
                    " Leave out restart_identity."
                )
            # The server quoted the name when it cast the regclass to text.
            statements.append(f"ALTER SEQUENCE {trusted(sequence)} RESTART")
        return statements

    def indexing(self, entity: Entity, columns: Sequence[str], name: str) -> dict[Entity, Sql]:
        """Index each partition by itself, since CONCURRENTLY takes only one at a time."""
        dialect = self.dialect
        statements: dict[Entity, Sql] = {}
        for position, (schema, table) in enumerate(self.catalog.leaves(entity).values()):
            index = Entity(f"{name}_{position}" if position else name, schema, table)
            statements[index] = (
                f"CREATE INDEX CONCURRENTLY {dialect.quote(index.name)}"
                f" ON {dialect.name(index)} ({dialect.quote_list(columns)})"
            )
        return statements

    def drop_index(self, index: Entity) -> None:
        name = f"{self.dialect.quote(index.schema)}.{self.dialect.quote(index.name)}"
        self.connection.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {name}")


def _as_one_statement(statements: Sequence[Sql]) -> Sql:
    """Combine statements by putting all but the last one into a WITH clause."""
    last = statements[-1]
    if len(statements) == 1:
        return last
    others = ", ".join(
        f"besom_{number(position)} AS ({statement})"
        for position, statement in enumerate(statements[:-1])
    )
    return f"WITH {others} {last}"
