"""Read from SQLite's stored CREATE statements what no pragma shows."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from ...model.schema import Trigger, TriggerWrite

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)"""
    r"""|(?P<quoted>'(?:[^']|'')*+'|"(?:[^"]|"")*+"|`(?:[^`]|``)*+`|\[[^\]]*\])"""
    r"""|(?P<bare>[\w$\x80-\U0010ffff]+|\S)""",
    re.DOTALL | re.ASCII,
)
_TABLE_CONSTRAINTS = ("CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN")
_EVENTS = ("DELETE", "INSERT", "UPDATE")
ROWID_NAMES = ("rowid", "_rowid_", "oid")
"""Each of these names means the rowid, unless the table has a column of that name."""


class _Token(NamedTuple):
    """A word, a quoted name, a string or a mark of punctuation."""

    text: str
    """This is the token without its quotes."""
    keyword: str
    """This is the text in capitals, or empty if the token is quoted."""
    span: tuple[int, int]
    """This says where in its statement the token starts and ends."""


def _tokens(definition: str) -> list[_Token]:
    """Split a statement, leaving out its comments."""
    tokens: list[_Token] = []
    for match in _TOKEN.finditer(definition):
        quoted, bare = match["quoted"], match["bare"]
        if quoted:
            mark = quoted[-1]
            tokens.append(_Token(quoted[1:-1].replace(mark + mark, mark), "", match.span()))
        elif bare:
            tokens.append(_Token(bare, bare.upper() if bare.isascii() else "", match.span()))
    return tokens


def _items(tokens: list[_Token]) -> Iterator[list[_Token]]:
    """Yield each item in the first parentheses, without what it has in parentheses itself."""
    depth = 0
    item: list[_Token] = []
    for token in tokens:
        if depth == 1 and token.keyword in (",", ")"):
            if item:
                yield item
            if token.keyword == ")":
                return
            item = []
        elif token.keyword == "(":
            depth += 1
        elif token.keyword == ")":
            depth -= 1
        elif depth == 1:
            item.append(token)


class TableDefinition:
    """A CREATE TABLE or a CREATE VIRTUAL TABLE."""

    def __init__(self, definition: str) -> None:
        self._text = definition
        self._tokens = _tokens(definition)
        self._keywords = [token.keyword for token in self._tokens]

    @property
    def module(self) -> str | None:
        """The module of a virtual table, in lower case. It is None for an ordinary table."""
        if self._keywords[1:2] != ["VIRTUAL"]:
            return None
        return self._tokens[self._keywords.index("USING") + 1].text.lower()

    @property
    def indexes_other_content(self) -> bool:
        """Whether a full-text table has the option `content`, and so stores no rows itself."""
        return any(
            [token.text.lower() for token in item[:2]] == ["content", "="]
            for item in _items(self._tokens)
        )

    def option(self, name: str) -> str | None:
        """Return the value of a virtual table's option, if it is given."""
        for item in _items(self._tokens):
            if len(item) == 3 and [token.text.lower() for token in item[:2]] == [name, "="]:
                return item[2].text
        return None

    @property
    def has_rowid(self) -> bool:
        return "ROWID" not in self._table_options

    @property
    def has_autoincrement(self) -> bool:
        return "AUTOINCREMENT" in self._keywords

    @property
    def has_conflict_clause(self) -> bool:
        # A virtual table has no constraints. Its arguments are free text for its module.
        return not self.module and ("ON", "CONFLICT") in pairwise(self._keywords)

    @property
    def is_strict(self) -> bool:
        return "STRICT" in self._table_options

    @property
    def _table_options(self) -> list[str]:
        """The keywords that follow the list of columns."""
        if ")" not in self._keywords:
            return []
        return list(takewhile(lambda keyword: keyword != ")", reversed(self._keywords)))

    @property
    def has_checks(self) -> bool:
        return "CHECK" in self._keywords

    def checks(self, without: set[str]) -> Iterator[tuple[str, str]]:
        """Yield the name and the condition of each CHECK without these lower-case words."""
        for start, keyword in enumerate(self._keywords):
            if keyword != "CHECK" or self.module:
                continue
            inner = self._in_parentheses(start + 1)
            if without.isdisjoint(token.text.lower() for token in inner):
                condition = self._text[inner[0].span[0] : inner[-1].span[1]]
                name = f"({' '.join(condition.split())})"
                if self._keywords[start - 2] == "CONSTRAINT":
                    name = self._tokens[start - 1].text
                yield name, condition

    def _in_parentheses(self, opening: int) -> list[_Token]:
        """Return the tokens between an opening parenthesis and the one that closes it."""
        depth = 1
        end = opening
        while depth:
            end += 1
            depth += {"(": 1, ")": -1}.get(self._keywords[end], 0)
        return self._tokens[opening + 1 : end]

    @property
    def collations(self) -> dict[str, str]:
        """The collation of each column that declares one."""
        collations: dict[str, str] = {}
        for item in _items(self._tokens):
            if item[0].keyword in _TABLE_CONSTRAINTS:
                break
            for token, following in pairwise(item):
                if token.keyword == "COLLATE":  # Of several clauses, the last one counts.
                    collations[item[0].text] = following.text
        return collations


def rowid_name(columns: Iterable[str]) -> str | None:
    """Return a name for the rowid of a table with these columns, if they leave one free."""
    taken = {name.lower() for name in columns}
    return next((name for name in ROWID_NAMES if name not in taken), None)


def is_only_without_nulls(definition: str, column: str) -> bool:
    """Tell whether a partial index leaves out nothing but the rows with NULL in the column."""
    ending = [token.text.lower() for token in _tokens(definition)[-5:]]
    return ending == ["where", column.lower(), "is", "not", "null"]


def read_trigger(name: str, definition: str) -> Trigger:
    """Read a CREATE TRIGGER. Its statements can write only to the tables that they name."""
    tokens = _tokens(definition)
    keywords = [token.keyword for token in tokens]
    # These words are reserved, so the first one cannot be the trigger's name.
    event = next(keyword for keyword in keywords if keyword in _EVENTS)
    writes: list[TriggerWrite] = []
    for start, keyword in enumerate(keywords):
        if keyword in (*_EVENTS, "REPLACE") and keywords[start - 1] in ("BEGIN", ";"):
            writes += _writes(tokens[start : keywords.index(";", start)])
    return Trigger(name, frozenset([event.lower()]), definition, tuple(writes))


def _writes(statement: list[_Token]) -> Iterator[TriggerWrite]:
    """Yield what an INSERT, a REPLACE, an UPDATE or a DELETE does to its table."""
    verb, *rest = [token.keyword for token in statement]
    position = 3 if rest[0] == "OR" else 1
    if verb != "UPDATE":
        position += 1  # The name follows FROM or INTO.
    table = statement[position].text
    yield TriggerWrite(table, "insert" if verb == "REPLACE" else verb.lower())
    if verb == "REPLACE" or rest[:2] == ["OR", "REPLACE"]:
        yield TriggerWrite(table, "delete", on_conflict=True)
    if "UPDATE" in rest:  # It ends in DO UPDATE.
        yield TriggerWrite(table, "update", on_conflict=True)
