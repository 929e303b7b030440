"""The mark by which a route deactivates a row: a flag, or the time of the run."""

from datetime import datetime

from ...model.definitions.route import Deactivation
from ...model.errors import Refused
from ...model.lines import as_line
from ...model.schema import NUMBERS, Entity
from ...targets.base.database import Database
from ...targets.base.sql import bound, unless
from ..intake import Intake
from ..stage import holds


class Mark:
    def __init__(
        self, database: Database, entity: Entity, definition: Deactivation, instant: datetime
    ) -> None:
        self._database, self._entity, self._stamps = database, entity, definition.stamps
        self.column = column = database.catalog.table(entity).column(definition.column)
        what = f"The column '{column.name}' ({column.type})"
        if self._stamps and not database.dialect.holds_times(column):
            raise Refused(f"{what} holds no times, so it cannot take now().")
        if definition.active is None and not column.nullable:
            raise Refused(f"{what} is NOT NULL. Say what a row in scope holds, with 'otherwise'.")
        stamp = instant.strftime("%Y-%m-%d" if column.kind == "date" else "%Y-%m-%d %H:%M:%S")
        self.value = stamp if self._stamps else self._fitted(definition.value)
        self.active = None if definition.active is None else self._fitted(definition.active)

    def _fitted(self, value: bool | str) -> str:
        """As text, which every engine converts; tried out, so that it is known to fit."""
        if isinstance(value, bool) or self.column.kind == "boolean":
            truth = {"true": "1", "false": "0"}.get(str(value).lower(), str(value))
            value = (
                truth if self.column.kind in (*NUMBERS, "boolean", "any") else str(value).lower()
            )
        Intake(self._database, self._entity, [self.column]).take_text([as_line([value])], ["text"])
        return value

    def literal(self, value: str | None) -> int | str | None:
        is_number = (
            value is not None
            and self.column.kind in ("integer", "any")
            and value.lstrip("-").isdecimal()
        )
        return int(value) if value and is_number else value

    def sql(self, value: str | None) -> str:
        return "NULL" if value is None else bound(self.literal(value))

    @property
    def is_active(self) -> str:
        return holds(self._database, self._entity, self.column.name, self.sql(self.active))

    @property
    def needs_marking(self) -> str:
        """A row that is stamped already keeps its first stamp."""
        return (
            self.is_active
            if self._stamps
            else unless(holds(self._database, self._entity, self.column.name, self.sql(self.value)))
        )
