"""Parses the filter language.

Nothing outside this grammar may reach a database, so it is parsed here and not by a SQL parser.
"""

import re
from collections.abc import Callable, Iterator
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
      | (?P<number>(?:[0-9]{1,80}(?:\.[0-9]{0,80})?|\.[0-9]{1,80})
                  (?:[eE][-+]?[0-9]{1,2})?(?![\w.]))
      | (?P<word>[^\W\d]\w*)
      | (?P<sign><>|!=|<=|>=|[=<>(),+]|-(?!-))
      | (?P<end>\Z)
      | (?P<other>\S)
    )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Filter(Parsed):
    """A filter as it was typed, and as a tree. Two filters are equal when their trees are."""

    tree: Node
    text: str = field(compare=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"a filter has at most {MAX_LENGTH:,} characters")
        if not text.strip():
            raise ValueError("the filter is empty. Write a condition, or leave the filter out")
        return cls(_Parser(text).parse(), text.strip())

    def __str__(self) -> str:
        return self.text


class _Token(NamedTuple):
    kind: str
    """The name of the group in `_TOKEN` that matched."""
    text: str
    position: int


def _tokenize(text: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(text):
        token_text = match[0].lstrip()
        yield _Token(str(match.lastgroup), token_text, match.end() - len(token_text))


class _Parser:
    """A recursive-descent parser. Each method that is named for a construct consumes one."""

    def __init__(self, text: str) -> None:
        self._tokens = _tokenize(text)
        self._token = next(self._tokens)
        self._condition_count = 0
        self._value_count = 0

    def parse(self) -> Node:
        """Return the tree of the whole text, or raise `ValueError` with what was expected."""
        tree = self._expression(depth=0)
        if self._token.kind != "end":
            self._fail("'and', 'or' or the end")
        return tree

    def _expression(self, depth: int) -> Node:
        return self._series("or", lambda: self._conjunction(depth))

    def _conjunction(self, depth: int) -> Node:
        return self._series("and", lambda: self._term(depth))

    def _series(self, operator: Literal["and", "or"], parse_item: Callable[[], Node]) -> Node:
        """Parse items that the operator joins. A single item is returned without a group."""
        items = [parse_item()]
        while self._accept(operator):
            items.append(parse_item())
        return items[0] if len(items) == 1 else Group(operator, tuple(items))

    def _term(self, depth: int) -> Node:
        """Parse a negation, an expression in brackets, or a condition."""
        if depth > MAX_DEPTH:
            raise ValueError(f"a filter nests at most {MAX_DEPTH} deep")
        if self._accept("not"):
            return Group("not", (self._term(depth + 1),))
        if self._accept("("):
            inner = self._expression(depth + 1)
            self._expect(")")
            return inner
        return self._condition()

    def _condition(self) -> Condition:
        self._condition_count += 1
        if self._condition_count > MAX_CONDITIONS:
            raise ValueError(f"a filter has at most {MAX_CONDITIONS} conditions")
        column = self._column("a column").name
        if self._accept("is"):
            operator = "is not null" if self._accept("not") else "is null"
            self._expect("null")
            return Condition(column, operator)
        if self._token.text in (*COMPARISONS, "!="):
            operator = self._advance().text.replace("!=", "<>")
            return Condition(column, operator, (self._value(),))
        negation = "not " if self._accept("not") else ""
        if self._accept("in"):
            return Condition(column, f"{negation}in", self._value_list())
        if self._accept("between"):
            low = self._value()
            self._expect("and")
            high = self._value()
            return Condition(column, f"{negation}between", (low, high))
        if self._accept("like"):
            pattern = self._text("a pattern in single quotes")
            return Condition(column, f"{negation}like", (pattern,))
        self._fail(f"an operator after '{column}', such as =, in, between, like or is null")

    def _value_list(self) -> tuple[Value, ...]:
        self._expect("(")
        values = [self._value()]
        while self._accept(","):
            values.append(self._value())
        self._expect(")")
        return tuple(values)

    def _value(self) -> Value:
        self._value_count += 1
        if self._value_count > MAX_VALUES:
            raise ValueError(f"a filter has at most {MAX_VALUES:,} values")
        if self._token.kind == "text":
            return self._text("text")
        if self._token.kind == "number" or self._token.text in ("-", "+"):
            return self._number()
        if self._accept("true"):
            return True
        if self._accept("false"):
            return False
        if self._accept("null"):
            raise ValueError("nothing equals NULL. Write 'is null' or 'is not null'")
        if self._accept("now"):
            return self._rest_of_now()
        return self._column("a value, such as 'text', 12 or now()")

    def _number(self) -> Decimal:
        sign = "" if self._token.kind == "number" else self._advance().text
        if self._token.kind != "number":
            self._fail("a number")
        return Decimal(sign + self._advance().text)

    def _rest_of_now(self) -> Now:
        """Parse what follows the word `now`: its brackets, and perhaps an interval."""
        self._expect("(")
        self._expect(")")
        for sign in ("-", "+"):
            if self._accept(sign):
                self._expect("interval")
                duration = self._text("a duration in single quotes, such as '30 days'")
                return Now(Duration.parse(duration), sign)
        return Now()

    def _column(self, expected: str) -> ColumnName:
        if self._token.kind == "quoted":
            return ColumnName(_unquote(self._advance().text))
        if self._token.kind != "word" or self._token.text.lower() in KEYWORDS:
            self._fail(expected)
        return ColumnName(self._advance().text)

    def _text(self, expected: str) -> str:
        if self._token.kind != "text":
            self._fail(expected)
        return _unquote(self._advance().text)

    def _advance(self) -> _Token:
        """Consume the current token and return it. The token that marks the end stays current."""
        token = self._token
        self._token = next(self._tokens, token)
        return token

    def _accept(self, word: str) -> bool:
        """Consume the current token if it is this word or sign, and return whether it was."""
        if self._token.text.lower() != word:
            return False
        self._advance()
        return True

    def _expect(self, word: str) -> None:
        if not self._accept(word):
            self._fail(f"'{word}'")

    def _fail(self, expected: str) -> NoReturn:
        """Raise an error that says what was expected in place of the current token."""
        kind, text, position = self._token
        if kind == "other" and text in "'\"`":
            raise ValueError(f"the quote at character {position + 1} is never closed")
        if kind == "end":
            raise ValueError(f"expected {expected}, but the filter ends")
        raise ValueError(f"expected {expected}, but found {text[:30]} at character {position + 1}")


def _unquote(token: str) -> str:
    """Strip the quotes from a token, and make each doubled quote inside it a single one."""
    quote = token[0]
    return token[1:-1].replace(quote * 2, quote)
