"""Cutting MySQL's tables into ranges."""

from ...model.schema import Entity
from ..base.dialect import Field
from ..base.paging import ORDERED, Paging


class MySQLPaging(Paging):
    def _address_of_rows(self, entity: Entity) -> list[Field]:
        """Rows have no address, but any index will do."""
        leading = self.dialect.fields(
            entity, [index.columns[0] for index in self.catalog.table(entity).indexes]
        )
        return [
            field
            for field in leading
            if field[1].kind in ORDERED and not field[1].type.startswith("set")
        ][:1]
