"""Write the statements that change rows and indexes in SQLite."""

from collections.abc import Mapping, Sequence

from ...model.schema import Entity, Link
from ..base.sql import Sql, bound
from ..base.statements import Statements

_DEFER_FOREIGN_KEYS: Sql = "PRAGMA defer_foreign_keys = ON"
"""This puts off the checks of all links until the current transaction commits."""


class SQLiteStatements(Statements):
    """Handles tables that point to each other by deferring the checks of their links."""

    def _on_conflict(self, entity: Entity) -> Sql:
        """Override a table's own ON CONFLICT clause, which could skip a row or delete a live one.

        Other tables get the plain verb, since OR ABORT also overrides the clauses inside triggers.
        """
        return " OR ABORT" if self.catalog.table(entity).has_conflict_clause else ""

    def inserting(
        self,
        rows: Mapping[Entity, tuple[Mapping[str, Sql], Sql]],
        cycle: Sequence[Link] = (),
        *,
        whole: bool = False,
    ) -> list[Sql]:
        inserts = super().inserting(rows)
        if len(rows) > 1:
            return [_DEFER_FOREIGN_KEYS, *inserts]
        return inserts

    def deleting(self, conditions: Mapping[Entity, Sql], cycle: Sequence[Link] = ()) -> list[Sql]:
        if not cycle:
            return super().deleting(conditions)
        # A cascade recurses, and fails on a chain of a thousand rows. So such links are cut first.
        cascades = [link for link in cycle if link.on_delete == "cascade" and self._can_cut(link)]
        return [
            _DEFER_FOREIGN_KEYS,
            *self._cutting(cascades, conditions),
            *super().deleting(conditions),
        ]

    def restarting_identity(self, entity: Entity) -> list[Sql]:
        if not self.connection.rows("SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_sequence'"):
            return []
        return [f"DELETE FROM main.sqlite_sequence WHERE name = {bound(entity.table)}"]

    def drop_index(self, index: Entity) -> None:
        self.connection.execute(f"DROP INDEX IF EXISTS {self.dialect.quote(index.name)}")
