"""Create tables in MySQL and MariaDB.

Creating or altering a table commits the transaction. So each table is created whole, with its keys
and links, before any row is written.
"""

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
from ..base.sql import Sql, bound, number, trusted
from .catalog import kind_of, parse_labels
from .dialect import INDEX_PREFIX_LENGTH, MAX_DECIMAL_DIGITS, MAX_DECIMAL_SCALE
from .grants import Grants
from .statements import without_link_checks

_KNOWN_TYPE = re.compile(
    r"((tiny|small|medium|big)?int|decimal|float|double|bit|year|date|datetime|timestamp|time"
    r"|(var)?(char|binary)|(tiny|medium|long)?(text|blob)|json"
    r"|geometry(collection)?|(multi)?(point|linestring|polygon))"
    r"(\([0-9]{1,5}(,[0-9]{1,2})?\))?( unsigned)?( zerofill)?"
)
_VECTOR_TYPE = re.compile(r"vector\([0-9]{1,5}\)")
_MARIADB_TYPES = ("uuid", "inet4", "inet6")
_TYPES_WITH_LABELS: tuple[Sql, ...] = ("enum", "set")
_LONG_TYPE = re.compile(r"\w*(text|blob)|var\w+\([0-9]{3}")
"""An index takes only a prefix of a column of such a type."""
_TYPES_BY_FAMILY: dict[Family, str] = {
    "integer": "int",
    "real": "float",
    "boolean": "tinyint(1)",
    "uuid": "char(36)",
    "timestamp": "datetime(6)",
    "instant": "datetime(6)",
    "time": "time(6)",
    "json": "longtext",
}
"""A family that is not listed here or handled by its size has the name of its type."""
_MAX_VARCHAR_LENGTH = 100
"""Longer text becomes LONGTEXT, since a row holds only 65,535 bytes beside its TEXT columns."""
_MAX_KEY_LENGTH = 750
"""The columns of a key share this many characters, since a key holds only 3,072 bytes."""


class MySQLBuilder(TableBuilder):
    """Writes the statements that create an imported table in MySQL or MariaDB."""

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
    def _server_collations(self) -> set[str]:
        rows = self.connection.rows("SELECT collation_name FROM information_schema.collations")
        return {name for (name,) in rows}

    @cached_property
    def _has_vectors(self) -> bool:
        """A server reads such a comment from that version on: MySQL 9, and MariaDB 11.7."""
        return bool(self.connection.value("SELECT FALSE /*!90000 OR TRUE */ /*M!110700 OR TRUE */"))

    @property
    def _exact_collation(self) -> str:
        """Under this collation, texts that differed in another engine are not equal here."""
        return "utf8mb4_nopad_bin" if self._mariadb else "utf8mb4_0900_bin"

    def native_column(self, column: Column) -> Column | None:
        if not self._is_known_type(column.type):
            return None
        collation = column.collation
        if collation is not None and collation not in self._server_collations:
            collation = self._exact_collation
        return replace(column, kind=kind_of(_base_type(column.type)), collation=collation)

    def _is_known_type(self, declared_type: str) -> bool:
        if _base_type(declared_type) in _TYPES_WITH_LABELS:
            return bool(parse_labels(declared_type))
        if _VECTOR_TYPE.fullmatch(declared_type):
            return self._has_vectors
        if declared_type in _MARIADB_TYPES:
            return self._mariadb
        return _KNOWN_TYPE.fullmatch(declared_type) is not None

    def portable_column(self, column: Column, shape: PortableType, keyed: int) -> Column:
        declared_type = _type_for(shape, keyed)
        kind = kind_of(_base_type(declared_type))
        collation = self._exact_collation if kind == "text" else None
        return replace(column, type=declared_type, kind=kind, collation=collation)

    def _type(self, column: Column, table: Table) -> Sql:
        declaration = _type_sql(column.type)
        if column.collation:
            declaration += f" COLLATE {self.dialect.quote(column.collation)}"
        if column.nullable:
            declaration += " NULL"
        if column.kind == "integer" and column.name == _auto_increment_column(table):
            declaration += " AUTO_INCREMENT"
        return declaration

    def creating(self, table: Table, links: Sequence[Link]) -> list[Sql]:
        """Switch the link checks off, so that a link may name a table that is yet to be created."""
        parts: list[Sql] = [*self._columns(table), *self._keys(table), *map(self._link, links)]
        name = self.dialect.name(table.entity)
        return without_link_checks([f"CREATE TABLE {name} ({', '.join(parts)}) ENGINE = InnoDB"])

    def indexing(self, table: Table, columns: Sequence[str]) -> Sql:
        parts: list[Sql] = []
        for column in map(table.column, columns):
            part = self.dialect.quote(column.name)
            if _LONG_TYPE.match(column.type):
                part += f"({number(INDEX_PREFIX_LENGTH)})"
            parts.append(part)
        return f"ALTER TABLE {self.dialect.name(table.entity)} ADD KEY ({', '.join(parts)})"

    def check_may_create(self, entity: Entity) -> None:
        for right in ("CREATE", "DROP"):
            self._grants.require(
                right, entity, "create it, and to drop it again if the import fails"
            )

    def dropping(self, entities: Sequence[Entity]) -> list[Sql]:
        return without_link_checks([f"DROP TABLE {', '.join(map(self.dialect.name, entities))}"])


def _base_type(declared_type: str) -> str:
    """Return the first word of a type: `varchar` for `varchar(20)`."""
    return re.split(r"\W", declared_type)[0]


def _type_for(shape: PortableType, key_columns: int) -> str:
    """Choose the type for a column of another engine.

    `key_columns` is the number of columns in the widest key or link that it is part of, or 0.
    """
    if shape.family == "decimal":
        digits, scale = shape.sizes or (MAX_DECIMAL_DIGITS, MAX_DECIMAL_SCALE)
        scale = min(scale, digits, MAX_DECIMAL_SCALE)
        return f"decimal({min(digits, MAX_DECIMAL_DIGITS)},{scale})"
    if shape.family == "text":
        length = shape.sizes[0] if shape.sizes else None
        if key_columns:
            return f"varchar({min(length or _MAX_KEY_LENGTH, _MAX_KEY_LENGTH // key_columns)})"
        if length and length <= _MAX_VARCHAR_LENGTH:
            return f"varchar({length})"
        return "longtext"
    if shape.family == "binary":
        return f"varbinary({_MAX_KEY_LENGTH // key_columns})" if key_columns else "longblob"
    return _TYPES_BY_FAMILY.get(shape.family, shape.family)


def _type_sql(declared_type: str) -> Sql:
    """Write the type of a column that `native_column` has checked or `portable_column` has made."""
    for base_type in _TYPES_WITH_LABELS:
        if _base_type(declared_type) == base_type:
            # The labels are free text from a file, so they are bound.
            return f"{base_type}({', '.join(map(bound, parse_labels(declared_type)))})"
    return trusted(declared_type)  # `_is_known_type` has matched it with a fixed pattern.


def _auto_increment_column(table: Table) -> str | None:
    """Name the first numbered column that leads a key. MySQL can number no other, and only one."""
    for index in table.indexes:
        if index.unique and table.column(index.columns[0]).numbered:
            return index.columns[0]
    return None
