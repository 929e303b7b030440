"""A run's keys against its ledger: which are new, which have left the scope, and which another route now holds."""

from collections.abc import Callable
from functools import cached_property

from ...model.errors import Refused
from ...model.schema import Entity, Table
from ...selection.keys import KeySet
from ...targets.base.scratch import NUMBER
from ...targets.base.sql import FALSE, all_of, any_of
from ..doubts import Doubts
from ..halving import between
from .destination import Destination

_MOST_FILES = 20


class Transmitted:
    def __init__(self, to: Destination) -> None:
        self._to, self._database, self._keys = to, to.database, to.keys
        self.doubts = Doubts(to.keys, to.subject, to.context.records, lambda: self._ledger)
        self.left: Entity | None = None
        """The keys that have left the scope, and that this run may clean up."""
        self.unreleased = 0
        """For a release: how many more have left."""
        self._given_up: Entity | None = None

    @cached_property
    def _ledger(self) -> Entity:
        """As it was before this run."""
        return self._keys.loaded(self._to.ledger.content(), indexed=False).table

    @cached_property
    def released(self) -> KeySet | None:
        content = self.doubts.released()
        return None if content is None else self._keys.loaded(content)

    def check(self, source: Table) -> None:
        """Of the staged rows. The destination decides which keys are equal."""
        database, intake, mapping = self._database, self._to.intake, self._to.mapping
        name, sources = (
            database.dialect.name(intake.table),
            list(map(mapping.source_of, mapping.key)),
        )
        values = zip(database.dialect.columns(name, mapping.key), sources, strict=True)
        nulls = any_of(f"{value} IS NULL" for value, column in values if column.nullable)
        if nulls != FALSE and database.exists(intake.table, nulls):
            row = intake.name_row(
                intake.table, nulls, list(dict.fromkeys([*mapping.key, *mapping.names]))[:4]
            )
            raise Refused(f"{row} has NULL in its key.")
        unique = any(
            index.unique and set(index.columns) <= {c.name for c in sources}
            for index in source.indexes
        )
        if unique and all(column.kind == "integer" for column in sources):
            return
        twice = f"SELECT min({NUMBER.name}) FROM {name} GROUP BY {', '.join(self._keys.values(name))} HAVING count(*) > 1"
        if (number := database.value(f"{twice} LIMIT 1")) is not None:
            row = intake.name_row(intake.table, between(database, intake.table, (number, number)))
            raise Refused(
                f"{row} is in the source more than once, as the destination compares keys."
            )

    def total(self) -> int:
        name = self._database.dialect.name(self._ledger)
        keys = ", ".join(self._keys.values(name))
        return self._database.value(
            f"SELECT count(*) FROM (SELECT DISTINCT {keys} FROM {name}) AS besom_keys"
        )

    def find_left(self, was_read: Callable[[str], str]) -> int:
        """`was_read` is given the key's first column, and tells for which values the source was read."""
        to, database = self._to, self._database
        read = was_read(
            database.dialect.columns(database.dialect.name(self._ledger), self._keys.names)[0]
        )
        left, rows = self._copied(
            self._ledger, all_of([read, self._keys.absent(self._ledger, to.intake.table)])
        )
        self.left = left
        if (
            rows
            and (held := any_of(to.held(left, *other) for other in to.ledger.of_others())) != FALSE
        ):
            self._given_up, given_up = self._copied(left, held)
            to.log.amend(to.tally, skipped=given_up)
            rows -= self._drop(left, held)
        if rows and self.released:
            self.unreleased = self._drop(left, self._keys.term(self.released, left).misses())
        return rows - self.unreleased

    def _copied(self, entity: Entity, condition: str) -> tuple[Entity, int]:
        database, keys = self._database, self._keys
        table = database.scratch.stage(
            keys.like, [column for _, column in keys.fields("")], [keys.names]
        )
        values = ", ".join(keys.values(database.dialect.name(entity)))
        rows = database.execute(
            f"INSERT INTO {database.dialect.name(table)} ({', '.join(map(database.dialect.quote, keys.names))})"
            f" SELECT DISTINCT {values} FROM {database.dialect.rows_where(entity, condition)} ORDER BY {values}"
        )
        database.scratch.filled(table)
        return table, rows

    def _drop(self, entity: Entity, condition: str) -> int:
        return sum(
            map(self._database.execute, self._database.statements.deleting({entity: condition}))
        )

    def record(self) -> int:
        """Once all rows are right: the keys that are new, in place of each batch's own. Returns how many they are."""
        intake, ledger, database = self._to.intake, self._to.ledger, self._database
        if (
            ledger.only_batches() == intake.rows == self._to.log.tallies[self._to.tally].written
        ):  # A first load.
            return intake.rows
        new = self._keys.absent(intake.table, self._ledger) if intake.rows else FALSE
        if rows := intake.rows and database.count(intake.table, new):
            ledger.add(self._keys.read(intake.table, new))
        ledger.drop_batches()
        return rows

    def strike_out(self, cleaned: bool) -> int:
        """The keys that are no longer this route's. Returns how many they are."""
        keys, ledger, database = self._keys, self._to.ledger, self._database
        gone = [
            table
            for table in (self._given_up, cleaned and self.left)
            if table and database.exists(table)
        ]
        if self._given_up in gone and self._given_up:
            self._to.give_up(self._given_up)
        if gone:
            whole = keys.loaded(ledger.content(), indexed=False).table
            ledger.replace(keys.read(whole, all_of(keys.absent(whole, table) for table in gone)))
        elif len(ledger.files()) > _MOST_FILES:
            ledger.replace(ledger.content())
        return sum(map(database.count, gone))
