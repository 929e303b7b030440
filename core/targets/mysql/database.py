"""A connection to MySQL or MariaDB."""

import math
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

import pymysql
from pymysql.cursors import DictCursor

from ...model.definitions.address import Address
from ...model.errors import Contention, Rejected, TargetError
from ...model.schema import Entity
from ..base.capabilities import Capabilities
from ..base.connection import LOCKED
from ..base.database import Database
from ..base.sql import Sql, percent_style
from .building import MySQLBuilder
from .catalog import MySQLCatalog
from .connecting import connect
from .conversion import MySQLConversion
from .dialect import MySQLDialect
from .grants import Grants
from .paging import MySQLPaging
from .rights import MySQLRights
from .scratch import MySQLScratch, named_once
from .statements import MySQLStatements
from .transfer import SQL_MODE, MySQLTransfer

_CONTENTION = (1205, 1213)
_REJECTED = (
    1292,
    1364,
    1416,
    1644,
    3140,
    3819,
    4025,
)  # A wrong or missing value, a trigger's SIGNAL, a CHECK.


class MySQL(Database):
    driver_error = pymysql.Error
    mariadb = False
    capabilities = Capabilities(
        copies_from_snapshot=False,
        checks_links_row_by_row=True,
        hides_what_is_not_granted=True,
        has_truncate=True,
        truncates_referrers=False,
        always_checks_links=True,
        one_writer=False,
        returns_deleted_rows=False,
        streams_into_tables=False,
        hashes_key_sets=False,
        transactional_ddl=False,
        reads_own_rows_as_any_type=False,
    )
    beginning_snapshot = (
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
        wait = math.ceil(self.target.lock_timeout.seconds)
        self.execute(
            f"SET SESSION time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,{SQL_MODE}', foreign_key_checks = 1,"
            f" lock_wait_timeout = {wait}, innodb_lock_wait_timeout = {wait}, sql_safe_updates = 0,"
            " sql_select_limit = 18446744073709551615,"
            " group_concat_max_len = CAST(LEAST(@@max_allowed_packet - 1024, 16000000) AS UNSIGNED)"
        )
        self.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        ((version, schema, self.instance),) = self.rows(
            "SELECT version(), database(), concat_ws(':', @@hostname, @@port, @@server_id, @@datadir)"
        )
        self.mariadb = "MariaDB" in version
        self.version = f"{'MariaDB' if self.mariadb else 'MySQL'} {version.partition('-')[0]}"
        if not self.mariadb:
            self.execute("SET SESSION information_schema_stats_expiry = 0")
        grants = Grants(self)
        self.catalog = catalog = MySQLCatalog(self.rows, self.target, schema)
        catalog.hides_triggers = lambda e: (
            not self.mariadb and not grants.has("TRIGGER", e.schema, e.table)
        )
        self.dialect = dialect = MySQLDialect(catalog)
        self.statements = MySQLStatements(self, dialect, grants)
        self.rights = MySQLRights(self, dialect, self.statements, grants, mariadb=self.mariadb)
        self.paging = MySQLPaging(self, dialect)
        self.scratch = MySQLScratch(self, dialect)
        self.transfer = MySQLTransfer(self, dialect)
        self.conversion = MySQLConversion(self, dialect, self.transfer)
        self.builder = MySQLBuilder(self, dialect, self.scratch, grants, mariadb=self.mariadb)

    def _parameters(self, statement: Sql) -> tuple[str, list[Any]]:
        return percent_style(statement if self.mariadb else named_once(self, statement))

    def _error(self, error: pymysql.Error) -> TargetError:
        code, message = error.args if len(error.args) == 2 else (0, str(error))
        if code in _CONTENTION:
            return Contention(message if code == 1213 else f"{LOCKED}: {message}")
        rejected = code in _REJECTED or isinstance(
            error, pymysql.IntegrityError | pymysql.DataError
        )
        return (Rejected if rejected else TargetError)(message or "The connection is closed.")

    def _beginning(self, exclusive: Sequence[Entity]) -> list[Sql]:
        if not exclusive:
            return ["START TRANSACTION"]
        # Only at this level does a locking read keep new rows out. A link is checked in the index that it refers to.
        locks = dict.fromkeys(
            f"SELECT count(*) FROM {self.dialect.name(entity)} FORCE INDEX ({self.dialect.quote(index.name)}) FOR UPDATE"
            for entity in exclusive
            for link in self.catalog.links_into(entity)
            for index in self.catalog.table(entity).indexes
            if index.columns[: len(link.references)] == link.references
        )
        return ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION", *locks]

    def _checks_on(self) -> None:
        self.execute("SET SESSION foreign_key_checks = 1")

    def wait_briefly(self) -> None:
        self.execute("SET SESSION lock_wait_timeout = 1, innodb_lock_wait_timeout = 1")

    def cancel(self) -> None:
        with self.translated(), closing(self._connect(self._address)) as other:
            other.query(f"KILL QUERY {self.driver_connection.thread_id()}")

    def clock(self) -> datetime:
        return self.value("SELECT utc_timestamp()").replace(tzinfo=UTC)

    def default_schema_at(self, address: Address) -> str:
        return address.database

    def lag_behind(self, primary: Database) -> float:
        with self.cursor(
            f"SHOW {'ALL SLAVES' if self.mariadb else 'REPLICA'} STATUS", DictCursor
        ) as cursor:
            lags = [
                row["Seconds_Behind_Master" if self.mariadb else "Seconds_Behind_Source"]
                for row in cursor
            ]
        return (
            max(math.inf if lag is None else lag for lag in lags)
            if lags
            else super().lag_behind(primary)
        )


DATABASE = MySQL
