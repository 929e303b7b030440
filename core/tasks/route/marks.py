"""The mark by which a route deactivates a row: a flag, or the time of the run."""

from datetime import UTC, datetime, tzinfo

from ...model.definitions.route import Deactivation
from ...model.errors import Refused
from ...model.lines import as_line
from ...model.schema import NUMBERS, Entity
from ...targets.base.database import Database
from ...targets.base.sql import Sql, bound, unless
from ...writes.loading import load_text
from ...writes.staging import StagingTable, column_holds


class Mark:
    """A column, with the values that it holds in a deactivated row and in an active one."""

    def __init__(
        self, database: Database, entity: Entity, definition: Deactivation, instant: datetime
    ) -> None:
        """Check that both values fit the column. `instant` is the value of now()."""
        self._database = database
        self._entity = entity
        self._is_timestamp = definition.is_timestamp
        self.column = column = database.catalog.table(entity).column(definition.column)
        described = f"The column '{column.name}' ({column.type})"
        if self._is_timestamp and not database.dialect.holds_times(column):
            raise Refused(f"{described} holds no times, so it cannot take now().")
        if definition.active is None and not column.nullable:
            raise Refused(
                f"{described} is NOT NULL. Say what a row in scope holds, with 'otherwise'."
            )
        self.zone: tzinfo = UTC
        """The zone in which the time of the run is written."""
        if self._is_timestamp:
            pattern = "%Y-%m-%d" if column.kind == "date" else "%Y-%m-%d %H:%M:%S"
            if column.kind != "instant":
                self.zone = database.zone.of_now(instant)
            self.inactive_value: int | str = instant.astimezone(self.zone).strftime(pattern)
        else:
            self.inactive_value = self._fit(definition.value)
        self.inactive: Sql = bound(self.inactive_value)
        self.active: Sql = "NULL"
        if definition.active is not None:
            self.active = bound(self._fit(definition.active))

    def _fit(self, value: bool | str) -> int | str:
        """Return the value in a form that every engine converts. Raise if it does not fit."""
        kind = self.column.kind
        text = str(value)
        if isinstance(value, bool) or kind == "boolean":
            if kind in (*NUMBERS, "boolean", "any"):
                text = {"true": "1", "false": "0"}.get(text.lower(), text)
            else:
                text = text.lower()
        trial = StagingTable(self._database, self._entity, [self.column.name], key=()).create()
        load_text(trial, [as_line([text])], ["text"])
        if kind in ("integer", "any") and text.lstrip("-").isdecimal():
            return int(text)
        return text

    @property
    def is_active(self) -> Sql:
        """The condition for rows that hold the active value."""
        return column_holds(self._database, self._entity, self.column.name, self.active)

    @property
    def is_marked_now(self) -> Sql:
        """The condition for rows that hold the very mark that this run sets."""
        return column_holds(self._database, self._entity, self.column.name, self.inactive)

    @property
    def needs_marking(self) -> Sql:
        """The condition for rows that are not marked yet. A row keeps its first timestamp."""
        if self._is_timestamp:
            return self.is_active
        return unless(self.is_marked_now)
