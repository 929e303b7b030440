"""PostgreSQL's statements that change rows and indexes."""

from collections.abc import Mapping, Sequence

from ...model.errors import TargetError
from ...model.graph import reachable
from ...model.schema import Entity, Link
from ..base.sql import Sql
from ..base.statements import Statements
from .catalog import PostgreSQLCatalog


def as_one(statements: Sequence[Sql]) -> Sql:
    """Links are checked when a statement ends, so a cycle goes in one."""
    *others, last = statements
    return (
        f"WITH {', '.join(f'besom_{n} AS ({sql})' for n, sql in enumerate(others))} {last}"
        if others
        else last
    )


class PostgreSQLStatements(Statements):
    catalog: PostgreSQLCatalog

    overriding = " OVERRIDING SYSTEM VALUE"

    def inserting(
        self,
        rows: Mapping[Entity, tuple[Mapping[str, Sql], Sql]],
        cycle: Sequence[Link] = (),
        *,
        whole: bool = False,
    ) -> list[Sql]:
        return [as_one(super().inserting(rows))]

    def deleting(self, conditions: Mapping[Entity, Sql], cycle: Sequence[Link] = ()) -> list[Sql]:
        """Links are checked when a statement ends, so a cycle goes in one."""
        statements = super().deleting(conditions)
        return [as_one(statements)] if cycle else statements

    def truncating(
        self, entities: Sequence[Entity], empty_referrers: Sequence[Entity]
    ) -> list[Sql]:
        return ["TRUNCATE " + ", ".join(map(self.dialect.source, [*entities, *empty_referrers]))]

    def truncation_obstacles(self, entities: Sequence[Entity]) -> list[Entity]:
        found = reachable(
            entities, lambda e: (link.child for link in self.catalog.links_into(e) if link.enforced)
        )
        return found[len(entities) :]

    def restarting_identity(self, entity: Entity) -> list[Sql]:
        oid = self.catalog.oid(entity)
        # Its own sequences, unless another table draws from them too.
        sequences = self.connection.rows(
            f"""SELECT s.oid::regclass::text, pg_has_role(s.relowner, 'USAGE') FROM pg_class s
            WHERE s.relkind = 'S' AND s.oid IN (
                SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refobjid = {oid}
                UNION SELECT d.refobjid FROM pg_depend d JOIN pg_attrdef a ON a.oid = d.objid
                WHERE d.classid = 'pg_attrdef'::regclass AND a.adrelid = {oid}
            ) AND NOT EXISTS (
                SELECT 1 FROM pg_depend d JOIN pg_attrdef a ON a.oid = d.objid
                WHERE d.classid = 'pg_attrdef'::regclass AND d.refobjid = s.oid
                    AND coalesce(pg_partition_root(a.adrelid)::oid, a.adrelid) <> {oid})"""
        )
        for sequence, owned in sequences:
            if not owned:
                raise TargetError(
                    f"Only its owner can restart the sequence {sequence}. Leave out restart_identity."
                )
        return [f"ALTER SEQUENCE {sequence} RESTART" for sequence, _ in sequences]

    def indexing(self, entity: Entity, columns: Sequence[str], name: str) -> dict[Entity, Sql]:
        """CONCURRENTLY takes one partition at a time."""
        leaves = self.catalog.leaves(entity).values()
        indexes = [Entity(f"{name}_{n}" if n else name, *leaf) for n, leaf in enumerate(leaves)]
        listed = ", ".join(map(self.dialect.quote, columns))
        return {
            i: f"CREATE INDEX CONCURRENTLY {self.dialect.quote(i.name)} ON {self.dialect.name(i)} ({listed})"
            for i in indexes
        }

    def drop_index(self, index: Entity) -> None:
        self.connection.execute(
            f"DROP INDEX CONCURRENTLY IF EXISTS {self.dialect.quote(index.schema)}.{self.dialect.quote(index.name)}"
        )
