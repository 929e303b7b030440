"""The time zone that a PostgreSQL database gives its sessions."""

import os
from datetime import UTC, datetime, timezone
from functools import cached_property

from ..base.sql import bound
from ..base.zones import ServerZone


class PostgreSQLZone(ServerZone):
    """Takes the database's zone, or that of Besom's account if the database's is UTC."""

    @cached_property
    def _names(self) -> list[str]:
        ((of_database, of_role, at_login, of_log),) = self.connection.rows(
            """WITH zones AS (
                SELECT setdatabase, setrole, substr(setting, length('TimeZone=') + 1) AS name
                FROM pg_db_role_setting, unnest(setconfig) AS setting
                WHERE starts_with(lower(setting), 'timezone=') AND setdatabase IN
                    (0, (SELECT oid FROM pg_database WHERE datname = current_database())))
            SELECT (SELECT name FROM zones WHERE setrole = 0 ORDER BY setdatabase DESC LIMIT 1),
                (SELECT min(name) FROM zones JOIN pg_roles ON pg_roles.oid = setrole
                    WHERE rolname = session_user),
                (SELECT reset_val FROM pg_settings WHERE name = 'TimeZone'),
                current_setting('log_timezone')"""
        )
        if of_database:
            return [of_database, at_login]
        options = self.connection.driver_connection.info.options
        if of_role or "PGTZ" in os.environ or "timezone" in options.lower():
            # The zone in postgresql.conf is hidden then. initdb gives the log the same one.
            return [of_log, at_login]
        return [at_login]

    def _read_zone(self, instant: datetime) -> timezone:
        moment = f"{bound(instant.isoformat())}::timestamptz"
        for name in self._names:
            offset = self.connection.value(
                f"SELECT ({moment} AT TIME ZONE {bound(name)}::text)"
                f" - ({moment} AT TIME ZONE 'UTC')"
            )
            if offset:
                return timezone(offset, name)
        return UTC
