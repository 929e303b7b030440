"""The statements that change rows and indexes."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from ...model.schema import Column, Entity, Link
from .part import Part
from .sql import Sql, where


class Statements(Part):
    overriding: ClassVar[Sql] = ""

    def inserting(
        self,
        rows: Mapping[Entity, tuple[Mapping[str, Sql], Sql]],
        cycle: Sequence[Link] = (),
        *,
        whole: bool = False,
    ) -> list[Sql]:
        """For each entity: its columns' values, and what follows FROM to give them.

        A driver may insert NULL for a link in the `cycle`, for the caller to correct. With `whole`, it may instead
        leave links unchecked, for the caller to check.
        """
        return [
            f"INSERT{self._on_conflict(entity)} INTO {self.dialect.name(entity)} ({', '.join(map(self.dialect.quote, values))})"
            f"{self.overriding} SELECT {', '.join(values.values())} FROM {source}"
            for entity, (values, source) in rows.items()
        ]

    def deleting(self, conditions: Mapping[Entity, Sql], cycle: Sequence[Link] = ()) -> list[Sql]:
        """Statements that delete rows of one entity, or of several that point to each other through `cycle`."""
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
        """`values` and `condition` may name the columns of `using`. Only `stamping` lets a column update itself."""
        assignments = ", ".join(
            f"{self.dialect.quote(name)} = {value}" for name, value in values.items()
        )
        joined = f" FROM {self.dialect.source(using)}" if using else ""
        return f"UPDATE{self._on_conflict(entity)} {self.dialect.source(entity)} SET {assignments}{joined}{where(condition)}"

    def _on_conflict(self, entity: Entity) -> Sql:
        """Return what follows INSERT or UPDATE to make a violated constraint an error."""
        return ""

    def default_of(self, column: Column) -> Sql:
        return f"({column.default})" if column.default else "NULL"

    def truncating(
        self, entities: Sequence[Entity], empty_referrers: Sequence[Entity]
    ) -> list[Sql]:
        """For an engine that `has_truncate`."""
        raise NotImplementedError

    def truncation_obstacles(self, entities: Sequence[Entity]) -> list[Entity]:
        """Other entities whose links forbid a truncation, even while they are empty."""
        return []

    @abstractmethod
    def restarting_identity(self, entity: Entity) -> list[Sql]: ...

    def indexing(self, entity: Entity, columns: Sequence[str], name: str) -> dict[Entity, Sql]:
        """Statements that index the columns and lock out nobody, if the engine can; each under the index it makes."""
        statement = f"CREATE INDEX {self.dialect.quote(name)} ON {self.dialect.name(entity)} ({', '.join(map(self.dialect.quote, columns))})"
        return {replace(entity, name=name): statement}

    @abstractmethod
    def drop_index(self, index: Entity) -> None:
        """If it exists. `index` has the index's name, and its table's schema and table."""

    def _can_cut(self, link: Link) -> bool:
        """Whether rows that are about to go can have the link set to NULL first, with nothing else set off."""
        table = self.catalog.table(link.child)
        return (
            bool(self.catalog.nullable_columns(link))
            and not table.checked
            and all("update" not in t.events for t in table.triggers)
        )

    def _cutting(self, links: Sequence[Link], conditions: Mapping[Entity, Sql]) -> list[Sql]:
        return [
            self.updating(
                link.child,
                dict.fromkeys(self.catalog.nullable_columns(link), "NULL"),
                conditions[link.child],
            )
            for link in links
        ]
