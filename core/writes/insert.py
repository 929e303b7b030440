"""Inserting rows, from a staging table or, on the fast path, straight from a stream."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import islice

from ..model.errors import Rejected
from ..model.schema import Entity, Link
from ..selection.emptying import links_among
from ..targets.base.conditions import dangling, has_parent
from ..targets.base.database import Database
from ..targets.base.scratch import NUMBER_SQL
from ..targets.base.sql import Sql, all_of, unless
from .errors import suspected_triggers
from .exact_values import correct_values, remove_generated_children
from .rejected_rows import Rejection, RowsRejected, as_rejections, find_rejected_spans
from .row_source import RowSource
from .rowids import replace_taken_rowids, rowid_values
from .staging import Span, StagingTable, column_holds
from .transaction import Transaction


class Expect(Enum):
    """How much of a staged row has to arrive. A trigger may adjust the rest."""

    ROW = auto()
    """Each row must arrive. This is enough for a load, which writes as the application would."""
    KEY = auto()
    """Each row must arrive under its own key, by which a route finds it, and with `constants`."""
    VALUES = auto()
    """Each row must arrive with all its values, as in an undo or an import.

    The caller has checked the rows' links beforehand, and calls `verify_values` once all tables
    are filled.
    """


def insert_rows(
    transaction: Transaction,
    group: Sequence[StagingTable],
    expect: Expect,
    *,
    span: Span | None = None,
    cycle: Sequence[Link] | None = None,
    constants: Mapping[str, Sql] | None = None,
    filled_along: Collection[Entity] = (),
    each_row: bool = False,
) -> int:
    """Insert staged rows. Return how many, or raise `RowsRejected` with those that cannot go in.

    - `group` is one table, or several that point to each other.
    - `span` limits a group of one table to some of its rows. Rows that point to each other have to
      be in the same span.
    - `cycle` are the links within the group, if they are not those that the catalog knows.
    - `constants` are values for columns that the staged rows lack.
    - `filled_along` are the other tables that the caller fills, with `Expect.VALUES`. Rows that an
      insert trigger makes in them are removed, since the caller has the real ones.
    - `each_row` asks for every row that cannot go in, and not only for the first. It is for a
      caller that goes on without them.
    """
    if cycle is None:
        cycle = links_among(transaction.database, [staging.entity for staging in group])
    for staging in group:
        replace_taken_rowids(transaction, staging)
    insertion = _Insertion(transaction, expect, constants or {}, filled_along, each_row)
    spans = {staging: span or staging.whole_span() for staging in group}
    if cycle:
        rejections = insertion.insert_cycle(spans, cycle)
    else:
        rejections = insertion.insert_what_fits(group[0], spans[group[0]])
    if rejections:
        raise RowsRejected(rejections)
    return insertion.inserted


def can_stream_into(database: Database, entity: Entity) -> bool:
    """Return whether rows may skip staging. They may not where a trigger could drop one unseen."""
    triggers = database.catalog.table(entity).triggers
    has_insert_trigger = any("insert" in trigger.events for trigger in triggers)
    return database.capabilities.streams_into_tables and not has_insert_trigger


def stream_stored(transaction: Transaction, rows: StagingTable, content: Iterable[bytes]) -> int:
    """Take the fast path: write lines into the live table of `rows`, and not into a temporary one.

    If the target refuses a row, this raises `Rejected` and cannot say which row it was. The caller
    then starts again in a new transaction, with staging.
    """
    try:
        transaction.database.transfer.write(rows.entity, rows.columns, rows.count_arriving(content))
        transaction.written_tables[rows.entity] = None
        transaction.audit.expect(rows.entity, "insert", rows.rows)
        return rows.rows
    finally:
        rows.rows = 0  # None of them is staged.


def stream_source(transaction: Transaction, rows: StagingTable, source: RowSource) -> int:
    """Take the fast path with a source. It also raises `Rejected` if a value might be altered."""
    database = transaction.database
    columns = rows.column_definitions
    if source.has_types_of(database, columns):
        return stream_stored(transaction, rows, source.read_stored())
    fitting = database.conversion.plain_lines_pattern(columns)

    def checked_chunks() -> Iterator[bytes]:
        for chunk in source.read_text([column.kind for column in columns]):
            if fitting and not fitting.fullmatch(chunk):
                raise Rejected("A value needs a closer look.")
            yield chunk

    return stream_stored(transaction, rows, checked_chunks())


@dataclass
class _Insertion:
    """One call of `insert_rows`."""

    transaction: Transaction
    expect: Expect
    constants: Mapping[str, Sql]
    filled_along: Collection[Entity]
    each_row: bool
    inserted: int = field(default=0, init=False)

    def insert_what_fits(
        self, staging: StagingTable, span: Span, nulled: Sequence[str] = ()
    ) -> list[Rejection]:
        """Insert the rows of one table, with the `nulled` columns left NULL. Return the rest."""

        def insert(part: Span) -> None:
            self.transaction.check_not_stopped()
            self._insert({staging: part}, (), nulled)

        found = find_rejected_spans(staging.database, span, insert, each_row=self.each_row)
        return as_rejections(staging, list(found if self.each_row else islice(found, 1)))

    def insert_cycle(
        self, spans: Mapping[StagingTable, Span], cycle: Sequence[Link]
    ) -> list[Rejection]:
        """Insert rows that point to each other, all at once. Return those that are refused."""
        database = self.transaction.database
        try:
            with database.savepoint():
                self._insert(spans, cycle)
        except Rejected as error:
            cause = str(error)
        else:
            return []
        rejections: list[Rejection] = []
        if self.expect is not Expect.VALUES:
            rejections = self._find_dangling(spans, cycle)
        # Such rows can be tried one by one only without their links. Whatever goes in here is
        # rolled back with the transaction.
        nullable_columns = database.catalog.nullable_columns
        if not rejections and all(map(nullable_columns, cycle)):
            for staging, span in spans.items():
                own_links = [link for link in cycle if link.child == staging.entity]
                nulled = [name for link in own_links for name in nullable_columns(link)]
                rejections += self.insert_what_fits(staging, span, nulled)
        if rejections:
            return rejections
        return [Rejection(staging, staging.within(span), cause) for staging, span in spans.items()]

    def _find_dangling(
        self, spans: Mapping[StagingTable, Span], cycle: Sequence[Link]
    ) -> list[Rejection]:
        """Return the staged rows whose parent is neither staged nor in the live table."""
        database = self.transaction.database
        by_entity = {staging.entity: staging for staging in spans}
        for child, span in spans.items():
            for link in database.catalog.links_from(child.entity):
                if not link.always_checked or link.child_partitions or not child.has(link.columns):
                    continue
                to_live = replace(link, child=child.table)
                conditions: list[Sql] = [child.within(span), dangling(database, to_live)]
                if link in cycle:
                    parent = by_entity[link.parent]
                    if not parent.has(link.references):
                        continue
                    to_staged = replace(to_live, parent=parent.table, parent_partitions=())
                    conditions.append(f"NOT {has_parent(database, to_staged)}")
                if database.exists(child.table, all_of(conditions)):
                    return [Rejection(child, all_of(conditions), f"{link} points to nothing")]
        return []

    def _insert(
        self, spans: Mapping[StagingTable, Span], cycle: Sequence[Link], nulled: Sequence[str] = ()
    ) -> None:
        """Run the INSERT, and raise `Rejected` unless it had the expected effect."""
        database = self.transaction.database
        selections: dict[Entity, tuple[Mapping[str, Sql], Sql]] = {}
        for staging, span in spans.items():
            values: dict[str, Sql] = {**staging.values(staging.writable), **self.constants}
            values.update(dict.fromkeys(nulled, "NULL"))
            values.update(rowid_values(staging))
            rows = database.dialect.rows_where(staging.table, staging.within(span))
            selections[staging.entity] = (values, f"{rows} ORDER BY {staging.name}.{NUMBER_SQL}")

        # An engine that checks links row by row cannot take a cycle as it is. With exact values
        # and keys, it inserts NULL for those links, and they are corrected below. Otherwise it
        # inserts with its checks switched off.
        exact = self.expect is Expect.VALUES
        corrected_later = exact and all(staging.key for staging in spans)
        statements = database.statements.inserting(selections, cycle, whole=not corrected_later)
        reported = self.transaction.execute(statements, selections)
        self.transaction.written_tables.update(dict.fromkeys(selections))
        cycle_is_open = bool(cycle) and database.capabilities.checks_links_row_by_row

        expected = {
            staging: database.count(staging.table, staging.within(span))
            for staging, span in spans.items()
        }
        for staging, span in spans.items():
            # A statement that fills several tables reports the rows of only one of them.
            if len(spans) == 1 and reported < expected[staging]:
                raise Rejected(f"{suspected_triggers(staging.live, 'insert')} drops the row")
            if cycle_is_open and not exact:
                self._check_links(staging)
            needs_reading_back = staging.live.triggers or (cycle_is_open and exact)
            if needs_reading_back and staging.key and not nulled:
                self._read_back(staging, staging.within(span), list(selections))
        for staging, rows in expected.items():
            self.transaction.audit.expect(staging.entity, "insert", rows)
            self.inserted += rows

    def _check_links(self, staging: StagingTable) -> None:
        """Check the links that the engine left unchecked."""
        database = self.transaction.database
        for link in database.catalog.links_from(staging.entity):
            if link.enforced and database.exists(staging.entity, dangling(database, link)):
                raise Rejected(f"{link} points to nothing")

    def _read_back(self, staging: StagingTable, inserted: Sql, group: Collection[Entity]) -> None:
        """Compare the live rows with the staged ones, as far as they are expected to be alike."""
        if self.expect is Expect.ROW:
            return
        is_missing = f"NOT {staging.has_live_row(staging.same_key_as_live())}"
        if staging.database.exists(staging.table, all_of([inserted, is_missing])):
            culprit = suspected_triggers(staging.live, "insert")
            raise Rejected(f"{culprit} drops the row, or changes its key")
        for column, value in self.constants.items():
            holds_value = column_holds(staging.database, staging.entity, column, value)
            is_altered = staging.has_live_row(
                all_of([staging.same_key_as_live(), unless(holds_value)])
            )
            if staging.database.exists(staging.table, all_of([inserted, is_altered])):
                raise Rejected(f"{suspected_triggers(staging.live, 'insert')} changes its {column}")
        if self.expect is Expect.VALUES:
            correct_values(self.transaction, staging, inserted)
            others = [entity for entity in self.filled_along if entity not in group]
            remove_generated_children(self.transaction, staging, inserted, others)
