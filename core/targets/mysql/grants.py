"""Find out what a MySQL account may do.

The source is SHOW GRANTS, because information_schema leaves out the rights of the account's roles.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from ...model.errors import TargetError
from ...model.schema import Entity
from ..base.connection import Connection

_NAME_OR_STAR = r"\*|`(?:[^`]|``)+`"
_GRANT = re.compile(
    rf"GRANT (?P<rights>.+?) ON (?P<schema>{_NAME_OR_STAR})\.(?P<table>{_NAME_OR_STAR}) TO "
)
_LIKE_WILDCARDS = {"%": ".*", "_": "."}
_TABLE_RIGHTS = {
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
"""Any of these rights on a table makes the table visible in the catalog."""


@dataclass(frozen=True)
class _Grant:
    """One line of SHOW GRANTS."""

    rights: set[str]
    schemas: re.Pattern[str]
    table: str | None
    """This is None for a grant on all tables."""

    def allows(self, right: str, schema: str, table: str | None) -> bool:
        return (
            (right in self.rights or "ALL PRIVILEGES" in self.rights)
            and self.schemas.fullmatch(schema) is not None
            and self.table in (None, table)
        )


class Grants:
    """The rights of the connection's account. They are read once, when first needed."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @cached_property
    def _grants(self) -> list[_Grant]:
        grants: list[_Grant] = []
        for (line,) in self._connection.rows("SHOW GRANTS"):
            match = _GRANT.match(line)
            if match:
                rights = set(match["rights"].split(", "))
                table = None if match["table"] == "*" else _unquote(match["table"])
                grants.append(_Grant(rights, _schema_pattern(match["schema"]), table))
        return grants

    def has(self, right: str, schema: str, table: str | None = None) -> bool:
        """Tell whether the account has the right on the table, or without one on the whole schema.

        The schema "*" asks for a right on the whole server.
        """
        return any(grant.allows(right, schema, table) for grant in self._grants)

    def require(self, right: str, entity: Entity, purpose: str) -> None:
        """Raise unless the account has the right on the entity. `purpose` ends the message."""
        if not self.has(right, entity.schema, entity.table):
            raise TargetError(f"The account needs the {right} right on {entity.name} to {purpose}.")

    def sees_all_of(self, schema: str) -> bool:
        """Tell whether the catalog shows this account every table of the schema."""
        return any(self.has(right, schema) for right in _TABLE_RIGHTS)


def _unquote(name: str) -> str:
    return name[1:-1].replace("``", "`")


def _schema_pattern(granted: str) -> re.Pattern[str]:
    """Translate a grant's schema, which is a star or a LIKE pattern, to a regular expression."""
    like_pattern = "%" if granted == "*" else _unquote(granted)
    tokens = re.findall(r"(?s)\\?.", like_pattern)  # A token is a character, perhaps escaped.
    return re.compile("".join(map(_token_to_regex, tokens)))


def _token_to_regex(token: str) -> str:
    if token in _LIKE_WILDCARDS:
        return _LIKE_WILDCARDS[token]
    return re.escape(token[-1])
