"""Find what the text of a trigger, a routine or a view writes to, and what it calls."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise
from typing import NamedTuple, TypeAlias

Name: TypeAlias = tuple[str, ...]
"""The case-folded parts of a dotted name."""

_PART = r"""`(?:[^`]|``)*`|"[\w$ .-]+"|[\w$]+"""
_NAME = rf"(?P<name>(?:{_PART})(?:\s*\.\s*(?:{_PART}))*)"
_STRING = r"""'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*\""""
_SKIPPED = r"\s+|/\*M?!\d*|\*/|/\*.*?\*/"
"""White space and comments. The server runs what is inside a comment that starts with `/*!`."""
_LINE_COMMENT = r"(?:--(?=\s)|#)[^\n]*"
_LINE_COMMENT_AFTER_NO_QUOTE = re.compile(rf"""(?m)^([^'"\n]*?){_LINE_COMMENT}""")
_TOKEN = re.compile(rf"(?s){_SKIPPED}|{_LINE_COMMENT}|{_NAME}|(?P<symbol>{_STRING}|.)")
_TOKEN_WITHOUT_STRINGS = re.compile(rf"(?s){_SKIPPED}|{_NAME}|(?P<symbol>.)")

_MODIFIERS = {"LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE", "INTO", "HISTORY"}
_BEFORE_TABLE = {",", "JOIN", "STRAIGHT_JOIN"}
_AFTER_TABLES = {"WHERE", "ORDER", "LIMIT", "RETURNING", "GROUP"}
_BEFORE_NO_FUNCTION = _MODIFIERS | {
    "INSERT",
    "REPLACE",
    "CALL",
    "WITH",
    "RECURSIVE",
    "TABLE",
    "EXISTS",
}


class _Token(NamedTuple):
    word: str
    """A symbol, or the token in upper case, quotes included."""
    name: Name = ()
    inside: Sequence["_Token"] = ()
    """For an opening bracket, the tokens up to the closing one."""


class Write(NamedTuple):
    """A write to a table or a view, under the name that the text uses."""

    table: Name
    event: str
    on_conflict: bool = False


class StoredText:
    """The source of a trigger, a routine or a view. In doubt, a table counts as written."""

    def __init__(self, text: str) -> None:
        self._statements = _statements(text, _TOKEN)
        # MySQL lists 'it''s' as 'it's', after which code would pass for a string.
        uncommented = _LINE_COMMENT_AFTER_NO_QUOTE.sub(r"\1", text)
        self._both_readings = self._statements + _statements(uncommented, _TOKEN_WITHOUT_STRINGS)

    def writes(self) -> Iterator[Write]:
        """Yield each insert, update and delete, in all its forms."""
        for statement in self._both_readings:
            for position, token in enumerate(statement):
                following = statement[position + 1 :]
                rest = list(dropwhile(lambda modifier: modifier.word in _MODIFIERS, following))
                if token.word in ("INSERT", "REPLACE"):
                    yield from _inserts(rest, replaces=token.word == "REPLACE")
                elif token.word == "UPDATE":
                    yield from _updates(rest)
                elif token.word == "DELETE":
                    yield from _deletes(rest)

    def names(self) -> list[Name]:
        """Return every name in the text. Any of them may be that of a view."""
        tokens = (token for statement in self._both_readings for token in _flat(statement))
        return list(dict.fromkeys(token.name for token in tokens if token.name))

    def procedures(self) -> Iterator[Name]:
        """Yield the names that follow CALL."""
        for statement in self._statements:
            for token, following in pairwise(statement):
                if token.word == "CALL" and following.name:
                    yield following.name

    def functions(self) -> Iterator[Name]:
        """Yield the names that look like calls. Built-in functions and keywords are among them."""
        for statement in self._statements:
            tokens = [_Token(""), *_flat(statement)]
            for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
                if token.name and after.word == "(" and before.word not in _BEFORE_NO_FUNCTION:
                    yield token.name

    def possible_calls(self) -> Iterator[Name]:
        """Yield every name that stands after CALL or before a bracket, even within a string."""
        for statement in self._both_readings:
            for token, following in pairwise(_flat(statement)):
                if token.word == "CALL" and following.name:
                    yield following.name
                elif token.name and following.word == "(":
                    yield token.name

    def selected_tables(self) -> list[Name]:
        """Return the tables that a view selects from."""
        _, tables = _split(self._statements[0], {"FROM"})
        return [table for table, _ in _tables(tables)]


def _statements(text: str, pattern: re.Pattern[str]) -> list[list[_Token]]:
    """Split a text at its semicolons, and nest what is in brackets."""
    statements: list[list[_Token]] = [[]]
    levels = [statements[0]]
    for match in pattern.finditer(text):
        symbol = match["symbol"]
        if match["name"]:
            parts = (part.strip('`"').casefold() for part in re.findall(_PART, match["name"]))
            levels[-1].append(_Token(match["name"].upper(), tuple(parts)))
        elif symbol == ";":
            statements.append([])
            levels = [statements[-1]]
        elif symbol == "(":
            inside: list[_Token] = []
            levels[-1].append(_Token(symbol, inside=inside))
            levels.append(inside)
        elif symbol == ")" and len(levels) > 1:
            levels.pop()
        elif symbol:
            levels[-1].append(_Token(symbol))
    return statements


def _flat(tokens: Sequence[_Token]) -> Iterator[_Token]:
    for token in tokens:
        yield token
        yield from _flat(token.inside)


def _split(tokens: Sequence[_Token], words: set[str]) -> tuple[Sequence[_Token], Sequence[_Token]]:
    """Return the tokens before the first of these words, and those after it."""
    for position, token in enumerate(tokens):
        if token.word in words:
            return tokens[:position], tokens[position + 1 :]
    return tokens, []


def _tables(tokens: Sequence[_Token]) -> Iterator[tuple[Name, set[str]]]:
    """Yield each table of a list or a join, with the names that it may go by."""
    tokens, _ = _split(tokens, _AFTER_TABLES)
    for position, token in enumerate(tokens):
        if position and tokens[position - 1].word not in _BEFORE_TABLE:
            continue
        if token.name:
            following, _ = _split(tokens[position + 1 :], {*_BEFORE_TABLE, "ON"})
            yield token.name, {alias.name[-1] for alias in [token, *following] if alias.name}
        elif token.inside and token.inside[0].word not in ("SELECT", "WITH"):
            yield from _tables(token.inside)


def _tables_called(tokens: Sequence[_Token], alias: Name) -> list[Name]:
    """Return the tables of a join that go by that name, or all of them if none does."""
    tables = list(_tables(tokens))
    called = [table for table, aliases in tables if alias and alias[-1] in aliases]
    return called or [table for table, _ in tables]


def _inserts(tokens: Sequence[_Token], *, replaces: bool) -> Iterator[Write]:
    if not tokens or not tokens[0].name:  # INSERT() and REPLACE() are also string functions.
        return
    table = tokens[0].name
    yield Write(table, "insert")
    if replaces:
        yield Write(table, "delete", on_conflict=True)
    if replaces or any(token.word == "DUPLICATE" for token in tokens):
        yield Write(table, "update", on_conflict=True)


def _updates(tokens: Sequence[_Token]) -> Iterator[Write]:
    tables, assignments = _split(tokens, {"SET"})
    assignments, _ = _split(assignments, _AFTER_TABLES)
    for position, column in enumerate(assignments):
        if position == 0 or assignments[position - 1].word == ",":
            for table in _tables_called(tables, column.name[:-1]):
                yield Write(table, "update")


def _deletes(tokens: Sequence[_Token]) -> Iterator[Write]:
    targets, tables = _split(tokens, {"FROM"})
    if not targets:
        targets, joined = _split(tables, {"USING"})
        tables = joined or targets
    for target, _ in _tables(targets):
        for table in _tables_called(tables, target):
            yield Write(table, "delete")
