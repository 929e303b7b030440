"""Convert MySQL's values to text for other engines, and their text to MySQL's values.

Strict mode refuses many values that do not fit a column, but it rounds numbers and times without a
word. So `is_lossless` compares each converted value with the text that it came from.
"""

import re

from ...model.schema import NUMBERS, TIMES, Column, Kind
from ..base.conversion import Conversion
from ..base.sql import TRUE, Sql, number
from .dialect import MAX_DECIMAL_DIGITS, MAX_DECIMAL_SCALE

_BOOLEAN_TYPES = ("tinyint(1)", "bit(1)")
_MAX_INTEGER_DIGITS = 20


class MySQLConversion(Conversion):
    """Converts between MySQL's values and the text that all drivers share."""

    def as_text(self, expression: Sql, column: Column, into: Kind) -> Sql:
        if column.kind == "binary":
            return _as_hex(expression)
        if column.kind == "text" and into == "binary":
            return _as_hex(f"CONVERT({expression} USING utf8mb4)")
        if column.type.startswith("float"):
            # A FLOAT is written with six digits. If those give another value, all digits are used.
            six_digits = f"CAST({expression} AS CHAR)"
            all_digits = f"CAST(CAST({expression} AS DOUBLE) AS CHAR)"
            return f"IF(CAST({six_digits} AS FLOAT) = {expression}, {six_digits}, {all_digits})"
        if column.kind in TIMES:
            return f"TRIM(TRAILING '.000000' FROM CAST({expression} AS CHAR))"
        if column.kind == "integer":  # Adding 0 makes a plain number of BIT and ZEROFILL values.
            return f"CAST({expression} + 0 AS CHAR)"
        return f"CAST({expression} AS CHAR CHARACTER SET utf8mb4)"

    def from_text(self, raw: Sql, column: Column, was: Kind) -> Sql:
        if column.kind == "binary":
            return rf"IF({raw} LIKE '\\\\x%', UNHEX(SUBSTRING({raw}, 3)), CAST({raw} AS BINARY))"
        if column.type.startswith(_BOOLEAN_TYPES):
            return (
                f"CASE WHEN LOWER({raw}) IN ('true', 't') THEN 1"
                f" WHEN LOWER({raw}) IN ('false', 'f') THEN 0"
                f" ELSE CAST({raw} AS SIGNED) END"
            )
        if column.type.startswith("bit"):
            return f"CAST({raw} AS UNSIGNED)"
        if column.kind in TIMES:
            return _time_in_utc(raw)
        return raw

    def is_lossless(self, typed: Sql, raw: Sql, column: Column, was: Kind) -> Sql:
        if column.kind == "float":
            return self._float_kept(typed, raw, column)
        if column.type.startswith(_BOOLEAN_TYPES):
            is_truth_value = f"LOWER({raw}) IN ('true', 't', 'false', 'f')"
            return f"{is_truth_value} OR {typed} + 0 = {_as_decimal(raw)}"
        if column.kind in NUMBERS:
            return _exact_number_kept(typed, raw, column)
        if column.kind in TIMES:
            return (
                f"{typed} = CAST({self.from_text(raw, column, was)} AS DATETIME(6))"
                f" AND {raw} REGEXP '^ *[0-9]{{4}}-'"  # MySQL would guess a short year's century.
                f" AND {_has_at_most_places(raw, 6)}"
            )
        if column.type.startswith("time"):
            return (
                f"{typed} = CAST({raw} AS TIME(6))"
                f" AND {raw} REGEXP '^ *-?[0-9]+:[:0-9]+([.][0-9]{{1,6}}0*)? *$'"
            )
        if column.kind == "binary" and column.type.startswith("binary"):  # BINARY pads with zeros.
            return f"{typed} = {self.from_text(raw, column, was)}"
        if column.kind in ("text", "enum"):
            # A CHAR column never gives trailing spaces back, so they do not count as lost.
            expected = f"RTRIM({raw})" if column.type.startswith("char") else raw
            return f"{self.dialect.as_exact_text(typed)} = {self.dialect.as_exact_text(expected)}"
        return TRUE

    def _float_kept(self, typed: Sql, raw: Sql, column: Column) -> Sql:
        """Accept a float that reads back as the text's number, or rounds to the text's digits."""
        read_back = self.as_text(typed, column, "text")
        same_number = (
            f"{read_back} + 0e0 = {raw} + 0e0 AND {_as_decimal(read_back)} = {_as_decimal(raw)}"
        )
        places = f"IF({raw} LIKE '%.%', CHAR_LENGTH(SUBSTRING_INDEX({raw}, '.', -1)), 0)"
        all_digits = _as_decimal(f"CAST({typed} AS DOUBLE)")
        same_when_rounded = (
            f"{raw} NOT REGEXP '[eE]' AND {places} <= {number(MAX_DECIMAL_SCALE)}"
            f" AND ROUND({all_digits}, {places}) = {_as_decimal(raw)}"
        )
        return f"({same_number}) OR ({same_when_rounded})"


def _as_hex(value: Sql) -> Sql:
    return rf"CONCAT('\\x', LOWER(HEX({value})))"


def _as_decimal(value: Sql, places: int = MAX_DECIMAL_SCALE) -> Sql:
    """Cast a value to the widest DECIMAL with that many places after the point."""
    return f"CAST({value} AS DECIMAL({number(MAX_DECIMAL_DIGITS)}, {number(places)}))"


def _has_at_most_places(text: Sql, places: int) -> Sql:
    """Return the condition that only zeros follow that many digits after the text's point."""
    return f"{text} NOT REGEXP '[.][0-9]{{{number(places)}}}0*[1-9]'"


def _time_in_utc(raw: Sql) -> Sql:
    """Convert a time in ISO 8601 to UTC, and drop its offset, which a column would not take."""
    has_offset = f"{raw} REGEXP ':.*[-+](?!00:00)[0-9]{{2}}:[0-9]{{2}}$'"
    converted = f"CONVERT_TZ(LEFT({raw}, CHAR_LENGTH({raw}) - 6), RIGHT({raw}, 6), '+00:00')"
    already_in_utc = f"TRIM(TRAILING '+00:00' FROM TRIM(TRAILING 'Z' FROM {raw}))"
    return f"IF({has_offset}, {converted}, {already_in_utc})"


def _exact_number_kept(typed: Sql, raw: Sql, column: Column) -> Sql:
    """Compare an integer or a decimal with its text, to as many places as a DECIMAL can spare."""
    size = re.search(r"\((\d+),(\d+)", column.type)
    whole_digits = int(size[1]) - int(size[2]) if size else _MAX_INTEGER_DIGITS
    places = min(MAX_DECIMAL_SCALE, MAX_DECIMAL_DIGITS - whole_digits)
    # The cast rounds too. The other two conditions catch further digits, and a value like 1e-40.
    return (
        f"{typed} + 0 = {_as_decimal(raw, places)}"
        f" AND {_has_at_most_places(raw, places)}"
        f" AND ({typed} + 0 = 0) = ({raw} + 0e0 = 0)"
    )
