"""A connection to PostgreSQL."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from typing import Any

import psycopg
from psycopg import pq
from psycopg.conninfo import make_conninfo

from ...model.definitions.address import Address
from ...model.errors import Contention, Refused, Rejected, TargetError
from ...model.schema import STORE_SCHEMA, Entity
from ..base.capabilities import Capabilities
from ..base.connection import LOCKED, TIMED_OUT
from ..base.database import Database
from ..base.sql import Sql, bound, number, percent_style
from . import pooler
from .building import PostgreSQLBuilder
from .catalog import PostgreSQLCatalog
from .change_counter import PostgreSQLChangeCounter
from .conversion import PostgreSQLConversion
from .dialect import PostgreSQLDialect
from .large_objects import PostgreSQLLargeObjects
from .paging import PostgreSQLPaging
from .rights import PostgreSQLRights
from .scratch import PostgreSQLScratch
from .sequences import PostgreSQLSequences
from .statements import PostgreSQLStatements
from .time_limits import adapt_time_limits
from .transfer import PostgreSQLTransfer
from .zones import PostgreSQLZone

_SERVER_LIFE: Sql = "concat(pg_postmaster_start_time(), pg_stat_get_bgwriter_stat_reset_time())"
"""This changes when the server restarts, and when it recovers from the crash of a backend."""
_SECONDS_BETWEEN_STATUS_QUERIES = 0.05

_SETTINGS: dict[Sql, Sql] = {
    # The text of a value must not depend on the server's settings.
    "DateStyle": "ISO, YMD",
    "IntervalStyle": "postgres",
    "TimeZone": "UTC",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    "lc_monetary": "C",
    "xmloption": "content",
    "array_nulls": "on",
    "standard_conforming_strings": "on",
    # A row that a policy would hide must be an error.
    "row_security": "off",
    "default_transaction_isolation": "read committed",
    "jit": "off",
    # This affects Besom's temporary tables, which are the only ones that it analyses.
    "default_statistics_target": "10",
    "work_mem": "32MB",
}
_KEEPALIVE = {"keepalives_idle": "30", "keepalives_interval": "10", "keepalives_count": "3"}
_BRIEF_LOCK_TIMEOUT_MS = 500

# These are SQLSTATE codes.
_SERIALIZATION_FAILURE = "40001"
_DEADLOCK_DETECTED = "40P01"
_LOCK_NOT_AVAILABLE = "55P03"
_QUERY_CANCELED = "57014"

_REJECTIONS = (psycopg.IntegrityError, psycopg.DataError, psycopg.errors.RaiseException)
"""These errors mean that a constraint, a type or a trigger refused a row."""


class PostgreSQL(Database):
    """A PostgreSQL database, reached through psycopg."""

    catalog: PostgreSQLCatalog
    driver_error = psycopg.Error
    begin_snapshot_statements = ("BEGIN ISOLATION LEVEL REPEATABLE READ",)
    capabilities = Capabilities(
        copies_from_snapshot=True,
        checks_links_row_by_row=False,
        hides_what_is_not_granted=False,
        has_truncate=True,
        truncates_referrers=True,
        always_checks_links=True,
        one_writer=False,
        locks_whole_tables=True,
        returns_deleted_rows=True,
        streams_into_tables=True,
        # Without an index and statistics, the planner takes a set for small and looks each key up.
        hashes_key_sets=True,
        transactional_ddl=True,
        reads_own_rows_as_any_type=True,
    )

    _pooled_backend: int | None = None
    """Behind a pooler, this is the process id of the backend that holds the session."""

    def _connect(self, address: Address) -> psycopg.Connection[Any]:
        self._address = address
        from_url = {
            "host": address.host,
            "port": address.port,
            "user": address.user,
            "password": address.password,
        }
        options: dict[str, Any] = {
            "application_name": "besom",
            "connect_timeout": math.ceil(self.target.connect_timeout.seconds),
            **_KEEPALIVE,
            **{key: value for key, value in from_url.items() if value},
            **dict(address.options),
            "dbname": address.database or None,
            "client_encoding": "UTF8",
        }
        # psycopg resolves PGHOST before libpq reads the service, so it would go to that host.
        host_is_the_service_s = "service" in options and not {"host", "hostaddr"} & options.keys()
        if host_is_the_service_s and os.environ.get("PGHOST"):
            raise Refused(
                "PGHOST is set, and would take the place of the service's host."
                " Unset it, or write the host into the URL."
            )
        # The options go through a conninfo string, so that a URL can only ever set those of libpq.
        return psycopg.connect(make_conninfo(**options), autocommit=True, prepare_threshold=None)

    def _start(self) -> None:
        with self.translating_errors():
            self._pooled_backend = pooler.find_pooled_backend(
                self.driver_connection, lambda: self._connect(self._address)
            )
        self._pin_settings()
        self.statement_time_limit = adapt_time_limits(self)
        # Clones of a server share a system identifier, but never a start time.
        ((schema, instance, version, store_schema, self.name, self._oid),) = self.rows(
            "SELECT current_schema(), concat(pg_postmaster_start_time(), current_database()),"
            f" current_setting('server_version'), to_regnamespace('{STORE_SCHEMA}'),"
            " datname, oid FROM pg_database WHERE datname = current_database()"
        )
        if store_schema:
            raise Refused("That database holds a workspace's store, so it cannot be a target.")
        self.instance = instance
        self.version = f"PostgreSQL {version.split()[0]}"
        self.catalog = PostgreSQLCatalog(self.rows, self.target, schema or "public")
        self.dialect = PostgreSQLDialect(self.catalog)
        self.statements = PostgreSQLStatements(self, self.dialect)
        self.rights = PostgreSQLRights(self, self.dialect, self.statements)
        self.paging = PostgreSQLPaging(self, self.dialect)
        self.zone = PostgreSQLZone(self, self.dialect)
        self.large_objects = PostgreSQLLargeObjects(self, self.dialect)
        self.sequences = PostgreSQLSequences(self, self.dialect)
        self.scratch = PostgreSQLScratch(self, self.dialect)
        self.transfer = PostgreSQLTransfer(self, self.dialect)
        self.conversion = PostgreSQLConversion(self, self.dialect, self.transfer)
        self.changes = PostgreSQLChangeCounter(self, self.dialect)
        self.builder = PostgreSQLBuilder(self, self.dialect, self.scratch)

    def _pin_settings(self) -> None:
        settings = _SETTINGS.copy()
        settings["lock_timeout"] = f"{number(self._lock_timeout_ms)}ms"
        calls = ", ".join(
            f"set_config('{name}', '{value}', false)" for name, value in settings.items()
        )
        self.rows(f"SELECT {calls}")

    @property
    def _lock_timeout_ms(self) -> int:
        return math.ceil(self.target.lock_timeout.seconds * 1000)

    def _parameters(self, statement: Sql) -> tuple[str, list[Any]]:
        return percent_style(statement)

    def _translate_error(self, error: psycopg.Error) -> TargetError:
        message = self._message_of(error)
        if error.sqlstate == _LOCK_NOT_AVAILABLE:
            return Contention(f"{LOCKED}: {message}")
        # A time-out has the same code as a cancellation, and its message may be in any language.
        seconds = time.monotonic() - self._statement_started
        if error.sqlstate == _QUERY_CANCELED and seconds >= self.statement_time_limit:
            return Contention(f"{TIMED_OUT}: {message}")
        if error.sqlstate in (_SERIALIZATION_FAILURE, _DEADLOCK_DETECTED):
            return Contention(message)
        if isinstance(error, _REJECTIONS):
            return Rejected(message)
        return TargetError(message)

    def _message_of(self, error: psycopg.Error) -> str:
        """Return the server's message on one line, or the driver's if the server gave none."""
        if isinstance(error, psycopg.errors.ConnectionTimeout):
            return f"The server did not answer within {self.target.connect_timeout}."
        parts = [part for part in (error.diag.message_primary, error.diag.message_detail) if part]
        if not parts:
            parts = [line.strip() for line in str(error).splitlines()]
        return ". ".join(parts)

    def _begin_statements(self, exclusive: Sequence[Entity]) -> list[Sql]:
        locks: list[Sql] = [
            f"LOCK TABLE {self.dialect.source(entity)} IN EXCLUSIVE MODE" for entity in exclusive
        ]
        return ["BEGIN", *locks]

    @contextmanager
    def _transaction(self, beginning: Sequence[Sql]) -> Iterator[None]:
        with super()._transaction(beginning):
            # No pooler changes the backend within a transaction, so one check covers all of it.
            if self._pooled_backend and not self._has_pooled_backend():
                raise TargetError(
                    "The connection pooler has moved the session to another backend, which lacks"
                    f" Besom's settings and temporary tables. {pooler.ADVICE}"
                )
            yield

    def _has_pooled_backend(self) -> bool:
        with self.translating_errors():
            return pooler.backend_of(self.driver_connection) == self._pooled_backend

    def close(self) -> None:
        """Close the connection. Behind a pooler, first reset the session for its next client."""
        is_idle = self.driver_connection.pgconn.transaction_status == pq.TransactionStatus.IDLE
        # A pooler itself ends a backend whose client leaves in the middle of a transaction.
        if self._pooled_backend and is_idle:
            with suppress(TargetError):
                if self._has_pooled_backend():
                    self.execute("DISCARD ALL")
        super().close()

    def cancel(self) -> None:
        with self.translating_errors():
            self.driver_connection.cancel_safe(timeout=self.target.connect_timeout.seconds)

    def shorten_lock_timeout(self) -> None:
        timeout = min(_BRIEF_LOCK_TIMEOUT_MS, self._lock_timeout_ms)
        self.execute(f"SET lock_timeout = {number(timeout)}")

    def _set_index_lookups(self, enabled: bool) -> None:
        super()._set_index_lookups(enabled)
        value = "off" if enabled else "DEFAULT"
        self.execute(f"SET enable_seqscan = {value}")
        self.execute(f"SET enable_bitmapscan = {value}")

    @cached_property
    def _system_identifier(self) -> str | None:
        """What `initdb` called the cluster. Every account may read it, unless that was revoked."""
        if not self.value("SELECT has_function_privilege('pg_control_system()', 'EXECUTE')"):
            return None
        return self.value("SELECT system_identifier::text FROM pg_control_system()")

    @property
    def server(self) -> str:
        """Use the system identifier, which a standby shares, so that it outlasts a failover."""
        if self._system_identifier is None:
            return "a system identifier that the account may not read"
        return f"system identifier {self._system_identifier}"

    @property
    def identity(self) -> str:
        """Add the database's OID to the system identifier, or else to the server's address."""
        return f"{self._system_identifier or self.target.address.server}:{self._oid}"

    def may_be_at(self, address: Address) -> bool:
        # Behind a pooler, the name in the URL need not be the database's own.
        names = (self.name, self.target.address.database)
        named_by_service = not address.database
        return super().may_be_at(address) and (named_by_service or address.database in names)

    def transaction_token(self) -> str:
        return self.value(f"SELECT concat(txid_current(), ' ', {_SERVER_LIFE})")

    def has_committed(self, token: str) -> bool | None:
        text, _, life_then = token.partition(" ")
        transaction = number(int(text))
        # A server that crashes forgets the ids that had not reached its log, and gives them out
        # again. Until it has, asking about such an id is an error.
        next_id = self.value("SELECT txid_current()")
        if int(text) >= next_id:
            return False
        deadline = time.monotonic() + self.target.lock_timeout.seconds
        while (status := self.value(f"SELECT txid_status({transaction})")) == "in progress":
            if time.monotonic() > deadline:
                raise Contention(
                    f"The transaction {text} of an earlier undo is still open on the server."
                    " Wait for it, or end its session."
                )
            time.sleep(_SECONDS_BETWEEN_STATUS_QUERIES)
        if status == "aborted":
            return False
        if status == "committed" and self.value(f"SELECT {_SERVER_LIFE}") == life_then:
            return True
        return None

    def clock(self) -> datetime:
        return self.value("SELECT now()")

    def lag_behind(self, primary: Database) -> float:
        if not isinstance(primary, PostgreSQL) or not self.value("SELECT pg_is_in_recovery()"):
            return super().lag_behind(primary)
        # The time of the last replayed commit says nothing while there is nothing to replay. So a
        # replica that has reached the primary's position in the log has no lag.
        primary_position = bound(primary.value("SELECT pg_current_wal_lsn()::text"))
        lag = self.value(
            f"SELECT CASE WHEN pg_last_wal_replay_lsn() >= {primary_position}::pg_lsn THEN 0"
            " ELSE extract(epoch FROM now() - pg_last_xact_replay_timestamp()) END"
        )
        return math.inf if lag is None else float(lag)


DATABASE = PostgreSQL
