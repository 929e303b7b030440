"""A connection to PostgreSQL."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import psycopg
from psycopg.conninfo import make_conninfo

from ...model.definitions.address import Address
from ...model.errors import Contention, Refused, Rejected, TargetError
from ...model.graph import reachable
from ...model.schema import STORE_SCHEMA, Column, Entity, Link
from ..base.database import LOCKED, Database
from ..base.dialect import Field
from ..base.sql import TRUE, Bindable, bound, percent_style
from .building import PostgreSQLBuilder
from .catalog import PostgreSQLCatalog
from .conversion import PostgreSQLConversion
from .scratch import PostgreSQLScratch
from .transfer import PostgreSQLTransfer, as_one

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
_TID = Column("ctid", "tid", "other", nullable=False)
_PAGES = 256


class PostgreSQL(Database):
    catalog: PostgreSQLCatalog
    driver_error = psycopg.Error
    truncates_referrers = True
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
        self.scratch, self.transfer = PostgreSQLScratch(self), PostgreSQLTransfer(self)
        self.conversion, self.builder = PostgreSQLConversion(self), PostgreSQLBuilder(self)

    def _parameters(self, statement: str) -> tuple[str, list[Any]]:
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

    def _beginning(self, exclusive: Sequence[Entity]) -> list[str]:
        return [
            "BEGIN",
            *(f"LOCK TABLE {self.source(entity)} IN EXCLUSIVE MODE" for entity in exclusive),
        ]

    def wait_briefly(self) -> None:
        self.execute(
            f"SET lock_timeout = {min(500, math.ceil(self.target.lock_timeout.seconds * 1000))}"
        )

    def seek(self, on: bool) -> None:
        super().seek(on)
        for setting in ("enable_seqscan", "enable_bitmapscan"):
            self.execute(f"SET {setting} = {'off' if on else 'DEFAULT'}")

    def among(self, values: Sequence[str], keys: Sequence[str], source: str, sought: bool) -> str:
        """An array leaves the planner no choice but the index, and is looked up in the index's order."""
        if sought and len(values) == 1:
            return f"{values[0]} = ANY(ARRAY(SELECT {keys[0]} FROM {source}))"
        return super().among(values, keys, source, sought)

    def cancel(self) -> None:
        with self.translated():
            self.connection.cancel_safe(timeout=self.target.connect_timeout.seconds)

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

    def source(self, entity: Entity) -> str:
        """Without ONLY, tables that inherit would be reached too. With it, a partitioned table would have no rows."""
        return (
            self.name(entity) if self.catalog.partitioned(entity) else f"ONLY {self.name(entity)}"
        )

    def _address_of_rows(self, entity: Entity) -> list[Field]:
        """It repeats across partitions, which is harmless: it bounds a range and never stands for a row."""
        return [(f"{self.name(entity)}.ctid", _TID)]

    def landmarks(
        self, entity: Entity, position: Sequence[Field]
    ) -> list[tuple[Bindable, ...]] | None:
        if position[0][1] is not _TID:
            return None
        sizes = self.rows(
            "SELECT pg_relation_size(oid) / current_setting('block_size')::int FROM pg_class"
            f" WHERE oid IN ({', '.join(map(str, self.catalog.leaves(entity))) or 0})"
        )
        return [
            (f"({page},0)",)
            for page in range(_PAGES, max((size for (size,) in sizes), default=0), _PAGES)
        ]

    def as_bindable(self, expression: str, column: Column) -> str:
        return expression if column.kind == "integer" else f"{expression}::text"

    def indexing(self, entity: Entity, columns: Sequence[str], name: str) -> dict[Entity, str]:
        """CONCURRENTLY takes one partition at a time."""
        leaves = self.catalog.leaves(entity).values()
        indexes = [Entity(f"{name}_{n}" if n else name, *leaf) for n, leaf in enumerate(leaves)]
        listed = ", ".join(map(self.quote, columns))
        return {
            i: f"CREATE INDEX CONCURRENTLY {self.quote(i.name)} ON {self.name(i)} ({listed})"
            for i in indexes
        }

    def drop_index(self, index: Entity) -> None:
        self.execute(
            f"DROP INDEX CONCURRENTLY IF EXISTS {self.quote(index.schema)}.{self.quote(index.name)}"
        )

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

    def check_lockable(self, entity: Entity) -> None:
        if not self.value(f"SELECT has_any_column_privilege({self.catalog.oid(entity)}, 'UPDATE')"):
            raise TargetError(
                f"To lock rows of {entity.name}, the account needs the UPDATE right on one of its columns."
            )

    def may_insert(self, entity: Entity) -> bool:
        return self.value(f"SELECT has_any_column_privilege({self.catalog.oid(entity)}, 'INSERT')")

    def check_writable(self) -> None:
        if self.value("SELECT current_setting('transaction_read_only')") == "on":
            raise TargetError("The server accepts no writes on this connection. Is it a standby?")

    def check_truncatable(self, entities: Sequence[Entity]) -> None:
        for entity in entities:
            if not self.value(
                f"SELECT has_table_privilege({self.catalog.oid(entity)}, 'TRUNCATE')"
            ):
                raise TargetError(
                    f"The account lacks the TRUNCATE right on {entity.name}. Grant it, or use mode delete."
                )

    def truncation_obstacles(self, entities: Sequence[Entity]) -> list[Entity]:
        found = reachable(
            entities, lambda e: (link.child for link in self.catalog.links_into(e) if link.enforced)
        )
        return found[len(entities) :]

    def deleting(self, conditions: Mapping[Entity, str], cycle: Sequence[Link] = ()) -> list[str]:
        """Links are checked when a statement ends, so a cycle goes in one."""
        statements = super().deleting(conditions)
        return [as_one(statements)] if cycle else statements

    def truncating(
        self, entities: Sequence[Entity], empty_referrers: Sequence[Entity]
    ) -> list[str]:
        return ["TRUNCATE " + ", ".join(map(self.source, [*entities, *empty_referrers]))]

    def restarting_identity(self, entity: Entity) -> list[str]:
        oid = self.catalog.oid(entity)
        # Its own sequences, unless another table draws from them too.
        sequences = self.rows(
            f"""SELECT s.oid::regclass::text, pg_has_role(s.relowner, 'USAGE') FROM pg_class s
            WHERE s.relkind = 'S' AND s.oid IN (
                SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refobjid = {oid}
                UNION SELECT d.refobjid FROM pg_depend d JOIN pg_attrdef a ON a.oid = d.objid
                WHERE d.classid = 'pg_attrdef'::regclass AND a.adrelid = {oid}
            ) AND NOT EXISTS (
                SELECT 1 FROM pg_depend d JOIN pg_attrdef a ON a.oid = d.objid
                WHERE d.classid = 'pg_attrdef'::regclass AND d.refobjid = s.oid
                    AND coalesce(pg_partition_root(a.adrelid)::oid, a.adrelid) <> {oid})"""
        )
        for sequence, owned in sequences:
            if not owned:
                raise TargetError(
                    f"Only its owner can restart the sequence {sequence}. Leave out restart_identity."
                )
        return [f"ALTER SEQUENCE {sequence} RESTART" for sequence, _ in sequences]

    def in_partitions(self, qualifier: str, partitions: Sequence[int]) -> str:
        return (
            f"{qualifier}.tableoid IN ({', '.join(map(str, partitions))})" if partitions else TRUE
        )

    def as_text(self, expression: str, column: Column) -> str:
        return f"{expression}::text" if column.kind == "enum" else expression

    def as_seconds(self, expression: str, column: Column) -> str:
        return f"extract(epoch FROM {expression})"

    def compare_time(
        self, expression: str, column: Column, operator: str, instant: datetime, zone: ZoneInfo
    ) -> str:
        if column.kind == "instant":
            return f"{expression} {operator} {bound(instant.isoformat())}::timestamptz"
        return f"{expression} {operator} {bound(instant.astimezone(zone).replace(tzinfo=None).isoformat())}::timestamp"


DATABASE = PostgreSQL
