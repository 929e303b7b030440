"""Creating tables in MySQL and MariaDB. That commits, so they are created whole before any row is written."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ...model.schema import Column, Entity, Link, Table
from ..base.building import TableBuilder
from ..base.connection import Connection
from ..base.decoding import Family, PortableType
from ..base.dialect import Dialect
from ..base.scratch import Scratch
from ..base.sql import Sql, bound
from .catalog import kind_of, labels
from .grants import Grants

_KNOWN = re.compile(
    r"((tiny|small|medium|big)?int|decimal|float|double|bit|year|date|datetime|timestamp|time|(var)?(char|binary)"
    r"|(tiny|medium|long)?(text|blob)|json|geometry(collection)?|(multi)?(point|linestring|polygon))"
    r"(\([0-9]{1,5}(,[0-9]{1,2})?\))?( unsigned)?( zerofill)?"
)
_TYPES: dict[Family, str] = {
    "integer": "int",
    "real": "float",
    "boolean": "tinyint(1)",
    "uuid": "char(36)",
    "timestamp": "datetime(6)",
    "instant": "datetime(6)",
    "time": "time(6)",
    "json": "longtext",
}
_SHORT, _IN_A_KEY = 100, 750
"""Characters. A row holds 65,535 bytes beside its TEXT columns, and a key 3,072."""


class MySQLBuilder(TableBuilder):
    def __init__(
        self,
        connection: Connection,
        dialect: Dialect,
        scratch: Scratch,
        grants: Grants,
        *,
        mariadb: bool,
    ) -> None:
        super().__init__(connection, dialect, scratch)
        self._grants = grants
        self._mariadb = mariadb

    @cached_property
    def _collations(self) -> set[str]:
        return {
            name
            for (name,) in self.connection.rows(
                "SELECT collation_name FROM information_schema.collations"
            )
        }

    @property
    def _exact_collation(self) -> str:
        """What differed in another engine must not be equal here."""
        return "utf8mb4_nopad_bin" if self._mariadb else "utf8mb4_0900_bin"

    def own(self, column: Column) -> Column | None:
        base = re.split(r"\W", column.type)[0]
        own_plugin = self._mariadb and column.type in ("uuid", "inet4", "inet6")
        if not (
            _KNOWN.fullmatch(column.type)
            or own_plugin
            or (base in ("enum", "set") and labels(column.type))
        ):
            return None
        known = column.collation is None or column.collation in self._collations
        return replace(
            column,
            kind=kind_of(base),
            collation=column.collation if known else self._exact_collation,
        )

    def shaped(self, column: Column, shape: PortableType, keyed: int) -> Column:
        name, size = _TYPES.get(shape.family, shape.family), shape.sizes[0] if shape.sizes else None
        if shape.family == "decimal":
            digits, scale = shape.sizes or (65, 30)
            name = f"decimal({min(digits, 65)},{min(scale, digits, 30)})"
        elif shape.family == "text" and (keyed or (size and size <= _SHORT)):
            name = f"varchar({min(size or _IN_A_KEY, _IN_A_KEY // (keyed or 1))})"
        elif shape.family in ("text", "binary"):
            name = (
                "longtext"
                if shape.family == "text"
                else f"varbinary({_IN_A_KEY // keyed})"
                if keyed
                else "longblob"
            )
        kind = kind_of(name.partition("(")[0])
        return replace(
            column,
            type=name,
            kind=kind,
            collation=self._exact_collation if kind == "text" else None,
        )

    def _type(self, column: Column, table: Table) -> Sql:
        base, name = re.split(r"\W", column.type)[0], column.type
        if base in ("enum", "set"):
            name = f"{base}({', '.join(map(bound, labels(name)))})"
        collation = f" COLLATE {self.dialect.quote(column.collation)}" if column.collation else ""
        counted = (
            i.columns[0] for i in table.indexes if i.unique and table.column(i.columns[0]).numbered
        )
        numbered = column.kind == "integer" and column.name == next(counted, None)
        return name + collation + " NULL" * column.nullable + " AUTO_INCREMENT" * numbered

    def creating(self, table: Table, links: Sequence[Link]) -> list[Sql]:
        """With the checks off, a link may name a table that is yet to come."""
        parts = ", ".join([*self._columns(table), *self._keys(table), *map(self._link, links)])
        return _unchecked(
            f"CREATE TABLE {self.dialect.name(table.entity)} ({parts}) ENGINE = InnoDB"
        )

    def indexing(self, table: Table, columns: Sequence[str]) -> Sql:
        def part(column: Column) -> str:
            long = re.match(r"\w*(text|blob)|var\w+\([0-9]{3}", column.type)
            return self.dialect.quote(column.name) + f"({_SHORT})" * bool(long)

        parts = ", ".join(map(part, map(table.column, columns)))
        return f"ALTER TABLE {self.dialect.name(table.entity)} ADD KEY ({parts})"

    def check_may_create(self, entity: Entity) -> None:
        for right in ("CREATE", "DROP"):
            self._grants.need(right, entity, "create it, and to drop it again if the import fails")

    def dropping(self, entities: Sequence[Entity]) -> list[Sql]:
        return _unchecked(f"DROP TABLE {', '.join(map(self.dialect.name, entities))}")


def _unchecked(statement: Sql) -> list[Sql]:
    return ["SET SESSION foreign_key_checks = 0", statement, "SET SESSION foreign_key_checks = 1"]
