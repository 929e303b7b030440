"""The statements that change rows and indexes."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from ...model.schema import Column, Entity, Link
from .part import Part
from .sql import Sql, trusted, where


class Statements(Part):
    """Writes statements for the caller to run, so that a preview can show what a run would do.

    Where a method returns several statements, they are to be run in order. A `cycle` is the links
    through which the given entities point to each other, or an entity to itself.
    """

    overriding: ClassVar[Sql] = ""
    """An INSERT needs this clause to give values to columns that the engine numbers itself."""

    # Rows

    def inserting(
        self,
        rows: Mapping[Entity, tuple[Mapping[str, Sql], Sql]],
        cycle: Sequence[Link] = (),
        *,
        whole: bool = False,
    ) -> list[Sql]:
        """Return the statements that insert rows into one entity, or into those of a `cycle`.

        `rows` has, for each entity, an expression for each column and the FROM clause's text that
        supplies the rows. An engine may insert NULL for a link in the cycle, which the caller then
        has to correct. With `whole` it may leave links unchecked instead, for the caller to check.
        """
        return [self._insert(entity, values, source) for entity, (values, source) in rows.items()]

    def _insert(self, entity: Entity, values: Mapping[str, Sql], source: Sql) -> Sql:
        return (
            f"INSERT{self._on_conflict(entity)} INTO {self.dialect.name(entity)}"
            f" ({self.dialect.quote_list(values)}){self.overriding}"
            f" SELECT {', '.join(values.values())} FROM {source}"
        )

    def deleting(self, conditions: Mapping[Entity, Sql], cycle: Sequence[Link] = ()) -> list[Sql]:
        """Return the statements that delete rows of one entity, or of those of a `cycle`."""
        return [
            f"DELETE FROM {self.dialect.rows_where(entity, condition)}"
            for entity, condition in conditions.items()
        ]

    def updating(
        self,
        entity: Entity,
        values: Mapping[str, Sql],
        condition: Sql,
        using: Entity | None = None,
        stamping: bool = False,
    ) -> Sql:
        """Return the statement that sets columns to `values` in the rows that meet the condition.

        The values and the condition may name the columns of `using`. A column that stamps itself on
        every update keeps its old value, unless `stamping` is set.
        """
        dialect = self.dialect
        assignments = ", ".join(
            f"{dialect.quote(name)} = {value}" for name, value in values.items()
        )
        join = f" FROM {dialect.source(using)}" if using else ""
        return (
            f"UPDATE{self._on_conflict(entity)} {dialect.source(entity)}"
            f" SET {assignments}{join}{where(condition)}"
        )

    def _on_conflict(self, entity: Entity) -> Sql:
        """Return what follows INSERT or UPDATE to make a violated constraint an error."""
        return ""

    def default_of(self, column: Column) -> Sql:
        """Return the default of a column, which has to come from this database's own catalog."""
        return f"({trusted(column.default)})" if column.default else "NULL"

    # Cycles

    def _can_cut(self, link: Link) -> bool:
        """Tell whether the link can be set to NULL before a delete, with nothing else set off."""
        table = self.catalog.table(link.child)
        return (
            bool(self.catalog.nullable_columns(link))
            and not table.has_checks
            and all("update" not in trigger.events for trigger in table.triggers)
        )

    def _cutting(self, links: Sequence[Link], conditions: Mapping[Entity, Sql]) -> list[Sql]:
        """Return the statements that set the links to NULL in the rows that are about to go."""
        statements: list[Sql] = []
        for link in links:
            nulls: dict[str, Sql] = dict.fromkeys(self.catalog.nullable_columns(link), "NULL")
            statements.append(self.updating(link.child, nulls, conditions[link.child]))
        return statements

    # Whole tables

    def truncating(
        self, entities: Sequence[Entity], empty_referrers: Sequence[Entity]
    ) -> list[Sql]:
        """Return the statements that truncate the entities, on an engine that `has_truncate`.

        `empty_referrers` are the obstacles to truncate along, if the engine `truncates_referrers`.
        """
        raise NotImplementedError

    def truncation_obstacles(self, entities: Sequence[Entity]) -> list[Entity]:
        """Return the other entities whose links forbid a truncation, even while they are empty."""
        return []

    @abstractmethod
    def restarting_identity(self, entity: Entity) -> list[Sql]:
        """Return the statements that have the entity's new rows numbered from the start again."""

    # Indexes

    def indexing(self, entity: Entity, columns: Sequence[str], name: str) -> dict[Entity, Sql]:
        """Return the statements that index the columns, without blocking writers if possible.

        Each statement's key is the index that it creates, in the form that `drop_index` takes.
        """
        dialect = self.dialect
        statement = (
            f"CREATE INDEX {dialect.quote(name)} ON {dialect.name(entity)}"
            f" ({dialect.quote_list(columns)})"
        )
        return {replace(entity, name=name): statement}

    @abstractmethod
    def drop_index(self, index: Entity) -> None:
        """Drop an index right now, if it exists.

        `index.name` is the index's name. `index.schema` and `index.table` name the indexed table.
        """
