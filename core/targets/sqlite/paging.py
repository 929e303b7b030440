"""Cutting SQLite's tables into ranges."""

from ...model.schema import Column, Entity
from ..base.dialect import Field
from ..base.paging import Paging
from ..base.sql import bound


class SQLitePaging(Paging):
    def _address_of_rows(self, entity: Entity) -> list[Field]:
        table = self.catalog.table(entity)
        if self.connection.value(
            f"SELECT wr FROM pragma_table_list WHERE schema = 'main' AND name = {bound(entity.table)}"
        ):
            return self.dialect.fields(entity, table.key)
        free = [
            name
            for name in ("_rowid_", "rowid", "oid")
            if name not in {c.name.lower() for c in table.columns}
        ]
        return [
            (f"{self.dialect.name(entity)}.{name}", Column(name, "INTEGER", "integer", False))
            for name in free[:1]
        ]
