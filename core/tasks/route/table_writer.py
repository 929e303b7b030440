"""Writing a route's rows into a table, which decides itself which keys are equal, and which rows differ."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from ...model.definitions.route import Route
from ...model.errors import Refused, TargetError
from ...model.schema import Entity, Table
from ...selection.emptying import links_among
from ...targets.base.sql import FALSE, TRUE, all_of, any_of, unless
from ..base import Context
from ..changes import Changes
from ..column_mapping import mapping_of
from ..doubts import Keys
from ..halving import Span, between, numbers
from ..intake import Intake, RowSource
from ..pace import BatchSizer
from ..structure import Structure
from .buckets import Side
from .destination import Destination
from .ledger import DestinationId, Ledger
from .marks import Mark


class TableWriter(Destination):
    undoable = True

    def __init__(self, route: Route, context: Context, source: Table, instant: datetime) -> None:
        super().__init__(route, context)
        self.database = database = context.writable(route.destination.target)
        if route.destination.entity is None:
            raise Refused("The destination needs an entity.")
        self.entity = entity = database.catalog.entity(route.destination.entity)
        self.structure = Structure(database, [entity])
        self._table = table = database.catalog.table(entity)
        self._name, self.label = database.dialect.name(entity), entity.name
        self.mapping = mapping = mapping_of(route, source, table)
        self.intake = Intake(database, entity, list(map(table.column, mapping.names)), mapping.key)
        self.keys = Keys(database, entity, mapping.key)
        whereto = DestinationId(
            database.target.address.location, database.identity, (entity.schema, entity.table)
        )
        self.ledger = Ledger(context.records, whereto, mapping.key)
        self._mark = route.on_missing.mark and Mark(
            database, entity, route.on_missing.mark, instant
        )
        self._values = [name for name in mapping.names if name not in mapping.key]
        self._new = self._changed = 0
        self.was_empty = False
        self.effect = f"{'deactivates' if self._mark else 'deletes'} {{rows}}, in {database.target.name}.{entity.name}"
        self._check()

    def _check(self) -> None:
        context, database, entity, mapping = self.context, self.database, self.entity, self.mapping
        action, mark = self.route.on_missing.action, self._mark
        if action == "deactivate" and not mark:
            raise Refused(
                "Say how a row is deactivated: on_missing: {deactivate: {column: …, value: …}}"
            )
        if mark and mark.column.name in mapping.key:
            raise Refused(
                f"The column '{mark.column.name}' is part of the key, so it cannot mark a row."
            )
        for event in ("insert", "update", *["delete"] * (action == "delete")):
            context.check_changeable(database, entity, event, atomic=True)
        if not database.rights.may_insert(entity):
            raise TargetError("The account needs the INSERT right.")
        if updated := [*self._values, *([mark.column.name] if mark else [])]:
            database.rights.check_updatable(
                entity,
                dict(zip(updated, database.dialect.columns(self._name, updated), strict=True)),
            )
        if action == "delete":
            database.rights.check_deletable(entity)
            database.rights.check_lockable(entity)
        for link in database.catalog.links_into(entity):
            if link.child in database.catalog.protected and set(updated) & set(link.references):
                raise Refused(
                    f"{link}, which is protected, points to columns that the route would update."
                )
        if not any(
            index.unique and set(index.columns) <= set(mapping.key) for index in self._table.indexes
        ):
            self.log.warn(
                f"{entity.name} has no unique index on {', '.join(mapping.key)}, which makes a route slow."
            )

    @property
    def _reactivation(self) -> dict[str, str]:
        """A mark that comes from the source is data like any other."""
        mark = self._mark
        return (
            {mark.column.name: mark.sql(mark.active)}
            if mark and mark.column.name not in self.mapping.names
            else {}
        )

    def mirrors(self, row_source: RowSource) -> bool:
        return (
            self.was_empty
            and self.intake.takes_as_stored(row_source)
            and not (self._table.triggers or self._reactivation)
        )

    def side(self) -> Side:
        return Side(
            self.database,
            self.entity,
            self.mapping.key[0],
            [*self.mapping.names, *self._reactivation],
        )

    def _paired(self, staged: Entity) -> str:
        live = self.database.dialect.columns(self._name, self.mapping.key)
        return all_of(
            f"{a} = {b}"
            for a, b in zip(live, self.keys.values(self.database.dialect.name(staged)), strict=True)
        )

    def _differs(self, staged: Entity) -> str:
        database = self.database
        live, wanted = (
            database.transfer.exact(database.dialect.fields(e, self._values or self.mapping.key))
            for e in (self.entity, staged)
        )
        inactive = unless(self._mark.is_active) if self._mark and self._reactivation else FALSE
        return any_of([unless(f"{live} = {wanted}") if self._values else FALSE, inactive])

    def _live(self, condition: str) -> str:
        return (
            f"EXISTS (SELECT 1 FROM {self.database.dialect.source(self.entity)} WHERE {condition})"
        )

    def compare(self) -> int:
        database, staged = self.database, self.intake.table
        if not database.exists(self.entity):
            self._new, self._changed, self.was_empty = self.intake.rows, 0, True
            return self._new
        there = f"{database.dialect.columns(self._name, self.mapping.key)[0]} IS NOT NULL"
        counts = (
            f"count(CASE WHEN {each} THEN 1 END)"
            for each in (there, all_of([there, self._differs(staged)]))
        )
        ((pairs, found, self._changed),) = database.rows(
            f"SELECT count(*), {', '.join(counts)} FROM {database.dialect.name(staged)}"
            f" LEFT JOIN {database.dialect.source(self.entity)} ON {self._paired(staged)}"
        )
        if pairs > self.intake.rows:
            twice = f"(SELECT count(*) FROM {database.dialect.source(self.entity)} WHERE {self._paired(staged)}) > 1"
            raise Refused(
                f"{self.intake.name_row(staged, twice)} is in the destination more than once."
            )
        self._new = self.intake.rows - found
        return self._new + self._changed

    def write(self) -> None:
        database, staged = self.database, self.intake.table
        changed = self._subset(
            self._changed, self._live(all_of([self._paired(staged), self._differs(staged)]))
        )
        new = self._subset(self._new, f"NOT {self._live(self._paired(staged))}")
        changes = Changes(self.context, None)
        database.wait_briefly()

        def batch(table: Entity, write: Callable[[Entity, Span], None], span: Span) -> None:
            with changes.transaction(database, "its last batch") as change:
                self.intake.write(table, span, partial(write, table))
                change.counts[self.tally]["written"] = self.ledger.add_batch(
                    self.keys.read(table, between(database, table, span))
                )

        if new and links_among(
            database, [self.entity]
        ):  # Its rows may point to each other, in any order.
            batch(new, self._insert, numbers(database, new))
            steps = [(changed, self._update)]
        else:  # An update may free a unique value that a new row takes.
            steps = [(changed, self._update), (new, self._insert)]
        with database.index_lookups(self._table.indexed(tuple(self.mapping.key))):
            for table, write in steps:
                if table:
                    self.in_batches(
                        table,
                        f"Writing {self.label}",
                        partial(batch, table, write),
                        BatchSizer(500),
                    )
        if new:
            self.context.move_identity_on(database, self.entity)

    def _subset(self, rows: int, condition: str) -> Entity | None:
        return (
            None
            if not rows
            else self.intake.table
            if rows == self.intake.rows
            else self.intake.subset(condition)
        )

    def _assigned(self, staged: Entity, names: Sequence[str]) -> dict[str, str]:
        return (
            dict(
                zip(
                    names,
                    self.database.dialect.columns(self.database.dialect.name(staged), names),
                    strict=True,
                )
            )
            | self._reactivation
        )

    def _update(self, staged: Entity, span: Span) -> None:
        database = self.database
        condition = all_of(
            [between(database, staged, span), self._paired(staged), self._differs(staged)]
        )
        database.execute(
            database.statements.updating(
                self.entity,
                self._assigned(staged, self._values),
                condition,
                using=staged,
                stamping=True,
            )
        )

    def _insert(self, staged: Entity, span: Span) -> None:
        self.intake.insert(staged, span, self._reactivation)

    def _among(self, left: Entity, span: Span | None = None) -> str:
        """The destination's rows that have these keys."""
        database = self.database
        source = database.dialect.rows_where(left, between(database, left, span) if span else TRUE)
        keys = database.dialect.columns(database.dialect.name(left), self.mapping.key)
        return database.dialect.among(
            self.keys.values(self._name), keys, source, sought=database.uses_index_lookups
        )
