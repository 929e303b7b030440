"""The temporary tables of MySQL and MariaDB. They are InnoDB's, so that they roll back with a batch."""

import re
from collections import Counter

from ...model.schema import Entity, Table
from ..base.connection import Connection
from ..base.conversion import RAW
from ..base.scratch import DIGEST, NUMBER, STEP, Scratch
from ..base.sql import Sql
from .dialect import MySQLDialect

_NAMED = re.compile(
    r"(?:(?<=FROM )|(?<=JOIN )|(?<=INTO )|(?<=UPDATE ))`(besom_[0-9]+_\w*)`(?!\.)( AS \w+)?"
)
_TEXT = "longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
_OWN = {
    NUMBER: "bigint AUTO_INCREMENT PRIMARY KEY",
    STEP: "int NOT NULL DEFAULT 0",
    DIGEST: "varbinary(32)",
}


def named_once(connection: Connection, statement: Sql) -> Sql:
    """MySQL proper lets a statement name a temporary table only once. For every further time, it gets a copy."""
    seen: Counter[str] = Counter()

    def copied(match: re.Match[str]) -> str:
        seen[name := match[1]] += 1
        if seen[name] == 1:
            return match[0]
        copy = f"`{name}_copy{seen[name]}`"
        connection.execute(f"CREATE TEMPORARY TABLE IF NOT EXISTS {copy} LIKE `{name}`")
        connection.execute(f"DELETE FROM {copy}")
        connection.execute(f"INSERT INTO {copy} SELECT * FROM `{name}`")
        return f"{copy}{match[2] or f' AS `{name}`'}"

    parts = statement.split("\0")  # Every other part is a bound value.
    return "\0".join(part if n % 2 else _NAMED.sub(copied, part) for n, part in enumerate(parts))


class MySQLScratch(Scratch):
    dialect: MySQLDialect
    right = "The account needs the CREATE TEMPORARY TABLES right."

    def _schema(self) -> str:
        return ""

    def _creating(self, table: Table, like: Entity) -> list[Sql]:
        own = {
            column: _OWN.get(column, _TEXT)
            for column in table.columns
            if column in _OWN or column.type == RAW
        }
        parts = [f"{column.name} {declared}" for column, declared in own.items()]
        for index in (index for index in table.indexes if not index.primary):
            # A prefix must not decide what is unique.
            named = (
                self.dialect.quote(n) if index.unique else self.dialect.index_part(table.column(n))
                for n in index.columns
            )
            parts.append(f"{'UNIQUE ' * index.unique}KEY ({', '.join(named)})")
        copied = ", ".join(
            self.dialect.columns(
                "t", [column.name for column in table.columns if column not in own]
            )
        )
        # The outer join makes every column take NULL, which the original would turn into a default or refuse.
        source = (
            f" SELECT {copied} FROM (SELECT 1) AS d LEFT JOIN {self.dialect.name(like)} AS t ON 0 LIMIT 0"
            if copied
            else ""
        )
        return [
            f"CREATE TEMPORARY TABLE {self.dialect.name(table.entity)} ({', '.join(parts)}) ENGINE = InnoDB{source}"
        ]

    def adding_new(self, table: Entity, columns: Sql, query: Sql) -> Sql:
        return f"INSERT IGNORE INTO {self.dialect.name(table)} ({columns}) {query}"
