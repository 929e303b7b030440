"""PostgreSQL's large objects, to which rows point by their OID."""

from functools import cached_property

from ...model.schema import Entity
from ..base.large_objects import LargeObjectColumn, LargeObjects
from ..base.sql import Sql, number
from .catalog import PostgreSQLCatalog

_FIRES_ON_DELETE: Sql = "8"
"""This is a bit of `pg_trigger.tgtype`."""


class PostgreSQLLargeObjects(LargeObjects):
    """Looks at a column's values, since an `oid` may just as well be that of a table."""

    catalog: PostgreSQLCatalog

    @cached_property
    def _database_has_any(self) -> bool:
        return self.connection.value("SELECT EXISTS (SELECT FROM pg_largeobject_metadata)")

    def columns_of(self, entity: Entity) -> list[LargeObjectColumn]:
        may_have_oids = any(column.kind == "other" for column in self.catalog.table(entity).columns)
        if not may_have_oids or not self._database_has_any:
            return []
        return [
            LargeObjectColumn(name, is_managed, self._managing_sql(entity, name))
            for name, is_array, is_managed in self._oid_columns(entity)
            if self._points_to_any(entity, name, is_array)
        ]

    def _oid_columns(self, entity: Entity) -> list[tuple[str, bool, bool]]:
        """Find the columns of `oid`, of a domain over it such as `lo`, or of an array of those.

        A row has the column's name, whether it is an array, and whether a trigger manages it.
        """
        return self.connection.rows(
            f"""WITH RECURSIVE oid_types (type, is_array) AS (
                SELECT 'oid'::regtype::oid, false
                UNION SELECT t.oid, o.is_array OR t.typelem = o.type
                FROM pg_type t JOIN oid_types o ON o.type IN (t.typbasetype, t.typelem))
            SELECT a.attname, o.is_array, EXISTS (
                SELECT FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
                WHERE t.tgrelid = a.attrelid AND t.tgenabled IN ('O', 'A')
                    AND t.tgtype & {_FIRES_ON_DELETE} <> 0
                    AND (p.prosrc = 'lo_manage'
                            AND t.tgargs = convert_to(a.attname, getdatabaseencoding())
                                || decode('00', 'hex')
                        OR p.prosrc ~* 'lo_unlink'
                            AND strpos(lower(p.prosrc), lower(a.attname)) > 0))
            FROM pg_attribute a JOIN oid_types o ON o.type = a.atttypid
            WHERE a.attrelid = {number(self.catalog.oid(entity))} AND a.attnum > 0
            ORDER BY a.attnum"""
        )

    def _points_to_any(self, entity: Entity, column: str, is_array: bool) -> bool:
        value = f"besom_row.{self.dialect.quote(column)}"
        if is_array:
            value = f"ANY({value}::oid[])"
        return self.connection.value(
            f"SELECT EXISTS (SELECT FROM {self.dialect.source(entity)} AS besom_row"
            f" JOIN pg_largeobject_metadata AS besom_object ON besom_object.oid = {value})"
        )

    def _managing_sql(self, entity: Entity, column: str) -> str:
        quote = self.dialect.quote
        return (
            f"CREATE EXTENSION IF NOT EXISTS lo; CREATE TRIGGER {quote(f'manage_{column}')}"
            f" BEFORE UPDATE OR DELETE ON {self.dialect.name(entity)}"
            f" FOR EACH ROW EXECUTE FUNCTION lo_manage({quote(column)});"
        )
