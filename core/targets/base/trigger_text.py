"""Finding the tables that a trigger's text names as written."""

import re
from collections.abc import Iterator

_NAME = r"""(?:"[^"]+"|`[^`]+`|\[[^\]]+\]|[\w$]+)"""
_WRITE = re.compile(
    r"\b(delete\s+from|update(?:\s+or\s+\w+)?|into|truncate(?:\s+table)?)"
    rf"\s+(?:only\s+)?({_NAME}(?:\.{_NAME})?)",
    re.IGNORECASE,
)
_EVENT_BY_INITIAL = {"d": "delete", "t": "delete", "u": "update", "i": "insert"}
"""The verbs that `_WRITE` matches differ in their first letter. A TRUNCATE counts as a delete."""


def named_writes(body: str) -> Iterator[tuple[str, str]]:
    """Yield the name and the event (insert, update or delete) of each write in a trigger's text.

    A name is case-folded and unquoted, and may start with a schema. The text is searched and not
    parsed, so a name need not be that of a table.
    """
    for verb, name in _WRITE.findall(body):
        yield re.sub(r'["`\[\]]', "", name).casefold(), _EVENT_BY_INITIAL[verb[0].lower()]


def assigns(body: str, column: str) -> bool:
    """Return whether a trigger's text may set a column of that name, in any table."""
    assignment = rf"""(?i)(?:\bset\s|,)\s*(?:\S+\.)?["`\[]?{re.escape(column)}["`\]]?\s*:?="""
    return re.search(assignment, body) is not None
