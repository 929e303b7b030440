"""Cutting a table into ranges of its key, so that no statement has to read all of it."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from typing import TypeAlias

from ..model.schema import Entity
from ..targets.base.database import Database
from ..targets.base.sql import TRUE, Bindable, all_of, any_of, where

Position: TypeAlias = tuple[Bindable, ...]
ROWS = 25_000
_ALONE = 8


@dataclass(frozen=True)
class Window:
    after: Position | None
    up_to: Position | None
    roots: int = 0
    """How many it had when they were counted."""


class Windows:
    def __init__(self, database: Database, entity: Entity) -> None:
        self._database, self._entity = database, entity
        self._fields = database.paging.position(entity)
        self._values = [value for value, _ in self._fields]

    @property
    def possible(self) -> bool:
        return bool(self._fields)

    def condition(self, window: Window) -> str:
        """Every row is in exactly one of a table's windows. One whose position is NULL is in the first."""
        compare = self._database.dialect.compare_rows
        low = compare(self._values, ">", window.after) if window.after else TRUE
        high = compare(self._values, "<=", window.up_to) if window.up_to else TRUE
        nulls = (
            f"{value} IS NULL"
            for value, column in self._fields
            if column.nullable and not window.after
        )
        return any_of([all_of([low, high]), *nulls])

    def survey(
        self,
        conditions: Sequence[str],
        check: Callable[[], None],
        another: Callable[[], Database | None],
    ) -> Iterator[tuple[Window, int, list[int]]]:
        """Each window, with its number of rows and how many of them meet each condition.

        In a large table, `another` connection counts every other window, wherever its bounds are known ahead.
        """
        marks = self._database.paging.landmarks(self._entity, self._fields) if self._fields else []
        whole = len(self._fields) == 1 and self._fields[0][1].kind == "integer"
        after: Position | None = None
        dense, helper = False, cache(another)

        def foreseen(after: Position | None) -> Window | None:
            if marks is not None:
                return Window(after, marks.pop(0) if marks else None)
            if dense and after and isinstance(after[0], int) and after[0] < 2**62:
                return Window(after, (after[0] + ROWS,))  # Saves reading the keys twice.
            return None

        def counted(database: Database, window: Window) -> tuple[Window, list[int]]:
            return window, database.count_each(
                self._entity, [TRUE, *conditions], self.condition(window)
            )

        with ThreadPoolExecutor(1) as pool:
            for number in count():
                check()
                first = foreseen(after) or Window(after, self._nth(Window(after, None), TRUE, ROWS))
                other = helper() if number >= _ALONE else None
                second = foreseen(first.up_to) if other and first.up_to else None
                beside = [pool.submit(counted, other, second)] if other and second else []
                for window, (rows, *counts) in [
                    counted(self._database, first),
                    *(each.result() for each in beside),
                ]:
                    yield window, rows, counts
                    if (after := window.up_to) is None:
                        return
                    if whole and isinstance(after[0], int):
                        low = window.after and window.after[0]
                        dense = not window.after or (
                            isinstance(low, int) and rows * 4 >= after[0] - low
                        )

    def split(self, window: Window, is_root: str, roots: int) -> tuple[Window, Window | None]:
        """Its first roots, and the rest."""
        middle = (
            self._nth(window, is_root, roots) if window.roots > roots and self._fields else None
        )
        if middle is None:
            return window, None
        return replace(window, up_to=middle, roots=roots), replace(
            window, after=middle, roots=window.roots - roots
        )

    def _nth(self, window: Window, condition: str, number: int) -> Position | None:
        database = self._database
        known = (f"{value} IS NOT NULL" for value, column in self._fields if column.nullable)
        rows = database.rows(
            f"SELECT {', '.join(database.dialect.as_bindable(*field) for field in self._fields)}"
            f" FROM {database.dialect.source(self._entity)}{where(all_of([self.condition(window), *known, condition]))}"
            f" ORDER BY {', '.join(self._values)} LIMIT 1 OFFSET {number - 1}"
        )
        return tuple(rows[0]) if rows else None
