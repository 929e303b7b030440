"""What a MySQL account may do, from SHOW GRANTS, which unlike information_schema includes its roles."""

import re
from functools import cached_property

from ...model.errors import TargetError
from ...model.schema import Entity
from ..base.connection import Connection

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


class Grants:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @cached_property
    def _grants(self) -> list[tuple[set[str], re.Pattern[str], str]]:
        return [
            (set(match[1].split(", ")), _schemas(match[2]), match[3])
            for (grant,) in self._connection.rows("SHOW GRANTS")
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

    def need(self, right: str, entity: Entity, purpose: str) -> None:
        if not self.has(right, entity.schema, entity.table):
            raise TargetError(f"The account needs the {right} right on {entity.name} to {purpose}.")

    def sees_all_of(self, schema: str) -> bool:
        return any(self.has(right, schema) for right in _OF_TABLES)


def _schemas(granted: str) -> re.Pattern[str]:
    """A granted schema is a LIKE pattern."""
    pattern = "%" if granted == "*" else granted[1:-1].replace("``", "`")
    parts = re.findall(r"(?s)\\?.", pattern)
    return re.compile(
        "".join({"%": ".*", "_": "."}.get(part) or re.escape(part[-1]) for part in parts)
    )
