"""A batch of an undo archive, in temporary tables beside those that its rows came from."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from ...archive.manifest import ArchivedTable, ColumnChange, TargetManifest
from ...archive.rowfile import Reader
from ...model.errors import Refused
from ...model.schema import Entity
from ...targets.base.database import Database
from ...targets.base.scratch import NUMBER
from ...targets.base.sql import bound
from ..stage import Stage


class ArchivedStage(Stage):
    def __init__(self, database: Database, archived: ArchivedTable) -> None:
        self._archived, entity = archived, database.catalog.at(*archived.place)
        if gone := archived.columns.keys() - {
            column.name for column in database.catalog.table(entity).columns
        }:
            raise Refused(
                f"{entity.name} no longer has the column '{min(gone)}'. Add it again, then undo."
            )
        super().__init__(database, entity, list(archived.columns))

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
            fields, number = (
                database.dialect.fields(self.table, names),
                f"{self.name}.{NUMBER.name}",
            )
            for chunk in database.transfer.read(
                self.table, fields, f"{number} > {last}", ending=f" ORDER BY {number}"
            ):
                read.update(chunk)
            if read.digest() != written.digest():
                raise Refused(
                    f"A column of {self.entity.name} has another type now, which would alter the values."
                )


class CutStage(ArchivedStage):
    """The keys of rows that lost a link or were deactivated, with what they held before."""

    def __init__(self, database: Database, cut: ColumnChange) -> None:
        super().__init__(database, cut.table)
        self.link, self.key = cut.link and cut.link.resolved(database.catalog), cut.key
        self.values = {
            name: database.statements.default_of(self.live.column(name)) if default else "NULL"
            for name, default in cut.to_default.items()
        } | {name: bound(mark) for name, mark in cut.marks.items()}

    @cached_property
    def table(self) -> Entity:
        return self.database.scratch.stage(
            self.entity, list(map(self.live.column, self._archived.columns)), [self.key]
        )


class Staging:
    def __init__(self, database: Database, contents: TargetManifest) -> None:
        self.database, self.contents = database, contents
        self._numbered = [ArchivedStage(database, table) for table in contents.tables]
        self.stages = {stage.entity: stage for stage in self._numbered}
        self.cuts = [CutStage(database, cut) for cut in contents.cuts]
        self.root = contents.root and self.stages[database.catalog.at(*contents.root)]
        for cut in (cut for cut in self.cuts if cut.entity in self.stages):
            self.stages[cut.entity].cut_values |= cut.values

    @property
    def filled(self) -> list[ArchivedStage]:
        return [stage for stage in self._numbered if stage.rows]

    def load(self, reader: Reader) -> None:
        """The parts that follow a batch's first heading."""
        for stage in (stage for stage in (*self._numbered, *self.cuts) if stage.rows):
            stage.clear()
        for heading, content in reader.parts():
            self.of(heading).load(content)

    def of(self, heading: Mapping[str, int]) -> ArchivedStage:
        return self._numbered[heading["table"]] if "table" in heading else self.cuts[heading["cut"]]
