"""Cut MySQL's tables into ranges."""

from ...model.schema import Entity
from ..base.dialect import Field
from ..base.paging import SORTABLE_KINDS, Paging


class MySQLPaging(Paging):
    """Falls back on an indexed column for a table without a key, since rows have no address."""

    def _position_without_key(self, entity: Entity) -> list[Field]:
        leading_columns = [index.columns[0] for index in self.catalog.table(entity).indexes]
        for expression, column in self.dialect.fields(entity, leading_columns):
            # A SET sorts as a number, but compares as text.
            if column.kind in SORTABLE_KINDS and not column.type.startswith("set"):
                return [(expression, column)]
        return []
