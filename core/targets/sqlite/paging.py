"""Cut SQLite's tables into ranges."""

from ...model.schema import Column, Entity
from ..base.dialect import Field
from ..base.paging import Paging
from ..base.sql import bound
from .definitions import rowid_name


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
        name = rowid_name(column.name for column in table.columns)
        if name is None:
            return []
        (expression,) = self.dialect.columns(self.dialect.name(entity), [name])
        return [(expression, Column(name, "INTEGER", "integer", nullable=False))]
