"""MySQL's values as text for others, and others' text as its values. Strict mode refuses much, but rounds silently."""

import re

from ...model.schema import NUMBERS, TIMES, Column, Kind
from ..base.conversion import Conversion
from ..base.sql import TRUE, Sql

_EXACT = "DECIMAL(65, 30)"


class MySQLConversion(Conversion):
    def as_text(self, expression: Sql, column: Column, into: Kind) -> Sql:
        if column.kind == "binary" or (column.kind == "text" and into == "binary"):
            value = (
                expression if column.kind == "binary" else f"CONVERT({expression} USING utf8mb4)"
            )
            return rf"CONCAT('\\x', LOWER(HEX({value})))"
        if column.type.startswith("float"):  # Six digits where they give the value again, else all.
            short = f"CAST({expression} AS CHAR)"
            return f"IF(CAST({short} AS FLOAT) = {expression}, {short}, CAST(CAST({expression} AS DOUBLE) AS CHAR))"
        if column.kind in TIMES:
            return f"TRIM(TRAILING '.000000' FROM CAST({expression} AS CHAR))"
        if column.kind == "integer":
            return f"CAST({expression} + 0 AS CHAR)"
        return f"CAST({expression} AS CHAR CHARACTER SET utf8mb4)"

    def from_text(self, raw: Sql, column: Column, was: Kind) -> Sql:
        if column.kind == "binary":
            return rf"IF({raw} LIKE '\\\\x%', UNHEX(SUBSTRING({raw}, 3)), CAST({raw} AS BINARY))"
        if column.type.startswith(("tinyint(1)", "bit(1)")):
            truth = f"WHEN LOWER({raw}) IN ('true', 't') THEN 1 WHEN LOWER({raw}) IN ('false', 'f') THEN 0"
            return f"CASE {truth} ELSE CAST({raw} AS SIGNED) END"
        if column.type.startswith("bit"):
            return f"CAST({raw} AS UNSIGNED)"
        if column.kind in TIMES:
            in_utc = f"CONVERT_TZ(LEFT({raw}, CHAR_LENGTH({raw}) - 6), RIGHT({raw}, 6), '+00:00')"
            plain = f"TRIM(TRAILING '+00:00' FROM TRIM(TRAILING 'Z' FROM {raw}))"
            return f"IF({raw} REGEXP ':.*[-+](?!00:00)[0-9]{{2}}:[0-9]{{2}}$', {in_utc}, {plain})"
        return raw

    def kept(self, typed: Sql, raw: Sql, column: Column, was: Kind) -> Sql:
        if column.kind == "float":
            shown = self.as_text(typed, column, "text")
            same = f"{shown} + 0e0 = {raw} + 0e0 AND CAST({shown} AS {_EXACT}) = CAST({raw} AS {_EXACT})"
            places = f"IF({raw} LIKE '%.%', CHAR_LENGTH(SUBSTRING_INDEX({raw}, '.', -1)), 0)"
            to_its_digits = f"ROUND(CAST(CAST({typed} AS DOUBLE) AS {_EXACT}), {places}) = CAST({raw} AS {_EXACT})"
            return f"({same}) OR ({raw} NOT REGEXP '[eE]' AND {places} <= 30 AND {to_its_digits})"
        if column.type.startswith(("tinyint(1)", "bit(1)")):
            return f"LOWER({raw}) IN ('true', 't', 'false', 'f') OR {typed} + 0 = CAST({raw} AS {_EXACT})"
        if column.kind in NUMBERS:
            digits, scale = map(int, (re.findall(r"\((\d+),(\d+)", column.type) or [(20, 0)])[0])
            places = min(30, 65 - digits + scale)
            whole = f"{raw} NOT REGEXP '[.][0-9]{{{places}}}0*[1-9]' AND ({typed} + 0 = 0) = ({raw} + 0e0 = 0)"
            return f"{typed} + 0 = CAST({raw} AS DECIMAL(65, {places})) AND {whole}"
        if column.kind in TIMES:
            whole = f"CAST({self.from_text(raw, column, was)} AS DATETIME(6))"
            return f"{typed} = {whole} AND {raw} REGEXP '^ *[0-9]{{4}}-' AND {raw} NOT REGEXP '[.][0-9]{{6}}0*[1-9]'"
        if column.type.startswith("time"):
            return f"{typed} = CAST({raw} AS TIME(6)) AND {raw} REGEXP '^ *-?[0-9]+:[:0-9]+([.][0-9]{{1,6}}0*)? *$'"
        if column.kind == "binary" and column.type.startswith("binary"):
            return f"{typed} = {self.from_text(raw, column, was)}"
        if column.kind in ("text", "enum"):
            whole = f"RTRIM({raw})" if column.type.startswith("char") else raw
            return f"{self.dialect.exactly(typed)} = {self.dialect.exactly(whole)}"
        return TRUE
