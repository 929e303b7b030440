"""Find out what a MySQL account may do.

The source is SHOW GRANTS, because information_schema leaves out the rights of the account's roles.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from ...model.errors import TargetError
from ...model.schema import Entity
from ..base.connection import Connection
from .variables import Variables

_NAME = r"`(?:[^`]|``)*`"
_LINE = re.compile(
    rf"(?P<verb>GRANT|REVOKE) (?P<rights>(?:[^`]|{_NAME})+?)"
    rf" ON (?P<schema>\*|{_NAME})\.(?P<table>\*|{_NAME}) (?:TO|FROM) (?P<grantee>{_NAME}|\S+)"
)
_RIGHT_ON_COLUMNS = re.compile(rf"\w+ \((?:{_NAME}|, )+\)")
_LIKE_WILDCARDS = {"%": ".*", "_": "."}
_ALL = "ALL PRIVILEGES"
_RIGHTS_THAT_SHOW_LINKS = ("SELECT", "INSERT", "UPDATE", "REFERENCES")
"""With any other right on a table, MySQL lists the table but not the columns of its links."""


@dataclass
class _Grantee:
    """The rights of the account itself or of one role, by what they are granted on."""

    on_server: set[str] = field(default_factory=set[str])
    revoked_by_schema: dict[str, set[str]] = field(default_factory=dict[str, set[str]])
    """These are MySQL's partial revokes: the exceptions to `on_server`."""
    by_schema_pattern: dict[str, set[str]] = field(default_factory=dict[str, set[str]])
    by_table: dict[tuple[str, str], set[str]] = field(
        default_factory=dict[tuple[str, str], set[str]]
    )


class Grants:
    """The rights of the connection's account. They are read once, when first needed."""

    def __init__(self, connection: Connection, variables: Variables) -> None:
        self._connection = connection
        self._variables = variables

    @cached_property
    def _grantees(self) -> list[_Grantee]:
        """MySQL lists the rights of active roles as the account's own. MariaDB lists them apart."""
        grantees: dict[str, _Grantee] = defaultdict(_Grantee)
        for (line,) in self._connection.rows("SHOW GRANTS"):
            match = _LINE.match(line)
            if not match:
                continue
            grantee = grantees[match["grantee"]]
            rights = set(_RIGHT_ON_COLUMNS.sub("", match["rights"]).split(", "))
            schema = self._variables.fold(_unquote(match["schema"]))
            table = self._variables.fold(_unquote(match["table"]))
            if match["verb"] == "REVOKE":
                grantee.revoked_by_schema.setdefault(schema, set()).update(rights)
            elif match["schema"] == "*":
                grantee.on_server.update(rights)
            elif match["table"] == "*":
                grantee.by_schema_pattern.setdefault(schema, set()).update(rights)
            else:
                grantee.by_table.setdefault((schema, table), set()).update(rights)
        return list(grantees.values())

    def has_on_server(self, right: str) -> bool:
        """Tell whether the account has a right such as PROCESS, which only `ON *.*` grants."""
        return any(_includes(grantee.on_server, right) for grantee in self._grantees)

    def has(self, right: str, schema: str, table: str | None = None) -> bool:
        """Tell whether the account has the right on the table, or else on the whole schema."""
        schema = self._variables.fold(schema)
        location = (schema, self._variables.fold(table or ""))
        for grantee in self._grantees:
            is_revoked = _includes(grantee.revoked_by_schema.get(schema, set()), right)
            if _includes(grantee.on_server, right) and not is_revoked:
                return True
            if _includes(self._rights_on_schema(grantee, schema), right):
                return True
            if _includes(grantee.by_table.get(location, set()), right):
                return True
        return False

    def _rights_on_schema(self, grantee: _Grantee, schema: str) -> set[str]:
        """Of several patterns that match, the server uses only the most specific one."""
        grants = grantee.by_schema_pattern
        if self._variables.partial_revokes:
            return grants.get(schema, set())
        matching = [pattern for pattern in grants if _matches(pattern, schema)]
        return grants[max(matching, key=_specificity)] if matching else set()

    def require(self, right: str, entity: Entity, purpose: str) -> None:
        """Raise unless the account has the right on the entity. `purpose` ends the message."""
        if not self.has(right, entity.schema, entity.table):
            raise TargetError(f"The account needs the {right} right on {entity.name} to {purpose}.")

    def sees_all_of(self, schema: str) -> bool:
        """Tell whether the catalog shows this account every table of the schema, with its links."""
        return any(self.has(right, schema) for right in _RIGHTS_THAT_SHOW_LINKS)


def _includes(rights: set[str], right: str) -> bool:
    return right in rights or _ALL in rights


def _unquote(name: str) -> str:
    return name[1:-1].replace("``", "`")


def _tokens(pattern: str) -> list[str]:
    """Split a LIKE pattern into its characters, each with the backslash that escapes it."""
    return re.findall(r"(?s)\\?.", pattern)


def _matches(pattern: str, schema: str) -> bool:
    parts = [_LIKE_WILDCARDS.get(token) or re.escape(token[-1]) for token in _tokens(pattern)]
    return re.fullmatch("".join(parts), schema) is not None


def _specificity(pattern: str) -> tuple[bool, int]:
    """Rank a pattern without wildcards highest, and any other by its literal characters."""
    tokens = _tokens(pattern)
    literals = [token for token in tokens if token not in _LIKE_WILDCARDS]
    return len(literals) == len(tokens), len(literals)
