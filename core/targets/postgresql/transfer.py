"""PostgreSQL's rows as lines. They are what COPY gives, under the connection's pinned settings."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

from psycopg import Copy
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus

from ...model.schema import Column, Entity
from ..base.connection import STATEMENT_TAG
from ..base.dialect import Field
from ..base.sql import Sql, number, percent_style, where
from ..base.transfer import CHUNK_BYTES, SHOWN_CHARACTERS, Transfer

_WITHOUT_WAITING = 1
"""With this argument, libpq's `get_copy_data` returns at once if no line has arrived."""


def _select_list(fields: Sequence[Field]) -> Sql:
    return ", ".join(expression for expression, _ in fields)


class PostgreSQLTransfer(Transfer):
    """Streams rows in and out with COPY."""

    def exact_text(self, fields: Sequence[Field]) -> Sql:
        return f'ROW({_select_list(fields)})::text COLLATE "C"'

    def digest(self, fields: Sequence[Field]) -> Sql:
        row_bytes = f"convert_to(ROW({_select_list(fields)})::text, 'UTF8')"
        return f"left(encode(sha256({row_bytes}), 'hex'), 32)"

    def checksum(self, fields: Sequence[Field]) -> Sql:
        return f"sum(hashtextextended({self.exact_text(fields)}, 0))"

    def display_text(self, expression: Sql, column: Column) -> Sql:
        return f"left({expression}::text, {number(SHOWN_CHARACTERS)})"

    # Reading

    def _read(self, fields: Sequence[Field], source: Sql, batch: bool) -> Iterator[bytes]:
        return self._copy_out(f"SELECT {_select_list(fields)} FROM {source}")

    def delete_and_read(
        self, entity: Entity, fields: Sequence[Field], condition: Sql
    ) -> Iterator[bytes]:
        rows = self.dialect.source(entity) + where(condition)
        return self._copy_out(f"DELETE FROM {rows} RETURNING {_select_list(fields)}")

    def _copy_out(self, query: Sql) -> Iterator[bytes]:
        statement, values = percent_style(f"{STATEMENT_TAG} COPY ({query}) TO STDOUT")
        if not values:  # Without values, psycopg would leave each doubled percent sign as it is.
            statement = statement.replace("%%", "%")

        def read() -> Generator[bytes, None, None]:
            self.connection.unfinished_read = chunks
            try:
                with (
                    self.connection.translating_errors(),
                    self.connection.driver_connection.cursor() as cursor,
                    cursor.copy(statement, values) as copy,
                ):
                    yield from self._receive_chunks(copy)
            finally:
                self.connection.unfinished_read = None

        # The connection holds on to the read, so it has to be closed here if it is dropped.
        with closing(read()) as chunks:
            yield from chunks

    def _receive_chunks(self, copy: Copy) -> Iterator[bytes]:
        """Take the lines of a COPY straight from libpq, and gather them into chunks.

        psycopg's own loop costs more for each row than the server does, so it is used only to wait.
        This repeats the buffering of `chunks`, because a generator in between would add to the cost
        of every row.
        """
        get_copy_data = self.connection.driver_connection.pgconn.get_copy_data
        buffer = bytearray()
        while True:
            size, line = get_copy_data(_WITHOUT_WAITING)
            if size < 0:  # The COPY has ended.
                self._check_copy_result()
                break
            if size == 0:  # No line has arrived yet.
                line = copy.read()
                if not line:  # The COPY has ended, and psycopg has checked its result.
                    break
            buffer += line
            if len(buffer) >= CHUNK_BYTES:
                yield bytes(buffer)
                buffer.clear()
        if buffer:
            yield bytes(buffer)

    def _check_copy_result(self) -> None:
        """Raise the error that ended a COPY, if any, and leave the connection ready for more."""
        libpq = self.connection.driver_connection.pgconn
        result = libpq.get_result()
        if not result:
            return
        while libpq.get_result():
            pass
        if result.status != ExecStatus.COMMAND_OK:
            raise error_from_result(result)

    # Writing

    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        destination = f"{self.dialect.name(entity)} ({self.dialect.quote_list(columns)})"
        with (
            self.connection.translating_errors(),
            self.connection.driver_connection.cursor() as cursor,
            cursor.copy(f"{STATEMENT_TAG} COPY {destination} FROM STDIN") as copy,
        ):
            for chunk in content:
                copy.write(chunk)

    @contextmanager
    def without_triggers(self) -> Iterator[bool]:
        is_superuser = self.connection.value("SELECT current_setting('is_superuser') = 'on'")
        if not is_superuser:
            yield False
            return
        # If the block fails, the rollback resets the setting.
        self.connection.execute("SET LOCAL session_replication_role = replica")
        yield True
        self.connection.execute("SET LOCAL session_replication_role = DEFAULT")
