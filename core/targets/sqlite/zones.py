"""The time zone of a SQLite file's local times."""

from datetime import UTC, datetime, timedelta, timezone, tzinfo

from ..base.zones import ServerZone


class SQLiteZone(ServerZone):
    """There is no server. What `datetime('now', 'localtime')` writes is in this machine's zone."""

    owner = "this machine's"

    def _read_zone(self, instant: datetime) -> timezone:
        local = instant.astimezone()
        return timezone(local.utcoffset() or timedelta(), local.strftime("%Z"))

    def of_now(self, instant: datetime) -> tzinfo:
        """SQLite's CURRENT_TIMESTAMP is in UTC on every machine."""
        return UTC
