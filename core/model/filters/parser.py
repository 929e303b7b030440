"""The filter language. Its grammar is all that can reach a database, so it is parsed here and not by a SQL parser."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal, NamedTuple, NoReturn, Self

from ..base import Parsed
from ..units import Duration
from .tree import COMPARISONS, KEYWORDS, ColumnName, Condition, Group, Node, Now, Value

MAX_LENGTH = 100_000
MAX_DEPTH = 32
MAX_CONDITIONS = 200
MAX_VALUES = 10_000

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<text>'(?:[^'\0]|'')*+')
      | (?P<quoted>"(?:[^"\0]|"")++"|`(?:[^`\0]|``)++`)
      | (?P<number>(?:[0-9]{1,80}(?:\.[0-9]{0,80})?|\.[0-9]{1,80})(?:[eE][-+]?[0-9]{1,2})?(?![\w.]))
      | (?P<word>[^\W\d]\w*)
      | (?P<sign><>|!=|<=|>=|[=<>(),+]|-(?!-))
      | (?P<end>\Z)
      | (?P<other>\S)
    )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Filter(Parsed):
    """Two filters are equal when their trees are, however they were typed."""

    tree: Node
    text: str = field(compare=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"a filter has at most {MAX_LENGTH:,} characters")
        if not text.strip():
            raise ValueError("the filter is empty. Write a condition, or leave the filter out")
        return cls(_Parser(text).whole(), text.strip())

    def __str__(self) -> str:
        return self.text


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = (
            _Token(str(m.lastgroup), m[0].lstrip(), m.end() - len(m[0].lstrip()))
            for m in _TOKEN.finditer(text)
        )
        self._token = next(self._tokens)
        self._conditions = self._values = 0

    def whole(self) -> Node:
        tree = self._either(0)
        if self._token.kind != "end":
            self._fail("'and', 'or' or the end")
        return tree

    def _either(self, depth: int) -> Node:
        return self._joined("or", lambda: self._joined("and", lambda: self._term(depth)))

    def _joined(self, operator: Literal["and", "or"], item: Callable[[], Node]) -> Node:
        items = [item()]
        while self._take(operator):
            items.append(item())
        return items[0] if len(items) == 1 else Group(operator, tuple(items))

    def _term(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise ValueError(f"a filter nests at most {MAX_DEPTH} deep")
        if self._take("not"):
            return Group("not", (self._term(depth + 1),))
        if self._take("("):
            inner = self._either(depth + 1)
            self._need(")")
            return inner
        return self._condition()

    def _condition(self) -> Condition:
        self._conditions += 1
        if self._conditions > MAX_CONDITIONS:
            raise ValueError(f"a filter has at most {MAX_CONDITIONS} conditions")
        column = self._column("a column").name
        if self._take("is"):
            operator = "is not null" if self._take("not") else "is null"
            self._need("null")
            return Condition(column, operator)
        if self._token.text in (*COMPARISONS, "!="):
            return Condition(column, self._next().text.replace("!=", "<>"), (self._value(),))
        negation = "not " if self._take("not") else ""
        if self._take("in"):
            self._need("(")
            values = [self._value()]
            while self._take(","):
                values.append(self._value())
            self._need(")")
            return Condition(column, f"{negation}in", tuple(values))
        if self._take("between"):
            low = self._value()
            self._need("and")
            return Condition(column, f"{negation}between", (low, self._value()))
        if self._take("like"):
            return Condition(column, f"{negation}like", (self._text("a pattern in single quotes"),))
        self._fail(f"an operator after '{column}', such as =, in, between, like or is null")

    def _value(self) -> Value:
        self._values += 1
        if self._values > MAX_VALUES:
            raise ValueError(f"a filter has at most {MAX_VALUES:,} values")
        if self._token.kind == "text":
            return self._text("text")
        if self._token.kind == "number" or self._token.text in ("-", "+"):
            sign = "" if self._token.kind == "number" else self._next().text
            return (
                Decimal(sign + self._next().text)
                if self._token.kind == "number"
                else self._fail("a number")
            )
        if self._token.text.lower() in ("true", "false"):
            return self._next().text.lower() == "true"
        if self._token.text.lower() == "null":
            raise ValueError("nothing equals NULL. Write 'is null' or 'is not null'")
        if self._take("now"):
            return self._now()
        return self._column("a value, such as 'text', 12 or now()")

    def _now(self) -> Now:
        self._need("(")
        self._need(")")
        for sign in ("-", "+"):
            if self._take(sign):
                self._need("interval")
                return Now(
                    Duration.parse(self._text("a duration in single quotes, such as '30 days'")),
                    sign,
                )
        return Now()

    def _column(self, wanted: str) -> ColumnName:
        if self._token.kind == "quoted":
            return ColumnName(_unquoted(self._next().text))
        if self._token.kind != "word" or self._token.text.lower() in KEYWORDS:
            self._fail(wanted)
        return ColumnName(self._next().text)

    def _text(self, wanted: str) -> str:
        return _unquoted(self._next().text) if self._token.kind == "text" else self._fail(wanted)

    def _next(self) -> _Token:
        token, self._token = self._token, next(self._tokens, self._token)
        return token

    def _take(self, word: str) -> bool:
        return self._token.text.lower() == word and bool(self._next())

    def _need(self, word: str) -> None:
        if not self._take(word):
            self._fail(f"'{word}'")

    def _fail(self, wanted: str) -> NoReturn:
        kind, text, position = self._token
        if kind == "other" and text in "'\"`":
            raise ValueError(f"the quote at character {position + 1} is never closed")
        found = (
            "the filter ends" if kind == "end" else f"found {text[:30]} at character {position + 1}"
        )
        raise ValueError(f"expected {wanted}, but {found}")


def _unquoted(token: str) -> str:
    return token[1:-1].replace(token[0] * 2, token[0])
