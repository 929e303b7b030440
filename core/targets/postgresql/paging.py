"""Cutting PostgreSQL's tables into ranges."""

from collections.abc import Sequence

from ...model.schema import Column, Entity
from ..base.dialect import Field
from ..base.paging import Paging
from ..base.sql import Bindable, number
from .catalog import PostgreSQLCatalog

_CTID = Column("ctid", "tid", "other", nullable=False)
_PAGES_PER_RANGE = 256


class PostgreSQLPaging(Paging):
    """A table without a suitable key is cut by `ctid`, which is a row's page and slot on disk."""

    catalog: PostgreSQLCatalog

    def _position_without_key(self, entity: Entity) -> list[Field]:
        # A ctid repeats across partitions. That is harmless, since it only ever bounds a range and
        # never stands for a row.
        return [(f"{self.dialect.name(entity)}.ctid", _CTID)]

    def range_boundaries(
        self, entity: Entity, position: Sequence[Field]
    ) -> list[tuple[Bindable, ...]] | None:
        _, column = position[0]
        if column is not _CTID:
            return None
        # A partitioned table may have no partitions, and no table has the OID 0.
        oids = list(self.catalog.leaves(entity)) or [0]
        sizes = self.connection.rows(
            "SELECT pg_relation_size(oid) / current_setting('block_size')::int FROM pg_class"
            f" WHERE oid IN ({', '.join(map(number, oids))})"
        )
        most_pages = max((pages for (pages,) in sizes), default=0)
        return [(f"({page},0)",) for page in range(_PAGES_PER_RANGE, most_pages, _PAGES_PER_RANGE)]
