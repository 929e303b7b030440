"""Create the temporary tables of MySQL and MariaDB.

They are InnoDB tables, so that they roll back with a batch. Each has a primary key, since
`sql_require_primary_key` and `innodb_force_primary_key` hold for temporary tables too.
"""

import re
from collections import Counter
from collections.abc import Sequence

from ...model.schema import Column, Entity, Index, Table
from ..base.connection import Connection
from ..base.conversion import RAW
from ..base.readings import ComputedColumn
from ..base.scratch import DIGEST, NUMBER, STEP, Scratch
from ..base.sql import Sql, number, trusted
from .dialect import MySQLDialect

_TEMPORARY_TABLE_USE = re.compile(
    r"(?:(?<=FROM )|(?<=JOIN )|(?<=INTO )|(?<=UPDATE ))"
    r"`(?P<name>besom_[0-9]+_\w*)`(?!\.)(?P<alias> AS \w+)?"
)
_RAW_TYPE: Sql = "longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
_HIDDEN_KEY: Sql = "besom_hidden_key bigint AUTO_INCREMENT PRIMARY KEY INVISIBLE"
_HELPER_COLUMN_TYPES: dict[Column, Sql] = {
    NUMBER: "bigint AUTO_INCREMENT PRIMARY KEY",
    STEP: "int NOT NULL DEFAULT 0",
    DIGEST: "varbinary(32)",
}


class MySQLScratch(Scratch):
    """Declares Besom's own columns, and has the server copy the others from the original table."""

    dialect: MySQLDialect
    missing_right_advice = "The account needs the CREATE TEMPORARY TABLES right."

    def _schema(self) -> str:
        return ""

    def create_declared_table(self, like: Table, declarations: Sequence[Sql]) -> Entity:
        return super().create_declared_table(like, [*declarations, _HIDDEN_KEY])

    def _creating(self, table: Table, like: Entity) -> list[Sql]:
        parts: list[Sql] = []
        copied_names: list[str] = []
        for column in table.columns:
            if column in _HELPER_COLUMN_TYPES or column.type == RAW:
                name = trusted(column.name)  # Besom names these columns itself.
                parts.append(f"{name} {_HELPER_COLUMN_TYPES.get(column, _RAW_TYPE)}")
            elif isinstance(column, ComputedColumn):
                # Besom or the catalog wrote the type.
                definition = f"{self.dialect.quote(column.name)} {trusted(column.type)}"
                if column.collation:
                    definition += f" COLLATE {self.dialect.quote(column.collation)}"
                parts.append(definition)
            else:
                copied_names.append(column.name)
        if NUMBER not in table.columns:
            parts.append(_HIDDEN_KEY)
        for index in table.indexes:
            if not index.primary:
                parts.append(self._index_definition(table, index))
        statement = (
            f"CREATE TEMPORARY TABLE {self.dialect.name(table.entity)} ({', '.join(parts)})"
            " ENGINE = InnoDB"
        )
        if copied_names:
            # The outer join makes every column nullable. A column that is not would refuse NULL,
            # or turn it into a default.
            statement += (
                f" SELECT {', '.join(self.dialect.columns('t', copied_names))}"
                f" FROM (SELECT 1) AS d LEFT JOIN {self.dialect.name(like)} AS t ON 0 LIMIT 0"
            )
        return [statement]

    def _index_definition(self, table: Table, index: Index) -> Sql:
        if index.unique:  # It takes whole columns, since a prefix must not decide what is unique.
            return f"UNIQUE KEY ({', '.join(map(self.dialect.quote, index.columns))})"
        return f"KEY ({self.dialect.index_parts(table, index.columns)})"

    def inserting_new_keys(self, table: Entity, columns: Sql, query: Sql) -> Sql:
        return f"INSERT IGNORE INTO {self.dialect.name(table)} ({columns}) {query}"


def copy_repeated_tables(connection: Connection, statement: Sql) -> Sql:
    """Rewrite a statement so that it uses no temporary table twice, which MySQL does not allow.

    For each further use, this fills a copy of the table, which the statement then reads under the
    original's name. MariaDB has no such limit.
    """
    uses: Counter[str] = Counter()

    def use_copy(match: re.Match[str]) -> str:
        uses[match["name"]] += 1
        if uses[match["name"]] == 1:
            return match[0]
        name = trusted(match["name"])  # The pattern allows only word characters.
        original = f"`{name}`"
        copy = f"`{name}_copy{number(uses[name])}`"
        connection.execute(f"CREATE TEMPORARY TABLE IF NOT EXISTS {copy} LIKE {original}")
        connection.execute(f"DELETE FROM {copy}")
        connection.execute(f"INSERT INTO {copy} SELECT * FROM {original}")
        return copy + (match["alias"] or f" AS {original}")

    # Every second piece is a bound value, which has to stay as it is.
    pieces = statement.split("\0")
    for position in range(0, len(pieces), 2):
        # Only the names of tables change, so the text is as safe as it was.
        pieces[position] = trusted(_TEMPORARY_TABLE_USE.sub(use_copy, pieces[position]))
    return "\0".join(pieces)
