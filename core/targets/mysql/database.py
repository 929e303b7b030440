"""A connection to MySQL or MariaDB."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import pymysql
from pymysql.cursors import DictCursor

from ...model.definitions.address import Address
from ...model.errors import Contention, Rejected, TargetError
from ...model.graph import components
from ...model.schema import Column, Entity, Link
from ..base.database import LOCKED, ORDERED, Database
from ..base.dialect import Field
from ..base.sql import Bindable, all_of, any_of, bound, leader, led_by, percent_style, where
from .building import MySQLBuilder
from .catalog import MySQLCatalog
from .connecting import connect
from .conversion import MySQLConversion
from .rights import Rights
from .scratch import MySQLScratch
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
    scratch: MySQLScratch
    driver_error = pymysql.Error
    mariadb = False
    quote_mark = "`"
    checks_row_by_row = True
    copies_from_snapshot = False
    hides_what_is_not_granted = True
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
        self.scratch, self.transfer, self.conversion = (
            MySQLScratch(self),
            MySQLTransfer(self),
            MySQLConversion(self),
        )
        self.builder = MySQLBuilder(self)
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
        self.catalog = catalog = MySQLCatalog(self.rows, self.target, schema)
        catalog.hides_triggers = lambda e: (
            not self.mariadb and not self._rights.has("TRIGGER", e.schema, e.table)
        )

    def _parameters(self, statement: str) -> tuple[str, list[Any]]:
        return percent_style(statement if self.mariadb else self.scratch.named_once(statement))

    def name(self, entity: Entity) -> str:
        return super().name(entity) if entity.schema else self.quote(entity.table)

    def _error(self, error: pymysql.Error) -> TargetError:
        code, message = error.args if len(error.args) == 2 else (0, str(error))
        if code in _CONTENTION:
            return Contention(message if code == 1213 else f"{LOCKED}: {message}")
        rejected = code in _REJECTED or isinstance(
            error, pymysql.IntegrityError | pymysql.DataError
        )
        return (Rejected if rejected else TargetError)(message or "The connection is closed.")

    def _beginning(self, exclusive: Sequence[Entity]) -> list[str]:
        if not exclusive:
            return ["START TRANSACTION"]
        # Only at this level does a locking read keep new rows out. A link is checked in the index that it refers to.
        locks = dict.fromkeys(
            f"SELECT count(*) FROM {self.name(entity)} FORCE INDEX ({self.quote(index.name)}) FOR UPDATE"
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

    def among(self, values: Sequence[str], keys: Sequence[str], source: str, sought: bool) -> str:
        """Only a join can be told which table to start from."""
        if not sought:
            return super().among(values, keys, source, sought)
        named = ", ".join(f"{key} AS k{n}" for n, key in enumerate(keys))
        equal = " AND ".join(f"{value} = besom_keys.k{n}" for n, value in enumerate(values))
        return led_by(f"(SELECT DISTINCT {named} FROM {source}) AS besom_keys", equal)

    def rows_where(self, entity: Entity, condition: str) -> str:
        first, condition = leader(condition)
        return (f"{first} STRAIGHT_JOIN " if first else "") + super().rows_where(entity, condition)

    def cancel(self) -> None:
        with self.translated(), closing(self._connect(self._address)) as other:
            other.query(f"KILL QUERY {self.connection.thread_id()}")

    def clock(self) -> datetime:
        return self.value("SELECT utc_timestamp()").replace(tzinfo=UTC)

    def default_schema_at(self, address: Address) -> str:
        return address.database

    def _address_of_rows(self, entity: Entity) -> list[Field]:
        """Rows have no address, but any index will do."""
        leading = self.fields(
            entity, [index.columns[0] for index in self.catalog.table(entity).indexes]
        )
        return [
            field
            for field in leading
            if field[1].kind in ORDERED and not field[1].type.startswith("set")
        ][:1]

    def as_bindable(self, expression: str, column: Column) -> str:
        if column.kind in ("integer", "decimal", "binary"):
            return f"{expression} + 0" if column.type.startswith("bit") else expression
        return f"CAST({expression} AS CHAR)"

    def compare_rows(
        self, expressions: Sequence[str], operator: str, values: Sequence[Bindable]
    ) -> str:
        """Written out, since a comparison of rows is not answered from an index."""
        first, value = expressions[0], bound(values[0])
        if len(expressions) == 1:
            return f"{first} {operator} {value}"
        rest = self.compare_rows(expressions[1:], operator, values[1:])
        return any_of([f"{first} {operator[0]} {value}", all_of([f"{first} = {value}", rest])])

    def indexing(self, entity: Entity, columns: Sequence[str], name: str) -> dict[Entity, str]:
        parts = ", ".join(
            map(self.scratch.index_part, map(self.catalog.table(entity).column, columns))
        )
        statement = f"CREATE INDEX {self.quote(name)} ON {self.name(entity)} ({parts}) LOCK = NONE"
        return {Entity(name, entity.schema, entity.table): statement}

    def drop_index(self, index: Entity) -> None:
        this = f"table_schema = {bound(index.schema)} AND table_name = {bound(index.table)}"
        if self.rows(
            f"SELECT 1 FROM information_schema.statistics WHERE {this} AND index_name = {bound(index.name)}"
        ):
            self.execute(f"DROP INDEX {self.quote(index.name)} ON {self.name(index)}")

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

    def may_insert(self, entity: Entity) -> bool:
        return self._rights.has("INSERT", entity.schema, entity.table)

    @cached_property
    def _rights(self) -> Rights:
        return Rights(grant for (grant,) in self.rows("SHOW GRANTS"))

    def check_writable(self) -> None:
        exempt = self._rights.has("READ_ONLY ADMIN" if self.mariadb else "SUPER", "*")
        if self.value("SELECT @@read_only") not in (0, "OFF") and not exempt:
            raise TargetError("The server is read-only. Is it a replica?")

    def check_deletable(self, entity: Entity) -> None:
        """The catalog hides the links of tables that the account cannot see, and they cascade all the same."""
        super().check_deletable(entity)
        referrers = self._all_referrers
        if referrers is None and not self._rights.sees_all_of(entity.schema):
            raise TargetError(
                f"The account cannot see every table of {entity.schema}, so a link that cascades could go unseen."
                f" Run: GRANT REFERENCES ON {self.quote(entity.schema)}.* TO the account."
            )
        seen = {(link.child.schema, link.child.table) for link in self.catalog.links_into(entity)}
        for hidden in (referrers or {}).get((entity.schema, entity.table), set()) - seen:
            raise TargetError(
                f"{'.'.join(hidden)} points to it, but the account cannot see that table. Grant SELECT."
            )

    @cached_property
    def _all_referrers(self) -> dict[tuple[str, ...], set[tuple[str, ...]]] | None:
        """InnoDB's own list of links, which takes the PROCESS right. It writes unusual names in a code of its own."""
        if not self._rights.has("PROCESS", "*"):
            return None
        view = "innodb_sys_foreign" if self.mariadb else "innodb_foreign"
        found: dict[tuple[str, ...], set[tuple[str, ...]]] = {}
        for names in self.rows(f"SELECT for_name, ref_name FROM information_schema.{view}"):
            child, parent = (tuple(_decoded(part) for part in name.split("/")) for name in names)
            if not any("@" in part or "#sql" in part for part in child):
                found.setdefault(parent, set()).add(child)
        return found

    def check_truncatable(self, entities: Sequence[Entity]) -> None:
        for entity in entities:
            self.need("DROP", entity, "truncate it")

    def need(self, right: str, entity: Entity, purpose: str) -> None:
        if not self._rights.has(right, entity.schema, entity.table):
            raise TargetError(f"The account needs the {right} right on {entity.name} to {purpose}.")

    def truncation_obstacles(self, entities: Sequence[Entity]) -> list[Entity]:
        links = (link for entity in entities for link in self.catalog.links_into(entity))
        return list(
            dict.fromkeys(
                link.child for link in links if link.enforced and link.child != link.parent
            )
        )

    def deleting(self, conditions: Mapping[Entity, str], cycle: Sequence[Link] = ()) -> list[str]:
        """Links are checked row by row. So a cycle is cut where it is nullable, and else goes with the checks off."""
        cut, rigid, order = self.cycle_order(list(conditions), cycle)
        deletes = [self._delete(entity, conditions[entity]) for entity in order]
        if rigid:
            return [
                "SET SESSION foreign_key_checks = 0",
                *deletes,
                "SET SESSION foreign_key_checks = 1",
            ]
        return [*self._cutting(cut, conditions), *deletes]

    def cycle_order(
        self, entities: Sequence[Entity], cycle: Sequence[Link]
    ) -> tuple[list[Link], bool, list[Entity]]:
        """The links that NULL can cut, whether a cycle remains without them, and the entities with children first."""
        cut = [link for link in cycle if link.enforced and self._can_cut(link)]
        kept = [link for link in cycle if link.enforced and link not in cut]
        groups = components(
            entities, lambda entity: (link.child for link in kept if link.parent == entity)
        )
        rigid = len(groups) < len(entities) or any(link.child == link.parent for link in kept)
        return cut, rigid, [entity for group in groups for entity in group]

    def _delete(self, entity: Entity, condition: str) -> str:
        # Only the form for several tables turns a subquery into a join; the plain one would scan the whole table.
        rows = self.rows_where(entity, condition)
        return (
            f"DELETE {self.name(entity)} FROM {rows}"
            if "(SELECT " in rows
            else f"DELETE FROM {rows}"
        )

    def updating(
        self,
        entity: Entity,
        values: Mapping[str, str],
        condition: str,
        using: Entity | None = None,
        stamping: bool = False,
    ) -> str:
        """A column that stamps every update is set to itself, which keeps its value."""
        columns = self.catalog.table(entity).columns
        kept = {
            c.name: f"{self.name(entity)}.{self.quote(c.name)}"
            for c in columns
            if c.self_updating and not stamping
        }
        assignments = (
            f"{self.name(entity)}.{self.quote(name)} = {value}"
            for name, value in {**kept, **values}.items()
        )
        first, condition = leader(condition)
        first = (
            self.name(using)
            if using
            else first or "(SELECT 1) AS besom_join" * ("(SELECT " in condition)
        )
        tables = f"{first} STRAIGHT_JOIN {self.name(entity)}" if first else self.name(entity)
        return f"UPDATE {tables} SET {', '.join(assignments)}{where(condition)}"

    def truncating(
        self, entities: Sequence[Entity], empty_referrers: Sequence[Entity]
    ) -> list[str]:
        """TRUNCATE restarts the identity unasked, so the counter is put back."""
        (entity,) = entities
        statements = [f"TRUNCATE TABLE {self.name(entity)}"]
        if (counter := self._counter(entity)) > 1:
            self.need("ALTER", entity, "keep its AUTO_INCREMENT through a truncation")
            statements.append(f"ALTER TABLE {self.name(entity)} AUTO_INCREMENT = {counter}")
        return statements

    def restarting_identity(self, entity: Entity) -> list[str]:
        if not self._counter(entity):
            return []
        self.need("ALTER", entity, "restart its identity")
        return [f"ALTER TABLE {self.name(entity)} AUTO_INCREMENT = 1"]

    def _counter(self, entity: Entity) -> int:
        this = f"table_schema = {bound(entity.schema)} AND table_name = {bound(entity.table)}"
        return int(
            self.value(f"SELECT auto_increment FROM information_schema.tables WHERE {this}") or 0
        )

    def widened(self, expression: str) -> str:
        return f"CAST({expression} AS SIGNED)"

    def exactly(self, text: str) -> str:
        return f"CAST(CONVERT({text} USING utf8mb4) AS BINARY)"

    def like(self, text: str, pattern: str, exact: bool) -> str:
        return super().like(
            f"CONVERT({text} USING utf8mb4) COLLATE utf8mb4_bin" if exact else text, pattern, False
        )

    def as_time(self, expression: str, column: Column) -> str:
        """A date with a zero month or day is older than any cutoff, but it is no date."""
        return f"IF(MONTH({expression}) > 0 AND DAYOFMONTH({expression}) > 0, {expression}, NULL)"

    def as_seconds(self, expression: str, column: Column) -> str:
        return f"TO_SECONDS({self.as_time(expression, column)}) - TO_SECONDS('1970-01-01')"

    def compare_time(
        self, expression: str, column: Column, operator: str, instant: datetime, zone: ZoneInfo
    ) -> str:
        local = instant.astimezone(UTC if column.kind == "instant" else zone).replace(tzinfo=None)
        return f"{self.as_time(expression, column)} {operator} CAST({bound(local.isoformat(' '))} AS DATETIME(6))"


def _decoded(name: str) -> str:
    return re.sub(r"@([0-9a-f]{4})", lambda match: chr(int(match[1], 16)), name)


DATABASE = MySQL
