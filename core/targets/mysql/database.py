"""Connect to MySQL or MariaDB, and run transactions there."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import pymysql
from pymysql.cursors import DictCursor

from ...model.definitions.address import Address
from ...model.errors import Contention, Rejected, TargetError
from ...model.schema import Entity
from ..base.capabilities import Capabilities
from ..base.connection import LOCKED, TIMED_OUT
from ..base.database import Database
from ..base.large_objects import LargeObjects
from ..base.sequences import Sequences
from ..base.sql import Sql, number, percent_style
from .building import MySQLBuilder
from .catalog import MySQLCatalog
from .change_counter import MySQLChangeCounter
from .connecting import connect
from .conversion import MySQLConversion
from .dialect import MySQLDialect
from .grants import Grants
from .paging import MySQLPaging
from .rights import LOGS_STATEMENTS, MySQLRights
from .scratch import MySQLScratch, copy_repeated_tables
from .statements import LINK_CHECKS_ON, MySQLStatements
from .time_limits import adapt_time_limits
from .transfer import LENIENT_SQL_MODE, MySQLTransfer
from .variables import Variables
from .zones import MySQLZone

_LOCK_WAIT_TIMEOUT = 1205
_DEADLOCK = 1213
_CANNOT_LOG_AS_STATEMENT = 1665
_STATEMENT_TIMEOUTS = (
    1969,  # MariaDB's max_statement_time has passed.
    3024,  # MySQL's max_execution_time has passed.
)
_REJECTION_CODES = (
    1292,  # A value is wrong for its type.
    1364,  # A column has no value and no default.
    1416,  # A geometry is not valid.
    1644,  # A trigger raised a SIGNAL.
    3140,  # A JSON text is not valid.
    3819,  # A CHECK constraint failed in MySQL.
    4025,  # A CHECK constraint failed in MariaDB.
)
"""These errors mean that a row was rejected, though PyMySQL's class for them may not say so."""


