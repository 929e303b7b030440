"""The stored routines that a trigger calls.

MySQL cannot say which tables a transaction has changed. But neither a trigger nor anything that it
calls may build SQL at run time, so their text names every table that they write to.
"""

import re
from collections.abc import Callable
from typing import Any

from ...model.graph import reachable
from ..base.sql import Sql

_CALL = re.compile(r"(?i)\bcall\s+(?:(?:`[^`]+`|[\w$]+)\s*\.\s*)?(`[^`]+`|[\w$]+)")
_NAME_BEFORE_BRACKET = re.compile(r"(`[^`]+`|[\w$]+)\s*\(")


def _names(pattern: re.Pattern[str], text: str) -> list[str]:
    return [name.strip("`").casefold() for name in pattern.findall(text)]


class Routines:
    """The routines that the account can see. They are read when a trigger first needs them."""

    def __init__(self, rows: Callable[[Sql], list[Any]]) -> None:
        self._rows = rows
        self._texts: dict[str, list[str | None]] | None = None

    def with_called_text(self, body: str | None) -> str | None:
        """Return a trigger's text followed by that of all it calls, or None if any is hidden."""
        if body is None:
            return None
        texts = reachable([body], self._called_by)
        readable = [text for text in texts if text]
        return "\n".join(readable) if len(readable) == len(texts) else None

    def _called_by(self, text: str | None) -> list[str | None]:
        """Return the texts of the routines that a text calls. A hidden one is None."""
        known = self._load()
        called: list[str | None] = []
        for procedure in _names(_CALL, text or ""):
            called += known.get(procedure, [None])
        for function in _names(_NAME_BEFORE_BRACKET, text or ""):
            called += known.get(function, [])  # Any other name is taken for a built-in one.
        return called

    def _load(self) -> dict[str, list[str | None]]:
        """Return the texts by routine name. Routines of one name in several databases all count."""
        if self._texts is None:
            self._texts = {}
            for name, text in self._rows(
                "SELECT routine_name, routine_definition FROM information_schema.routines"
                " WHERE routine_schema NOT IN ('sys', 'mysql')"
            ):
                self._texts.setdefault(name.casefold(), []).append(text)
        return self._texts
