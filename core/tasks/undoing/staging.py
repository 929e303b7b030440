"""A batch of an undo archive, in temporary tables beside those that its rows came from."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from ...archive.rowfile import Reader
from ...model.errors import Refused
from ...model.schema import Entity, Link
from ...selection.keys import KeySet
from ...targets.database import Database
from ...targets.scratch import NUMBER, STEP
from ...targets.sql import TRUE, all_of, any_of, bound, where
from ..manifest import ArchivedTable, Contents, Cut


class Stage:
    """Archived rows of one entity."""

    def __init__(self, database: Database, archived: ArchivedTable) -> None:
        self.database, self._archived = database, archived
        self.entity = database.catalog.at(*archived.place)
        self.live = database.catalog.table(self.entity)
        if gone := archived.columns.keys() - {column.name for column in self.live.columns}:
            raise Refused(f"{self.entity.name} no longer has the column '{min(gone)}'. Add it again, then undo.")
        self.names = [name for name in archived.columns if not self.live.column(name).generated]
        self.key = self.live.key if self.has(self.live.key) else ()
        self.rows = 0
        self.cut_values: dict[str, str] = {}
        """For columns that the run may have set in rows which it deleted later: what it set them to."""

    def has(self, columns: Iterable[str]) -> bool:
        return set(columns) <= self._archived.columns.keys()

    @cached_property
    def table(self) -> Entity:
        lookups = [index.columns for index in self.live.indexes if index.unique and self.has(index.columns)]
        return self.database.scratch.stage(self.entity, self.live.columns, lookups)

    @property
    def name(self) -> str:
        return self.database.name(self.table)

    def load(self, content: Iterable[bytes]) -> None:
        database, names = self.database, list(self._archived.columns)
        retyped = ArchivedTable.of(self.live, names) != self._archived
        last = database.value(f"SELECT max({NUMBER.name}) FROM {self.name}") or 0
        written, read = hashlib.sha256(), hashlib.sha256()

        def counting() -> Iterator[bytes]:
            for chunk in content:
                self.rows += chunk.count(b"\n")
                written.update(chunk if retyped else b"")
                yield chunk

        database.transfer.write(self.table, names, counting())
        database.scratch.filled(self.table)
        if retyped:
            fields, number = database.fields(self.table, names), f"{self.name}.{NUMBER.name}"
            for chunk in database.transfer.read(self.table, fields, f"{number} > {last}", ending=f" ORDER BY {number}"):
                read.update(chunk)
            if read.digest() != written.digest():
                raise Refused(f"A column of {self.entity.name} has another type now, which would alter the values.")

    def clear(self) -> None:
        self.database.scratch.clear(self.table)
        self.rows = 0

    def drop(self, condition: str) -> int:
        dropped = sum(map(self.database.execute, self.database.deleting({self.table: condition})))
        self.rows -= dropped
        return dropped

    def paired(self, columns: Sequence[str]) -> str:
        """A staged row and a live one have these columns equal."""
        database = self.database
        staged = database.referring(Link(self.table, tuple(columns), self.entity, tuple(columns)), self.name)
        return all_of(
            f"{a} = {b}" for a, b in zip(database.columns(database.name(self.entity), columns), staged, strict=True)
        )

    def alike(self, columns: Sequence[str]) -> str:
        """A staged row and a live one have these columns stored alike."""
        database = self.database
        live, staged = (database.transfer.exact(database.fields(e, columns)) for e in (self.entity, self.table))
        return f"{live} = {staged}"

    def has_live(self, condition: str) -> str:
        return f"EXISTS (SELECT 1 FROM {self.database.source(self.entity)} WHERE {condition})"

    def digest(self, entity: Entity) -> str:
        return self.database.transfer.digest(self.database.fields(entity, self.names))

    def drop_present(self, within: str = TRUE) -> int:
        """Unstage the rows that the target has, just as they were archived."""
        if not self.key:
            return self._drop_twins(within)
        plain = [name for name in self.names if name not in self.cut_values]
        # A link that was cut may have been restored since.
        cut = (
            any_of([self.alike([name]), holds(self.database, self.table, name, value)])
            for name, value in self.cut_values.items()
        )
        return self.drop(self.has_live(all_of([self.paired(self.key), self.alike(plain), *cut])))

    @cached_property
    def _twins(self) -> KeySet:
        return KeySet.of_rows(self.database, self.table)

    def _drop_twins(self, within: str) -> int:
        """Without a key, one live row stands for one staged row that is like it."""
        database, twins, staged = self.database, self._twins, self.digest(self.table)
        database.scratch.clear(twins.table)
        numbered = (
            f"SELECT {NUMBER.name}, {staged} AS d, row_number() OVER (PARTITION BY {staged}) AS n FROM {self.name}"
        )
        live = (
            f"SELECT {self.digest(self.entity)} AS d, count(*) AS n FROM {database.source(self.entity)}{where(within)}"
        )
        database.execute(
            f"INSERT INTO {database.name(twins.table)} ({NUMBER.name}, {STEP.name}) SELECT a.{NUMBER.name}, 1"
            f" FROM ({numbered}) AS a JOIN ({live} GROUP BY 1) AS b ON a.d = b.d WHERE a.n <= b.n"
        )
        return self.drop(twins.rows_of(self.table).selects())


def holds(database: Database, entity: Entity, column: str, value: str) -> str:
    ((name, _),) = database.fields(entity, [column])
    return f"{name} IS NULL" if value == "NULL" else f"{name} = {value}"


class CutStage(Stage):
    """The keys of rows that lost a link or were deactivated, with what they held before."""

    def __init__(self, database: Database, cut: Cut) -> None:
        super().__init__(database, cut.table)
        self.link, self.key = cut.link and cut.link.resolved(database.catalog), cut.key
        self.values = {
            name: database.default_of(self.live.column(name)) if default else "NULL"
            for name, default in cut.to_default.items()
        } | {name: bound(mark) for name, mark in cut.marks.items()}

    @cached_property
    def table(self) -> Entity:
        return self.database.scratch.stage(self.entity, list(map(self.live.column, self._archived.columns)), [self.key])


class Staging:
    def __init__(self, database: Database, contents: Contents) -> None:
        self.database, self.contents = database, contents
        self._numbered = [Stage(database, table) for table in contents.tables]
        self.stages = {stage.entity: stage for stage in self._numbered}
        self.cuts = [CutStage(database, cut) for cut in contents.cuts]
        self.root = contents.root and self.stages[database.catalog.at(*contents.root)]
        for cut in (cut for cut in self.cuts if cut.entity in self.stages):
            self.stages[cut.entity].cut_values |= cut.values

    @property
    def filled(self) -> list[Stage]:
        return [stage for stage in self._numbered if stage.rows]

    def load(self, reader: Reader) -> None:
        """The parts that follow a batch's first heading."""
        for stage in (stage for stage in (*self._numbered, *self.cuts) if stage.rows):
            stage.clear()
        for heading, content in reader.parts():
            self.of(heading).load(content)

    def of(self, heading: Mapping[str, int]) -> Stage:
        return self._numbered[heading["table"]] if "table" in heading else self.cuts[heading["cut"]]