class MySQL(Database):
    """A connection to a MySQL or MariaDB server. `mariadb` tells which of the two it is."""

    driver_error = pymysql.Error
    mariadb = False
    catalog: MySQLCatalog
    capabilities = Capabilities(
        copies_from_snapshot=False,
        checks_links_row_by_row=True,
        hides_what_is_not_granted=True,
        has_truncate=True,
        truncates_referrers=False,
        always_checks_links=True,
        one_writer=False,
        locks_whole_tables=False,
        returns_deleted_rows=False,
        streams_into_tables=False,
        hashes_key_sets=False,
        transactional_ddl=False,
        reads_own_rows_as_any_type=False,
    )
    begin_snapshot_statements = (
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT",
    )

    def _connect(self, address: Address) -> Any:
        self._address = address
        try:
            return connect(address, self.target.connect_timeout.seconds)
        except OSError as error:
            raise TargetError(f"A TLS file in the URL cannot be used: {error}") from error

    def _start(self) -> None:
        self._configure_session()
        version, schema, self.instance = self.rows(
            "SELECT version(), database(),"
            " concat_ws(':', @@hostname, @@port, @@server_id, @@datadir)"
        )[0]
        self.name = schema
        self.mariadb = "MariaDB" in version
        product = "MariaDB" if self.mariadb else "MySQL"
        self.version = f"{product} {version.partition('-')[0]}"
        if not self.mariadb:  # MySQL would answer from a cache of row counts and counters.
            self.execute("SET SESSION information_schema_stats_expiry = 0")
        self.statement_time_limit = adapt_time_limits(self, self.mariadb)
        self._variables = variables = Variables.read(self)
        if variables.hides_generated_keys:  # Such a key would be missing from an undo archive.
            self.execute("SET SESSION show_gipk_in_create_table_and_information_schema = ON")
        grants = Grants(self, variables)
        self.catalog = MySQLCatalog(
            self.rows, self.target, schema, grants, variables, mariadb=self.mariadb
        )
        dialect = MySQLDialect(self.catalog)
        self.dialect = dialect
        self.statements = MySQLStatements(self, dialect, grants)
        self.rights = MySQLRights(
            self, dialect, self.statements, grants, variables, mariadb=self.mariadb
        )
        self.paging = MySQLPaging(self, dialect)
        self.zone = MySQLZone(self, dialect)
        self.large_objects = LargeObjects(self, dialect)
        self.sequences = Sequences(self, dialect)
        self.scratch = MySQLScratch(self, dialect)
        self.transfer = MySQLTransfer(self, dialect)
        self.conversion = MySQLConversion(self, dialect, self.transfer)
        self.changes = MySQLChangeCounter(self, dialect, mariadb=self.mariadb)
        self.builder = MySQLBuilder(self, dialect, self.scratch, grants, mariadb=self.mariadb)

    def _configure_session(self) -> None:
        """Set all that Besom relies on, whatever the server's defaults are."""
        lock_wait = number(math.ceil(self.target.lock_timeout.seconds))
        self.execute(
            f"SET SESSION time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,{LENIENT_SQL_MODE}',"
            " foreign_key_checks = 1, sql_quote_show_create = 1,"
            f" lock_wait_timeout = {lock_wait}, innodb_lock_wait_timeout = {lock_wait},"
            " sql_safe_updates = 0, sql_select_limit = 18446744073709551615,"
            " group_concat_max_len = CAST(LEAST(@@max_allowed_packet - 1024, 16000000) AS UNSIGNED)"
        )
        self.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")

    def _parameters(self, statement: Sql) -> tuple[str, list[Any]]:
        if not self.mariadb:
            statement = copy_repeated_tables(self, statement)
        return percent_style(statement)

    def _translate_error(self, error: pymysql.Error) -> TargetError:
        code, message = error.args if len(error.args) == 2 else (0, str(error))
        if code == _CANNOT_LOG_AS_STATEMENT:
            return TargetError(LOGS_STATEMENTS)
        if code == _DEADLOCK:
            return Contention(message)
        if code == _LOCK_WAIT_TIMEOUT:
            return Contention(f"{LOCKED}: {message}")
        if code in _STATEMENT_TIMEOUTS:
            return Contention(f"{TIMED_OUT}: {message}")
        message = message or "The connection is closed."
        is_about_data = isinstance(error, pymysql.IntegrityError | pymysql.DataError)
        if is_about_data or code in _REJECTION_CODES:
            return Rejected(message)
        return TargetError(message)

    def _begin_statements(self, exclusive: Sequence[Entity]) -> list[Sql]:
        if not exclusive:
            return ["START TRANSACTION"]
        # Only at this isolation level does a locking read keep new rows out.
        statements: list[Sql] = [
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
            "START TRANSACTION",
        ]
        for entity in exclusive:
            statements += self._locking_referenced_indexes(entity)
        return list(dict.fromkeys(statements))

    def _locking_referenced_indexes(self, entity: Entity) -> Iterator[Sql]:
        """Yield reads that lock each index which a link refers to, since it is checked there.

        No statement can use an invisible index. In that case, the pointing table is locked.
        """
        table = self.dialect.name(entity)
        for link in self.catalog.links_into(entity):
            for index in self.catalog.table(entity).indexes:
                if index.name and index.columns[: len(link.references)] == link.references:
                    index_name = self.dialect.quote(index.name)
                    yield f"SELECT count(*) FROM {table} FORCE INDEX ({index_name}) FOR UPDATE"
            if link.enforced and self.catalog.has_invisible_index(entity, link.references[0]):
                child = self.dialect.name(link.child)
                yield f"SELECT count(*) FROM {child} USE INDEX () LOCK IN SHARE MODE"

    def _enable_link_checks(self) -> None:
        self.execute(LINK_CHECKS_ON)

    def shorten_lock_timeout(self) -> None:
        self.execute("SET SESSION lock_wait_timeout = 1, innodb_lock_wait_timeout = 1")

    def cancel(self) -> None:
        """Kill the statement from a second connection, since this one is waiting for it."""
        with self.translating_errors(), closing(self._connect(self._address)) as other:
            other.query(f"KILL QUERY {self.driver_connection.thread_id()}")

    def clock(self) -> datetime:
        return self.value("SELECT utc_timestamp()").replace(tzinfo=UTC)

    @cached_property
    def server(self) -> str:  # pyright: ignore[reportIncompatibleMethodOverride]
        """Use MySQL's UUID. MariaDB has none, so use what tells its installations apart.

        MariaDB's `server_uid` is no substitute. It is a hash of the port and a network card's
        address, which a container gets anew at each start.
        """
        if not self.mariadb:
            return f"UUID {self.value('SELECT @@server_uuid')}"
        host, server_id, folder = self.rows("SELECT @@hostname, @@server_id, @@datadir")[0]
        return f"host name {host}, server_id {server_id} and data directory {folder}"

    @property
    def identity(self) -> str:
        """Add the name to the server's identity. A database has nothing else to be known by."""
        return f"{self.server}:{self.name}"

    def identity_of(self, entity: Entity) -> str:
        """Go by the entity's schema, since each schema is a database."""
        return f"{self.server}:{entity.schema}"

    def default_schema_at(self, address: Address) -> str:
        return self._variables.fold(address.database)

    def lag_behind(self, primary: Database) -> float:
        if self.mariadb:
            query = "SHOW ALL SLAVES STATUS"
            lag_column = "Seconds_Behind_Master"
        else:
            query = "SHOW REPLICA STATUS"
            lag_column = "Seconds_Behind_Source"
        with self.cursor(query, DictCursor) as cursor:
            lags = [channel[lag_column] for channel in cursor]
        if not lags:
            return super().lag_behind(primary)
        if None in lags:  # That channel is not replicating.
            return math.inf
        return max(lags)


DATABASE = MySQL
