r"""Moving values between columns of different types or engines, by way of text.

Every engine reads and writes this text. Its lines are as in `transfer`, in UTF-8, with `\r` escaped
too. Numbers are digits, a boolean is 1 or 0, times are ISO 8601 in UTC, and bytes are `\x` and hex.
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
"""A temporary column of this type takes any text."""


def raw_column(number: int) -> Column:
    """Return a numbered `RAW` column, in which text waits to be converted."""
    return Column(f"besom_raw_{number}", RAW, "text")


class Conversion(Part):
    """Turns one engine's values into text, and text into its values.

    Text comes in by three steps. It is written into `RAW` columns, converted with `from_text`, and
    checked with `is_lossless`, because an engine may round or cut a value without an error.
    """

    def __init__(self, connection: Connection, dialect: Dialect, transfer: Transfer) -> None:
        super().__init__(connection, dialect)
        self._transfer = transfer

    def same_type(self, one: Column, other: Column) -> bool:
        """Tell whether each of two columns on this engine holds the other's values unchanged."""
        return one.type == other.type and one.collation == other.collation

    # From values to text

    @abstractmethod
    def as_text(self, expression: Sql, column: Column, into: Kind) -> Sql:
        """Write a value of `column` as text that is meant for a column of the kind `into`."""

    def read(
        self, entity: Entity, fields: Sequence[Field], into: Sequence[Kind], condition: Sql
    ) -> Iterator[bytes]:
        """Read rows as chunks of text. `into` has the kind that each field is meant for."""
        texts: list[Field] = [
            (self.as_text(expression, column, kind), raw_column(0))
            for (expression, column), kind in zip(fields, into, strict=True)
        ]
        return self._transfer.read(entity, texts, condition)

    # From text to values

    def find_unstorable_line(self, chunk: bytes) -> tuple[list[str | None], str] | None:
        """Find a line that not even `RAW` columns can take. Return its fields and the reason."""
        try:
            chunk.decode()
        except UnicodeDecodeError as error:
            return self._line_at(chunk, error.start), "it holds text that is not UTF-8"
        return None

    def _line_at(self, chunk: bytes, offset: int) -> list[str | None]:
        """Return the fields of the line that holds the byte at `offset`."""
        start = chunk.rfind(b"\n", 0, offset) + 1
        end = chunk.index(b"\n", offset)
        return split_line(chunk[start:end])

    def write(self, entity: Entity, columns: Sequence[str], content: Iterable[bytes]) -> None:
        """Write chunks of text into the `RAW` columns of a temporary table."""
        self._transfer.write(entity, columns, content)

    @abstractmethod
    def from_text(self, raw: Sql, column: Column, was: Kind) -> Sql:
        """Convert text for an INSERT into `column`. The conversion may fail, and it may round.

        `was` is the kind of the column that the text came from.
        """

    @abstractmethod
    def is_lossless(self, typed: Sql, raw: Sql, column: Column, was: Kind) -> Sql:
        """Return the condition that the converted value `typed` is all that the text `raw` said."""

    def plain_lines_pattern(self, columns: Sequence[Column]) -> re.Pattern[bytes] | None:
        """Return a pattern for chunks that the columns either take unaltered or refuse.

        Such chunks need no check with `is_lossless`. None means that this holds for every chunk.
        The default pattern matches no line at all.
        """
        return re.compile(b"")
