"""Cutting PostgreSQL's tables into ranges."""

from collections.abc import Sequence

from ...model.schema import Column, Entity
from ..base.dialect import Field
from ..base.paging import Paging
from ..base.sql import Bindable
from .catalog import PostgreSQLCatalog

_TID = Column("ctid", "tid", "other", nullable=False)
_PAGES = 256


class PostgreSQLPaging(Paging):
    catalog: PostgreSQLCatalog

    def _address_of_rows(self, entity: Entity) -> list[Field]:
        """It repeats across partitions, which is harmless: it bounds a range and never stands for a row."""
        return [(f"{self.dialect.name(entity)}.ctid", _TID)]

    def landmarks(
        self, entity: Entity, position: Sequence[Field]
    ) -> list[tuple[Bindable, ...]] | None:
        if position[0][1] is not _TID:
            return None
        sizes = self.connection.rows(
            "SELECT pg_relation_size(oid) / current_setting('block_size')::int FROM pg_class"
            f" WHERE oid IN ({', '.join(map(str, self.catalog.leaves(entity))) or 0})"
        )
        return [
            (f"({page},0)",)
            for page in range(_PAGES, max((size for (size,) in sizes), default=0), _PAGES)
        ]
