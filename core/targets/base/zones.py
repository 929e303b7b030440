"""The zone of stored times that have none.

Such a column usually holds either UTC or what the server's own clock showed, as with
`DEFAULT now()`. Nothing in the catalog tells which. If Besom took local times for UTC on a server
west of Greenwich, a row of this second would look hours old.
"""

from abc import abstractmethod
from datetime import UTC, datetime, timezone, tzinfo
from enum import Enum, auto
from typing import TypeAlias

from ...model.schema import Column, Entity
from .connection import Connection
from .dialect import Dialect
from .part import Part

_EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)
_LATEST = datetime(2037, 1, 1, tzinfo=UTC)
"""Every engine can convert the times between these two."""


class Assumed(Enum):
    """What to assume of a column whose zone nobody has declared."""

    UTC = auto()
    SERVER = auto()
    EARLIER = auto()
    """Of UTC and the server's zone, this is the one whose clock shows the earlier time."""


ColumnZone: TypeAlias = tzinfo | Assumed


class ServerZone(Part):
    """The zone in which the application's sessions run. Besom's own session is pinned to UTC."""

    owner = "the server's"
    """Messages say whose zone it is with these words."""

    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        super().__init__(connection, dialect)
        self.doubts: dict[str, None] = {}
        """The warnings, in order, about the columns for which the assumed zone has mattered."""
        self._zones: dict[datetime, timezone] = {}

    @abstractmethod
    def _read_zone(self, instant: datetime) -> timezone:
        """Return the offset that the server's zone has at the instant, with the zone's name."""

    def at(self, instant: datetime) -> timezone:
        """Return the server's zone as a fixed offset, which is valid at that instant."""
        minute = min(max(instant, _EARLIEST), _LATEST).replace(second=0, microsecond=0)
        if minute not in self._zones:
            self._zones[minute] = self._read_zone(minute)
        return self._zones[minute]

    def of_now(self, instant: datetime) -> tzinfo:
        """Return the zone in which the engine's own now() writes to a column without a zone."""
        return self.at(instant)

    def resolve(
        self, zone: ColumnZone, entity: Entity, column: Column, instant: datetime
    ) -> tzinfo:
        """Return the zone in which to compare the column with the instant."""
        if not isinstance(zone, Assumed):
            return zone
        if zone is Assumed.UTC or column.kind == "instant":
            return UTC
        server = self.at(instant)
        if server == UTC:  # This compares the offsets, and not the names.
            return UTC
        doubt = (
            f"{entity.name}.{column.name} has no time zone, and {self.owner} is {server}."
            " Besom takes the earlier cutoff of that zone and UTC."
        )
        self.doubts[doubt] = None
        is_behind_utc = server.utcoffset(None).total_seconds() < 0
        return server if zone is Assumed.SERVER or is_behind_utc else UTC
