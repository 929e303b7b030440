"""Cut SQLite's tables into ranges."""

from ...model.schema import Column, Entity
from ..base.dialect import Field
from ..base.paging import Paging
from ..base.sql import Sql, bound

_ROWID_NAMES: tuple[Sql, ...] = ("_rowid_", "rowid", "oid")
"""Each of these names means the rowid, unless the table has a column of that name."""


class SQLitePaging(Paging):
    """Falls back on the rowid for a table that has no suitable key."""

    def _position_without_key(self, entity: Entity) -> list[Field]:
        table = self.catalog.table(entity)
        without_rowid = self.connection.value(
            "SELECT wr FROM pragma_table_list"
            f" WHERE schema = 'main' AND name = {bound(entity.table)}"
        )
        if without_rowid:
            return self.dialect.fields(entity, table.key)
        column_names = {column.name.lower() for column in table.columns}
        for name in _ROWID_NAMES:
            if name not in column_names:
                rowid = Column(name, "INTEGER", "integer", nullable=False)
                return [(f"{self.dialect.name(entity)}.{name}", rowid)]
        return []
