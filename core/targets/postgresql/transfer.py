"""PostgreSQL's rows as lines: what COPY gives, under the connection's pinned settings."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from psycopg import Copy
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus

from ...model.schema import Column, Entity
from ..base.dialect import Field
from ..base.sql import Sql, bound, percent_style, where
from ..base.transfer import CHUNK, SHOWN, Transfer


def _listed(fields: Sequence[Field]) -> Sql:
    return ", ".join(expression for expression, _ in fields)


class PostgreSQLTransfer(Transfer):
    def exact(self, fields: Sequence[Field]) -> Sql:
        return f'ROW({_listed(fields)})::text COLLATE "C"'

    def digest(self, fields: Sequence[Field]) -> Sql:
        return f"left(encode(sha256(convert_to(ROW({_listed(fields)})::text, 'UTF8')), 'hex'), 32)"

    def checksum(self, fields: Sequence[Field]) -> Sql:
        return f"sum(hashtextextended({self.exact(fields)}, 0))"

    def shown(self, expression: Sql, column: Column) -> Sql:
        return f"left({expression}::text, {SHOWN})"

    def _read(self, fields: Sequence[Field], source: Sql, batch: bool) -> Iterator[bytes]:
        return self._copy(f"SELECT {_listed(fields)} FROM {source}")

    def take(self, entity: Entity, fields: Sequence[Field], condition: Sql) -> Iterator[bytes]:
        return self._copy(
            f"DELETE FROM {self.dialect.source(entity)}{where(condition)} RETURNING {_listed(fields)}"
        )

    def _copy(self, query: Sql) -> Iterator[bytes]:
        text, values = percent_style(f"/* besom */ COPY ({query}) TO STDOUT")
        with (
            self.connection.translated(),
            self.connection.driver_connection.cursor() as cursor,
            cursor.copy(text if values else text % (), values) as copy,
        ):
            yield from self._received(copy)

    def _received(self, copy: Copy) -> Iterator[bytes]:
        """psycopg's own loop costs more for each row than the server does. It is needed only to wait."""
        connection, buffer = self.connection.driver_connection.pgconn, bytearray()
        arrived = connection.get_copy_data
        while True:
            size, line = arrived(1)
            if size < 0 and (result := connection.get_result()):
                while connection.get_result():
                    pass
                if result.status != ExecStatus.COMMAND_OK:
                    raise error_from_result(result)
            if size < 0 or not (line := line if size else copy.read()):
                break
            buffer += line
            if len(buffer) >= CHUNK:
                yield bytes(buffer)
                buffer.clear()
        if buffer:
            yield bytes(buffer)

    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        statement = f"/* besom */ COPY {self.dialect.name(entity)} ({', '.join(map(self.dialect.quote, columns))}) FROM STDIN"
        with (
            self.connection.translated(),
            self.connection.driver_connection.cursor() as cursor,
            cursor.copy(statement) as copy,
        ):
            for chunk in content:
                copy.write(chunk)

    @contextmanager
    def without_triggers(self) -> Iterator[bool]:
        if allowed := self.connection.value("SELECT current_setting('is_superuser') = 'on'"):
            self.connection.execute("SET LOCAL session_replication_role = replica")
        yield allowed
        if allowed:
            self.connection.execute("SET LOCAL session_replication_role = DEFAULT")

    def move_identity_on(self, entity: Entity) -> list[str]:
        """Forwards only: setval is not rolled back, and a number once given out may be in use elsewhere."""
        sequences = self.connection.rows(
            f"""SELECT a.attname, s.seqrelid::regclass::text, s.seqstart,
                has_sequence_privilege(s.seqrelid, 'SELECT, USAGE'), has_sequence_privilege(s.seqrelid, 'UPDATE')
            FROM pg_attribute a JOIN pg_sequence s
            ON s.seqrelid = pg_get_serial_sequence(a.attrelid::regclass::text, a.attname)::regclass OR s.seqrelid IN (
                SELECT d.refobjid FROM pg_depend d JOIN pg_attrdef f ON f.oid = d.objid
                WHERE d.classid = 'pg_attrdef'::regclass AND f.adrelid = a.attrelid AND f.adnum = a.attnum)
            WHERE a.attrelid = {bound(self.dialect.name(entity))}::regclass AND a.attnum > 0 AND NOT a.attisdropped
                AND a.atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype) AND s.seqincrement > 0"""
        )
        behind: list[str] = []
        for column, sequence, start, readable, movable in sequences:
            highest = self.connection.value(
                f"SELECT max({self.dialect.quote(column)}) FROM {self.dialect.source(entity)}"
            )
            last = (
                self.connection.value(f"SELECT pg_sequence_last_value({bound(sequence)}::regclass)")
                if readable
                else None
            )
            if highest is not None and highest > (start - 1 if last is None else last):
                if readable and movable:
                    self.connection.value(f"SELECT setval({bound(sequence)}::regclass, {highest})")
                else:
                    behind.append(sequence)
        return behind
