"""Patterns for text that a PostgreSQL column either takes unaltered or refuses.

Lines that match can be copied straight into a table, since nothing in them can be rounded or cut
without an error. The quantifiers are possessive (`*+`), so that a match never backtracks.
"""

import re
from collections.abc import Sequence

from ...model.schema import TIMES, Column

_UNALTERING_KINDS = ("integer", "boolean", "uuid", "enum")
_UNALTERING_TYPES = ("text", "character varying", "json", "jsonb", "bytea")

# A decimal number with so few digits always survives in a float.
_SAFE_DIGITS_OF_REAL = 6
_SAFE_DIGITS_OF_DOUBLE = 15
_DEFAULT_TIMESTAMP_PRECISION = 6

_DATE = "[0-9]{4}-[0-9][0-9]-[0-9][0-9]"
_TIME = "[0-2][0-9]:[0-5][0-9]:[0-5][0-9]"
_OPTIONAL_ZONE = "(?:Z|[-+][0-9][0-9](?::?[0-9][0-9])?+)?+"
_NO_TRAILING_SPACE = r"[^\t\n]*+(?<! )"
_NOTHING = "(?!)"


def plain_lines_pattern(columns: Sequence[Column]) -> re.Pattern[bytes] | None:
    """Return the pattern for a run of plain lines, or None if the columns never alter a value."""
    patterns = [_value_pattern(column) for column in columns]
    if not any(patterns):
        return None
    line = ""
    for position, pattern in enumerate(patterns, start=1):
        separator = r"\n" if position == len(patterns) else r"\t"
        if pattern:
            line += rf"(?:{pattern}|\\N){separator}"
        else:
            line += f"[^{separator}]*+{separator}"
    return re.compile(f"(?:{line})*+".encode())


def _value_pattern(column: Column) -> str | None:
    """Return the pattern for the column's plain values, or None if it never alters a value."""
    sizes = [int(size) for size in re.findall(r"-?[0-9]+", column.type.partition("(")[2])]
    if column.kind == "decimal" and column.type.startswith("numeric"):
        return _numeric_pattern(sizes)
    if column.kind == "float":
        is_double = column.type == "double precision"
        digits = _SAFE_DIGITS_OF_DOUBLE if is_double else _SAFE_DIGITS_OF_REAL
        return f"-?[.0-9]{{1,{digits}}}+"
    if column.kind == "date":
        return _DATE
    if column.kind in TIMES and column.type.startswith("timestamp"):
        precision = sizes[0] if sizes else _DEFAULT_TIMESTAMP_PRECISION
        zone = _OPTIONAL_ZONE if column.kind == "instant" else ""
        return rf"{_DATE}(?:[ T]{_TIME}(?:\.[0-9]{{0,{precision}}}+)?+{zone})?+"
    if column.type.startswith("character varying("):
        return _NO_TRAILING_SPACE  # Spaces beyond the column's length are cut without an error.
    if column.kind in _UNALTERING_KINDS or column.type in _UNALTERING_TYPES:
        return None
    return _NOTHING


def _numeric_pattern(sizes: Sequence[int]) -> str | None:
    """Return the pattern for a numeric with this precision and scale, if it has them."""
    if not sizes:
        return None
    if min(sizes) < 0:  # A negative scale rounds even whole numbers.
        return _NOTHING
    scale = sizes[1]
    return rf"-?[0-9]++(?:\.[0-9]{{0,{scale}}}+0*+)?+"
