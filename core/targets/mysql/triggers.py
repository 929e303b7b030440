"""What a trigger writes: by itself, in the routines that it calls, and through views.

MySQL cannot say which tables a transaction has changed. But neither a trigger nor anything that it
calls may build SQL at run time, so their text names every table that they write to.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import pymysql
from pymysql.constants import ER

from ...model.errors import TargetError
from ...model.graph import reachable
from ...model.schema import Trigger, TriggerWrite
from ..base.sql import Sql, bound
from .stored_text import Name, StoredText

_SYSTEM_SCHEMAS = ("sys", "mysql")
_WORDS_BEFORE_BRACKETS = (
    "against any bit columns datetime do elsif enum json_table nchar number nvarchar over some text"
    " until value varchar2"
)
"""These are not reserved, so outside their place the server takes them for stored functions."""


class _Source(NamedTuple):
    """The text of a trigger, a routine or a view. It is None if the account may not read it."""

    schema: str
    text: str | None

    def locate(self, name: Name) -> tuple[str, str]:
        """Return the schema and the name of something that the text mentions."""
        schema, last = (self.schema.casefold(), *name)[-2:]
        return schema, last


_Sources: TypeAlias = dict[tuple[str, str], list[_Source]]
_HIDDEN = _Source("", None)


class TriggerReader:
    """Reads triggers. The server's routines and views are read when a trigger first needs them."""

    def __init__(self, rows: Callable[[Sql], list[Any]]) -> None:
        self._rows = rows
        self._may_be_hidden: dict[str, bool] = dict.fromkeys(_WORDS_BEFORE_BRACKETS.split(), False)

    def read(self, name: str, event: str, schema: str, body: str | None) -> Trigger:
        """Return a trigger whose body includes all that it calls, or is None if any is hidden."""
        sources = reachable([_Source(schema, body)], self._used_by)
        writes = (write for source in sources for write in self._writes_in(source))
        texts = [source.text for source in sources if source.text]
        whole_text = "\n".join(texts) if len(texts) == len(sources) else None
        return Trigger(name, frozenset([event]), whole_text, tuple(dict.fromkeys(writes)))

    def _used_by(self, source: _Source) -> Iterator[_Source]:
        """Yield the routines that a text calls, and its views, which may call routines too."""
        text = StoredText(source.text or "")
        for name in text.procedures():
            if self._is_unknown(source.locate(name)):
                yield _HIDDEN
        for name in text.functions():
            if self._is_unknown(source.locate(name)) and self._may_be_hidden_function(name):
                yield _HIDDEN
        for place in map(source.locate, text.names()):
            yield from (view for view in self._views.get(place, ()) if view.text)
        for place in map(source.locate, text.possible_calls()):
            yield from self._routines.get(place, ())
        for write in text.writes():
            for place in self._with_underlying(source.locate(write.table)):
                yield from self._views.get(place, ())

    def _writes_in(self, source: _Source) -> Iterator[TriggerWrite]:
        for write in StoredText(source.text or "").writes():
            for schema, table in self._with_underlying(source.locate(write.table)):
                yield TriggerWrite(f"{schema}.{table}", write.event, write.on_conflict)

    def _with_underlying(self, place: tuple[str, str]) -> list[tuple[str, str]]:
        """Return the place and, if it is a view, all that a write to the view may go to."""

        def selected_by(place: tuple[str, str]) -> Iterator[tuple[str, str]]:
            for view in self._views.get(place, ()):
                yield from map(view.locate, StoredText(view.text or "").selected_tables())

        return reachable([place], selected_by)

    def _is_unknown(self, routine: tuple[str, str]) -> bool:
        schema, _ = routine
        return schema not in _SYSTEM_SCHEMAS and routine not in self._routines

    def _may_be_hidden_function(self, name: Name) -> bool:
        """Tell a function on which the account has no right from a built-in one or a keyword.

        The server lists no such function. But it denies the right to a call of one, which is only
        prepared here and never run.
        """
        word, *more_parts = name
        if more_parts or not word.isidentifier():
            return True
        if word not in self._may_be_hidden:
            self._may_be_hidden[word] = self._is_denied(f"DO {word}()")
        return self._may_be_hidden[word]

    def _is_denied(self, call: str) -> bool:
        try:
            self._rows(f"PREPARE besom_call FROM {bound(call)}")
        except TargetError as error:
            cause = error.__cause__
            return isinstance(cause, pymysql.Error) and cause.args[0] == ER.PROCACCESS_DENIED_ERROR
        self._rows("DEALLOCATE PREPARE besom_call")
        return False

    @cached_property
    def _routines(self) -> _Sources:
        return self._read_sources(
            "SELECT routine_schema, routine_name, routine_definition"
            " FROM information_schema.routines WHERE routine_schema NOT IN ('sys', 'mysql')"
        )

    @cached_property
    def _views(self) -> _Sources:
        return self._read_sources(
            "SELECT table_schema, table_name, view_definition"
            " FROM information_schema.views WHERE table_schema NOT IN ('sys', 'mysql')"
        )

    def _read_sources(self, query: Sql) -> _Sources:
        """A procedure and a function may share a name, so each place has a list."""
        sources: _Sources = defaultdict(list)
        for schema, name, text in self._rows(query):
            sources[schema.casefold(), name.casefold()].append(_Source(schema, text or None))
        return sources
