"""Rows to be read, from a table or a CSV file alike."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from ..model.errors import Refused
from ..model.filters.parser import Filter
from ..model.schema import Column, Kind
from ..targets.base.conditions import matching
from ..targets.base.sql import TRUE
from ..targets.connections import Connections
from .base import place
from .intake import RowSource

if TYPE_CHECKING:
    from ..targets.csv.folder import CsvFolder


@dataclass(frozen=True)
class _WholeFile(RowSource):
    """With no filter and all its columns, a file need not pass through a database."""

    read: Callable[[], Iterator[bytes]]

    def as_text(self, into: Sequence[Kind]) -> Iterator[bytes]:
        return self.read()


class TabularSource:
    """On a connection of its own, since what it is read for may be in the same target."""

    def __init__(
        self,
        connections: Connections,
        target: str,
        entity: str,
        where: Filter | None,
        instant: datetime | None = None,
    ) -> None:
        self._folder: CsvFolder | None = None
        self._view, self._loaded = None, False
        driver = connections.target(target).address.driver
        if driver.holds == "files":
            from ..targets.csv.view import CsvView

            self._folder = folder = connections.csv(target)
            self._file = folder.entity(entity)
            self.database = self._view = CsvView(folder, self._file)
            connections.adopt(self._view)
            self.entity, self.name, self.place = (
                self._view.entity,
                self._file.name,
                folder.place(self._file),
            )
        elif driver.holds == "tables":
            self.database = connections.another(target)
            self.entity = self.database.catalog.entity(entity)
            self.name, self.place = self.entity.name, place(self.database, self.entity)
        else:
            raise Refused(
                f"Its driver, {driver.label}, has no rows to read. It takes a table or a CSV file."
            )
        self.table = self.database.catalog.table(self.entity)
        self.condition = matching(self.database, self.entity, where, instant=instant)
        self.database.rows(
            f"SELECT 1 FROM {self.database.dialect.rows_where(self.entity, self.condition)} LIMIT 0"
        )

    def load(self) -> None:
        """Before any query that is to see a file's rows."""
        if self._view and not self._loaded:
            self._view.load()
        self._loaded = True

    def count(self) -> int:
        if self._folder and self.condition == TRUE:
            return self._folder.count(self._file)
        self.load()
        return self.database.count(self.entity, self.condition)

    def row_source(self, columns: Sequence[Column]) -> RowSource:
        if self._folder and self.condition == TRUE and tuple(columns) == self.table.columns:
            return _WholeFile(
                self.database, self.entity, columns, TRUE, partial(self._folder.read, self._file)
            )
        self.load()
        return RowSource(self.database, self.entity, columns, self.condition)
