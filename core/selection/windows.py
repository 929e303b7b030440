"""Cutting a table into ranges, so that no statement has to read all of it.

A row's *position* is its key, or the engine's own address of the row where the key cannot be
sorted. A *window* is a range of positions. A purge first counts its roots window by window, and
then cuts its batches from the windows that have any.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import count
from typing import TypeAlias

from ..model.schema import Entity
from ..targets.base.database import Database
from ..targets.base.sql import TRUE, Bindable, Sql, all_of, any_of, number, where

Position: TypeAlias = tuple[Bindable, ...]

ROWS_PER_WINDOW = 25_000
"""How many rows a window should hold."""

_WINDOWS_BEFORE_SECOND_CONNECTION = 8
_MAX_KEYS_PER_ROW = 4
"""An integer key is dense while at least one of this many consecutive values is in use."""
_MAX_DENSE_KEY = 2**62
"""Adding `ROWS_PER_WINDOW` to a key below this cannot overflow a 64-bit integer."""


@dataclass(frozen=True)
class Window:
    """The rows above the position `after`, up to and including `up_to`. None is an open end."""

    after: Position | None
    up_to: Position | None
    roots: int = 0
    """How many roots the window had when they were counted."""
    oldest: datetime | None = None
    """The date of the oldest of those roots. A part of a window inherits it."""


def oldest_of(dates: Iterable[datetime | None]) -> datetime | None:
    """Return the earliest of the dates that are known, if any is."""
    return min((date for date in dates if date), default=None)


@dataclass(frozen=True)
class WindowCounts:
    """What `Windows.survey` counted in one window."""

    window: Window
    rows: int
    matches: list[int]
    """How many of the rows meet each of the survey's conditions."""
    aggregate: object = None
    """The value of the survey's further aggregate, if it has one."""


class Windows:
    """The windows of one table."""

    def __init__(self, database: Database, entity: Entity) -> None:
        self._database = database
        self._entity = entity
        self._fields = database.paging.position(entity)
        self._values: list[Sql] = [value for value, _ in self._fields]
        self._nullable_values: list[Sql] = [
            value for value, column in self._fields if column.nullable
        ]

    @property
    def can_split(self) -> bool:
        """Whether the table's rows have positions. If not, the whole table is one window."""
        return bool(self._fields)

    def condition(self, window: Window) -> Sql:
        """Return the condition for the window's rows.

        Every row is in exactly one window. A row whose position is NULL is in the first.
        """
        compare = self._database.dialect.compare_rows
        above = compare(self._values, ">", window.after) if window.after else TRUE
        below = compare(self._values, "<=", window.up_to) if window.up_to else TRUE
        alternatives: list[Sql] = [all_of([above, below])]
        if not window.after:
            for value in self._nullable_values:
                alternatives.append(f"{value} IS NULL")
        return any_of(alternatives)

    def survey(
        self,
        conditions: Sequence[Sql],
        check_cancelled: Callable[[], None],
        connect: Callable[[], Database | None],
        aggregate: Sql | None = None,
    ) -> Iterator[WindowCounts]:
        """Cut the whole table into windows, and count the rows in each that meet each condition.

        In a large table, a second connection counts every other window, wherever that window's end
        is known without a query. `connect` opens that connection, or returns None if it cannot.
        """
        predictor = self._predictor()
        second_connection = cache(connect)
        after: Position | None = None
        with ThreadPoolExecutor(1) as pool:
            for rounds in count():
                check_cancelled()
                window = predictor.next_window(after) or self._window_after(after)
                helper = None
                if rounds >= _WINDOWS_BEFORE_SECOND_CONNECTION:
                    helper = second_connection()
                pending = None
                if helper and window.up_to:
                    following = predictor.next_window(window.up_to)
                    if following:
                        pending = pool.submit(self._count, helper, following, conditions, aggregate)
                results = [self._count(self._database, window, conditions, aggregate)]
                if pending:
                    results.append(pending.result())
                for result in results:
                    yield result
                    after = result.window.up_to
                    if after is None:
                        return
                    predictor.learn(result)

    def _predictor(self) -> "_WindowPredictor":
        if not self._fields:
            return _WindowPredictor(landmarks=[], has_integer_key=False)
        kinds = [column.kind for _, column in self._fields]
        landmarks = self._database.paging.range_boundaries(self._entity, self._fields)
        return _WindowPredictor(landmarks, has_integer_key=kinds == ["integer"])

    def _window_after(self, after: Position | None) -> Window:
        """Ask the database for the window of the next `ROWS_PER_WINDOW` rows."""
        return Window(after, self._nth_position(Window(after, None), TRUE, ROWS_PER_WINDOW))

    def _count(
        self, database: Database, window: Window, conditions: Sequence[Sql], aggregate: Sql | None
    ) -> WindowCounts:
        rows, *matches = database.count_each(
            self._entity, [TRUE, *conditions], self.condition(window), aggregate
        )
        value = matches.pop() if aggregate else None
        return WindowCounts(window, rows, matches, value)

    def split(self, window: Window, is_root: Sql, roots: int) -> tuple[Window, Window | None]:
        """Cut a window after that many roots. Return the first part, and the rest or None."""
        if window.roots <= roots or not self.can_split:
            return window, None
        middle = self._nth_position(window, is_root, roots)
        if middle is None:
            return window, None
        first = replace(window, up_to=middle, roots=roots)
        rest = replace(window, after=middle, roots=window.roots - roots)
        return first, rest

    def _nth_position(self, window: Window, condition: Sql, n: int) -> Position | None:
        """Return the position of the window's nth row that meets the condition, counting from 1."""
        dialect = self._database.dialect
        position = ", ".join(dialect.as_bindable(value, column) for value, column in self._fields)
        not_null: list[Sql] = [f"{value} IS NOT NULL" for value in self._nullable_values]
        counted = all_of([self.condition(window), *not_null, condition])
        rows = self._database.rows(
            f"SELECT {position} FROM {dialect.source(self._entity)}{where(counted)}"
            f" ORDER BY {', '.join(self._values)} LIMIT 1 OFFSET {number(n - 1)}"
        )
        return tuple(rows[0]) if rows else None


class _WindowPredictor:
    """Tells where the next window ends without a query, which saves reading its keys twice.

    That is possible in two cases. The engine may supply *landmarks*, which are evenly spread
    positions. Or the key is one integer with few gaps, so that adding `ROWS_PER_WINDOW` to it is
    good enough.
    """

    def __init__(self, landmarks: list[Position] | None, has_integer_key: bool) -> None:
        self._landmarks = landmarks
        self._has_integer_key = has_integer_key
        self._is_dense = False

    def next_window(self, after: Position | None) -> Window | None:
        """Return the window that starts after the position, or None if only a query can tell."""
        if self._landmarks is not None:
            up_to = self._landmarks.pop(0) if self._landmarks else None
            return Window(after, up_to)
        if self._is_dense and after and isinstance(after[0], int) and after[0] < _MAX_DENSE_KEY:
            return Window(after, (after[0] + ROWS_PER_WINDOW,))
        return None

    def learn(self, counts: WindowCounts) -> None:
        """Judge by the window that was counted last whether the key is dense."""
        window = counts.window
        if not self._has_integer_key or not window.up_to:
            return
        high = window.up_to[0]
        if not isinstance(high, int):  # SQLite lets an integer column hold any value.
            return
        if not window.after:
            self._is_dense = True  # The first window has no width to judge by, so try it.
            return
        low = window.after[0]
        self._is_dense = isinstance(low, int) and counts.rows * _MAX_KEYS_PER_ROW >= high - low
