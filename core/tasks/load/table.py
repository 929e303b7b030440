"""A load into a table: one transaction, in which readers see the old rows until they see the new ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ...model.definitions.load import CLEAR, Input
from ...model.errors import Refused, Rejected
from ...model.schema import Column
from ...selection.emptying import effect, in_use
from ...targets.base.documents import Place
from ...targets.base.sql import TRUE
from ..base import place
from ..changes import Change, Changes
from ..column_mapping import paired
from ..halving import numbers
from ..intake import Intake, RowSource
from ..removal import Removal
from ..sources import TabularSource
from ..structure import Structure
from .work import LoadWork


@dataclass
class _Feed:
    source: TabularSource
    columns: list[Column]
    intake: Intake

    def count(self) -> int:
        return self.source.count()

    @property
    def row_source(self) -> RowSource:
        return self.source.row_source(self.columns)


class TableLoad(LoadWork):
    def open_destination(self) -> None:
        context = self.context
        self._database = database = context.writable(self.load.target)
        self._entity = entity = database.catalog.entity(self.load.entity)
        self.label, self.place = entity.name, place(database, entity)
        if self.clears:
            self._structure = Structure(database, [entity])
            context.check_changeable(database, entity, "delete", atomic=True)
            database.rights.check_deletable(entity)
            self._check_links(before_the_run=True)
        if any(each != CLEAR for each in self.load.inputs):
            context.check_changeable(database, entity, "insert", atomic=True)
            if not database.rights.may_insert(entity):
                raise Refused("The account needs the INSERT right.")

    def _check_links(self, before_the_run: bool = False) -> None:
        database = self._database
        for link in database.catalog.links_into(self._entity):
            emptied = before_the_run and place(database, link.child) in self.context.earlier
            if link.child != self._entity and not emptied and in_use(database, link):
                raise Refused(
                    f"Rows of {link} point to it and {effect(link)}."
                    f" Empty {link.child.name} in an earlier task, or use a route, which changes only what differs."
                )

    def open_input(self, definition: Input, target: str, entity: str) -> tuple[_Feed, Place]:
        source = TabularSource(
            self.context.connections, target, entity, definition.where, self.instant
        )
        table = self._database.catalog.table(self._entity)
        pairs = paired(definition.columns, source.table, table)
        key = table.key if set(table.key) <= pairs.keys() else ()
        intake = Intake(
            self._database, self._entity, list(map(table.column, pairs)), key, looked_up=False
        )
        _ = intake.table
        return _Feed(source, list(pairs.values()), intake), source.place

    def count_destination(self) -> int:
        return self._database.count(self._entity)

    def write(self) -> None:
        if not (self._database.capabilities.streams_into_tables and self._write_directly()):
            for feed in self.feeds:
                feed.intake.tell = self.tell
                feed.intake.take(feed.row_source)
            self._commit(self._insert)
        if self.feeds:
            self.context.move_identity_on(self._database, self._entity)

    def _commit(self, write: Callable[[_Feed], int]) -> None:
        database, entity = self._database, self._entity
        with Changes(self.context, None).transaction(
            database, f"loading {self.label}", [entity] * self.clears
        ) as change:
            cleared = self._clear(change) if self.clears else 0
            written = sum(map(write, self.feeds))
            self.check_not_emptied(cleared, written)
            change.counts[self.tally].update(cleaned=self.clears, deleted=cleared, written=written)

    def _clear(self, change: Change) -> int:
        self._check_links()  # Again, under the lock.
        deleted = Removal(change, [{self._entity: [TRUE]}]).delete()[self._entity]
        self._structure.confirm(self._database, [self._entity])
        return deleted

    def _insert(self, feed: _Feed) -> int:
        intake = feed.intake
        if intake.rows:
            intake.write(
                intake.table,
                numbers(self._database, intake.table),
                lambda span: intake.insert(intake.table, span),
            )
        return intake.rows

    def _write_directly(self) -> bool:
        """Without staging, while every value plainly fits. False if one may not, or the target refuses a row."""
        try:
            self._commit(self._copy)
        except Rejected:
            self.start_again()
            return False
        return True

    def _copy(self, feed: _Feed) -> int:
        intake, row_source, rows = feed.intake, feed.row_source, 0
        as_stored = intake.takes_as_stored(row_source)
        plain = None if as_stored else self._database.conversion.plainly_fitting(intake.columns)

        def content() -> Iterator[bytes]:
            nonlocal rows
            for chunk in self.watched(
                row_source.as_stored()
                if as_stored
                else row_source.as_text([c.kind for c in intake.columns])
            ):
                if plain and not plain.fullmatch(chunk):
                    raise Rejected("A value needs a closer look.")
                rows += chunk.count(b"\n")
                yield chunk

        self._database.transfer.write(self._entity, intake.names, content())
        return rows
