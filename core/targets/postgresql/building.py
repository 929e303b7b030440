"""Creating tables in PostgreSQL."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ...model.errors import Refused
from ...model.schema import STORE_SCHEMA, Column, Entity, Equality, Kind, Link, Table
from ..base.building import TableBuilder
from ..base.decoding import Family, PortableType
from ..base.sql import Sql, bound, trusted
from .catalog import kind_of
from .catalog_sql import collation_sql, hidden_equality, under_domains

_LONGEST_NAME_BYTES = 63
_FIRST_VERSION_WITH_NULLS_NOT_DISTINCT = 150000
_ARRAY: Sql = "[]"
_IDENTITY_TYPES = ("smallint", "integer", "bigint")
_TYPE_BY_FAMILY: dict[Family, str] = {
    "decimal": "numeric",
    "double": "double precision",
    "binary": "bytea",
    "timestamp": "timestamp without time zone",
    "instant": "timestamp with time zone",
    "time": "time without time zone",
}
"""Every other family has the name of its type in PostgreSQL."""
_TYPE_SIZES = re.compile(r"\([0-9]{1,8}(,-?[0-9]{1,4})?\)")
_INTERVAL_WITH_FIELDS = re.compile("^interval( (year|month|day|hour|minute|second|to))+")
_ENUM_NAME = re.compile(
    r'(?:.*[.])?(?:(?P<plain>[a-z_][a-z0-9_]{0,62})|"(?P<quoted>[A-Za-z0-9_ -]{1,63})")'
)


class PostgreSQLBuilder(TableBuilder):
    """Adds keys and links after the rows, when the server can check each of them in one pass.

    A column has `choices` only if its type is an enum that still has to be created, or an array
    of such an enum.
    """

    def place(self, schema: str | None, table: str) -> tuple[str, str]:
        if schema and re.fullmatch(f"pg_.*|information_schema|{STORE_SCHEMA}", schema):
            raise Refused(f"The schema {schema} is reserved.")
        return schema or self.catalog.default_schema, table

    # Types

    @cached_property
    def _kind_by_type(self) -> dict[str, Kind]:
        """The kind of every type that the database has, by the name that the server writes."""
        rows = self.connection.rows(
            f"""SELECT format_type(t.oid, NULL), b.typname, b.typcategory::text FROM pg_type t
            CROSS JOIN {under_domains("t.oid")} base JOIN pg_type b ON b.oid = base.oid
            WHERE t.typtype <> 'p'"""
        )
        kinds: dict[str, Kind] = {name: kind_of(base, category) for name, base, category in rows}
        kinds["bpchar"] = "text"  # A column of `character` without a length has this name.
        return kinds

    @cached_property
    def _operator_by_type(self) -> dict[str, str]:
        """The equality operator of each type for which a plain `=` would not find it."""
        rows = self.connection.rows(
            f"""SELECT format_type(t.oid, NULL), {hidden_equality("base.oid")}
            FROM pg_type t CROSS JOIN {under_domains("t.oid")} base
            WHERE t.typtype IN ('b', 'd') AND t.typcategory <> 'A'
                AND t.typnamespace <> 'pg_catalog'::regnamespace"""
        )
        return {name: operator for name, operator in rows if operator}

    @cached_property
    def _nondeterministic_collations(self) -> set[str]:
        rows = self.connection.rows(
            f"SELECT {collation_sql('l')} FROM pg_collation l WHERE NOT collisdeterministic"
        )
        return {name for (name,) in rows}

    def native_column(self, column: Column) -> Column | None:
        bare_type = _TYPE_SIZES.sub("", column.type, count=1)
        bare_type = _INTERVAL_WITH_FIELDS.sub("interval", bare_type)
        if bare_type in self._kind_by_type:
            collation = ""
            if column.collation and column.collation in self._nondeterministic_collations:
                collation = column.collation
            equality = Equality(
                self._operator_by_type.get(bare_type, "="),
                left_collation=collation,
                right_collation=collation,
            )
            kind = self._kind_by_type[bare_type]
            return replace(
                column, kind=kind, collation=collation or None, choices=(), equality=equality
            )
        if column.choices and (column.kind == "enum" or column.type.endswith(_ARRAY)):
            return self._enum_column(column)
        return None

    def _enum_column(self, column: Column) -> Column | None:
        """Give the column the enum of its name in the default schema, which may be a new one."""
        match = _ENUM_NAME.fullmatch(column.type.removesuffix(_ARRAY))
        if not match:
            return None
        brackets = _brackets(column)
        as_server_writes_it = match["plain"] or f'"{match["quoted"]}"'
        if as_server_writes_it in self._kind_by_type:
            return self.native_column(
                replace(column, type=as_server_writes_it + brackets, choices=())
            )
        return replace(column, type=(match["plain"] or match["quoted"]) + brackets, collation=None)

    def portable_column(self, column: Column, shape: PortableType, keyed: int) -> Column:
        name = _TYPE_BY_FAMILY.get(shape.family, shape.family)
        if name == "text" and shape.sizes:
            name = "character varying"
        sizes = f"({','.join(map(str, shape.sizes))})" if shape.sizes else ""
        kind = self._kind_by_type[name]
        return replace(column, type=name + sizes, kind=kind, collation=None, choices=())

    def _type(self, column: Column, table: Table) -> Sql:
        if column.choices:
            # A column of a new enum is text until its rows are in, since a preview creates no type.
            return "text"
        declared = trusted(
            column.type
        )  # `native_column` or `portable_column` has found it among the server's types.
        if column.numbered and column.type in _IDENTITY_TYPES and not column.nullable:
            return f"{declared} GENERATED BY DEFAULT AS IDENTITY"
        if column.collation:  # `native_column` has found it among the server's collations.
            return f"{declared} COLLATE {trusted(column.collation)}"
        return declared

    # Statements

    def can_take_nulls_for_equal(self) -> bool:
        version = self.connection.driver_connection.info.server_version
        return version >= _FIRST_VERSION_WITH_NULLS_NOT_DISTINCT

    def check_may_create(self, entity: Entity) -> None:
        # If the schema is missing too, the account needs the right to create that.
        in_schema = (
            "SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace"
            f" WHERE nspname = {bound(entity.schema)}"
        )
        in_database = "has_database_privilege(current_database(), 'CREATE')"
        if not self.connection.value(f"SELECT coalesce(({in_schema}), {in_database})"):
            raise Refused(
                "It is missing, and the account has no CREATE right"
                f" for the schema {entity.schema}."
            )

    def creating(self, table: Table, links: Sequence[Link]) -> list[Sql]:
        entity = table.entity
        for name in (entity.schema, entity.table, *(column.name for column in table.columns)):
            if len(name.encode()) > _LONGEST_NAME_BYTES:
                raise Refused(
                    f"PostgreSQL would cut the name '{name}' to {_LONGEST_NAME_BYTES} bytes."
                )
        statements: list[Sql] = []
        schemas = {schema for (schema,) in self.connection.rows("SELECT nspname FROM pg_namespace")}
        if entity.schema not in schemas:
            statements.append(f"CREATE SCHEMA IF NOT EXISTS {self.dialect.quote(entity.schema)}")
        columns = ", ".join(self._columns(table))
        statements.append(f"CREATE TABLE {self.dialect.name(entity)} ({columns})")
        return statements

    def finishing(self, tables: Sequence[Table], links: Sequence[Link]) -> list[Sql]:
        name = self.dialect.name
        statements = self._creating_enums(tables)
        for table in tables:
            changes: list[Sql] = [
                self._changing_to_enum(column) for column in table.columns if column.choices
            ]
            changes.extend(f"ADD {key}" for key in self._keys(table))
            if changes:
                statements.append(f"ALTER TABLE {name(table.entity)} {', '.join(changes)}")
        for link in links:
            statements.append(f"ALTER TABLE {name(link.child)} ADD {self._link(link)}")
        return statements

    def _creating_enums(self, tables: Sequence[Table]) -> list[Sql]:
        enums = {
            column.type.removesuffix(_ARRAY): column.choices
            for table in tables
            for column in table.columns
            if column.choices
        }
        return [
            f"CREATE TYPE {self.dialect.quote(name)} AS ENUM ({', '.join(map(_literal, labels))})"
            for name, labels in enums.items()
        ]

    def _changing_to_enum(self, column: Column) -> Sql:
        name = self.dialect.quote(column.name)
        enum = self.dialect.quote(column.type.removesuffix(_ARRAY)) + _brackets(column)
        return f"ALTER {name} TYPE {enum} USING {name}::{enum}"

    def indexing(self, table: Table, columns: Sequence[str]) -> Sql:
        return f"CREATE INDEX ON {self.dialect.name(table.entity)} {self._listed(columns)}"


def _brackets(column: Column) -> Sql:
    """Return what follows the name of the element type if the column is an array."""
    return _ARRAY if column.type.endswith(_ARRAY) else ""


def _literal(label: str) -> Sql:
    """Write an enum's label as a string literal, since DDL takes no bound values."""
    if "\0" in label:
        raise Refused("The label of an enum cannot hold the NUL character.")
    # The connection pins standard_conforming_strings, so only a quote has a special meaning.
    return trusted("'" + label.replace("'", "''") + "'")
