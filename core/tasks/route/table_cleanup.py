"""A table as a route's destination: how the rows that left the scope are cleaned up in it."""

from collections.abc import Iterable

from ...archive.manifest import ArchivedTable, ColumnChange, KeyTracking, Manifest, TargetManifest
from ...model.errors import Refused
from ...model.results.notice import Sample
from ...model.schema import Entity, Link
from ...selection.emptying import effect, links_among
from ...selection.samples import sample
from ...targets.base.conditions import joined
from ...targets.base.sql import all_of
from ..changes import Change, Changes
from ..doubts import Keys
from ..halving import Span
from ..pace import BatchSizer
from ..removal import Removal
from .ledger import KEYS
from .marks import Mark
from .table_writer import TableWriter


class SqlDestination(TableWriter):
    def held(self, left: Entity, key: list[str], content: Iterable[bytes]) -> str:
        if set(key) == set(self.mapping.key):
            return super().held(left, key, content)
        theirs = Keys(self.database, self.entity, key)
        return self._live(
            all_of([self._paired(left), theirs.term(theirs.loaded(content), self.entity).selects()])
        )

    def check_cleanup(self, left: Entity) -> None:
        if self.route.on_missing.action == "delete":
            self._check_referrers(left, None)

    def _check_referrers(self, left: Entity, span: Span | None) -> None:
        """The link check."""
        database = self.database
        for link in database.catalog.links_into(self.entity):
            stays = joined(database, link, "besom_referrer", self._name)
            if link.child == self.entity and span is None:
                stays = all_of([stays, self.keys.absent(self.entity, left, "besom_referrer")])
            pointed_to = f"EXISTS (SELECT 1 FROM {database.dialect.source(link.child)} AS besom_referrer WHERE {stays})"
            if database.exists(self.entity, all_of([self._among(left, span), pointed_to])):
                raise _pointed_to(link)

    def is_in_the_way(self, left: Entity) -> bool:
        """As when a row is made again under a new id, with the same unique name."""
        names, staged = set(self.mapping.names), self.intake.table
        unique = {
            i.columns for i in self._table.indexes if i.unique and set(i.columns) <= names
        } - {tuple(self.mapping.key)}
        database = self.database
        for columns in () if self._mark else unique:
            wanted = database.dialect.columns(database.dialect.name(staged), columns)
            taken = database.dialect.among(
                database.dialect.columns(self._name, columns),
                wanted,
                database.dialect.name(staged),
                sought=False,
            )
            if database.exists(self.entity, all_of([self._among(left), taken])):
                return True
        return False

    def sample(self, left: Entity, most: int) -> Sample:
        return sample(self.database, self.entity, [self._among(left)], most, self.mapping.key)

    def clean(self, left: Entity) -> None:
        database = self.database
        changes = Changes(self.context, self._manifest() if self.route.retention else None)
        whole = not self._mark and bool(links_among(database, [self.entity]))

        def batch(span: Span | None) -> None:
            with changes.transaction(database, "its last batch") as change:
                rows = (
                    self._deactivate(change, self._mark, left, span)
                    if self._mark
                    else self._delete(change, left, span)
                )
                change.counts[self.tally][self.count] = rows
                self.structure.confirm(database, [self.entity])

        database.wait_briefly()
        if whole:  # Its rows may point to each other.
            batch(None)
        else:
            with database.index_lookups(self._table.indexed(tuple(self.mapping.key))):
                self.in_batches(left, f"Cleaning up {self.label}", batch, BatchSizer(100))

    def _delete(self, change: Change, left: Entity, span: Span | None) -> int:
        if self.database.catalog.links_into(self.entity):
            self.database.lock(self.entity, self._among(left, span))
            self._check_referrers(left, span)
        return Removal(change, [{self.entity: [self._among(left, span)]}]).delete()[self.entity]

    def _deactivate(self, change: Change, mark: Mark, left: Entity, span: Span | None) -> int:
        database, condition = self.database, all_of([self._among(left, span), mark.needs_marking])
        if change.contents:
            fields = database.dialect.fields(
                self.entity, list(change.contents.cuts[0].table.columns)
            )
            change.keep(
                {"cut": 0}, database.transfer.read(self.entity, fields, condition, lock=True)
            )
        return database.execute(
            database.statements.updating(
                self.entity, {mark.column.name: mark.sql(mark.value)}, condition
            )
        )

    def _manifest(self) -> Manifest:
        database, mark, key = self.database, self._mark, tuple(self.mapping.key)
        watch = KeyTracking(key=key, doubts=self.subject, ledger=self.ledger.subject(KEYS))
        contents = TargetManifest.of(
            database, [] if mark else [self.entity], None if mark else self.entity
        ).replace(watch=watch)
        if mark:
            table = ArchivedTable.of(self._table, [*key, mark.column.name])
            contents = contents.replace(
                cuts=(
                    ColumnChange(
                        table=table, key=key, marks={mark.column.name: mark.literal(mark.value)}
                    ),
                )
            )
        return Manifest(targets={database.target.name: contents})


def _pointed_to(link: Link) -> Refused:
    return Refused(
        f"Rows of {link} point to rows that have left the scope, and {effect(link)}."
        " If they are to stay, let the route deactivate its rows instead."
    )
