"""What a MySQL account may do, from SHOW GRANTS, which unlike information_schema includes its roles."""

import re
from collections.abc import Iterable

_GRANT = re.compile(r"GRANT (.+?) ON (\*|`(?:[^`]|``)+`)\.(\*|`(?:[^`]|``)+`) TO ")
_OF_TABLES = {
    "SELECT",
    "INSERT",
    "UPDATE",
    "DELETE",
    "REFERENCES",
    "CREATE",
    "DROP",
    "ALTER",
    "INDEX",
    "TRIGGER",
}


class Rights:
    def __init__(self, grants: Iterable[str]) -> None:
        self._grants = [
            (set(match[1].split(", ")), _schemas(match[2]), match[3])
            for grant in grants
            if (match := _GRANT.match(grant))
        ]

    def has(self, right: str, schema: str, table: str | None = None) -> bool:
        """On that table, or with no table on the whole schema."""
        named = table and "`" + table.replace("`", "``") + "`"
        return any(
            rights & {right, "ALL PRIVILEGES"}
            and schemas.fullmatch(schema)
            and tables in ("*", named)
            for rights, schemas, tables in self._grants
        )

    def sees_all_of(self, schema: str) -> bool:
        return any(self.has(right, schema) for right in _OF_TABLES)


def _schemas(granted: str) -> re.Pattern[str]:
    """A granted schema is a LIKE pattern."""
    pattern = "%" if granted == "*" else granted[1:-1].replace("``", "`")
    parts = re.findall(r"(?s)\\?.", pattern)
    return re.compile(
        "".join({"%": ".*", "_": "."}.get(part) or re.escape(part[-1]) for part in parts)
    )
