"""The temporary tables of MySQL and MariaDB. They are InnoDB's, so that they roll back with a batch."""

import re

from ...model.schema import Column, Entity, Table
from ..database import Database
from ..scratch import DIGEST, NUMBER, STEP, Scratch

_OWN = {NUMBER: "bigint AUTO_INCREMENT PRIMARY KEY", STEP: "int NOT NULL DEFAULT 0", DIGEST: "varbinary(32)"}


class MySQLScratch(Scratch):
    right = "The account needs the CREATE TEMPORARY TABLES right."

    def __init__(self, database: Database, mariadb: bool) -> None:
        super().__init__(database)
        self.reopens = mariadb

    def _schema(self) -> str:
        return self.database.catalog.default_schema

    def _creating(self, table: Table, like: Entity) -> list[str]:
        database = self.database
        parts = [f"{column.name} {_OWN[column]}" for column in table.columns if column in _OWN]
        for index in (index for index in table.indexes if not index.primary):
            # A prefix must not decide what is unique.
            named = (database.quote(n) if index.unique else self.index_part(table.column(n)) for n in index.columns)
            parts.append(f"{'UNIQUE ' * index.unique}KEY ({', '.join(named)})")
        copied = ", ".join(database.quote(column.name) for column in table.columns if column not in _OWN)
        source = f" SELECT {copied} FROM {database.name(like)} LIMIT 0" if copied else ""
        return [f"CREATE TEMPORARY TABLE {database.name(table.entity)} ({', '.join(parts)}) ENGINE = InnoDB{source}"]

    def index_part(self, column: Column) -> str:
        return self.database.quote(column.name) + "(100)" * bool(re.match(r"\w*(text|blob)", column.type))

    def adding_new(self, table: Entity, columns: str, query: str) -> str:
        return f"INSERT IGNORE INTO {self.database.name(table)} ({columns}) {query}"
