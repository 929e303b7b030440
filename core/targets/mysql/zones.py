"""The time zone that a MySQL or MariaDB server gives its sessions."""

from datetime import UTC, datetime, timedelta, timezone

from ..base.sql import bound
from ..base.zones import ServerZone


class MySQLZone(ServerZone):
    """Has the server convert, since SYSTEM stands for a zone that only its machine knows."""

    def _read_zone(self, instant: datetime) -> timezone:
        utc = bound(instant.astimezone(UTC).replace(tzinfo=None).isoformat(" "))
        ((name, seconds),) = self.connection.rows(
            "SELECT IF(@@global.time_zone = 'SYSTEM', @@system_time_zone, @@global.time_zone),"
            f" TIMESTAMPDIFF(SECOND, {utc}, CONVERT_TZ({utc}, '+00:00', @@global.time_zone))"
        )
        return timezone(timedelta(seconds=seconds), name)
