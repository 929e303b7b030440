"""Values on their way between columns of different types or engines, as text that every driver reads and writes.

Lines are as in `transfer`, in UTF-8, with `\\r` escaped too. Numbers are digits; truth is 1 or 0; times are ISO 8601,
in UTC; bytes are `\\x` and hex.
"""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from ...model.lines import split_line
from ...model.schema import Column, Entity, Kind
from .connection import Connection
from .dialect import Dialect, Field
from .part import Part
from .sql import Sql
from .transfer import Transfer

RAW = "besom text"
"""The type of a temporary column that takes any text."""


def raw_column(number: int) -> Column:
    return Column(f"besom_raw_{number}", RAW, "text")


class Conversion(Part):
    def __init__(self, connection: Connection, dialect: Dialect, transfer: Transfer) -> None:
        super().__init__(connection, dialect)
        self._transfer = transfer

    @abstractmethod
    def as_text(self, expression: Sql, column: Column, into: Kind) -> Sql:
        """The value as text, for a column of that kind."""

    def read(
        self, entity: Entity, fields: Sequence[Field], into: Sequence[Kind], condition: Sql
    ) -> Iterator[bytes]:
        texts = [
            (self.as_text(*field, kind), raw_column(0))
            for field, kind in zip(fields, into, strict=True)
        ]
        return self._transfer.read(entity, texts, condition)

    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        """Into RAW columns."""
        self._transfer.write(entity, columns, content)

    def unfit(self, chunk: bytes) -> tuple[list[str | None], str] | None:
        """The first line that not even a RAW column can take, and why."""
        try:
            chunk.decode()
        except UnicodeDecodeError as error:
            return self._line_at(chunk, error.start), "it holds text that is not UTF-8"
        return None

    def _line_at(self, chunk: bytes, offset: int) -> list[str | None]:
        return split_line(chunk[chunk.rfind(b"\n", 0, offset) + 1 : chunk.index(b"\n", offset)])

    @abstractmethod
    def from_text(self, raw: Sql, column: Column, was: Kind) -> Sql:
        """For an INSERT into the column. It may fail, and it may round."""

    @abstractmethod
    def kept(self, typed: Sql, raw: Sql, column: Column, was: Kind) -> Sql:
        """Whether a converted value is all that its text said."""

    def plainly_fitting(self, columns: Sequence[Column]) -> re.Pattern[bytes] | None:
        """Matches only lines that these columns take unaltered or else refuse. None if that goes for all lines."""
        return re.compile(b"")

    def same_type(self, one: Column, other: Column) -> bool:
        """Of two columns on this engine: whether one holds every value of the other just as it is."""
        return (one.type, one.collation) == (other.type, other.collation)
