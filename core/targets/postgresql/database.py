"""A connection to PostgreSQL."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo

from ...model.definitions.address import Address
from ...model.errors import Contention, Refused, Rejected, TargetError
from ...model.schema import STORE_SCHEMA, Entity
from ..base.capabilities import Capabilities
from ..base.connection import LOCKED
from ..base.database import Database
from ..base.sql import Sql, bound, percent_style
from .building import PostgreSQLBuilder
from .catalog import PostgreSQLCatalog
from .conversion import PostgreSQLConversion
from .dialect import PostgreSQLDialect
from .paging import PostgreSQLPaging
from .rights import PostgreSQLRights
from .scratch import PostgreSQLScratch
from .statements import PostgreSQLStatements
from .transfer import PostgreSQLTransfer

# The text of a value must not depend on the server's settings, and a row that a policy hides must be an error.
_SETTINGS = {
    "DateStyle": "ISO, YMD",
    "IntervalStyle": "postgres",
    "TimeZone": "UTC",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    "lc_monetary": "C",
    "xmloption": "content",
    "array_nulls": "on",
    "standard_conforming_strings": "on",
    "row_security": "off",
    "default_transaction_isolation": "read committed",
    "jit": "off",
    "default_statistics_target": "10",  # For its temporary tables, the only ones that it analyses.
    "work_mem": "32MB",
}
_KEEPALIVE = {"keepalives_idle": "30", "keepalives_interval": "10", "keepalives_count": "3"}
_CONTENTION = ("40001", "40P01", "55P03")


class PostgreSQL(Database):
    catalog: PostgreSQLCatalog
    driver_error = psycopg.Error
    capabilities = Capabilities(
        copies_from_snapshot=True,
        checks_links_row_by_row=False,
        hides_what_is_not_granted=False,
        has_truncate=True,
        truncates_referrers=True,
        always_checks_links=True,
        one_writer=False,
        returns_deleted_rows=True,
        streams_into_tables=True,
        # With no index and no statistics, the planner takes a set for small and looks each key up.
        hashes_key_sets=True,
        transactional_ddl=True,
        reads_own_rows_as_any_type=True,
    )
    beginning_snapshot = ("BEGIN ISOLATION LEVEL REPEATABLE READ",)

    def _connect(self, address: Address) -> psycopg.Connection[Any]:
        given = {
            "host": address.host,
            "port": address.port,
            "user": address.user,
            "password": address.password,
        }
        options: dict[str, Any] = {
            "application_name": "besom",
            "connect_timeout": math.ceil(self.target.connect_timeout.seconds),
            **_KEEPALIVE,
            **{key: value for key, value in given.items() if value},
            **dict(address.options),
            "dbname": address.database,
            "client_encoding": "UTF8",
        }
        # Through a conninfo string, so that an option in a URL can only ever be one of libpq's.
        return psycopg.connect(make_conninfo(**options), autocommit=True, prepare_threshold=None)

    def _start(self) -> None:
        settings = _SETTINGS | {
            "lock_timeout": f"{math.ceil(self.target.lock_timeout.seconds * 1000)}ms"
        }
        self.rows(
            "SELECT "
            + ", ".join(f"set_config('{key}', '{value}', false)" for key, value in settings.items())
        )
        # Clones share a system identifier, but never a start time.
        ((schema, self.instance, version, store),) = self.rows(
            "SELECT current_schema(), concat(pg_postmaster_start_time(), current_database()),"
            f" current_setting('server_version'), to_regnamespace('{STORE_SCHEMA}')"
        )
        if store:
            raise Refused("That database holds a workspace's store, so it cannot be a target.")
        self.version = f"PostgreSQL {version.split()[0]}"
        self.catalog = PostgreSQLCatalog(self.rows, self.target, schema or "public")
        self.dialect = PostgreSQLDialect(self.catalog)
        self.statements = PostgreSQLStatements(self, self.dialect)
        self.rights = PostgreSQLRights(self, self.dialect, self.statements)
        self.paging = PostgreSQLPaging(self, self.dialect)
        self.scratch = PostgreSQLScratch(self, self.dialect)
        self.transfer = PostgreSQLTransfer(self, self.dialect)
        self.conversion = PostgreSQLConversion(self, self.dialect, self.transfer)
        self.builder = PostgreSQLBuilder(self, self.dialect, self.scratch)

    def _parameters(self, statement: Sql) -> tuple[str, list[Any]]:
        return percent_style(statement)

    def _error(self, error: psycopg.Error) -> TargetError:
        parts = (error.diag.message_primary, error.diag.message_detail)
        message = ". ".join(part for part in parts if part) or ". ".join(
            map(str.strip, str(error).splitlines())
        )
        if isinstance(error, psycopg.errors.ConnectionTimeout):
            message = f"The server did not answer within {self.target.connect_timeout}."
        if error.sqlstate in _CONTENTION:
            return Contention(f"{LOCKED}: {message}" if error.sqlstate == "55P03" else message)
        rejected = isinstance(
            error, psycopg.IntegrityError | psycopg.DataError | psycopg.errors.RaiseException
        )
        return (Rejected if rejected else TargetError)(message)

    def _beginning(self, exclusive: Sequence[Entity]) -> list[Sql]:
        return [
            "BEGIN",
            *(
                f"LOCK TABLE {self.dialect.source(entity)} IN EXCLUSIVE MODE"
                for entity in exclusive
            ),
        ]

    def wait_briefly(self) -> None:
        self.execute(
            f"SET lock_timeout = {min(500, math.ceil(self.target.lock_timeout.seconds * 1000))}"
        )

    def _set_index_lookups(self, enabled: bool) -> None:
        super()._set_index_lookups(enabled)
        for setting in ("enable_seqscan", "enable_bitmapscan"):
            self.execute(f"SET {setting} = {'off' if enabled else 'DEFAULT'}")

    def cancel(self) -> None:
        with self.translated():
            self.driver_connection.cancel_safe(timeout=self.target.connect_timeout.seconds)

    @property
    def identity(self) -> str:
        if not self.value("SELECT has_function_privilege('pg_control_system()', 'EXECUTE')"):
            return self.instance
        return self.value(
            "SELECT concat(system_identifier, ':', oid) FROM pg_control_system(), pg_database"
            " WHERE datname = current_database()"
        )

    def clock(self) -> datetime:
        return self.value("SELECT now()")

    def may_be_at(self, address: Address) -> bool:
        return super().may_be_at(address) and address.database == self.target.address.database

    def lag_behind(self, primary: Database) -> float:
        """The time of the last replayed commit says nothing while there is nothing to replay."""
        if not isinstance(primary, PostgreSQL) or not self.value("SELECT pg_is_in_recovery()"):
            return super().lag_behind(primary)
        written = bound(primary.value("SELECT pg_current_wal_lsn()::text"))
        lag = self.value(
            f"SELECT CASE WHEN pg_last_wal_replay_lsn() >= {written}::pg_lsn THEN 0"
            " ELSE extract(epoch FROM now() - pg_last_xact_replay_timestamp()) END"
        )
        return math.inf if lag is None else float(lag)


DATABASE = PostgreSQL
