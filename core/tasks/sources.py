"""The source of a load or a route: a table or a CSV file, which are read alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from ..model.errors import Refused
from ..model.filters.parser import Filter
from ..model.schema import Column, Kind
from ..targets.base.conditions import matching
from ..targets.base.database import Database
from ..targets.base.sql import TRUE, Sql
from ..targets.connections import Connections
from ..writes.large_objects import check_no_objects_in
from ..writes.row_source import RowSource
from .base import place_of

if TYPE_CHECKING:
    from ..targets.csv.folder import CsvFolder
    from ..targets.csv.view import CsvView


@dataclass(frozen=True)
class _WholeFile(RowSource):
    """A CSV file that is read with all its rows and columns, and so needs no database."""

    read_file: Callable[[], Iterator[bytes]]

    def read_text(self, into: Sequence[Kind]) -> Iterator[bytes]:
        return self.read_file()


class TabularSource:
    """The rows of a table or a CSV file that pass a filter.

    A table is read on a connection of its own, since the destination may be in the same target. A
    file is filtered in a private database, into which it is loaded only when that is needed.
    """

    database: Database

    def __init__(
        self,
        connections: Connections,
        target: str,
        entity: str,
        where: Filter | None,
        instant: datetime | None = None,
    ) -> None:
        """Open the source and check the filter. `instant` is what now() means in the filter."""
        self._folder: CsvFolder | None = None
        self._unloaded_view: CsvView | None = None
        driver = connections.target(target).address.driver
        if driver.holds == "files":
            self._open_file(connections, target, entity)
        elif driver.holds == "tables":
            self.database = connections.open_another(target)
            self.entity = self.database.catalog.entity(entity)
            self.name = self.entity.name
            self.place = place_of(self.database, self.entity)
        else:
            raise Refused(
                f"Its driver, {driver.label}, has no rows to read. It takes a table or a CSV file."
            )
        self.table = self.database.catalog.table(self.entity)
        self.condition: Sql = matching(self.database, self.entity, where, instant=instant)
        rows = self.database.dialect.rows_where(self.entity, self.condition)
        self.database.rows(f"SELECT 1 FROM {rows} LIMIT 0")

    def _open_file(self, connections: Connections, target: str, name: str) -> None:
        from ..targets.csv.view import CsvView

        self._folder = connections.csv(target)
        self._file = self._folder.entity(name)
        view = CsvView(self._folder, self._file)
        self._unloaded_view = view
        self.database = connections.adopt(view)
        self.entity = view.entity
        self.name = self._file.name
        self.place = self._folder.place(self._file)

    def check_copyable(self, columns: Iterable[Column]) -> None:
        """Raise if the values of these columns would mean nothing in another table or file."""
        names = [column.name for column in columns]
        advice = "List the other columns in 'columns'."
        check_no_objects_in(self.database, self.entity, names, advice)

    def prepare_for_queries(self) -> None:
        """Load a file into its private database. Until then, a query would find no rows."""
        if self._unloaded_view:
            self._unloaded_view.load()
            self._unloaded_view = None

    def count(self) -> int:
        """Count the rows that pass the filter."""
        if self._folder and self.condition == TRUE:
            return self._folder.count(self._file)
        self.prepare_for_queries()
        return self.database.count(self.entity, self.condition)

    def row_source(self, columns: Sequence[Column]) -> RowSource:
        """Return these columns of the rows that pass the filter."""
        if self._folder and self.condition == TRUE and tuple(columns) == self.table.columns:
            read_file = partial(self._folder.read, self._file)
            return _WholeFile(self.database, self.entity, columns, TRUE, read_file)
        self.prepare_for_queries()
        return RowSource(self.database, self.entity, columns, self.condition)
