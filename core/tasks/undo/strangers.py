"""Finding the live rows that have the id of a row which the run kept, but are plainly other rows.

`writes/kept_rows.py` takes the fingerprints that the live rows are compared with.
"""

from collections.abc import Iterable, Iterator

from ...archive.manifest import ArchivedTable, KeptRows
from ...model.schema import Entity, Link
from ...targets.base.conditions import matching
from ...targets.base.conversion import raw_column
from ...targets.base.database import Database
from ...targets.base.scratch import STEP_SQL
from ...targets.base.sql import TRUE, Sql, all_of, any_of, number
from ...writes.kept_rows import fingerprint, identifies_row
from ...writes.staging import StagingTable

# These are the verdicts on a live row.
_SAME: Sql = "0"
_MOSTLY_DIFFERENT: Sql = "1"
_WHOLLY_DIFFERENT: Sql = "2"


class Strangers:
    """The strangers in one table, as far as the fingerprints of one batch show them."""

    def __init__(self, database: Database, entity: Entity, kept: KeptRows) -> None:
        self._database = database
        self.entity = entity
        self._live = database.catalog.table(entity)
        self._ends = kept.ends.encode()
        self.key, *names = kept.table.columns
        self._stored = {name: raw_column(position) for position, name in enumerate(names)}
        # A column that was dropped or has another type says nothing about a row.
        today = ArchivedTable.of(self._live).columns
        self._compared = [name for name in names if today.get(name) == kept.table.columns[name]]
        key_column = self._live.column(self.key)
        scratch = database.scratch
        self._fingerprints = scratch.create_plain_table(
            entity, [key_column, *self._stored.values()]
        )
        self._verdicts = scratch.create_key_table(
            entity, [key_column], distinct=False, indexed=True
        )
        """The id of each live row that has fingerprints, with its verdict in the step column."""
        self._condition: Sql | None = None
        self._is_renumbered = False
        self._is_judged = False

    def start_batch(self) -> None:
        """Drop the last batch's fingerprints, and stage those of the table's ends."""
        self._database.scratch.clear(self._fingerprints)
        self._is_judged = False
        if self._ends:
            self.load([self._ends])

    def load(self, content: Iterable[bytes]) -> None:
        """Stage more fingerprints."""
        names = [self.key, *(column.name for column in self._stored.values())]
        self._database.transfer.write(self._fingerprints, names, content)

    def has_id(self, value: Sql) -> Sql | None:
        """Return the condition that the value is a stranger's id, or None if there is no stranger.

        In a table whose numbering has started again, that is every id.
        """
        if not self._is_judged:
            self._judge()
        if self._condition is None:
            return None
        dialect = self._database.dialect
        table, condition = self._verdicts, self._condition
        if self._is_renumbered:
            table, condition = self.entity, TRUE
        (key,) = dialect.columns(dialect.name(table), [self.key])
        rows = dialect.rows_where(table, all_of([f"{key} = {value}", condition]))
        return f"EXISTS (SELECT 1 FROM {rows})"

    def _judge(self) -> None:
        self._is_judged = True
        self._condition = None
        if not self._compared:
            return
        database, dialect = self._database, self._database.dialect
        self._give_verdicts()
        verdicts = dialect.name(self._verdicts)
        (key,) = dialect.columns(verdicts, [self.key])
        verdict = f"{verdicts}.{STEP_SQL}"
        highest_same = database.value(
            f"SELECT max({key}) FROM {verdicts} WHERE {verdict} = {_SAME}"
        )
        # No counter gives out an id again while a row with a higher one is still there. So below
        # such a row, it takes more to tell a stranger from an edit.
        is_stranger: Sql = f"{verdict} <> {_SAME}"
        if highest_same is not None:
            may_be_reused = all_of([is_stranger, f"{key} > {number(int(highest_same))}"])
            is_stranger = any_of([f"{verdict} = {_WHOLLY_DIFFERENT}", may_be_reused])
        if database.exists(self._verdicts, is_stranger):
            self._condition = is_stranger
            self._is_renumbered = highest_same is None and not self._live.reuses_ids

    def _give_verdicts(self) -> None:
        """Compare each live row with its fingerprints. A value that was NULL does not count."""
        database, dialect = self._database, self._database.dialect
        staged = dialect.name(self._fingerprints)
        is_known: list[Sql] = []
        is_unchanged: dict[str, Sql] = {}
        for name in self._compared:
            (stored,) = dialect.columns(staged, [self._stored[name].name])
            is_known.append(f"{stored} IS NOT NULL")
            is_unchanged[name] = f"{stored} = {fingerprint(database, self.entity, name)}"
        known = _count_true(is_known)
        unchanged = _count_true(is_unchanged.values())
        is_same: list[Sql] = [f"2 * {unchanged} >= {known}"]
        for name, condition in is_unchanged.items():
            if identifies_row(self._live, self._live.column(name)):
                is_same.append(condition)
        verdict = (
            f"CASE WHEN {any_of(is_same)} THEN {_SAME}"
            f" WHEN {unchanged} = 0 AND {known} > 1 THEN {_WHOLLY_DIFFERENT}"
            f" ELSE {_MOSTLY_DIFFERENT} END"
        )
        (staged_key,) = dialect.columns(staged, [self.key])
        (live_key,) = dialect.columns(dialect.name(self.entity), [self.key])
        database.scratch.clear(self._verdicts)
        database.execute(
            f"INSERT INTO {dialect.name(self._verdicts)} ({dialect.quote(self.key)}, {STEP_SQL})"
            f" SELECT {staged_key}, {verdict} FROM {staged}"
            f" JOIN {dialect.source(self.entity)} ON {live_key} = {staged_key} WHERE {known} > 0"
        )


def watch_for_strangers(database: Database, tables: Iterable[KeptRows]) -> dict[int, Strangers]:
    """Return the tables that still have their key, by their positions in the manifest."""
    catalog = database.catalog
    entities = {(entity.schema, entity.table): entity for entity in catalog.entities.values()}
    watched: dict[int, Strangers] = {}
    for index, kept in enumerate(tables):
        entity = entities.get(kept.table.place)
        if entity and catalog.table(entity).key == tuple(kept.table.columns)[:1]:
            watched[index] = Strangers(database, entity, kept)
    return watched


def rows_of_strangers(
    watched: Iterable[Strangers], rows: StagingTable, link: Link
) -> Iterator[tuple[Sql, str]]:
    """Yield the condition for the staged rows that the link leads to a stranger, with a reason."""
    for strangers in watched:
        if (strangers.entity, (strangers.key,)) != (link.parent, link.references):
            continue
        (value,) = rows.values(link.columns).values()
        is_strangers_id = strangers.has_id(value)
        if is_strangers_id:
            reason = (
                f"the {strangers.key} in {link.parent.name} belongs to another row now."
                " If that is the same row after all, undo with --trust-ids (I in the app)"
            )
            yield all_of([matching(rows.database, rows.table, link.where), is_strangers_id]), reason


def _count_true(conditions: Iterable[Sql]) -> Sql:
    terms: list[Sql] = [f"CASE WHEN {condition} THEN 1 ELSE 0 END" for condition in conditions]
    return f"({' + '.join(terms)})"
